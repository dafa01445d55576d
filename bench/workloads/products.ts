// The matrix product at a size that no tile divides, and with either operand stored transposed.
import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { byCell, sumOver, type Workload, workload } from '../workload.ts';

function productNN(a: Float32Array, b: Float32Array, c: Float32Array, m: number, n: number, depth: number): void {
  for (const i of parallel(m))
    for (const j of parallel(n)) {
      let sum = 0;
      for (let k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

function productNT(a: Float32Array, b: Float32Array, c: Float32Array, m: number, n: number, depth: number): void {
  for (const i of parallel(m))
    for (const j of parallel(n)) {
      let sum = 0;
      for (let k = 0; k < depth; k++) sum += a[i * depth + k] * b[j * depth + k];
      c[i * n + j] = sum;
    }
}

function productTN(a: Float32Array, b: Float32Array, c: Float32Array, m: number, n: number, depth: number): void {
  for (const i of parallel(m))
    for (const j of parallel(n)) {
      let sum = 0;
      for (let k = 0; k < depth; k++) sum += a[k * m + i] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

function productTT(a: Float32Array, b: Float32Array, c: Float32Array, m: number, n: number, depth: number): void {
  for (const i of parallel(m))
    for (const j of parallel(n)) {
      let sum = 0;
      for (let k = 0; k < depth; k++) sum += a[k * m + i] * b[j * depth + k];
      c[i * n + j] = sum;
    }
}

type Shape = (size: number) => readonly [m: number, n: number, depth: number];

const cubic: Shape = (size) => [size, size, size];
const uneven: Shape = (size) => [size, Math.floor(0.75 * size) + 1, Math.floor(0.625 * size)];

function product(
  name: string,
  loop: typeof productNN,
  transposed: 'a' | 'b' | 'ab' | '',
  shape: Shape,
  size: Workload['size'],
): Workload {
  return workload({
    name,
    loop,
    size,
    order: 3,
    describe: (side) => shape(side).join(' × '),
    setUp(side) {
      const [m, n, depth] = shape(side);
      const [a, b, c] = [randomFloats(m * depth, 0), randomFloats(depth * n, 1), blankFloats(m * n)];
      const [aRow, aStep] = transposed.includes('a') ? [1, m] : [depth, 1];
      const [bColumn, bStep] = transposed.includes('b') ? [depth, 1] : [1, n];
      const at = byCell(n, (i, j) => sumOver(depth, (k) => a[i * aRow + k * aStep] * b[j * bColumn + k * bStep]));
      return { args: [a, b, c, m, n, depth], expect: [{ output: c, at }], flops: 2 * m * n * depth };
    },
    tolerance: 1e-5,
  });
}

export default [
  product('matmul-odd', productNN, '', uneven, { gpu: 4000, cpu: 1000 }),
  product('matmul-nt', productNT, 'b', cubic, { gpu: 4096, cpu: 1024 }),
  product('matmul-tn', productTN, 'a', cubic, { gpu: 4096, cpu: 1024 }),
  product('matmul-tt', productTT, 'ab', cubic, { gpu: 4096, cpu: 1024 }),
];
