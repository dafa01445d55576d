import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kernel, parallel, toDevice } from '../../src/index.ts';
import { findAll } from '../../src/ir/walk.ts';
import { integers, reals } from '../support/data.ts';
import { testOnEachDevice } from '../support/devices.ts';
import { testRearranged } from '../support/forms.ts';
import { compileFor } from '../support/ir.ts';

const COUNTS = [1500, 0, 1, 7, 33, 127, 128, 129, 513];
const SIZES = [
  [37, 19],
  [1, 1],
  [3, 40],
  [70, 8],
  [5, 9],
];
const WIDE = /neighbouring elements as one/;

const floats = (length, seed = 1) => reals(Float32Array, length, seed);
const doubles = (length, seed = 1) => reals(Float64Array, length, seed);
const bytes = (length, seed = 1) => integers(Uint8Array, length, seed, 0, 255);

function saxpy(a, x, y, n, offset) {
  for (const i of parallel(n)) y[i] += a * x[offset + i];
}

function blur(a, out, w, h) {
  for (const y of parallel(h))
    for (const x of parallel(w)) {
      if (x === 0 || y === 0 || x === w - 1 || y === h - 1) continue;
      let sum = 0;
      for (let u = -1; u <= 1; u++) for (let v = -1; v <= 1; v++) sum += a[(y + u) * w + x + v] * (u + 2 * v + 4);
      out[y * w + x] = sum;
    }
}

function invert(pixels, n) {
  for (const i of parallel(n)) {
    const [red, green, blue, alpha] = [pixels[4 * i], pixels[4 * i + 1], pixels[4 * i + 2], pixels[4 * i + 3]];
    pixels.set([blue, 255 - green, red * 2, alpha - 1], 4 * i);
  }
}

function lookUp(keys, table, out) {
  for (const i of parallel(keys.length)) out[i] = table[keys[i]];
}

const accessesOf = (fn, args) => findAll(compileFor('cuda', fn, args).launches[0].kernel.body, 'load', 'store');
const countOf = (accesses, name, element) =>
  accesses.filter((access) => access.array.name === name && access.element === element).length;

test('a batch reads and writes 8 bytes at a time, and the plain loop beside it one element', () => {
  const accesses = accessesOf(saxpy, [2.5, floats(9), floats(9), 9, 0]);
  assert.deepEqual([countOf(accesses, 'x', 'u64'), countOf(accesses, 'y', 'u64')], [2, 4]);
  assert.deepEqual([countOf(accesses, 'x', 'f32'), countOf(accesses, 'y', 'f32')], [1, 2]);
});

test('four rows of a 3 × 3 stencil read six rows', () => {
  assert.equal(countOf(accessesOf(blur, [floats(9), floats(9), 3, 3]), 'a', 'f32'), 6 * 3 + 9);
});

test('only the plain loop reports a failure', () => {
  const { body } = compileFor('cuda', lookUp, [bytes(9), floats(256), floats(9)]).launches[0].kernel;
  assert.equal(findAll(body, 'set').filter(({ local }) => local.name === 'site').length, 1);
});

testRearranged(
  'floats go in pairs, at any count and offset',
  WIDE,
  saxpy,
  COUNTS.flatMap((n) => [0, 1, 2].map((offset) => () => [0.5, floats(n + 2), floats(n + 1, 2), n, offset])),
  1e-6,
);

testRearranged(
  'narrow elements keep their signs and wrap',
  WIDE,
  (small, medium, out, copy) => {
    let total = 0;
    for (const i of parallel(small.length)) {
      out[i] = small[i] * 3 + medium[i];
      copy[i] = medium[i] * small[i];
      total += small[i] + medium[i];
    }
    return total;
  },
  COUNTS.map((n) => () => [
    integers(Int8Array, n, 1, -128, 127),
    integers(Int16Array, n, 2, -32768, 32767),
    new Int8Array(n),
    new Uint16Array(n),
  ]),
);

testRearranged(
  'the channels of a pixel go together',
  WIDE,
  invert,
  COUNTS.map((n) => () => [bytes(4 * n + 1), n]),
);

testRearranged(
  'an element that is written and read again keeps its order',
  /each thread \d+ iterations/,
  (x, n) => {
    for (const i of parallel(n)) {
      x[2 * i + 1] = x[2 * i] + 1;
      x[2 * i] = x[2 * i + 1] * 2;
    }
  },
  COUNTS.map((n) => () => [integers(Int32Array, 2 * n, 1, 0, 99), n]),
);

testRearranged(
  'a stencil spares its edges',
  /loads that its iterations share/,
  blur,
  SIZES.map(([w, h]) => () => [doubles(w * h), doubles(w * h, 2), w, h]),
);

testRearranged(
  'a stencil clamps its neighbours, in three dimensions',
  /loads that its iterations share/,
  (a, out, w, h) => {
    const at = (z, y, x) => a[(z * h + Math.max(0, Math.min(y, h - 1))) * w + Math.min(x, w - 1)];
    for (const z of parallel(2))
      for (const x of parallel(w))
        for (const y of parallel(h)) out[(z * h + y) * w + x] = at(z, y - 1, x) - at(z, y + 1, x) * at(z, y, x + 1);
  },
  SIZES.map(([w, h]) => () => [doubles(2 * w * h), doubles(2 * w * h, 2), w, h]),
);

testOnEachDevice('views that start anywhere give the same results, and spare their neighbours', (device) => {
  const run = kernel(invert, { device });
  for (let start = 0; start < 9; start++) {
    const want = bytes(2100);
    const held = toDevice(want, device);
    run(held.subarray(start), 520);
    invert(want.subarray(start), 520);
    assert.deepEqual(held.read(), want);
    held.dispose();
  }
});

testOnEachDevice('a bad index within a batch is reported with its own iteration', (device) => {
  const keys = bytes(2000).map((key) => key % 100);
  keys[1077] = 200;
  assert.throws(() => kernel(lookUp, { device })(keys, floats(100), floats(2000)), {
    name: 'RangeError',
    message: /200.*table.*100.*1077|table.*200.*100.*1077/s,
  });
});

test('a remainder of floats is copied as sparingly as a function of Math', () => {
  const batchOf = (fn) =>
    compileFor('cuda', fn, [floats(8)])
      .launches.flatMap(({ remarks }) => remarks)
      .find(({ text }) => text.startsWith('gives each thread')).text;
  const wrap = (x) => {
    for (const i of parallel(x.length)) x[i] = ((x[i] % 6.28) + 6.28) % 6.28;
  };
  const wave = (x) => {
    for (const i of parallel(x.length)) x[i] = Math.sin(Math.sin(x[i]) + 6.28);
  };
  assert.equal(batchOf(wrap), batchOf(wave));
});
