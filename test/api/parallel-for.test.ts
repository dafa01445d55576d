import { compilationsIn, counting, ints, testKernels, throwsEachTime } from './support.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kernel, parallelFor, toDevice } from '../../src/index.ts';

testKernels('every index of one, two or three dimensions is visited once', (device) => {
  const out = new Int32Array(60);
  parallelFor(60, (i) => void (out[i] += i), { device });
  parallelFor([60], (i) => void (out[i] -= i), { device });
  parallelFor([6, 10], (y, x) => void (out[y * 10 + x] += 2 * (y * 10 + x)), { device });
  parallelFor([3, 4, 5], (z, y, x) => void (out[z * 20 + y * 5 + x] -= z * 20 + y * 5 + x), { device });
  assert.deepEqual(out, counting(60));
});

testKernels('an extent counts as the end of a range does', (device) => {
  for (const [extent, visits] of [
    [0, 0],
    [-3, 0],
    [NaN, 0],
    [2.5, 3],
    [[-2, -2], 0],
  ]) {
    const count = ints(0);
    parallelFor(extent, () => void count[0]++, { device });
    assert.equal(count[0], visits);
  }
});

testKernels('new closures, sizes and captured values do not compile again', (device) => {
  function amplify(length, gain) {
    const source = counting(length);
    using out = toDevice(new Int32Array(length), device);
    parallelFor(length, (i) => void (out[i] = gain * source[i]));
    assert.deepEqual(
      out.read(),
      source.map((value) => gain * value),
    );
  }
  amplify(4, 2);
  assert.equal(
    compilationsIn(() => [0, 1, 7, 5000].forEach((length) => amplify(length, length - 3))),
    0,
  );
});

testKernels('one closure sees a captured variable change', (device) => {
  let target = ints(0);
  const first = target;
  const body = (i) => void target[i]++;
  parallelFor(1, body, { device });
  target = ints(10);
  parallelFor(1, body, { device });
  assert.deepEqual([first, target], [ints(1), ints(11)]);
});

testKernels('specialize names captured variables', (device) => {
  function fill(value, specialize) {
    const out = ints(0);
    parallelFor(1, (i) => void (out[i] = value), { device, specialize });
    assert.equal(out[0], value);
  }
  fill(1, ['value']);
  assert.ok(compilationsIn(() => fill(2, ['value'])) > 0);
  assert.equal(
    compilationsIn(() => fill(1, ['value'])),
    0,
  );
  for (const wrong of ['valeu', 0]) throwsEachTime(() => fill(1, [wrong]), /the body captures no such variable/);
});

testKernels("an error names the iteration by the body's parameters", (device) => {
  const out = new Int32Array(5);
  throwsEachTime(() => parallelFor([2, 3], (j, i) => void (out[3 * j + i] = 1), { device }), {
    name: 'RangeError',
    message: /Index 5 is outside `out`.*\n.*iteration j = 1, i = 2, at .*parallel-for.test.ts/,
  });
});

testKernels('inside a kernel it is a parallel loop', (device) => {
  const out = new Int32Array(6);
  kernel(() => parallelFor([2, 3], (y, x) => void (out[3 * y + x] = 3 * y + x)), { device })();
  assert.deepEqual(out, counting(6));
});

test('a wrong extent or body is refused', () => {
  for (const extent of [[], [1, 1, 1, 1], '3', 3n, [, 1], undefined])
    assert.throws(() => parallelFor(extent, () => {}), { name: 'TypeError', message: /extent of parallelFor/ });
  assert.throws(() => parallelFor(1), { name: 'TypeError', message: /body of parallelFor/ });
});
