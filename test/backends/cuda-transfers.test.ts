// Staging and pinning, against stand-ins for the driver, so that they are tested without a GPU too.
import assert from 'node:assert/strict';
import { describe, test, type TestContext } from 'node:test';
import fc from 'fast-check';
import { IDLE_MS, Pins } from '../../src/backends/cuda/pins.ts';
import { type Bus, HALF_BYTES, Staging } from '../../src/backends/cuda/staging.ts';

const MEBIBYTE = 2 ** 20;

/** Makes each copy as late as it may, or at once. */
function fakeBus(memory: Uint8Array, eager: boolean) {
  const copies: (() => void)[] = [];
  let done = 0;
  const runTo = (end: number) => {
    while (done < end) copies[done++]();
  };
  const queue = (copy: () => void) => runTo(copies.push(copy) * Number(eager));
  const bus: Bus = {
    allocate: (bytes) => new ArrayBuffer(bytes),
    marker() {
      let position = 0;
      return { place: () => void (position = copies.length), wait: () => runTo(position) };
    },
    send: (address, source: Uint8Array) => queue(() => memory.set(source, address)),
    fetch: (target: Uint8Array, address) => queue(() => target.set(memory.subarray(address, address + target.length))),
  };
  return { bus, copiesMade: () => done };
}

describe('staging', () => {
  test('any series of copies moves the right bytes, however late the bus is', () => {
    const noise = Uint8Array.from({ length: 4 * HALF_BYTES }, (_, at) => Math.imul(at, 0x9e3779b1) >>> 24);
    const sizes = [1, 255, 257, HALF_BYTES / 2 + 1, HALF_BYTES - 1, HALF_BYTES, HALF_BYTES + 1, 3 * HALF_BYTES + 7];
    const copy = fc.record({ up: fc.boolean(), bytes: fc.constantFrom(...sizes), at: fc.nat(999), from: fc.nat(999) });
    const property = fc.property(fc.boolean(), fc.array(copy, { maxLength: 8 }), (eager, copies) => {
      const [memory, expected] = [new Uint8Array(noise.length), new Uint8Array(noise.length)];
      const staging = new Staging(fakeBus(memory, eager).bus);
      for (const { up, bytes, at, from } of [...copies, { up: false, bytes: memory.length, at: 0, from: 0 }]) {
        const host = noise.slice(0, from + bytes).subarray(from);
        if (up) {
          expected.set(host, at);
          staging.upload(at, host);
          host.fill(0);
        } else {
          staging.download(host, at);
          assert.equal(Buffer.compare(host, expected.subarray(at, at + bytes)), 0);
        }
      }
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test('small uploads wait for nothing', () => {
    const { bus, copiesMade } = fakeBus(new Uint8Array(1000), false);
    const staging = new Staging(bus);
    for (let round = 0; round < 100; round++) staging.upload(0, new Uint8Array(1000));
    assert.equal(copiesMade(), 0);
  });
});

function fakePins({ mock }: TestContext, limit = 64 * MEBIBYTE) {
  mock.timers.enable({ apis: ['setInterval', 'Date'] });
  const locked = new Set<ArrayBufferLike>();
  const locker = {
    busy: false,
    refuses: false,
    attempts: 0,
    isBusy: () => locker.busy,
    lock(buffer: ArrayBufferLike) {
      locker.attempts++;
      if (locker.refuses) return undefined;
      assert.ok(!locked.has(buffer));
      locked.add(buffer);
      return () => assert.ok(locked.delete(buffer));
    },
  };
  const pins = new Pins(locker, limit);
  const uploads = (view: ArrayBufferView, count: number) => Array.from({ length: count }, () => pins.admit(view, 'up'));
  return { pins, locker, locked, uploads };
}

describe('pins', () => {
  test('an array is pinned when it recurs, and not by one call that reads and writes it', (t) => {
    const { pins } = fakePins(t);
    const array = new Uint8Array(8 * MEBIBYTE);
    const answers = (['up', 'down', 'up', 'down'] as const).map((direction) => pins.admit(array, direction));
    assert.deepEqual(answers, [false, false, true, true]);
  });

  test('views share the pin of their buffer, once they have copied as much as it holds', (t) => {
    const { uploads, locked } = fakePins(t);
    const buffer = new SharedArrayBuffer(8 * MEBIBYTE);
    assert.deepEqual(uploads(new Uint8Array(buffer, 3, 4 * MEBIBYTE), 3), [false, false, true]);
    assert.deepEqual(uploads(new Float32Array(buffer, 400, 5), 1), [true]);
    assert.deepEqual([...locked], [buffer]);
  });

  test('small and resizable buffers are never pinned', (t) => {
    const { uploads, locker } = fakePins(t);
    const growing = { maxByteLength: 16 * MEBIBYTE };
    for (const buffer of [
      new ArrayBuffer(MEBIBYTE),
      new ArrayBuffer(8 * MEBIBYTE, growing),
      new SharedArrayBuffer(8 * MEBIBYTE, growing),
    ])
      assert.deepEqual(uploads(new Uint8Array(buffer), 3), [false, false, false]);
    assert.equal(locker.attempts, 0);
  });

  test('a buffer that the driver refuses is staged', (t) => {
    const { uploads, locker } = fakePins(t);
    locker.refuses = true;
    assert.deepEqual(uploads(new Uint8Array(8 * MEBIBYTE), 3), [false, false, false]);
    assert.equal(locker.attempts, 1);
  });

  test('an idle array is let go, but not while the device is busy', (t) => {
    const { uploads, locker, locked } = fakePins(t);
    const array = new Uint8Array(8 * MEBIBYTE);
    uploads(array, 2);
    locker.busy = true;
    t.mock.timers.tick(2 * IDLE_MS);
    assert.equal(locked.size, 1);
    locker.busy = false;
    t.mock.timers.tick(IDLE_MS);
    assert.equal(locked.size, 0);
    assert.deepEqual(uploads(array, 2), [false, true]);
  });

  test('at the limit, the arrays in use keep their pins, and idle ones make room without the timer', (t) => {
    const { uploads, locker, locked } = fakePins(t, 20 * MEBIBYTE);
    locker.busy = true;
    const arrays = [0, 1, 2].map(() => new Uint8Array(8 * MEBIBYTE));
    assert.deepEqual(
      arrays.map((array) => uploads(array, 2)[1]),
      [true, true, false],
    );
    t.mock.timers.tick(2 * IDLE_MS);
    assert.deepEqual(uploads(arrays[2], 2), [false, true]);
    assert.equal(locked.size, 1);
  });

  test('transferred memory is unpinned before it can be pinned again', (t) => {
    const { uploads, locked } = fakePins(t);
    const array = new Uint8Array(8 * MEBIBYTE);
    uploads(array, 2);
    const moved = structuredClone(array, { transfer: [array.buffer] });
    assert.deepEqual(uploads(moved, 1), [false]);
    assert.equal(locked.size, 0);
  });
});
