import { add, compilationsIn, copy, counting, ints, scale, sum, testKernels } from './support.ts';
import assert from 'node:assert/strict';
import { totalmem } from 'node:os';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { device as find, kernel, parallel, toDevice } from '../../src/index.ts';
import { isEmulated } from '../support/devices.ts';

test("a kernel has its function's name and length", () => {
  assert.deepEqual([kernel(add).name, kernel(add).length], ['add', 2]);
});

testKernels('a call updates host arrays and returns the result', (device) => {
  const x = ints(1, 2, 3);
  assert.equal(kernel(add, { device })(x, 10), undefined);
  assert.deepEqual(x, ints(11, 12, 13));
  assert.equal(kernel(sum, { device })(x), 36);
  assert.equal(kernel(kernel(sum), { device })(x), 36);
});

testKernels('a method gets its receiver', async (device) => {
  const object = {
    values: ints(1, 2),
    total: kernel(
      function () {
        return sum(this.values);
      },
      { device },
    ),
  };
  assert.equal(object.total(), 3);
  assert.equal(await object.total.async.call({ values: ints(5) }), 5);
  assert.equal(object.total.explain.call(object).backend, device);
});

testKernels('typed arrays of every origin are accepted', (device) => {
  const run = kernel(add, { device });
  const arrays = [
    new Int32Array(new SharedArrayBuffer(16)),
    new Int32Array(new ArrayBuffer(16, { maxByteLength: 64 })),
    new Int32Array(9).subarray(3, 7),
    new (class extends Int32Array {})(4),
    runInNewContext('new Int32Array(4)'),
    Buffer.from('\0\0\0\0'),
  ];
  for (const array of arrays) {
    run(array, 7);
    assert.deepEqual([...array], [7, 7, 7, 7]);
  }
});

testKernels('a new size or value never compiles again', (device) => {
  const run = kernel(scale, { device });
  assert.ok(compilationsIn(() => run(Float64Array.of(1), 2)) > 0);
  for (const factor of [0.5, -0]) run(Float64Array.of(1), factor);
  run([1], 2);
  const again = compilationsIn(() => {
    for (const length of [0, 1, 2, 3, 16, 17, 255, 4097, 100_000]) {
      for (const factor of [0, 1, -1, 2 ** 31, 2 ** 60, 0.1, -0, NaN, Infinity]) {
        const x = new Float64Array(length).fill(3);
        using resident = toDevice(x, device);
        run(x, factor);
        kernel(scale, { device })(resident, factor);
        if (length > 0) assert.deepEqual([x.at(-1), resident.read().at(-1)], [3 * factor, 3 * factor]);
      }
      run([...counting(length)], 3);
    }
  });
  assert.equal(again, 0);
});

testKernels('new closures, bound functions and wrappers of one text share code but not values', (device) => {
  const apply = kernel((step, x, unused) => step(x), { device });
  function round(amount) {
    const x = ints(0);
    kernel(() => add(x, amount), { device })();
    kernel(add.bind(undefined, x), { device })(amount);
    const step = (array) => add(array, amount);
    apply(kernel(step), x, () => amount);
    assert.deepEqual(x, ints(3 * amount));
  }
  round(1);
  assert.equal(
    compilationsIn(() => [2, 3, 4].forEach(round)),
    0,
  );
});

testKernels('bound functions of other targets or other shapes are told apart', (device) => {
  const x = ints(1);
  kernel(add.bind(undefined, x), { device })(2);
  kernel(scale.bind(undefined, x), { device })(2);
  kernel(add.bind(undefined, x, 10), { device })(2);
  assert.deepEqual(x, ints(16));
});

testKernels('host arrays may overlap', (device) => {
  function chain(a, b, bytes) {
    add(a, 1);
    scale(b, 3);
    return sum(bytes);
  }
  const outcome = (run, [a, b]) => {
    const x = counting(40);
    return [run(x.subarray(...a), x.subarray(...b), new Uint8Array(x.buffer, 5, 70)), x];
  };
  for (const bounds of [
    [[0], [0]],
    [[3, 20], [10]],
    [[30], [1, 2]],
    [[5, 5], [0]],
  ])
    assert.deepEqual(outcome(kernel(chain, { device }), bounds), outcome(chain, bounds));
  const x = ints(1, 2);
  kernel(copy, { device })(x, x);
  assert.deepEqual(x, ints(1, 2));
});

testKernels('arrays and ranges may pass 2^31 elements', async (device, context) => {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity, find(device).limits.memory);
  function stamp(x) {
    for (const i of parallel(x.length)) x[i] = Math.floor(i / 2 ** 24);
    return sum(x);
  }
  const run = kernel(stamp, { device });
  assert.equal(run(new Uint8Array(3)), 0);
  if (isEmulated(device)) return context.skip('takes a minute without a GPU');
  if (memory < 7 * 2 ** 30) return context.skip('needs 7 GiB of memory');

  const x = new Uint8Array(2 ** 31 + 1000);
  assert.equal(run(x), (2 ** 24 * 127 * 128) / 2 + 1000 * 128);
  assert.deepEqual([x[2 ** 31 - 1], x[2 ** 31], x.at(-1)], [127, 128, 128]);
  using resident = toDevice(x, device);
  assert.deepEqual(await resident.subarray(-5).readAsync(), x.slice(-5));
  const read = kernel((array, index) => array[index], { device });
  assert.throws(() => read(resident, 2 ** 32 + 1), /Index 4294967297 .* length 2147484648/);
});
