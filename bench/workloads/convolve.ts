import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { byCell, square, sumOver, workload } from '../workload.ts';

function convolve(a: Float32Array, weights: Float32Array, out: Float32Array, n: number): void {
  for (const i of parallel(2, n - 2))
    for (const j of parallel(2, n - 2)) {
      let sum = 0;
      for (let u = 0; u < 5; u++)
        for (let v = 0; v < 5; v++) sum += weights[u * 5 + v] * a[(i + u - 2) * n + j + v - 2];
      out[i * n + j] = sum;
    }
}

export default workload({
  name: 'convolve',
  loop: convolve,
  size: { gpu: 16384, cpu: 2048 },
  order: 2,
  describe: square,
  setUp(n) {
    const a = randomFloats(n * n, 0);
    const weights = randomFloats(25, 1);
    const out = blankFloats(n * n);
    const at = byCell(n, (i, j) => {
      if (Math.min(i, j) < 2 || Math.max(i, j) >= n - 2) return NaN;
      const term = byCell(5, (u, v) => weights[u * 5 + v] * a[(i + u - 2) * n + j + v - 2]);
      return sumOver(25, term);
    });
    return { args: [a, weights, out, n], expect: [{ output: out, at }], flops: 50 * (n - 4) ** 2 };
  },
  tolerance: 1e-6,
});
