import assert from 'node:assert/strict';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { selectDevice } from '../../src/api/devices.ts';
import { entriesOf, formatOf, symbolFor } from '../../src/backends/cuda/formats.ts';
import { prebuilt } from '../../src/index.ts';
import { backends } from '../support/devices.ts';
import { withEnvironment } from '../support/environment.ts';
import { temporaryFolder } from '../support/folders.ts';
import { bytesOf, codeOf, fixture, floats, SCALE_PARAMS, testKernels } from './support.ts';

function assertScales(device, source, factor = 2) {
  const y = new Float32Array(5);
  prebuilt({ entry: 'scale', params: SCALE_PARAMS, code: { [device]: source } }).launch(
    { global: [5], device },
    floats(5),
    y,
    2,
    5,
  );
  assert.deepEqual(
    y,
    floats(5).map((value) => factor * value),
  );
}

const nameOf = (device) => codeOf('scale')[device].href.split('/').at(-1);
const textual = backends.filter((device) => device !== 'vulkan');

testKernels('code is named by a URL, by a path from this module or from the root, or given as bytes', (device) => {
  const [name, url] = [nameOf(device), codeOf('scale')[device]];
  const bytes = bytesOf(name);
  const shifted = Buffer.concat([Buffer.of(0), bytes]).subarray(1);
  for (const source of [
    url.href,
    `./fixtures/${name}`,
    `fixtures/${name}`,
    fileURLToPath(url),
    shifted,
    new Uint8Array(bytes).buffer,
  ])
    assertScales(device, source);
});

for (const device of textual) {
  const text = bytesOf(nameOf(device)).toString();

  test(`a byte-order mark, CRLF and non-ASCII comments change nothing [${device}]`, () => {
    const saved = `\uFEFF// Größe ± 漢字 \n${text}/* © */`.replaceAll('\n', '\r\n');
    const path = join(temporaryFolder(), 'saved');
    writeFileSync(path, saved);
    assertScales(device, path);
    assertScales(device, { text: saved });
  });

  test(`text is told apart by its content, not by its entry point [${device}]`, () => {
    assertScales(device, { text });
    assertScales(
      device,
      { text: text.replace('factor * x[i]', 'x[i] * 7').replace('%f2, %f1;', '%f2, 0f40E00000;') },
      7,
    );
  });

  test(`a text function is called once, and only when its device needs it [${device}]`, () => {
    const calls = [];
    const code = Object.fromEntries(
      ['cuda', 'opencl', 'cpu'].map((name) => [name, { text: () => (calls.push(name), text) }]),
    );
    const lazy = prebuilt({ entry: 'scale', params: SCALE_PARAMS, code });
    assert.deepEqual(calls, []);
    for (const selector of [device, `${device}:0`, device])
      lazy.launch({ global: [1], device: selector }, floats(1), floats(1), 1, 1);
    assert.deepEqual(calls, [device]);
  });

  test(`equal text is built once [${device}]`, () => {
    const cache = temporaryFolder();
    const fresh = `${text}\n// ${cache}`;
    selectDevice(device).wait();
    const [first, second] = [0, 1].map(() => {
      withEnvironment({ DERECHO_CACHE_DIR: cache }, () => assertScales(device, { text: fresh }));
      // An entry that is written again is another file.
      return readdirSync(cache).map((name) => statSync(join(cache, name)).ino);
    });
    assert.ok(first.length > 0);
    assert.deepEqual(second, first);
  });
}

const skip = !backends.includes('cuda') && 'no cuda device';

test('cuda takes fatbins, and cubins of its own architecture', { skip }, () => {
  assertScales('cuda', fixture('scale.fatbin'));
  if (selectDevice('cuda').found.generation === 9) assertScales('cuda', fixture('scale.cubin'));
  else assert.throws(() => assertScales('cuda', fixture('scale.cubin')), /compiled for other GPUs/);
});

test("the driver reveals a binary's entry points and the sizes of its parameters", { skip }, () => {
  const launch = (entry, params, ...args) =>
    prebuilt({ entry, params, code: { cuda: fixture('scale.fatbin') } }).launch(
      { global: [1], device: 'cuda' },
      ...args,
    );
  assert.throws(() => launch('absent', []), /It has: _Z5scale/);
  assert.throws(() => launch('scale', SCALE_PARAMS.with(2, 'f64'), floats(1), floats(1), 1, 1), /a value of 4 bytes/);
});

test('cuda takes CUDA C where NVRTC is installed', { skip }, (context) => {
  try {
    assertScales('cuda', fixture('scale.cu'));
  } catch (error) {
    assert.match(error.message, /needs NVRTC .* `nvcc --ptx`/);
    return context.skip('NVRTC is not installed');
  }
  assertScales('cuda', { text: `\uFEFF// Größe\r\n${bytesOf('scale.cu')}`.replace('factor * x[i]', '5 * x[i]') }, 5);
  assert.throws(() => assertScales('cuda', { text: '__global__ void scale() { nonsense; }' }), {
    name: 'DeviceError',
    message: /source\(1\).*nonsense/,
  });
});

test("CUDA's formats are told by their content, and no binary that is cut short passes", () => {
  const formatIn = (bytes) => formatOf({ bytes, origin: 'a file' });
  const names = ['kernels.ptx', 'kernels.cu', 'scale.cubin', 'scale.fatbin'];
  assert.deepEqual(
    names.map((name) => formatIn(bytesOf(name))),
    ['PTX', 'CUDA C', 'cubin', 'fatbin'],
  );
  for (const bytes of names.slice(2).map(bytesOf))
    for (let length = 4; length < bytes.length; length++)
      assert.throws(() => formatIn(bytes.subarray(0, length)), /truncated/);
});

test("PTX reveals its entry points and their parameters, and C++'s names are found", () => {
  const entries = entriesOf(bytesOf('kernels.ptx').toString());
  const symbol = symbolFor('scale', [...entries.keys()]);
  assert.deepEqual(
    entries.get(symbol).parameters.map(({ text }) => text),
    ['.u64', '.u64', '.f32', '.u32'],
  );
  assert.equal(symbolFor('scale', ['_Z5scalePf', '_Z5scalePd']), undefined);
  const written = entriesOf(
    '// .entry no() {\n.entry k(.param .u64 .ptr .align 1 a, .param .align 8 .b8 s[24]) .reqntid 8, 4 {} .entry bare {}',
  );
  assert.deepEqual([...written.keys()], ['k', 'bare']);
  assert.deepEqual(written.get('k'), {
    parameters: [
      { text: 'a pointer', array: {} },
      { text: '.b8[24]', scalar: { bytes: 24 } },
    ],
    fixed: [8, 4, 1],
  });
});
