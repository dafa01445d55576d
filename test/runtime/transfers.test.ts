// The copies that a GPU needs, on the cpu driver with its in-place access hidden.
import { add, copy, counting, gather, ints, scale, sum } from '../api/support.ts';
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import { device, kernel, OutOfMemoryError, parallel, toDevice } from '../../src/index.ts';
import { RuntimeDevice } from '../../src/runtime/devices.ts';
import { backends } from '../support/devices.ts';

const skip = !backends.includes('cpu') && 'no cpu device';

/** New memory is filled with rubbish, so that a missing upload shows. */
function remoteDevice(capacity = Infinity) {
  const cpu = device('cpu');
  const inner = cpu.queue.driver;
  const traffic = { up: 0, down: 0 };
  const blocks = new Map();
  const overrides = {
    worksInPlace: false,
    allocate(bytes) {
      if ([...blocks.values()].reduce((total, size) => total + size, bytes) > capacity) throw new OutOfMemoryError();
      const address = inner.allocate(bytes);
      inner.upload(address, new Uint8Array(bytes).fill(0xab));
      blocks.set(address, bytes);
      return address;
    },
    free(address) {
      blocks.delete(address);
      inner.free(address);
    },
    upload(address, source) {
      traffic.up += source.byteLength;
      inner.upload(address, source);
    },
    download(target, address) {
      traffic.down += target.byteLength;
      inner.download(target, address);
    },
  };
  const driver = new Proxy(inner, {
    get: (_, key) => (key in overrides ? overrides[key] : (inner[key].bind?.(inner) ?? inner[key])),
  });
  const native = { implementation: cpu.implementation, found: { ...cpu.found, open: () => driver } };
  return { remote: new RuntimeDevice('remote', { ...cpu, type: 'gpu' }, native), traffic };
}

for (const mode of ['blocking', 'async']) {
  const caller = (fn, remote) => {
    const run = kernel(fn, { device: remote });
    return mode === 'async' ? run.async : run;
  };

  /** Checks the outcome against JavaScript's, and the bytes copied each way. */
  async function assertTraffic(fn, makeArgs, expected) {
    const { remote, traffic } = remoteDevice();
    const [want, got] = [makeArgs(), makeArgs()];
    assert.deepEqual([await caller(fn, remote)(...got), got], [fn(...want), want]);
    assert.deepEqual(traffic, expected);
  }

  describe(`the copies of a ${mode} call`, { skip }, () => {
    test('what is only read does not come back, and what is unused stays', () =>
      assertTraffic(
        (x, unused) => sum(x) + unused.length,
        () => [counting(10), counting(99)],
        { up: 40, down: 0 },
      ));

    test('what is wholly overwritten is not uploaded', () =>
      assertTraffic(copy, () => [counting(10), new Int32Array(10).fill(7)], { up: 40, down: 40 }));

    test('elements past the loop are kept', () =>
      assertTraffic(copy, () => [counting(10), new Int32Array(11).fill(7)], { up: 84, down: 44 }));

    test('elements that a condition or a stride skips are kept', async () => {
      function sparse(x, a, b) {
        for (const i of parallel(x.length)) {
          if (x[i] % 2 === 0) a[i] = 1;
          b[2 * i] = 1;
        }
      }
      await assertTraffic(sparse, () => [counting(5), counting(5), counting(10)], { up: 80, down: 60 });
    });

    test('a grid overwrites an array only if its rows leave no gaps', async () => {
      function grid(out, height, width, pitch) {
        for (const y of parallel(height)) for (const x of parallel(width)) out[y * pitch + x] = -1;
      }
      await assertTraffic(grid, () => [counting(12), 3, 4, 4], { up: 0, down: 48 });
      await assertTraffic(grid, () => [counting(12), 3, 3, 4], { up: 48, down: 48 });
      await assertTraffic(grid, () => [counting(12), 3, 4, 0], { up: 48, down: 48 });
    });

    test('data stays on the device between launches', async () => {
      function steps(x, count) {
        const scratch = new Int32Array(x.length);
        for (let step = 0; step < count; step++) {
          add(scratch, sum(x));
          copy(scratch, x);
        }
      }
      await assertTraffic(steps, () => [counting(4), 5], { up: 16, down: 16 });
      await assertTraffic(steps, () => [counting(4), 0], { up: 0, down: 0 });
    });

    test('an array that the kernel makes starts zeroed, and comes back if it is returned', () =>
      assertTraffic(
        (x) => {
          const made = new Int32Array(x.length + 2);
          copy(x, made);
          return [made, new Int32Array(x.length)];
        },
        () => [counting(100)],
        { up: 400, down: 408 },
      ));

    test('a plain array travels as doubles', () => assertTraffic(scale, () => [[1, 2], 0.5], { up: 16, down: 16 }));

    test('an array of several slices arrives whole', () =>
      assertTraffic(add, () => [new Int32Array(2 ** 21 + 5).fill(3, 2 ** 21 - 1).subarray(2), 1], {
        up: 2 ** 23 + 12,
        down: 2 ** 23 + 12,
      }));

    test('device arrays are not copied', async () => {
      const { remote, traffic } = remoteDevice();
      using x = toDevice(counting(10), remote);
      await caller(add, remote)(x, 1);
      assert.equal(await caller(sum, remote)(x), 55);
      assert.deepEqual(traffic, { up: 40, down: 0 });
    });

    test('views of any type overlap as they do on the host', async () => {
      function mix(bytes, words, doubles) {
        add(words, 0x0101);
        for (const i of parallel(bytes.length)) bytes[i] = i;
        const total = sum(words);
        for (const i of parallel(doubles.length)) doubles[i] = i + 0.1;
        return total + sum(bytes);
      }
      const run = caller(mix, remoteDevice().remote);
      const bounds = (length) => fc.tuple(fc.nat(length), fc.nat(length));
      const property = fc.asyncProperty(bounds(128), bounds(32), bounds(16), async (...ranges) => {
        const outcome = async (fn) => {
          const { buffer } = counting(32);
          const types = [Uint8Array, Int32Array, Float64Array];
          return [await fn(...types.map((Type, at) => new Type(buffer).subarray(...ranges[at]))), buffer];
        };
        assert.deepEqual(await outcome(run), await outcome(mix));
      });
      await fc.assert(property, { numRuns: 500, seed: 1 });
    });

    test('a failed call brings nothing back', async () => {
      const { remote, traffic } = remoteDevice();
      await assert.rejects(async () => caller(gather, remote)(ints(1), ints(0, 9), ints(0, 0)), RangeError);
      assert.equal(traffic.down, 0);
    });

    test('a call that runs out of memory gives back what it took', async () => {
      const { remote } = remoteDevice(10_000);
      const run = caller(copy, remote);
      for (let attempt = 0; attempt < 3; attempt++) {
        await assert.rejects(async () => run(counting(2048), counting(2048)), OutOfMemoryError);
        assert.throws(() => toDevice(counting(4096), remote), OutOfMemoryError);
        const out = new Int32Array(1024);
        await run(counting(1024), out);
        assert.deepEqual(out, counting(1024));
      }
    });
  });
}

test('a GPU warns once of a kernel without a parallel loop', { skip }, (context) => {
  const { mock } = context.mock.method(process, 'emitWarning', () => {});
  const { remote } = remoteDevice();
  function first(x) {
    return x[0];
  }
  for (const x of [ints(1), ints(1), Float64Array.of(1)]) kernel(first, { device: remote })(x);
  kernel(sum, { device: remote })(ints(1));
  assert.equal(mock.callCount(), 1);
  assert.match(mock.calls[0].arguments[0], /`first` has no parallel loop/);
});
