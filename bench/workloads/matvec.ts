import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { square, sumOver, workload } from '../workload.ts';

function matvec(a: Float32Array, x: Float32Array, y: Float32Array, n: number): void {
  for (const i of parallel(n)) {
    let sum = 0;
    for (let j = 0; j < n; j++) sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

export default workload({
  name: 'matvec',
  loop: matvec,
  size: { gpu: 16384, cpu: 8192 },
  order: 2,
  describe: square,
  setUp(n) {
    const a = randomFloats(n * n, 0);
    const x = randomFloats(n, 1);
    const y = blankFloats(n);
    return { args: [a, x, y, n], expect: [{ output: y, at: (i) => sumOver(n, (j) => a[i * n + j] * x[j]) }] };
  },
  tolerance: 1e-5,
});
