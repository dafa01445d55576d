// Building bundles with today's compiler.
import { BARE_MACHINE, counting, ints, runScript, testKernels } from '../api/support.ts';
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { buildBundle } from '../../src/bundle/build.ts';
import { obstacles, traitsOf } from '../../src/bundle/requirements.ts';
import { allTiers } from '../../src/bundle/targets.ts';
import { groups, kernel, loadBundle, parallel, threads, toDevice } from '../../src/index.ts';
import { temporaryFolder } from '../support/folders.ts';
import { assembleModule } from '../support/ptxas.ts';
import { validateModule } from '../support/spirv-val.ts';
import * as source from './fixtures/kernels.ts';
import { bundled } from './support.ts';

const { plain } = source;
const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const derecho = (...args) => runScript(new URL('../../src/cli/main.ts', import.meta.url), args, BARE_MACHINE);

const file = join(temporaryFolder(), 'new folder/kernels.bundle');
const built = derecho('build', fixture('kernels.ts'), '-o', file);

test('the command needs no device, and lists what it has built', () => {
  assert.deepEqual([built.status, built.stderr], [0, '']);
  assert.match(built.stdout, /^Wrote .*kernels\.bundle \(\d+ KiB\):\n {2}add\(i32\[\], i32\[\], i32\[\], integer\)\n/);
  assert.match(built.stdout, /histogram\(u8\[\], i32\[\], "low"\)/);
});

test('the command fails with a message and no file', () => {
  const output = join(temporaryFolder(), 'none.bundle');
  const { status, stderr } = derecho('build', fixture('absent.ts'), '-o', output);
  assert.equal(status, 1);
  assert.match(stderr, /^error: There is no module .*absent\.ts\.\n$/);
  assert.ok(!existsSync(output));
});

test('another process with other devices builds the same bytes, which name no folder', () => {
  const text = readFileSync(file, 'utf8');
  const [first, whole] = [buildBundle({ add: source.add }).text, text].map((each) => JSON.parse(each));
  assert.deepEqual(first.kernels[0], whole.kernels[0]);
  assert.deepEqual(first.blobs, whole.blobs.slice(0, first.blobs.length));
  assert.match(text, /at kernels\.ts:\d+/);
  assert.doesNotMatch(text, /fixtures|file:/);
});

test('its PTX assembles, and its SPIR-V is valid', () => {
  const { kernels, blobs } = JSON.parse(readFileSync(file, 'utf8'));
  for (const { builds, programs } of kernels.flatMap(({ signatures }) => signatures)) {
    const codeFor = (name) =>
      builds.filter(({ backend }) => backend === name).map(({ program }) => blobs[programs[program].code]);
    assert.deepEqual([codeFor('cuda').length, codeFor('vulkan').length >= 4], [2, true]);
    for (const text of codeFor('cuda')) assembleModule(text);
    for (const text of codeFor('vulkan')) validateModule(Buffer.from(text, 'base64'));
  }
});

test("a device like an H100 gets each back end's first build", () => {
  const limits = { computeUnits: 132, groupSize: 1024, groupCounts: [2 ** 31 - 1, 65_535, 65_535], subgroupSize: 32 };
  const features = { f64: true, fma: true, atomics64: true, floatAtomics: true, storage8: true, storage16: true };
  const [both, neither] = [true, false].map((has) => ({ f32: has, f64: has }));
  const h100 = {
    cuda: { limits: { ...limits, sharedMemory: 232_448 }, generation: 9 },
    opencl: {
      limits: { ...limits, subgroupSize: 1, sharedMemory: 49_136 },
      isNvidia: true,
      exactDivision: true,
      argumentBytes: 4352,
    },
    vulkan: {
      limits: { ...limits, sharedMemory: 49_152 },
      driverID: 4,
      signedZeroInfNanPreserve: both,
      denormPreserve: neither,
      roundingModeRte: both,
      denormIndependence: 'all',
      roundingIndependence: 'all',
      sharedAtomics64: true,
      bufferAtomicAdd: both,
      sharedAtomicAdd: both,
    },
  };
  const { builds } = JSON.parse(readFileSync(file, 'utf8')).kernels[0].signatures[0];
  for (const [name, description] of Object.entries(h100)) {
    const { backend } = allTiers()
      .flat()
      .find((each) => each.backend.name === name);
    const offered = traitsOf(backend, { features, ...description });
    const fits = builds
      .filter((each) => each.backend === name)
      .map(({ requires }) => obstacles(requires, offered).length === 0);
    // Those between lack the work-arounds for NVIDIA's assembler.
    assert.deepEqual(fits, name === 'cuda' ? [true, true] : [true, false, false, false, true], name);
  }
});

testKernels('a call takes the first signature that suits it, also with arrays that overlap', (device) => {
  const { add } = loadBundle(file, { device });
  const calls = [
    (x) => [x, x.toReversed(), x.slice(), 3],
    (x) => [x, x, x, 2],
    (x) => [x.subarray(0, 100), x.subarray(1, 101), x.subarray(200, 300), 1],
  ];
  for (const Class of [Int32Array, Float32Array]) {
    for (const argumentsFor of calls) {
      const [actual, expected] = [0, 1].map(() => argumentsFor(Class.from(counting(999))));
      add(...actual);
      plain.add(...expected);
      assert.deepEqual(actual, expected);
    }
  }
  assert.throws(() => add(ints(1), ints(1), ints(1), 0.5), /built for \(i32.*integer\) or \(f32.*number\), not for/);
});

