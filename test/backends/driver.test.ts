// The driver contract, on every back end.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import type { Driver } from '../../src/backends/driver.ts';
import { DeviceError, OutOfMemoryError } from '../../src/errors.ts';
import { temporaryFolder } from '../support/folders.ts';
import { BACKENDS, firstDevice, layout, marker, obstacle, readWords, zeroedWords } from './fixtures/kernels.ts';
import { runClient, startWorker } from './fixtures/processes.ts';

process.env.DERECHO_CACHE_DIR = temporaryFolder();
process.env.DERECHO_THREADS = '4';

for (const backend of Object.keys(BACKENDS).filter((name) => process.env.TEST_BACKENDS?.includes(name) ?? true)) {
  const { discover, code } = BACKENDS[backend];
  const discovery = discover();
  const skip = obstacle(backend, discovery);
  const open = (): Driver => firstDevice(discovery).open();

  describe(`the ${backend} driver`, { skip }, () => {
    test('describes its device', () => {
      const device = firstDevice(discovery);
      assert.equal(device.backend, backend);
      assert.match(device.name, /^[ -~]+$/);
      for (const limit of Object.values(device.limits).flat()) assert.ok(Number.isSafeInteger(limit) && limit >= 1);
    });

    test('runs each group once', () => {
      const driver = open();
      for (const grid of [[1], [2], [1, 5], [1, 1, 3], [7, 5, 3], [10_000]]) {
        const groups = grid.reduce((a, b) => a * b);
        const counts = zeroedWords(driver, groups + 1);
        marker(driver, code, counts, 3, grid).launch();
        assert.deepEqual(readWords(driver, counts, groups + 1), new Uint32Array(groups + 1).fill(3, 0, groups));
        driver.free(counts);
      }
    });

    test('keeps launches, copies and clears in order, and lets their inputs change at once', () => {
      const driver = open();
      const length = 60_000;
      const counts = driver.allocate(4 * length);
      const entry = marker(driver, code, counts, 1, [length]);
      const source = new Uint32Array(length).fill(100);
      entry.launchInBackground();
      driver.upload(counts, source);
      source.fill(0);
      entry.launchInBackground();
      new Uint32Array(entry.parameters)[2] = 10;
      driver.clear(counts + 4 * (length - 1), 4);
      entry.launchInBackground();
      entry.shape[0] = 1;
      entry.launch();
      const expected = new Uint32Array(length).fill(111).fill(121, 0, 1).fill(10, -1);
      assert.deepEqual(readWords(driver, counts, length), expected);
      driver.free(counts);
    });

    test('copies any view at any offset, and nothing for an empty one', () => {
      const driver = open();
      const address = zeroedWords(driver, 2);
      assert.equal(address % 16, 0);
      driver.upload(address + 1, Uint8Array.of(9, 1, 2).subarray(1));
      driver.upload(address + 3, new DataView(Uint8Array.of(9, 3).buffer, 1));
      driver.upload(address + 4, Buffer.from([4]));
      driver.upload(0, new Uint8Array(0));
      driver.download(new Uint8Array(0), 0);
      driver.clear(0, 0);
      const target = new Uint8Array(new SharedArrayBuffer(8));
      driver.download(target.subarray(2), address);
      assert.deepEqual([...target], [0, 0, 0, 1, 2, 3, 4, 0]);
      driver.free(address);
      driver.free(driver.allocate(0));
    });

    test('has a zeroed mailbox that kernels write in place', () => {
      const driver = open();
      const mailbox = driver.mailbox(12);
      marker(driver, code, mailbox.address, 7, [2]).launch();
      driver.wait();
      assert.deepEqual([...new Uint32Array(mailbox.bytes)], [7, 7, 0]);
    });

    test('leaves the event loop free, and waits both ways at once', async () => {
      const driver = open();
      const mailbox = driver.mailbox(12);
      const flags = new Int32Array(mailbox.bytes);
      const gate = driver.load(code).entry(layout('gate', 'array'));
      gate.setAddress(0, { address: mailbox.address });
      // This driver ends a loop by itself, so it takes many groups to keep the gate shut. They fill its vectors,
      // since it goes on looping for unused lanes.
      if (firstDevice(discovery).loopRounds) gate.shape.set([2 ** 15, 1, 1, 16]);
      gate.launchInBackground();
      let settled = 0;
      const waits = Array.from({ length: 1000 }, () => driver.waitAsync().then(() => settled++));
      do await setImmediate();
      while (backend !== 'opencl' && Atomics.load(flags, 1) === 0);
      const settledEarly = settled;
      Atomics.store(flags, 0, 1);
      driver.wait();
      assert.equal(flags[2], 1);
      await Promise.all(waits);
      assert.equal(settledEarly, 0);
      await driver.waitAsync();
    });

    test('reports exhausted memory, and works on', () => {
      const driver = open();
      for (const bytes of [firstDevice(discovery).limits.memory, 2 ** 50, 2 ** 64 + 4096, Infinity]) {
        assert.throws(
          () => driver.allocate(bytes),
          (error) =>
            error instanceof OutOfMemoryError && error.message.includes(`${bytes} bytes`) && /free/.test(error.message),
        );
      }
      assert.deepEqual([...readWords(driver, zeroedWords(driver, 1), 1)], [0]);
    });

    test('says what is wrong with bad code, every time', () => {
      const driver = open();
      const [bad, message] =
        typeof code === 'string'
          ? [code.replace(/flags\[2]|%flags\+8/, 'misspelt'), /misspelt/]
          : [code.subarray(0, 6), /damaged at word 5/];
      for (let attempt = 0; attempt < 2; attempt++) {
        assert.throws(() => driver.load(bad), { name: 'DeviceError', message });
      }
      assert.throws(() => driver.load(code).entry(layout('absent', 'array')), DeviceError);
    });

    test('loads equal code once in a process', () => {
      const driver = open();
      driver.load(code);
      const folder = (process.env.DERECHO_CACHE_DIR = temporaryFolder());
      driver.load(code);
      assert.deepEqual(readdirSync(folder), []);
    });

    const ownCache = backend === 'opencl' && discovery.devices?.[0].type === 'cpu' && 'PoCL keeps its own cache';
    test('shares a cold cache between processes, and repairs a damaged one', { skip: ownCache }, async () => {
      const settings = { DERECHO_CACHE_DIR: temporaryFolder() };
      await Promise.all([1, 2, 3].map(() => runClient(backend, 'compute', settings)));
      const files = readdirSync(settings.DERECHO_CACHE_DIR).map((name) => join(settings.DERECHO_CACHE_DIR, name));
      assert.equal(files.length, backend === 'cpu' ? 2 : 1);
      for (const file of files) truncateSync(file, 40);
      await runClient(backend, 'compute', settings);
      for (const file of files) assert.ok(readFileSync(file).length > 40);
    });

    test('serves several workers at once, and outlives them', async () => {
      const driver = open();
      const workers = [1, 2, 3].map(() => startWorker(backend, 'compute'));
      const exits = Promise.all(workers.map((worker) => once(worker, 'exit')));
      const abandoner = startWorker(backend, 'abandon');
      await once(abandoner, 'message');
      await abandoner.terminate();
      assert.deepEqual(await exits, [[0], [0], [0]]);
      const counts = zeroedWords(driver, 50);
      marker(driver, code, counts, 1, [50]).launch();
      assert.deepEqual(readWords(driver, counts, 50), new Uint32Array(50).fill(1));
    });

    test('lets the process end with a launch in flight', () => runClient(backend, 'abandon'));
  });
}
