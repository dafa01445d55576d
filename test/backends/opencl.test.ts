import '../support/setup.ts';
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { describe, test } from 'node:test';
import { selectDevice } from '../../src/api/devices.ts';
import { AddressSpace, NO_BLOCK } from '../../src/backends/opencl/buffers.ts';
import { bestFirst } from '../../src/backends/opencl/discover.ts';
import { clearByKernel } from '../../src/backends/opencl/far-clear.ts';
import { kernel, parallel } from '../../src/index.ts';
import { assertClose } from '../support/compare.ts';
import { backends, masked } from '../support/devices.ts';
import { temporaryFolder } from '../support/folders.ts';
import { BACKENDS, layout, marker, readWords, zeroedWords } from './fixtures/kernels.ts';
import { runClient } from './fixtures/processes.ts';
import { SAMPLES } from './fixtures/samples.ts';

const { code } = BACKENDS.opencl;
const noClang = !process.env.CI && spawnSync('clang', ['--version']).status !== 0 && 'clang is not installed';
const found = () => selectDevice('opencl').found;

function assertClangAccepts(input, ...flags) {
  const options = ['-x', 'cl', '-cl-std=CL1.2', '--target=spir64', '-fsyntax-only', '-Werror', ...flags, '-'];
  const { status, stderr } = spawnSync('clang', options, { input, encoding: 'utf8' });
  assert.equal(status, 0, stderr);
}

function normalize(x, out) {
  for (const i of parallel(x.length)) out[i] = x[i] / Math.sqrt(1 + x[i] * x[i]);
}

function tally(x, sums, mask) {
  for (const i of parallel(x.length)) sums[i & mask] += x[i];
}

test('clang accepts the code, which needs no device', { skip: noClang }, () => {
  for (const { fn, args } of SAMPLES) assertClangAccepts(...kernel(fn).emit('opencl', ...args()));
});

test('code names no extension that it does not need', { skip: noClang }, () => {
  const [source] = kernel(normalize, { boundsChecks: false }).emit('opencl', new Float32Array(1), new Float32Array(1));
  assert.doesNotMatch(source, /double|EXTENSION/);
  assertClangAccepts(source, '-Xclang', '-cl-ext=-all');
});

test('an absent device says what to install', { skip: process.platform !== 'linux' && "needs Linux's loader" }, () =>
  assert.rejects(runClient('opencl', 'compute', { OCL_ICD_VENDORS: temporaryFolder(), OCL_ICD_FILENAMES: '' }), {
    stderr: /Install the GPU maker's driver.*pocl-opencl-icd/,
  }),
);

test('a GPU comes before a processor, and a discrete one first', () => {
  const listed = [
    ['cpu', false, 128],
    ['gpu', false, 96],
    ['gpu', true, 20],
    ['gpu', true, 40],
  ].map(([type, isDiscrete, computeUnits]) => ({ description: { type, limits: { computeUnits } }, isDiscrete }));
  assert.deepEqual(listed.toSorted(bestFirst), listed.toReversed());
});

test("an invented address belongs to one buffer, up to that buffer's end", () => {
  const space = new AddressSpace();
  const blocks = [16, 2 ** 35, 32, 16].map((bytes, at) => space.add(BigInt(at + 1), bytes));
  const [removed] = blocks.splice(2, 1);
  assert.equal(space.remove(removed.start), removed);
  for (const block of [NO_BLOCK, ...blocks])
    for (const offset of [0, block.bytes]) assert.equal(space.find(block.start + offset), block);
  assert.throws(() => space.find(removed.start), /no block of memory/);
  assert.equal(space.usedBytes, 2 ** 35 + 32);
});

