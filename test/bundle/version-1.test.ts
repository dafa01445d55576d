// Loading and running the committed bundle, which no release may stop doing.
import { compilationsIn, counting, ints, testKernels, throwsEachTime } from '../api/support.ts';
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { selectDevice } from '../../src/api/devices.ts';
import { DeviceError, kernel, loadBundle, parallel, profile, TaskGraph, toDevice } from '../../src/index.ts';
import { masked, testOnEachDevice } from '../support/devices.ts';
import { temporaryFolder } from '../support/folders.ts';
import { plain } from './fixtures/version-1.ts';
import { edited, VERSION_1 } from './support.ts';

const indices = Int32Array.from({ length: 1000 }, (_, at) => (at * 7) % 200);

function assertLooksUp(lookUp) {
  const [actual, expected] = [new Float64Array(1000), new Float64Array(1000)];
  lookUp(indices, actual, 0.1);
  plain.lookUp(indices, expected, 0.1);
  assert.deepEqual(actual, expected);
}

function assertShrinks(shrink) {
  const [actual, expected] = [counting(5000), counting(5000)];
  assert.deepEqual(shrink(actual, 100_000), plain.shrink(expected, 100_000));
  assert.deepEqual(actual, expected);
}

testKernels("it gives JavaScript's results and errors, and nothing is compiled", (device) => {
  const compilations = compilationsIn(() => {
    const { lookUp, shrink, reverseRuns } = loadBundle(VERSION_1, { device });
    assertLooksUp(lookUp);
    assertShrinks(shrink);
    assert.deepEqual(reverseRuns(counting(100), 24, 3), plain.reverseRuns(counting(100), 24, 3));
    assert.throws(() => shrink(ints(1), -2), new RangeError('The limit -2.0 is negative.'));
    assert.throws(() => lookUp(ints(0, 200), new Float64Array(2), 1), {
      name: 'RangeError',
      message:
        /^Index 200 is outside `SQUARES`, which has length 200.\n {2}in the iteration i = 1, at version-1.ts:12:16, in lookUp$/,
    });
    assertLooksUp(lookUp);
  });
  assert.equal(compilations, 0);
});

testKernels('its kernels follow device arrays, run asynchronously, and are tasks', async (device) => {
  const { lookUp, shrink } = loadBundle(VERSION_1);
  const expected = counting(1000);
  const resident = toDevice(expected, device);
  assert.deepEqual(await shrink.async(resident, 60_000), plain.shrink(expected, 60_000));
  assert.deepEqual(resident.read(), expected);
  await assert.rejects(shrink.async(resident, 1, { signal: AbortSignal.abort() }), { name: 'AbortError' });

  const [input, output, wanted] = [counting(1000), new Float64Array(1000), new Float64Array(1000)];
  const plan = new TaskGraph('both')
    .transferToDevice('every', input)
    .task('shrink', shrink, input, 70_000)
    .task('lookUp', lookUp, input, output, 2)
    .transferToHost('every', output)
    .plan({ device });
  for (const limit of [1000, 500, 250]) {
    input.set(counting(1000).map((each) => each % limit));
    const shrunk = input.slice();
    const result = plain.shrink(shrunk, 70_000);
    plain.lookUp(shrunk, wanted, 2);
    assert.deepEqual(plan.execute().values.shrink, result);
    assert.deepEqual(output, wanted);
  }
  plan.dispose();
});

testKernels('a weak device gets the build that asks least', (backend) => {
  const features = { fma: false, atomics64: backend === 'cpu' || backend === 'cuda' };
  const limits = backend === 'opencl' || backend === 'vulkan' ? { groupSize: 128, sharedMemory: 16_384 } : {};
  const device = backend === 'cuda' ? masked(backend, { generation: 6 }) : masked(backend, { features, limits });
  const { lookUp, shrink } = loadBundle(VERSION_1, { device });
  assertLooksUp(lookUp);
  assertShrinks(shrink);
});

