import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { discoverCuda } from '../../src/backends/cuda/discover.ts';
import type { Driver } from '../../src/backends/driver.ts';
import { temporaryFolder } from '../support/folders.ts';
import { collectGarbage } from '../support/garbage.ts';
import { BACKENDS, firstDevice, marker, readWords, zeroedWords } from './fixtures/kernels.ts';
import { runClient, startWorker } from './fixtures/processes.ts';

process.env.DERECHO_CACHE_DIR = temporaryFolder();

const { code } = BACKENDS.cuda;
const discovery = discoverCuda();
const open = (): Driver => firstDevice(discovery).open();

test('an absent device says why', async () => {
  const settings = { CUDA_VISIBLE_DEVICES: '' };
  const reason = 'absent' in discovery ? /driver|CUDA/ : /finds no GPU. CUDA_VISIBLE_DEVICES is ""/;
  await assert.rejects(runClient('cuda', 'compute', settings), { stderr: reason });
});

describe('cuda', { skip: 'absent' in discovery && `no GPU: ${discovery.absent}` }, () => {
  const small = 'devices' in discovery && discovery.devices[0].limits.memory < 2 ** 34;

  test('a launch has the threads that its shape asks for, and too many are an error', () => {
    const driver = open();
    const count = zeroedWords(driver, 1);
    assert.throws(() => marker(driver, code, count, 1, [1, 1, 1, 4096]).launch(), {
      name: 'DeviceError',
      message: /mark with 1×1×1 groups of 4096×1×1 threads: CUDA_ERROR_INVALID_VALUE/,
    });
    marker(driver, code, count, 1, [1, 1, 1, 7, 5, 3]).launch();
    assert.deepEqual([...readWords(driver, count, 1)], [105]);
  });

  test('drivers take turns', () => {
    assert.ok('devices' in discovery);
    const drivers = [...discovery.devices, firstDevice(discoverCuda())].map((device) => device.open());
    const counts = drivers.map((driver) => zeroedWords(driver, 1));
    const entries = drivers.map((driver, index) => marker(driver, code, counts[index], 1, [1]));
    for (let round = 0; round < 10; round++) for (const entry of entries) entry.launch();
    for (const [index, driver] of drivers.entries()) assert.equal(readWords(driver, counts[index], 1)[0], 10);
  });

  test('a mailbox may change as soon as it is uploaded', () => {
    const driver = open();
    const source = new Uint32Array(driver.mailbox(2 ** 24).bytes).fill(1);
    const address = driver.allocate(source.byteLength);
    driver.upload(address, source);
    source[source.length - 1] = 2;
    assert.equal(readWords(driver, address + source.byteLength - 4, 1)[0], 1);
  });

  const WORDS = 2 ** 23 + 5;

  /** Sends each round's own values there and back, often enough for the array to be pinned. */
  function roundTrips(host: Uint32Array): void {
    const driver = open();
    const address = driver.allocate(host.byteLength);
    for (let round = 1; round <= 3; round++) {
      driver.upload(address, host.fill(round));
      assert.equal(readWords(driver, address + host.byteLength - 4, 1)[0], round);
      driver.download(host.fill(0), address);
      assert.equal(host.indexOf(0), -1);
      assert.deepEqual([host[0], host.at(-1)], [round, round]);
    }
    driver.free(address);
  }

  test('recurring arrays arrive whole: views, shared and resizable buffers, and after a fork', () => {
    const whole = new Uint32Array(WORDS);
    roundTrips(whole);
    roundTrips(whole.subarray(3, -7));
    execFileSync(process.execPath, ['--version']);
    roundTrips(whole);
    const shared = new SharedArrayBuffer(4 * WORDS);
    roundTrips(new Uint32Array(shared));
    roundTrips(new Uint32Array(structuredClone(shared)));
    const resizable = new ArrayBuffer(4 * WORDS, { maxByteLength: 8 * WORDS });
    for (const bytes of [4 * WORDS, 4096, 8 * WORDS]) {
      resizable.resize(bytes);
      roundTrips(new Uint32Array(resizable));
    }
  });

  test('memory that is pinned, transferred and freed does not haunt the next array at its address', async () => {
    for (let round = 0; round < 4; round++) {
      const host = new Uint32Array(WORDS);
      roundTrips(host);
      structuredClone(host.buffer, { transfer: [host.buffer] });
      collectGarbage();
      await setTimeout(10);
    }
  });

  test('copies and clears pass 2^32 bytes', { skip: small && 'the GPU has too little memory' }, () => {
    const driver = open();
    const host = new Float64Array(2 ** 29 + 2);
    const address = driver.allocate(host.byteLength);
    host[0] = 1;
    host.fill(2, -2);
    driver.upload(address, host);
    driver.clear(address, host.byteLength - 8);
    host.fill(3, -2);
    driver.download(host, address);
    assert.deepEqual([host[0], ...host.subarray(-2)], [0, 0, 2]);
    driver.free(address);
  });

  test("a worker's memory goes with it", { skip: small && 'the GPU has too little memory' }, async () => {
    const driver = open();
    const worker = startWorker('cuda', 'abandon');
    const [address] = await once(worker, 'message');
    try {
      readWords(driver, address, 1);
    } finally {
      await worker.terminate();
    }
    assert.throws(() => readWords(driver, address, 1), /CUDA_ERROR_INVALID_VALUE/);
  });
});
