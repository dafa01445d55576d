import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { testMatchesJavaScript } from '../support/compare.ts';
import { selectDevice } from '../../src/api/devices.ts';
import { kernel, parallel } from '../../src/index.ts';
import { doubleRoutines } from '../../src/math/index.ts';
import { ulpError } from '../math/reference.ts';
import { samples } from '../math/samples.ts';
import { reals } from '../support/data.ts';
import { backends, testOnEachDevice } from '../support/devices.ts';
import { assemble } from '../support/ptxas.ts';
import { weakened } from '../support/weak-devices.ts';

/** Random operands for each function, from the whole exponent range. `MATH_SAMPLES=20000` makes a longer run. */
const SAMPLES = Number(process.env.MATH_SAMPLES ?? 300);
const NAMES = Object.keys(doubleRoutines);
const FUNCTIONS = NAMES.map((name) =>
  name === 'rem' ? (x, y) => x % y : name === 'hypot' || Math[name].length === 2 ? Math[name] : (x) => Math[name](x),
);

function applyEach(which, x, y, out) {
  for (const i of parallel(out.length)) out[i] = FUNCTIONS[which[i]](x[i], y[i]);
}

/** An f32 kernel may flush subnormals, and does on some Vulkan devices. All others are held to them. */
function isFlushed(device, ...numbers) {
  const { implementation, found } = typeof device === 'string' ? selectDevice(device) : device;
  return implementation.target(found).faults?.flushesSingles && numbers.some((x) => x !== 0 && Math.abs(x) < 2 ** -126);
}

function assertAccurate(device, precision, Type, allowed) {
  const cases = NAMES.flatMap((name, which) =>
    samples(name, precision, SAMPLES).map(({ operands, exact }) => ({ name, which, operands, exact })),
  ).filter(
    ({ which, operands }) => precision === 'f64' || !isFlushed(device, ...operands, FUNCTIONS[which](...operands)),
  );
  const operand = (position) => Type.from(cases, ({ operands }) => operands[position] ?? 0);
  const args = [Uint8Array.from(cases, ({ which }) => which), operand(0), operand(1), new Type(cases.length)];
  const compiled = kernel(applyEach, { device });
  const report = compiled.explain(...args);
  assert.deepEqual([report.backend, report.precision], [device.backend ?? device, precision]);
  assemble(compiled, args);
  compiled(...args);
  cases.forEach(({ name, operands, exact }, at) => {
    const actual = args[3][at];
    const error =
      exact === undefined ? ulpError(name, operands, actual, precision) : Object.is(actual, exact) ? 0 : Infinity;
    if (!(error <= allowed)) assert.fail(`${name} of ${inspect(operands)} is ${inspect(actual)}, ${error} ulp off`);
  });
}

for (const [precision, Type, allowed] of [
  ['f64', Float64Array, 2],
  ['f32', Float32Array, 4],
] as const) {
  const name = `every function of Math is within ${allowed} ulp in ${precision}, and exact where it must be`;
  testOnEachDevice(name, (device) => assertAccurate(device, precision, Type, allowed));
  test(`${name}, without exact operators`, { skip: !backends.includes('cpu') && 'no cpu device' }, () =>
    assertAccurate(weakened('cpu', { exact: false, fma: false }), precision, Type, allowed),
  );
}

/** In ulp. */
function worstError(inputs, results) {
  let worst = 0;
  for (let i = 0; i < inputs.length; i++) {
    const exact = Math.exp(inputs[i]);
    if (results[i] === Math.fround(exact)) continue;
    worst = Math.max(worst, Math.abs(results[i] - exact) / 2 ** Math.max(Math.floor(Math.log2(exact)) - 23, -149));
  }
  return worst;
}

function exponentials(x, out) {
  for (const i of parallel(x.length)) out[i] = Math.exp(x[i]);
}

// On a GPU this one function uses the hardware's.
testOnEachDevice('f32 exp is within 4 ulp across its whole range', (device) => {
  const least = isFlushed(device, 2 ** -127) ? Math.log(2 ** -126) : -Infinity;
  for (const range of [
    Float32Array.of(88.72283, 88.72284, -87.4, -103.9),
    reals(Float32Array, 100_000, 1, -1, 1),
    reals(Float32Array, 1_000_000, 2, -110, 95),
  ]) {
    const x = range.filter((exponent) => exponent > least);
    const out = new Float32Array(x.length);
    kernel(exponentials, { device })(x, out);
    assert.ok(worstError(x, out) <= 4, `${worstError(x, out)} ulp`);
  }
  assemble(kernel(exponentials), [Float32Array.of(1), Float32Array.of(1)]);
});

const EDGES = [
  0,
  -0,
  0.5,
  -0.5,
  1.5,
  -2.5,
  0.49999999999999994,
  3,
  -7,
  2 ** 31,
  -(2 ** 53),
  1e300,
  Infinity,
  -Infinity,
  NaN,
];

testMatchesJavaScript(
  'the exact functions of Math agree bit for bit',
  (a, b) => {
    const out = new Float64Array(16 * a.length);
    for (const i of parallel(a.length)) {
      const [x, y] = [a[i], b[i]];
      const rounded = [
        Math.abs(x),
        Math.sign(x),
        Math.floor(x),
        Math.ceil(x),
        Math.trunc(x),
        Math.round(x),
        Math.fround(x),
      ];
      const extremes = [
        Math.min(x, y),
        Math.max(x, y, -3),
        Math.min(x, 0),
        Math.max(x, 0),
        Math.max(x, -0),
        Math.min(x, -0),
      ];
      out.set([...rounded, ...extremes, Math.sqrt(x), Math.imul(x, y), Math.clz32(x)], 16 * i);
    }
    return out;
  },
  () => [Float64Array.from(EDGES.flatMap((x) => EDGES.map(() => x))), Float64Array.from(EDGES.flatMap(() => EDGES))],
);

testMatchesJavaScript(
  'fastMath stays close, and leaves integers alone',
  (x, words) => {
    for (const i of parallel(x.length)) {
      x[i] =
        Math.sin(x[i]) * Math.cos(x[i]) +
        Math.exp(x[i]) / Math.sqrt(x[i]) +
        Math.log(x[i]) +
        Math.log2(x[i]) +
        Math.log10(x[i]);
      words[i] = Math.floor((i * 16_777_217) / 3);
    }
  },
  () => [reals(Float32Array, 100, 3, 0.5, 3), new Int32Array(100)],
  { fastMath: true, tolerance: 1e-5 },
);
