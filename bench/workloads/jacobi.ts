import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { byCell, square, workload } from '../workload.ts';

function jacobi(a: Float32Array, out: Float32Array, n: number): void {
  for (const i of parallel(1, n - 1))
    for (const j of parallel(1, n - 1)) {
      const k = i * n + j;
      out[k] = 0.2 * (a[k] + a[k - 1] + a[k + 1] + a[k - n] + a[k + n]);
    }
}

export default workload({
  name: 'jacobi',
  loop: jacobi,
  size: { gpu: 16384, cpu: 8192 },
  order: 2,
  describe: square,
  setUp(n) {
    const a = randomFloats(n * n);
    const out = blankFloats(n * n);
    const cell = (i: number, j: number): number => a[i * n + j];
    const at = byCell(n, (i, j) => {
      if (Math.min(i, j) < 1 || Math.max(i, j) >= n - 1) return NaN;
      return (cell(i, j) + cell(i, j - 1) + cell(i, j + 1) + cell(i - 1, j) + cell(i + 1, j)) / 5;
    });
    return { args: [a, out, n], expect: [{ output: out, at }] };
  },
  tolerance: 1e-6,
});
