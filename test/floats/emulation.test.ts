// Every f64 operator, emulated. Users' f64 arithmetic is refused, so these kernels go round the refusal.
import '../support/setup.ts';
import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { kernel, parallel } from '../../src/index.ts';
import { copySign, fma, roundToEven } from '../../src/language/primitives.ts';
import { PASSES } from '../../src/passes/pipeline.ts';
import { testWithoutF64 } from '../support/weak-devices.ts';
import { edgeOperands } from './edges.ts';

PASSES.requireDoubles = (program) => program;

const OPERATIONS = [
  (x, y) => x + y,
  (x, y) => x - y,
  (x) => 0 + x,
  (x, y) => x * y,
  (x, y) => x / y,
  (x, y) => x % y,
  (x, y, z) => fma(x, y, z),
  (x) => Math.sqrt(x),
  (x, y) => (x < y ? 1 : 0) + (x <= y ? 2 : 0) + (x === y ? 4 : 0) + (x !== x ? 8 : 0),
  (x, y) => Math.min(x, y),
  (x, y) => Math.max(-x, Math.abs(y)),
  (x, y) => (y === y ? copySign(x, y) : 0),
  (x) => Math.floor(x),
  (x) => Math.ceil(x),
  (x) => Math.trunc(x),
  (x) => roundToEven(x),
  (x) => Math.fround(x),
  (x) => x | 0,
  (x) => x >>> 0,
  (x, y) => (x | 0) * 2 ** 21 + (y | 0),
  (x, y) => Number(BigInt(x | 0) * BigInt(y >>> 0)),
  (x, y) => Number(BigInt(x >>> 0) * BigInt(y >>> 0)),
  (x) => [0.1, -0, 1e300, 5e-324][x & 3],
];

function applyAll(x, y, z, out) {
  for (const i of parallel(x.length))
    OPERATIONS.forEach((operation, column) => (out[i * OPERATIONS.length + column] = operation(x[i], y[i], z[i])));
}

testWithoutF64('emulated f64 gives the bits that JavaScript gives', (device) => {
  const operands = edgeOperands('f64');
  const [got, want] = [0, 1].map(() => new Float64Array(operands[0].length * OPERATIONS.length));
  kernel(applyAll, { device })(...operands, got);
  applyAll(...operands, want);
  const at = got.findIndex((value, index) => !Object.is(value, want[index]));
  const given = operands.map((array) => array[Math.floor(at / OPERATIONS.length)]);
  assert.equal(at, -1, `${OPERATIONS[at % OPERATIONS.length]} of ${inspect(given)} is ${got[at]}, not ${want[at]}`);
});
