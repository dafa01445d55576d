import { add, copy, counting, gather, ints, sum, testKernels, throwsEachTime } from './support.ts';
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { buildBundle } from '../../src/bundle/build.ts';
import { kernel, loadBundle, OutOfMemoryError, parallel, toDevice } from '../../src/index.ts';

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

testKernels('a store out of bounds touches nothing beyond its view, and its stack reaches the call', (device) => {
  const whole = new Int32Array(8);
  const overrun = () => kernel(copy, { device })(counting(8), whole.subarray(2, 4));
  assert.throws(overrun, { name: 'RangeError', stack: /at overrun / });
  assert.deepEqual([whole.slice(0, 2), whole.slice(4)], [ints(0, 0), ints(0, 0, 0, 0)]);
});

testKernels('an argument of the wrong sort is an error at its use', (device) => {
  const run = kernel(copy, { device });
  for (const wrong of [undefined, null, 3, 'text', {}, new ArrayBuffer(8), Promise.resolve(), BigInt64Array.of(1n)]) {
    throwsEachTime(
      () => run(ints(1), wrong),
      ({ name, message, stack }) =>
        name === 'TypeError'
          ? /at copy \(.*support.ts:\d+:\d+\)/.test(stack)
          : name === 'CompileError' && /support.ts:\d+:\d+, in copy/.test(message),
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

/** What a call returns or throws. */
function outcomeOf(fn, ...args) {
  try {
    return { returned: fn(...args) };
  } catch (thrown) {
    return { thrown };
  }
}

/** A pattern for the place, in this file, of the line that ends with this comment. */
function placeOf(comment) {
  const lines = readFileSync(new URL(import.meta.url), 'utf8').split('\n');
  return String.raw`\(.*errors\.test\.ts:${lines.findIndex((line) => line.endsWith(`// ${comment}`)) + 1}:\d+\)`;
}

testKernels("an error's stack starts with the iteration and the kernel's calls, and nothing else changes", (device) => {
  let made = 0;
  class Coded extends Error {
    constructor(code) {
      super(`code ${code}`);
      this.name = 'Coded';
      this.code = code;
      made++;
    }
  }
  function Old(code) {
    this.message = `code ${code}`;
  }
  Old.prototype = Object.create(Error.prototype, { name: { value: 'Old' } });
  const existing = new Error('made before');
  const { stack } = existing;
  function fail(code) {
    const error = code === 1 ? new Coded(code) : code === 2 ? new Old(code) : new RangeError('code 3', { cause: code });
    throw code === 4 ? existing : code === 5 ? { code } : code === 6 ? code : error; // the throw
  }
  function scan(x) {
    for (const row of parallel(x.length / 10)) {
      for (const column of parallel(10)) if (x[row * 10 + column]) fail(x[row * 10 + column]); // the call
    }
  }
  const run = kernel(scan, { device });
  for (const [code, name] of [[1, 'Coded'], [2, 'Old'], [3, 'RangeError'], [4], [5], [6]]) {
    const x = new Int32Array(3000);
    x[2173] = code;
    made = 0;
    const { thrown } = outcomeOf(run, x); // the launch
    assert.equal(made, code === 1 ? 1 : 0);
    assert.deepEqual({ thrown }, outcomeOf(scan, x));
    if (!name) continue;
    const top = `^${name}: code ${code}\n +in the iteration row = 217, column = 3`;
    const calls = `\n +at fail ${placeOf('the throw')}\n +at scan ${placeOf('the call')}\n`;
    assert.match(inspect(thrown), new RegExp(top + calls));
    assert.match(thrown.stack, new RegExp(placeOf('the launch').slice(2, -2)));
  }
  assert.equal(existing.stack, stack);
});

test("a bundled kernel's error names the iteration and the line too", () => {
  function positive(x) {
    for (const i of parallel(x.length)) if (x[i] < 0) throw new RangeError(`${x[i]} is negative`); // the bundled throw
  }
  const { text } = buildBundle({ positive: kernel(positive, { signatures: [['i32[]']] }) });
  const { thrown } = outcomeOf(loadBundle(Buffer.from(text), { device: 'cpu' }).positive, ints(1, 2, -3));
  assert.deepEqual(thrown, new RangeError('-3 is negative'));
  const expected = `^RangeError: -3 is negative\n +in the iteration i = 2\n +at positive ${placeOf('the bundled throw')}`;
  assert.match(thrown.stack, new RegExp(expected));
});

testKernels('`finally` has the last word on an error that nothing catches', (device) => {
  function settle(x) {
    const [box, error] = [x[0] < 0 ? null : { size: 1 }, new RangeError('late')];
    error.size = 0;
    try {
      if (x[0] > 0) throw error;
      return box.size;
    } finally {
      error.size = x[0];
      if (x[0] === -1) return 7;
      if (x[0] === -2) throw error;
    }
  }
  const run = kernel(settle, { device });
  for (const value of [-2, -1, 0, 3]) assert.deepEqual(outcomeOf(run, ints(value)), outcomeOf(settle, ints(value)));
});

testKernels('a throw or a break out of a serial loop skips the parallel loop after it', (device) => {
  function doubleIfValid(x) {
    try {
      checked: {
        for (let i = 0; i < x.length; i++) {
          if (x[i] < 0) throw x[i];
          if (x[i] === 0) break checked;
        }
        for (const i of parallel(x.length)) x[i] *= 2;
      }
    } catch (error) {
      return error;
    }
    return x[0];
  }
  const run = kernel(doubleIfValid, { device });
  for (const last of [-5, 0, 5]) assert.equal(run(ints(1, 2, last)), doubleIfValid(ints(1, 2, last)));
});
