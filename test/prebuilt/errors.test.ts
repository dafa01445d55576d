import assert from 'node:assert/strict';
import { test } from 'node:test';
import { reflect } from '../../src/backends/spirv/reflect.ts';
import { device as deviceOf, prebuilt, toDevice } from '../../src/index.ts';
import { throwsEachTime } from '../api/support.ts';
import { backends, testOnEachDevice } from '../support/devices.ts';
import { bump, bytesOf, codeOf, counting, define, fixture, floats, scale, SCALE_PARAMS } from './support.ts';

const error = (name, message) => ({ name, message });
const SAMPLES = { 'f32[]': floats(4), 'i32[]': counting(4), 'f64[]': new Float64Array(4) };

function launcher(device, definition) {
  const made = prebuilt({ entry: 'scale', params: SCALE_PARAMS, code: codeOf('scale'), ...definition });
  const args = made.params.map((param) => (param.startsWith('local') ? 1 : (SAMPLES[param.split(' ')[1]] ?? 1)));
  return () => made.launch({ global: [1], device }, ...args);
}

test('a definition is checked at once', () => {
  const good = { entry: 'scale', params: [], code: { cpu: { text: '' } } };
  for (const [definition, message] of [
    [undefined, /takes \{ entry, params, code \}, not undefined/],
    [{ ...good, name: 'x' }, /not `name`/],
    [{ ...good, entry: 'f(); exit' }, /`entry` is the name of a function/],
    [{ ...good, params: 'f32' }, /`params` is an array/],
    [{ ...good, params: ['i32', 'f32[]'] }, /params\[1\] is 'f32\[\]'.*'in f32\[\]'/],
    [{ ...good, params: ['in float[]'] }, /params\[0\]/],
    [{ ...good, code: {} }, /at least one of cuda, opencl, vulkan, cpu/],
    [{ ...good, code: { metal: 'a' } }, /'metal', which is no back end/],
    [{ ...good, code: { cpu: 7 } }, /code.cpu must be a URL, a path, bytes, or \{ text \}/],
    [{ ...good, code: { cpu: 'void scale() {}' } }, /names a file. Give source as \{ text/],
  ])
    assert.throws(() => prebuilt(definition), error('TypeError', message));
  assert.throws(() => prebuilt({ ...good, params: Array(129).fill('i32') }), error('RangeError', /at most 128/));
});

test('code that cannot be read is named', () => {
  const [device] = backends;
  for (const [source, message] of [
    [fixture('absent.bin'), /There is no file .*fixtures.absent\.bin/],
    ['no-such-package/kernel.bin', /no file 'no-such-package\/kernel.bin' in .*prebuilt, nor in a package/],
    [fixture(''), /cannot be read: EISDIR/],
    [new URL('https://example.invalid/kernel.bin'), /from files only/],
    [new Uint8Array(0), /it is empty/],
    [Buffer.from('\ufeffvoid f() {}', 'utf16le'), /is UTF-16\. Save it as UTF-8/],
    [{ text: () => undefined }, /must return a string/],
  ])
    throwsEachTime(launcher(device, { code: { [device]: source } }), message);
});

testOnEachDevice('a device without code is an error that says what there is code for', (device) => {
  const other = device === 'cpu' ? 'cuda' : 'cpu';
  const code = { [other]: codeOf('scale')[other] };
  throwsEachTime(
    launcher(device, { code }),
    error('DeviceError', new RegExp(`no code for the device ${device}.*code for: ${other}\\.`)),
  );
  throwsEachTime(launcher('js', { code }), error('DeviceError', /no code for the device js/));
});

testOnEachDevice('a missing entry point is an error that lists those present', (device) => {
  const renamed = bytesOf('scale.spv');
  renamed.write('bump', renamed.indexOf('main'));
  throwsEachTime(
    launcher(device, { entry: 'absent', code: { ...codeOf('scale'), vulkan: renamed } }),
    error('CompileError', /no entry point `absent` in .* It has: .*bump/),
  );
});

testOnEachDevice('params that disagree with the code are refused', (device) => {
  const wrong = [
    SCALE_PARAMS.slice(0, 3),
    [...SCALE_PARAMS, 'i32'],
    SCALE_PARAMS.with(0, 'f32'),
    SCALE_PARAMS.with(2, 'in f32[]'),
    SCALE_PARAMS.with(3, 'f32'),
    // PTX has no types for what pointers point to, and C converts scalars.
    ...(device === 'cuda' ? [] : [SCALE_PARAMS.with(0, 'in i32[]'), SCALE_PARAMS.with(1, 'out f64[]')]),
    ...(device === 'cpu' ? [] : [SCALE_PARAMS.with(3, 'i64')]),
    ...(device === 'cpu' || device === 'cuda' ? [] : [SCALE_PARAMS.with(0, 'inout f32[]')]),
  ];
  for (const params of wrong)
    assert.throws(
      launcher(device, { params }),
      error('CompileError', /`params` disagrees with `scale` in/),
      params.join(),
    );
});

for (const device of backends.filter((name) => name !== 'vulkan')) {
  test(`a failed build carries the compiler's log [${device}]`, () => {
    const text = bytesOf(codeOf('scale')[device].href.split('/').at(-1)).toString();
    const broken = text.replace('factor * x[i]', 'nonsense').replace('mul.f32', 'nonsense');
    throwsEachTime(launcher(device, { code: { [device]: { text: broken } } }), error('DeviceError', /nonsense/));
    const cut = text.slice(0, Math.max(text.indexOf('if (i < n)'), text.indexOf('mul.f32')));
    assert.throws(launcher(device, { code: { [device]: { text: cut } } }), error('DeviceError', /error|fatal/));
  });
}

test('SPIR-V that is cut short anywhere, too new or of another kind is refused', () => {
  const read = (bytes) => () => reflect({ bytes, origin: 'a file', entry: 'main', parameters: [] });
  const whole = bytesOf('scale.spv');
  for (let length = 4; length < whole.length; length++)
    assert.throws(read(whole.subarray(0, length)), error('CompileError', /SPIR-V in a file is truncated/));
  assert.throws(read(bytesOf('scale.comp')), /no SPIR-V in a file. Compile GLSL first/);
  assert.throws(read(Buffer.from(whole).fill(6, 5, 6)), /version 1.6.*--target-env vulkan1.2/);
  assert.throws(read(bytesOf('uniforms.spv')), /binding 1 of set 0 has no parameter.*push constants/);
});

test('a wrong argument is named, and nothing runs', async () => {
  const launch = { global: [4], device: backends[0] };
  const [x, y] = [floats(4), floats(4)];
  const [disposed, detached] = [toDevice(x, launch.device), floats(4)];
  disposed.dispose();
  structuredClone(detached, { transfer: [detached.buffer] });
  for (const [args, name, message] of [
    [
      [x, y, 2],
      'TypeError',
      /takes 4 arguments after the launch's options \(in f32\[\], out f32\[\], f32, i32\), not 3/,
    ],
    [
      [counting(4), y, 2, 4],
      'TypeError',
      /params\[0\] \('in f32\[\]'\) of `scale` must be a Float32Array.*not Int32Array/,
    ],
    [[[1, 2], y, 2, 4], 'TypeError', /not \[ 1, 2 \]/],
    [[disposed, y, 2, 4], 'TypeError', /params\[0\].* has been disposed/],
    [[detached, y, 2, 4], 'TypeError', /params\[0\].* has no memory/],
    [[x, y, '2', 4], 'TypeError', /params\[2\].* must be a number, not '2'/],
    [[x, y, 2, 1.5], 'TypeError', /must be a whole number, not 1.5/],
    [[x, y, 2, 4n], 'TypeError', /not 4n/],
    [[x, y, 2, 2 ** 31], 'RangeError', /from -2147483648 to 2147483647, not 2147483648/],
  ]) {
    throwsEachTime(() => scale.launch(launch, ...args), error(name, message));
    await assert.rejects(scale.launchAsync(launch, ...args), error(name, message));
  }
  assert.deepEqual(y, floats(4));
  assert.throws(() => define('scale', 'u64').launch(launch, 2n ** 64n), /from 0 to 18446744073709551615/);
  assert.throws(() => define('scale', 'i64').launch(launch, 2 ** 53), /a BigInt or a safe integer/);
});

test("a launch's options are checked", () => {
  for (const [launch, message] of [
    [counting(4), /A launch starts with its sizes/],
    [{}, /A launch starts with its sizes/],
    [undefined, /options are an object/],
    [{ global: 4 }, /`global` must be one to three whole numbers in an array/],
    [{ global: [1, 1, 1, 1] }, /`global`/],
    [{ global: [-1] }, /`global`/],
    [{ global: [4], local: [0] }, /`local`/],
    [{ global: [4], sharedMemory: 0.5 }, /`sharedMemory`/],
    [{ global: [4], grid: [4] }, /no option `grid`/],
    [{ global: [4], toString: 1 }, /no option `toString`/],
  ])
    assert.throws(() => bump.launch(launch, counting(4), 1), error('TypeError', message));
});

testOnEachDevice('an impossible shape is refused with the limit', (device) => {
  const x = counting(4);
  const { sharedMemory } = deviceOf(device).limits;
  for (const [launch, message] of [
    [{ global: [4], local: [256, 256] }, /a group has at most \d+ work items, not 256×256×1/],
    [{ global: [1, 2 ** 31], local: [1] }, /make 2147483648 groups along y, and it takes \d+/],
    [{ global: [2 ** 52] }, /groups along x/],
    [{ global: [4], sharedMemory: sharedMemory + 1 }, /bytes of shared memory, and has room for \d+/],
  ])
    throwsEachTime(() => bump.launch({ ...launch, device }, x, 1), error('RangeError', message));
  const reverse = define('reverse', 'inout i32[]', 'local i32[]');
  assert.throws(
    () => reverse.launch({ global: [4], device }, x, 2 ** 30),
    /asks for 4294967296 bytes of shared memory/,
  );
  bump.launch({ global: [4], device }, x, 1);
  assert.deepEqual([...x], [1, 2, 3, 4]);
});
