import { add, copy, counting, gather, ints, sum, testKernels, throwsEachTime } from './support.ts';
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { kernel, OutOfMemoryError, parallel, toDevice } from '../../src/index.ts';

testKernels('a bounds error names the array, index, length, iteration and line', (device) => {
  const lines = readFileSync(new URL('./support.ts', import.meta.url), 'utf8').split('\n');
  const line = lines.findIndex((text) => text.includes('table[indices[slot]]')) + 1;
  const run = kernel(gather, { device });
  const [table, indices, out] = [counting(5000), counting(5000), new Int32Array(5000)];
  for (const index of [5000, -1, 2 ** 31 - 1]) {
    indices[4321] = index;
    const message = `^Index ${index} is outside \`table\`, which has length 5000.\n.*slot = 4321, at .*support.ts:${line}:`;
    throwsEachTime(() => run(table, indices, out), { name: 'RangeError', message: new RegExp(message) });
  }
  indices[4321] = 4321;
  run(table, indices, out);
  assert.deepEqual([table, out], [counting(5000), counting(5000)]);
});

testKernels('a store out of bounds touches nothing beyond its view', (device) => {
  const whole = new Int32Array(8);
  assert.throws(() => kernel(copy, { device })(counting(8), whole.subarray(2, 4)), RangeError);
  assert.deepEqual([whole.slice(0, 2), whole.slice(4)], [ints(0, 0), ints(0, 0, 0, 0)]);
});

testKernels('an argument of the wrong sort is an error at its use', (device) => {
  const run = kernel(copy, { device });
  for (const wrong of [undefined, null, 3, 'text', {}, new ArrayBuffer(8), Promise.resolve(), BigInt64Array.of(1n)]) {
    throwsEachTime(
      () => run(ints(1), wrong),
      ({ name, message }) =>
        ['TypeError', 'CompileError'].includes(name) && /support.ts:\d+:\d+, in copy/.test(message),
    );
    const out = ints(0);
    run(ints(1), out);
    assert.deepEqual(out, ints(1));
  }
});

function checkLostMemory(device) {
  const total = kernel(sum, { device });
  const moved = ints(1, 2);
  const resizable = new ArrayBuffer(16, { maxByteLength: 64 });
  const [fixed, tracking] = [new Int32Array(resizable, 0, 4).fill(1), new Int32Array(resizable)];
  assert.deepEqual([total(moved), total(fixed), total(tracking)], [3, 4, 4]);

  structuredClone(moved.buffer, { transfer: [moved.buffer] });
  resizable.resize(8);
  for (const array of [moved, fixed]) {
    const expected = { name: 'TypeError', message: /has no memory: its buffer was transferred or has shrunk/ };
    throwsEachTime(() => total(array), expected);
    assert.throws(() => toDevice(array, device), expected);
    assert.throws(() => toDevice(ints(1), device).write(array), expected);
  }
  assert.equal(total(tracking), 2);
  resizable.resize(64);
  tracking.fill(1);
  assert.deepEqual([total(fixed), total(tracking), total(ints())], [4, 16, 0]);
}

testKernels('an array without memory is refused, and a resized one is followed', checkLostMemory);
test('an array without memory is refused, and a resized one is followed [js]', () => checkLostMemory('js'));

testKernels('a frozen array is an error only if the kernel changes it', (device) => {
  function clamp(x) {
    for (const i of parallel(x.length)) if (x[i] < 0) x[i] = 0;
  }
  const run = kernel(clamp, { device });
  throwsEachTime(() => run(Object.freeze([1, -1])), { name: 'TypeError', message: /read only property '1'/ });
  run(Object.freeze([1, 2]));
});

testKernels('exhausted memory is an OutOfMemoryError, and the device works on', async (device) => {
  function scratch(length) {
    const x = new Float64Array(length);
    add(x, 1);
    return sum(x);
  }
  const run = kernel(scratch, { device });
  throwsEachTime(() => run(2 ** 42), OutOfMemoryError);
  await assert.rejects(run.async(2 ** 42), OutOfMemoryError);
  throwsEachTime(() => run(-1), RangeError);
  assert.equal(run(1000), 1000);
});

testKernels('an error that the kernel throws reaches the caller as it is', (device) => {
  class Negative extends Error {}
  function check(x) {
    for (const i of parallel(x.length)) if (x[i] < 0) throw new Negative(`${x[i]} at ${i}`);
  }
  const run = kernel(check, { device });
  throwsEachTime(
    () => run(ints(1, -5)),
    (error) => error instanceof Negative && error.message === '-5 at 1',
  );
  run(ints(1));
});
