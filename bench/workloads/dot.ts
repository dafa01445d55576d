import { parallel } from 'derecho';
import { randomFloats } from '../data.ts';
import { powerOfTwo, sumOver, workload } from '../workload.ts';

function dot(x: Float32Array, y: Float32Array, n: number): number {
  let total = 0;
  for (const i of parallel(n)) total += x[i] * y[i];
  return total;
}

export default workload({
  name: 'dot',
  loop: dot,
  returns: true,
  size: { gpu: 2 ** 28, cpu: 2 ** 26 },
  describe: powerOfTwo,
  setUp(n) {
    const x = randomFloats(n, 0);
    const y = randomFloats(n, 1);
    return { args: [x, y, n], expect: [{ output: 'returned', at: () => sumOver(n, (i) => x[i] * y[i]) }] };
  },
  tolerance: 1e-5,
});
