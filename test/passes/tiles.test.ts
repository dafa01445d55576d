// Tiling: which loops get it, the shape of their code, and their results at sizes that no tile divides.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BACKENDS } from '../../src/backends/backend.ts';
import { Compiler } from '../../src/compiler/compile.ts';
import { kernel, parallel } from '../../src/index.ts';
import { accessesIn, findAll } from '../../src/ir/walk.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { assertClose, assertMatchesJavaScript } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';
import { backends, isEmulated, masked } from '../support/devices.ts';
import { compileFor, countOf, TILED } from '../support/ir.ts';

function product(a, b, c, m, n, p) {
  for (const i of parallel(m))
    for (const j of parallel(n)) {
      let sum = 0;
      for (let k = 0; k < p; k++) sum += a[i * p + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

function sweeps(a, b, c, m, n, p) {
  for (const i of parallel(m)) {
    for (let j = 0; j < n; j++) c[i * n + j] *= 2;
    for (let k = 0; k < p; k++) for (const j of parallel(n)) c[i * n + j] += a[k * m + i] * b[k * n + j];
  }
}

function nearest(a, b, c, m, n, p) {
  for (const batch of parallel(2))
    for (const at of parallel(m * n)) {
      const [i, j] = [Math.floor(at / n), at % n];
      let [best, where] = [Infinity, -1];
      for (let k = 1; k < p; k++) {
        const length = a[(batch * m + i) * p + k] + b[j * p + k];
        if (length < best) [best, where] = [length, k];
      }
      c[batch * m * n + at] = best + where;
    }
}

function rowsAsViews(a, b, c, m, n, p) {
  for (const i of parallel(m)) {
    const row = a.subarray(i * p, (i + 1) * p);
    for (const j of parallel(n)) for (let k = 0; k < p; k++) c[i * n + j] += (row[k] - b[j * p + k]) ** 2;
  }
}

/** The update of a blocked LU decomposition, within one array. */
function trailingUpdate(_a, _b, c, m, n, p) {
  const width = p + n;
  for (const i of parallel(p, p + m))
    for (const j of parallel(p, width))
      for (let k = 0; k < p; k++) c[i * width + j] -= c[i * width + k] * c[k * width + j];
}

/** Of attention, for two batches of three heads. */
function scores(a, b, c, m, n, p) {
  const rows = (m >> 1) + 1;
  for (const batch of parallel(2))
    for (const head of parallel(3))
      for (const i of parallel(rows))
        for (const j of parallel(n)) {
          let sum = 0;
          for (let k = 0; k < p; k++) sum += a[((batch * rows + i) * 3 + head) * p + k] * b[(j * 3 + head) * p + k];
          c[((batch * 3 + head) * rows + i) * n + j] = sum / 4;
        }
}

function pairs(a, _b, c, m) {
  for (const i of parallel(m)) {
    let [x, y] = [0, c[2 * i]];
    for (let j = 0; j < m; j++) {
      if (j === i) continue;
      x += a[3 * j + 2] * (a[3 * j] - a[3 * i]);
      y += a[3 * j + 2] * (a[3 * j + 1] - a[3 * i + 1]);
    }
    [c[2 * i], c[2 * i + 1]] = [x, y];
  }
}

function addTransposed(a, b, c, m, n) {
  for (const i of parallel(m)) for (const j of parallel(n)) c[j * m + i] += a[i * n + j] - 2 * b[i * n + j];
}

const LENGTH = 2 ** 17;
const whole = (Type) => [1, 2, 3].map((seed) => integers(Type, LENGTH, seed, -4, 9));
const fractions = () => [1, 2, 3].map((seed) => reals(Float64Array, LENGTH, seed, -1, 1));

/** Barriers take the emulated GPUs long to compile, so most loops run on only one of them. */
const CASES = [
  { fn: product, arrays: () => whole(Float32Array), on: 'cpu opencl vulkan' },
  { fn: sweeps, arrays: fractions, on: 'cpu vulkan' },
  { fn: nearest, arrays: () => whole(Float32Array), on: 'cpu opencl', groupSize: 64 },
  { fn: rowsAsViews, arrays: () => whole(Int16Array), on: 'cpu vulkan', groupSize: 32 },
  { fn: trailingUpdate, arrays: fractions, on: 'cpu' },
  { fn: scores, arrays: () => whole(Float32Array), on: 'cpu vulkan', groupSize: 32 },
  { fn: pairs, arrays: fractions, on: 'opencl vulkan' },
  { fn: addTransposed, arrays: () => whole(Uint8Array), on: 'opencl vulkan' },
];

const SIZES = [
  [131, 259, 37],
  [256, 128, 32],
  [129, 65, 135],
];

for (const { fn, arrays, on, groupSize } of CASES) {
  const runsOn = (device) => on.includes(device) || (device !== 'cpu' && !isEmulated(device));
  for (const device of backends.filter(runsOn)) {
    test(`${fn.name} is tiled, and gives JavaScript's results to the bit [${device}]`, () => {
      const compiled = kernel(fn, { device, groupSize });
      for (const size of [...SIZES, [3, 2, 1]]) {
        const [want, got] = [arrays(), arrays()];
        const { applied } = compiled.explain(...got, ...size).launches.at(-1)!;
        assert.equal(
          applied.some((text) => TILED.test(text)),
          SIZES.includes(size),
          `${size}`,
        );
        fn(...want, ...size);
        compiled(...got, ...size);
        assertClose(got[2], want[2]);
      }
      if (fn !== rowsAsViews) return;
      const [a, b, c] = arrays();
      assert.throws(() => compiled(a.subarray(0, 131 * 37 - 1), b, c, ...SIZES[0]), /Index 36 is outside[^]*i = 130/);
    });
  }
}

const some = () => [1, 2, 3].map(() => new Float32Array(64));
const compiler = new Compiler(inspectorReader);

/** The fast launches, without the cost of assembling them. */
function formsOf(fn, backend = 'opencl', options = {}, changes = {}) {
  const call = { fn, receiver: undefined, args: [...some(), 4, 4, 4] };
  const { program } = compiler.lower(call, { precision: 'auto', boundsChecks: true, specialize: [] });
  const target = { ...BACKENDS.find(({ name }) => name === backend).target(), ...changes };
  const { body } = compiler.schedule(program, target, { fastMath: false, ...options });
  return findAll(body, 'dispatch').filter(({ variant }) => variant === 'fast');
}

const remarksOf = ({ remarks }, wanted) =>
  remarks
    .filter(({ kind }) => kind === wanted)
    .map(({ text }) => text)
    .join('\n');

test('a round of a matrix product has one barrier, and few reads for its arithmetic', () => {
  const { tiled, launches } = compileFor('cuda', product, [...some(), 4, 4, 4]);
  const [large, small, plain] = [...tiled, ...launches];
  const round = findAll(large.kernel.body, 'for').find(({ body }) => countOf(body, /barrier/) > 0).body;
  assert.equal(countOf(round, /barrier/), 1);
  assert.ok(countOf(round, /fma/) >= 3 * countOf(round, /load/));
  assert.equal(accessesIn(round).filter(({ array }) => array.kind === 'input').length, 8);
  assert.ok(findAll(large.kernel.body, 'allocate').every(({ space }) => space === 'shared'));
  assert.match(remarksOf(large, 'grid'), /128 × 128/);
  assert.match(remarksOf(small, 'grid'), /32 × 64/);
  assert.match(remarksOf(plain, 'missed'), /not used at this size/);
});

test('on a processor, the tile in registers follows its vectors', () => {
  const tileFor = (changes) => remarksOf(formsOf(product, 'cpu', {}, changes)[0], 'applied');
  assert.match(tileFor({ vectorBytes: 32, vectorRegisters: 16 }), /6 × 16 outputs/);
  assert.match(tileFor({ vectorBytes: 64, vectorRegisters: 32 }), /12 × 32 outputs/);
});

test("tiles keep to the device's limits and to `groupSize`", () => {
  const [first] = formsOf(product, 'opencl', {}, { groupSize: 64, sharedMemory: 8192 });
  assert.deepEqual(first.kernel.threads, [64, 1, 1]);
  assert.match(remarksOf(first, 'applied'), /tiles a fold/);
  const [only, ...others] = formsOf(product, 'opencl', { groupSize: 96 });
  assert.deepEqual(others, []);
  assert.match(remarksOf(only, 'missed'), /no tile fits/);
});

for (const backend of backends.filter((name) => name !== 'cpu').slice(-1)) {
  test(`a device with many multiprocessors takes small tiles until large ones fill it [${backend}]`, () => {
    const compiled = kernel(product, { device: masked(backend, { limits: { computeUnits: 16 } }) });
    const arrays = [1, 2, 3].map(() => new Float32Array(2 ** 18));
    const gridFor = (...size) => compiled.explain(...arrays, ...size).launches[0].grid;
    assert.match(gridFor(512, 512, 64), /128 × 128/);
    assert.match(gridFor(256, 256, 64), /block of 32 × 64/);
    assert.match(gridFor(4096, 3, 64), /2 dimensions/);
  });
}

const UNTILED = {
  'it stands under a condition'(a, b, c, m, n, p) {
    for (const i of parallel(m))
      for (const j of parallel(n)) if (j <= i) for (let k = 0; k < p; k++) c[i * n + j] += a[i * p + k] * b[j * p + k];
  },
  'its range varies'(a, b, c, m, n) {
    for (const i of parallel(m))
      for (const j of parallel(n)) for (let k = 0; k <= i; k++) c[i * n + j] += a[i * m + k] * b[k * n + j];
  },
  'it writes to memory'(a, b, c, m, n, p) {
    for (const i of parallel(m))
      for (const j of parallel(n)) for (let k = 0; k < p; k++) c[k] += a[i * p + k] * b[k * n + j];
  },
  'a check in it depends on all its indices'(a, b, c, m, n, p) {
    for (const i of parallel(m))
      for (const j of parallel(n)) for (let k = 0; k < p; k++) c[i * n + j] += a[a[i * p + k] ^ b[k * n + j]];
  },
};

for (const [reason, fn] of Object.entries(UNTILED)) {
  test(`a fold is left alone where ${reason}`, () => {
    const forms = formsOf(fn);
    assert.equal(forms.length, 1);
    assert.match(remarksOf(forms[0], 'missed'), new RegExp(`not tiled, because ${reason}`));
  });
}

function accumulate(a, x, y, m, n) {
  for (const i of parallel(m)) for (let k = 0; k < n; k++) y[i] += a[k * m + i] * x[k];
}

test('an element that a loop updates stays in a register, with the width of its array', () => {
  const { body } = formsOf(accumulate).at(-1).kernel;
  const loops = findAll(body, 'for').filter((loop) => countOf(loop.body, /fma/) > 0);
  assert.deepEqual(
    loops.map((loop) => countOf(loop.body, /store/)),
    [0],
  );
  assertMatchesJavaScript(accumulate, () => [
    ...[1, 2, 3].map((seed) => integers(Int8Array, 99, seed, -99, 99)),
    9,
    11,
  ]);
});
