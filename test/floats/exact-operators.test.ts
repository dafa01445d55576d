import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { kernel, parallel } from '../../src/index.ts';
import { fma, lowWord } from '../../src/language/primitives.ts';
import { backends, testOnEachDevice } from '../support/devices.ts';
import { weakened } from '../support/weak-devices.ts';
import { edgeOperands } from './edges.ts';

const skip = !backends.includes('cpu') && 'no cpu device';
const blunt = () => weakened('cpu', { exact: false, fma: false });

function applyAll(x, y, z, fused, byConstant, quotients, roots) {
  for (const i of parallel(x.length)) {
    fused[i] = fma(x[i], y[i], z[i]);
    byConstant[i] = fma(x[i], 1.75, z[i]);
    quotients[i] = x[i] / y[i];
    roots[i] = Math.sqrt(x[i]);
  }
}

/** The product of two floats is a double. Their sum is moved off a tie before it is rounded again. */
function singleFma(x, y, z) {
  const sum = x * y + z;
  const error = Math.abs(x * y) >= Math.abs(z) ? x * y - sum + z : z - sum + x * y;
  const nudge = Math.abs(error) > 0 && (lowWord(sum) & 3) === 0 ? Math.sign(error) * Math.abs(sum) * 2 ** -52 : -0;
  return Math.fround(sum + nudge);
}

function run(device, precision) {
  const operands = edgeOperands(precision);
  const results = Array.from({ length: 4 }, () => operands[0].slice());
  kernel(applyAll, { device })(...operands, ...results);
  return (column, expected, accepts = Object.is) =>
    results[column].forEach((got, i) => {
      const given = operands.map((array) => array[i]);
      const want = expected(...given);
      if (!accepts(got, want)) assert.fail(`column ${column} of ${inspect(given)} is ${inspect(got)}, not ${want}`);
    });
}

testOnEachDevice('f64 fma, quotients and roots are exact, whatever the device promises', (backend) => {
  const check = run(backend === 'cpu' ? blunt() : backend, 'f64');
  check(0, fma);
  check(1, (x, _, z) => fma(x, 1.75, z));
  check(2, (x, y) => x / y);
  check(3, Math.sqrt);
});

test('an inexact f32 fma is replaced, and quotients and roots are refined to about half an ulp', { skip }, () => {
  const check = run(blunt(), 'f32');
  check(0, singleFma);
  check(1, (x, _, z) => singleFma(x, 1.75, z));
  // Where the correction itself is subnormal, it is rounded too.
  const isNear = (got, want) =>
    Object.is(got, Math.fround(want)) ||
    (got !== want && Math.abs(got - want) <= 0.501 * 2 ** (Math.floor(Math.log2(Math.abs(want))) - 23) + 2 ** -150);
  check(2, (x, y) => x / y, isNear);
  check(3, Math.sqrt, isNear);
});
