import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { byCell, square, workload } from '../workload.ts';

function transpose(a: Float32Array, out: Float32Array, n: number): void {
  for (const i of parallel(n)) for (const j of parallel(n)) out[j * n + i] = a[i * n + j];
}

export default workload({
  name: 'transpose',
  loop: transpose,
  size: { gpu: 16384, cpu: 4096 },
  order: 2,
  describe: square,
  setUp(n) {
    const a = randomFloats(n * n);
    const out = blankFloats(n * n);
    return { args: [a, out, n], expect: [{ output: out, at: byCell(n, (i, j) => a[j * n + i]) }] };
  },
  tolerance: 0,
});
