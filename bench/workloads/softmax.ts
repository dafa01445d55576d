import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { byCell, square, sumOver, type Workload, workload } from '../workload.ts';

function softmax(a: Float32Array, out: Float32Array, n: number): void {
  for (const i of parallel(n)) {
    let largest = -Infinity;
    for (let j = 0; j < n; j++) largest = Math.max(largest, a[i * n + j]);
    let sum = 0;
    for (let j = 0; j < n; j++) sum += Math.exp(a[i * n + j] - largest);
    for (let j = 0; j < n; j++) out[i * n + j] = Math.exp(a[i * n + j] - largest) / sum;
  }
}

function softmaxInParallel(a: Float32Array, out: Float32Array, n: number): void {
  for (const i of parallel(n)) {
    let largest = -Infinity;
    for (const j of parallel(n)) largest = Math.max(largest, a[i * n + j]);
    let sum = 0;
    for (const j of parallel(n)) sum += Math.exp(a[i * n + j] - largest);
    for (const j of parallel(n)) out[i * n + j] = Math.exp(a[i * n + j] - largest) / sum;
  }
}

const inOrder = workload({
  name: 'softmax',
  loop: softmax,
  size: { gpu: 16384, cpu: 4096 },
  order: 2,
  describe: square,
  setUp(n) {
    const a = randomFloats(n * n);
    const out = blankFloats(n * n);
    const at = byCell(n, (i, j) => Math.exp(a[i * n + j]) / sumOver(n, (k) => Math.exp(a[i * n + k])));
    return { args: [a, out, n], expect: [{ output: out, at }] };
  },
  tolerance: 1e-5,
});

export default inOrder;

/** A row's sum may then be taken in any order, as the tuned peer takes it. */
export const parallelSoftmax = {
  ...inOrder,
  name: 'softmax-parallel',
  loop: softmaxInParallel,
  sameAs: inOrder,
} as Workload;