testKernels('constants, captures, BigInts and random numbers work', (device) => {
  const { histogram, weigh, requireBelow, draw } = loadBundle(file, { device });
  const bytes = Buffer.from(counting(3001).map((at) => at * at));
  const [counts, expected] = [new Int32Array(4), new Int32Array(4)];
  histogram(bytes, counts, 'low');
  plain.histogram(bytes, expected, 'low');
  assert.deepEqual(counts, expected);
  assert.throws(() => histogram(bytes, counts, 'high'), TypeError);

  const x = Float64Array.from({ length: 500 }, (_, at) => Math.sin(at) * 50);
  for (const negates of [false, true]) assert.equal(weigh(x, negates), plain.weigh(x, negates));

  const big = BigUint64Array.of(1n, 2n ** 63n, 2n);
  assert.throws(() => requireBelow(big, 2n ** 64n - 1n), new RangeError(`${-3n * 2n ** 63n} at 1`));
  assert.throws(() => requireBelow(big, -1n), TypeError);

  const drawn = [draw, kernel(plain.draw, { device, seed: 7 }), loadBundle(file, { device, seed: 8 }).draw].map(
    (fn) => {
      const numbers = new Float32Array(50);
      fn(numbers);
      return numbers;
    },
  );
  assert.deepEqual(drawn[0], drawn[1]);
  assert.notDeepEqual(drawn[0], drawn[2]);
});

test('what a kernel captures is frozen when it is built', () => {
  const settings = { gain: 2, unread: 'stays at home' };
  const { text } = buildBundle({ times: kernel((x) => x * settings.gain, { signatures: [['number']] }) });
  settings.gain = 5;
  assert.equal(loadBundle(Buffer.from(text), { device: 'cpu' }).times(1.5), 3);
  assert.ok(!text.includes(settings.unread));
});

test('results and errors of any shape come back', () => {
  function describe(n, big) {
    if (n < 0) throw Object.assign(new TypeError(`${n.toString(16)} and ${[n, big].join('|')}`), { code: 'NEGATIVE' });
    const shared = { root: Math.sqrt(n), zero: -0 };
    return {
      pair: [shared, shared],
      label: n > 1 ? `${n} items` : null,
      next: big + 1n,
      floats: Float32Array.of(n, NaN),
    };
  }
  const described = bundled(describe, ['integer', 'u64'], { precision: 'f64' });
  for (const n of [1, 7]) assert.deepEqual(described(n, 2n ** 64n - 1n), describe(n, 2n ** 64n - 1n));
  const { pair } = described(2, 0n);
  assert.equal(pair[0], pair[1]);
  assert.throws(() => described(-255, 3n), { name: 'TypeError', message: '-ff and -255|3', code: 'NEGATIVE' });
});

test('a kernel that compares arrays refuses one array twice', () => {
  const choose = bundled((x, y) => (x === y ? null : y.subarray(1)), ['i32[]', 'i32[]']);
  const x = ints(1, 2, 3);
  assert.deepEqual(choose(ints(0), x), ints(2, 3));
  assert.throws(() => choose(x, x), /cannot take one array twice/);
});

test('what cannot be bundled is an error that names the kernel and the cause', () => {
  const [scratch, resident, marker] = [new Int32Array(4), toDevice(ints(1), 'cpu'), {}];
  class Point {
    x = 1;
  }
  class OwnError extends Error {}
  const sized = (x, size) => {
    for (const i of parallel(x.length)) x[i] = new Int32Array(size).fill(i)[size - 1];
  };
  const throwing = (n) => {
    if (n > 0) throw new OwnError('no');
  };
  const cases = [
    [(n) => (scratch[0] = n), ['integer'], /writes to `scratch`, which it captures/],
    [(n) => resident[n], ['integer'], /captures the device array `resident`/],
    [(x) => new Uint8Array(x.buffer)[0], ['i32[]'], /uses `x\.buffer`/],
    [(x) => x.byteOffset, ['i32[]'], /uses `x\.byteOffset`/],
    [sized, ['i32[]', 'integer'], /depends on the value of `size`.*\{ value: 4 \}/],
    [() => marker, [], /an object or a function that it captures/],
    [() => new Point(), [], /an instance of a class/],
    [throwing, ['integer'], /a `OwnError`/],
    [(n) => new WeakMap().has(n), ['integer'], /WeakMap[^]*build\.test\.ts:\d+/],
    [(n) => console.log(n), ['integer'], /needs the heap/],
  ];
  for (const [fn, kinds, cause] of cases) {
    const message = new RegExp(`^subject\\(.*\\) cannot be bundled\\. .*${cause.source}`);
    assert.throws(() => bundled(fn, kinds), { name: 'CompileError', message });
  }
  assert.throws(
    () => buildBundle({ plain: sized, undeclared: kernel(sized) }),
    /exports no kernel with declared kinds/,
  );
  for (const signatures of [[], ['f32[]'], [['f16[]']], [[{ value: {} }]]])
    assert.throws(() => kernel(sized, { signatures }), /`signatures` must be lists of argument kinds/);
});

test('devices that a kernel is too large for are reported, and so are kernels without kinds', () => {
  function large(x) {
    for (const g of groups(x.length)) {
      const tile = new Int32Array(10_000);
      for (const t of threads(10_000)) tile[t] = t;
      x[g] = tile[x[g]];
    }
  }
  const { warnings } = buildBundle({ large: kernel(large, { signatures: [['i32[]']] }), other: kernel(large) });
  assert.ok(
    warnings.some((text) => /^large\(i32\[\]\) has no vulkan code for a typical GPU\. .*shared memory/.test(text)),
  );
  assert.ok(!warnings.some((text) => /cuda|cpu|NVIDIA/.test(text)));
  assert.equal(warnings.at(-1), 'other has no option `signatures`, and is left out.');
});