describe('opencl', { skip: !backends.includes('opencl') && 'no opencl device' }, () => {
  test('a launch has the threads that its shape asks for, and too many are an error', () => {
    const driver = found().open();
    const count = zeroedWords(driver, 1);
    assert.throws(() => marker(driver, code, count, 1, [1, 1, 1, 2 ** 20]).launch(), {
      name: 'DeviceError',
      message: /mark with 1×1×1 groups of 1048576×1×1 threads: CL_INVALID_WORK_/,
    });
    marker(driver, code, count, 1, [1, 1, 1, 7, 5, 3]).launch();
    assert.deepEqual([...readWords(driver, count, 1)], [105]);
  });

  test('entries of one kernel keep their own arrays', () => {
    const driver = found().open();
    const counts = [zeroedWords(driver, 1), zeroedWords(driver, 2) + 4];
    const entries = counts.map((count, at) => marker(driver, code, count, at + 1, [1]));
    for (const entry of [...entries, ...entries]) entry.launch();
    assert.deepEqual(
      counts.map((count) => readWords(driver, count, 1)[0]),
      [2, 4],
    );
  });

  test('a wait brings back what launches and clears did to a mailbox', async () => {
    const driver = found().open();
    const { address, bytes } = driver.mailbox(64);
    const words = new Uint32Array(bytes, 0, 5);
    const entry = driver
      .load(code)
      .entry({ ...layout('mark', 'array', 'scalar', 'scalar', 'scalar'), writtenBytes: [8, 0, 0, 0] });
    entry.shape[0] = 2;
    new Uint32Array(entry.parameters)[2] = 7;
    entry.setAddress(0, { address: address + 8 });
    entry.launch();
    await driver.waitAsync();
    assert.deepEqual([...words], [0, 0, 7, 7, 0]);
    driver.clear(address + 12, 4);
    driver.wait();
    assert.deepEqual([...words], [0, 0, 7, 0, 0]);
  });

  test('an array past the largest buffer is an error that gives the limit', () => {
    const { arrayBytes } = found().limits;
    assert.throws(
      () =>
        found()
          .open()
          .allocate(arrayBytes + 1),
      {
        name: 'OutOfMemoryError',
        message: new RegExp(`${arrayBytes + 1} bytes.* allows ${arrayBytes} in one array`),
      },
    );
  });

  test('the kernel that clears far into a buffer keeps to its bytes', () => {
    const driver = found().open();
    const address = driver.allocate(8);
    driver.upload(address, new Uint8Array(8).fill(1));
    clearByKernel(driver, 1, address + 1, 5);
    assert.deepEqual([...readWords(driver, address, 2)], [1, 0x0101_0000]);
  });

  test('a clear may pass 2^32 bytes', (context) => {
    if (found().type !== 'gpu' || found().limits.arrayBytes < 2 ** 33) return context.skip('needs a large GPU');
    const driver = found().open();
    const address = driver.allocate(2 ** 32 + 4);
    driver.upload(address + 2 ** 32, Uint8Array.of(1, 2, 3, 4));
    driver.clear(address, 2 ** 32 + 1);
    assert.equal(readWords(driver, address + 2 ** 32, 1)[0], 0x0403_0200);
    driver.free(address);
  });

  test("NVIDIA's devices add floats by an instruction of their own", { skip: noClang }, () => {
    const device = masked('opencl', { features: { floatAtomics: true } });
    for (const x of [new Float32Array(9), new Float64Array(9)]) {
      const [{ code: source }] = kernel(tally, { device }).explain(x, x.slice(), 1).launches;
      assert.match(source, new RegExp(`atom.global.add.f${8 * x.BYTES_PER_ELEMENT}`));
      assertClangAccepts(source, '--target=nvptx64-nvidia-nvcl');
    }
  });

  test('a device with the least that OpenCL asks for computes in f32', () => {
    const device = masked('opencl', {
      features: { f64: false, fma: false, atomics64: false },
      limits: { groupSize: 16, sharedMemory: 32 * 1024 },
      exactDivision: false,
    });
    const run = kernel(normalize, { device });
    const x = Float32Array.from({ length: 100 }, (_, at) => at / 7);
    const [want, got] = [x.slice(), x.slice()];
    normalize(x, want);
    run(x, got);
    assertClose(got, want, 2 ** -22);
    assert.throws(() => run(x, got.subarray(1)), /Index 99 .* length 99/);
    for (const launch of run.explain(x, got).launches) assert.doesNotMatch(launch.code, /double|EXTENSION/);
  });

  test("a kernel with more arrays than the device's limit is refused", () => {
    const run = kernel(normalize, { device: masked('opencl', { argumentBytes: 80 }) });
    assert.throws(() => run(new Float32Array(1), new Float32Array(1)), /more than 2 separate arrays/);
  });
});
