import { parallel } from 'derecho';
import { randomFloats } from '../data.ts';
import { powerOfTwo, workload } from '../workload.ts';

function saxpy(a: number, x: Float32Array, y: Float32Array, n: number): void {
  for (const i of parallel(n)) y[i] += a * x[i];
}

export default workload({
  name: 'saxpy',
  loop: saxpy,
  size: { gpu: 2 ** 28, cpu: 2 ** 26 },
  describe: powerOfTwo,
  setUp(n) {
    const a = 0.3;
    const x = randomFloats(n, 0);
    const y = randomFloats(n, 1);
    return { args: [a, x, y, n], expect: [{ output: y, at: (i) => y[i] + a * x[i] }], bytes: 12 * n };
  },
  tolerance: 1e-6,
  accumulates: true,
});