testOnEachDevice('a device that no build fits is told what it lacks', (backend) => {
  const lookUpOn = (changes) => () => assertLooksUp(loadBundle(VERSION_1, { device: masked(backend, changes) }).lookUp);
  assert.throws(lookUpOn({ features: { f64: false } }), {
    name: 'DeviceError',
    message: new RegExp(`no build of lookUp\\(i32\\[\\], f64\\[\\], number\\) for ${backend}.* the device lacks f64`),
  });
  assert.throws(lookUpOn({ limits: { sharedMemory: 1024 } }), /the device's sharedMemory is 1024, below \d+\.$/);
});

test("'auto' and 'fastest' choose a device, and a profile tells which", () => {
  for (const options of [{}, { device: 'fastest', candidates: ['cpu'] }]) {
    const { lookUp } = loadBundle(VERSION_1, options);
    const [{ name, devices }] = profile(() => assertLooksUp(lookUp)).profile.tasks;
    assert.deepEqual([name, devices], ['lookUp', [options.device ? 'cpu' : selectDevice('auto').id]]);
  }
});

test('a back end without builds, and the devices that run JavaScript, are errors', () => {
  const onlyCuda = edited(VERSION_1, ({ kernels }) => kernels[0].signatures[0].builds.splice(2));
  assert.throws(() => assertLooksUp(loadBundle(onlyCuda, { device: 'cpu' }).lookUp), /It has builds for: cuda\.$/);
  for (const device of ['js', 'check'])
    assert.throws(() => assertLooksUp(loadBundle(VERSION_1, { device }).lookUp), DeviceError);
});

test('wrong arguments and options are TypeErrors', () => {
  const { shrink, reverseRuns } = loadBundle(VERSION_1, { device: 'cpu' });
  for (const [args, given] of [
    [[new Float32Array(1), 1], '(f32[], 1)'],
    [[ints(1), 0.5], '(i32[], 0.5)'],
    [[[1], 1], '(a plain array, 1)'],
    [[ints(1)], '(i32[])'],
    [[ints(1), 1, 'x'], "(i32[], 1, 'x')"],
  ])
    throwsEachTime(
      () => shrink(...args),
      new TypeError(`\`shrink\` was built for (i32[], integer), not for ${given}.`),
    );
  class Special extends Int32Array {}
  assert.throws(() => reverseRuns(new Special(4), 2, 1), /built for a plain Int32Array as `x`/);
  const gone = toDevice(ints(1), 'cpu');
  gone.dispose();
  assert.throws(() => shrink(gone, 1), /`x`.*disposed/);
  assert.throws(() => loadBundle(VERSION_1, { fastMath: true }), /no option `fastMath`/);
  assert.throws(() => loadBundle(42), /loadBundle takes a URL/);
  assert.throws(() => loadBundle('{"format":"derecho-bundle"}'), /names a file.*Buffer\.from/);
});

test('a bundled kernel cannot be compiled again', () => {
  const { shrink } = loadBundle(VERSION_1, { device: 'cpu' });
  assert.throws(() => kernel(shrink), /`shrink` is compiled already/);
  const outer = (x) => {
    for (const i of parallel(2)) shrink(x, i);
  };
  assert.throws(() => kernel(outer, { device: 'cpu' })(ints(1)), { name: 'CompileError', message: /compiled already/ });
});

test('it loads from a URL, a path, a package and bytes, with a byte-order mark and CRLF too', async () => {
  const folder = join(temporaryFolder(), 'a folder');
  const file = join(folder, 'node_modules/fits/kernels.bundle');
  mkdirSync(join(file, '..'), { recursive: true });
  const spread = JSON.stringify(JSON.parse(String(VERSION_1)), null, 1);
  writeFileSync(file, `\uFEFF${spread.replaceAll('\n', '\r\n')}`);
  writeFileSync(join(folder, 'user.mjs'), 'export const load = (loadBundle, ...args) => loadBundle(...args);');
  const { load } = await import(pathToFileURL(join(folder, 'user.mjs')).href);
  const sources = [pathToFileURL(file), file, './node_modules/fits/kernels.bundle', 'fits/kernels.bundle'];
  for (const source of [...sources, Uint8Array.from(VERSION_1).buffer])
    assertShrinks(load(loadBundle, source, { device: 'cpu' }).shrink);
  assert.throws(() => load(loadBundle, './absent.bundle'), /There is no file .*absent\.bundle/);
});

test('a newer version is refused by number, whatever else it holds', () => {
  assert.throws(
    () => loadBundle(Buffer.from('{ "format": "derecho-bundle", "version": 2 }')),
    /has version 2 of the bundle format, and this Derecho reads up to version 1/,
  );
});

test('a truncated or foreign file is a clear error', () => {
  for (const length of [0, 20, VERSION_1.length >> 1, VERSION_1.length - 2])
    assert.throws(() => loadBundle(VERSION_1.subarray(0, length)), /cut short/);
  for (const text of ['null', '[]', '{ "version": 1 }'])
    assert.throws(() => loadBundle(Buffer.from(text)), /is not a bundle from `derecho build`/);
});

test('damage is named by its place, before anything runs', () => {
  const inSchedules = (statement) => (signature) =>
    signature.programs.forEach(({ schedule }) => schedule.unshift(statement));
  const cases = [
    [(signature) => delete signature.builds, 'builds should be a list, but is missing'],
    [(signature) => (signature.kinds[0] = 'i128[]'), 'kinds[0] should be one of'],
    [(signature) => (signature.builds[0].program = 99), 'builds[0].program should be below'],
    [(signature) => (signature.inputs[0].argument = -1), 'inputs[0].argument should be at least 0'],
    [(_, { blobs }) => blobs.fill('not base64!'), 'should be the elements of a Uint16Array in base64'],
    [inSchedules(['jump', 3]), 'schedule[0][0] should be one of compute'],
    [inSchedules(['break', 'nowhere']), 'should be the name of a block or loop in scope'],
    [inSchedules(['compute', 'in0', 'int', 'neg', ['in1']]), 'should be a new name'],
    [inSchedules(['compute', 'x', 'int', 'add', ['in1']]), 'should be the operands of add'],
    [inSchedules(['compute', 'x', 'int', 'add', ['in1', 'in0']]), 'should be well typed'],
    [inSchedules(['compute', 'x', 'int', 'neg', [['int', '1 + 1']]]), 'should be a number'],
    [inSchedules(['return', [], ['operand', 0]]), 'should be below 0'],
  ];
  for (const [change, message] of cases) {
    const bytes = edited(VERSION_1, (json) => change(json.kernels[0].signatures[0], json));
    const out = new Float64Array(1000);
    assert.throws(
      () => loadBundle(bytes, { device: 'cpu' }).lookUp(indices, out, 1),
      (error) => error.message.startsWith('The bundle is damaged: ') && error.message.includes(message),
      message,
    );
    assert.ok(out.every((each) => each === 0));
  }
});

test('names and texts stay text', () => {
  const odd = '\'"`${a}\\\n*/ __proto__';
  const bytes = edited(VERSION_1, ({ kernels: [first] }) => {
    const [{ inputs, programs }] = first.signatures;
    first.name = inputs[0].name = odd;
    for (const { schedule } of programs)
      schedule.unshift(
        ['compute', odd, 'bool', 'lt', ['in1', ['int', 0]]],
        ['check', odd, [], ['error', 'Error', [odd], null]],
      );
  });
  assert.throws(() => assertLooksUp(loadBundle(bytes, { device: 'cpu' })[odd]), new Error(odd));
});
