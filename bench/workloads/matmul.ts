import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { byCell, cube, sumOver, type Workload, workload } from '../workload.ts';

function matmul(a: Float32Array, b: Float32Array, c: Float32Array, n: number): void {
  for (const i of parallel(n))
    for (const j of parallel(n)) {
      let sum = 0;
      for (let k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

export const matrixProduct: Omit<Workload<Parameters<typeof matmul>>, 'name' | 'loop'> = {
  size: { gpu: 4096, cpu: 1024 },
  order: 3,
  describe: cube,
  setUp(n) {
    const [a, b] = [randomFloats(n * n, 0), randomFloats(n * n, 1)];
    const c = blankFloats(n * n);
    const at = byCell(n, (i, j) => sumOver(n, (k) => a[i * n + k] * b[k * n + j]));
    return { args: [a, b, c, n], expect: [{ output: c, at }], flops: 2 * n ** 3 };
  },
  tolerance: 1e-5,
};

export default workload({ ...matrixProduct, name: 'matmul', loop: matmul });
