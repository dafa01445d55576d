import { parallel } from 'derecho';
import { randomFloats } from '../data.ts';
import { powerOfTwo, sumOver, workload } from '../workload.ts';

function sum(x: Float32Array, n: number): number {
  let total = 0;
  for (const i of parallel(n)) total += x[i];
  return total;
}

export default workload({
  name: 'sum',
  loop: sum,
  returns: true,
  size: { gpu: 2 ** 28, cpu: 2 ** 26 },
  describe: powerOfTwo,
  setUp(n) {
    const x = randomFloats(n);
    return { args: [x, n], expect: [{ output: 'returned', at: () => sumOver(n, (i) => x[i]) }] };
  },
  tolerance: 1e-5,
});
