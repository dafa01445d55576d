// What each algorithm gives, for every type and around every boundary. The kernels run as JavaScript, in both shapes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertSame, compose, edges, likeGpu, naturally, orderOf, picked, sample, scanned, TYPES } from './support.ts';
import { argMax, argMin, filter, histogram, reduce, scan, sort, sortByKey } from '../../src/algorithms/index.ts';
import { TUNING } from '../../src/algorithms/tuning.ts';
import { device as deviceOf, toDevice } from '../../src/index.ts';
import { tensor } from '../../src/tensor/index.ts';

const add = (a, b) => a + b;

// Shorter runs bring the boundaries closer.
TUNING.serial.items = 96;
const gpu = likeGpu('js');

for (const [shape, device] of [
  ['in order', deviceOf('js')],
  ['in groups', gpu],
]) {
  test(`reduce and scan keep the order of their operands [${shape}]`, () => {
    for (const length of [...edges(device), 15_000]) {
      const x = sample(Int32Array, length);
      if (length > 0) assert.equal(reduce(x, compose, { device }), x.reduce(compose));
      assert.equal(reduce(x, compose, 77, { device }), x.reduce(compose, 77));
      assertSame(scan(x, compose, { device }), scanned(x, compose));
      assertSame(scan(x, compose, 77, { device }), scanned(x, compose, 77));
      assertSame(scan(x, compose, 77, { device, exclusive: true }), scanned(x, compose, 77, true));
    }
  });

  test(`a total is JavaScript's, and running totals are stored as elements are [${shape}]`, () => {
    for (const Type of TYPES) {
      const x = Type.name.startsWith('Float') ? Type.from(sample(Int8Array, 700)) : sample(Type, 700);
      const total = x.reduce(add);
      assert.equal(reduce(x, add, { device }), typeof total === 'bigint' ? Type.of(total)[0] : total, Type.name);
      assertSame(scan(x, add, { device }), scanned(x, add));
    }
    const bytes = sample(Uint8Array, 700);
    assertSame(
      scan(bytes, add, { device, out: new Int32Array(700) }),
      scanned(bytes, add, undefined, false, Int32Array),
    );
    assert.equal(reduce(bytes, Math.max, -Infinity, { device }), 255);
    assertSame(reduce(bytes, add, 0.5, { device, out: new Float64Array(1) }), Float64Array.of(bytes.reduce(add, 0.5)));
    assertSame(reduce(new Int8Array(0), add, 3, { device, out: new Int8Array(1) }), Int8Array.of(3));
  });

  test(`sorting is stable, and in JavaScript's order [${shape}]`, () => {
    const cases = [
      ...TYPES.map((Type) => [Type, 450]),
      ...[...edges(device, TUNING.sort), 3000].map((n) => [Int16Array, n]),
    ];
    for (const [at, [Type, length]] of cases.entries()) {
      const [keys, values] = [sample(Type, length), sample(TYPES[(3 * at + 1) % 11], length, 2)];
      assertSame(sort(keys.slice(), { device }), keys.toSorted());
      const descending = at % 2 === 0 || Type.name.startsWith('Float');
      const order = orderOf(keys, naturally, descending);
      const sorted = sortByKey(keys.slice(), values.slice(), { device, descending });
      assertSame(sorted.keys, picked(keys, order));
      assertSame(sorted.values, picked(values, order));
    }
  });

  test(`a comparator sorts stably too [${shape}]`, () => {
    const byLastDigit = (a, b) => (a % 10) - (b % 10);
    for (const length of [0, 1, 7, 8, 9, 16, 17, 100, 8193]) {
      const [keys, descending] = [sample(Uint16Array, length), length % 2 === 0];
      const { values } = sortByKey(keys.slice(), Uint32Array.from(keys.keys()), byLastDigit, { device, descending });
      assertSame(values, orderOf(keys, byLastDigit, descending));
    }
  });

  test(`filter keeps the order, and asks once for each element [${shape}]`, () => {
    for (const [at, length] of [...edges(device), 31, 32, 33, 5000].entries()) {
      const x = sample(TYPES[at % 11], length);
      for (const keeps of [(value, i) => value > 0 && i % 7, () => true, () => false, (_, i) => i === length - 1]) {
        let asked = 0;
        assertSame(
          filter(x, (value, i) => (asked++, keeps(value, i)), { device }),
          x.filter(keeps),
        );
        assert.equal(asked, length);
      }
    }
  });

  test(`argMin and argMax give the first extreme, or the first NaN [${shape}]`, () => {
    const arrays = [
      ...TYPES.map((Type) => sample(Type, 1100).reverse()),
      ...[1, 2, 32, 33, 1024, 1025, 5000].flatMap((n) => [
        Float32Array.from(sample(Int8Array, n)),
        Int32Array.from({ length: n }, (_, i) => i),
      ]),
      Float64Array.of(0, -0, 0),
    ];
    for (const x of arrays) {
      const nan = x.findIndex(Number.isNaN);
      const sorted = x.toSorted();
      assert.equal(argMin(x, { device }), nan < 0 ? x.indexOf(sorted[0]) : nan);
      assert.equal(argMax(x, { device, out: new Int32Array(1) })[0], nan < 0 ? x.indexOf(sorted.at(-1)) : nan);
    }
  });

  test(`\`out\` may overlap the input in any way [${shape}]`, () => {
    const original = sample(Int32Array, 1000);
    const part = original.subarray(100, 900);
    const calls = [
      [(x, out) => scan(x, compose, 5, { out, device, exclusive: true }), scanned(part, compose, 5, true)],
      [(x, out) => sort(x, { out, device }), part.toSorted()],
      [(x, out) => sort(x, (a, b) => b - a, { out, device }), part.toSorted().reverse()],
      [(x, out) => filter(x, (value) => value & 1, { out, device }), part.filter((value) => value & 1)],
    ];
    for (const [call, expected] of calls) {
      for (const start of [0, 100, 101]) {
        for (const whole of [original.slice(), toDevice(original, device)]) {
          assertSame(call(whole.subarray(100, 900), whole.subarray(start, start + 800)), expected);
          const all = original.slice();
          all.set(expected, start);
          assertSame(whole, all);
        }
      }
    }
    const counts = Uint32Array.of(1, 1, 3, 0);
    assertSame(histogram(counts, 4, { out: counts, device }), Uint32Array.of(1, 2, 0, 1));
  });
}

test('a chunk of several tiles carries its total along', () => {
  const device = likeGpu('js', 2);
  const x = sample(Int32Array, 2 * 4096 * 2 * TUNING.fold.items + 5);
  assert.equal(reduce(x, compose, { device }), x.reduce(compose));
  assertSame(scan(x, compose, 3, { device, exclusive: true }), scanned(x, compose, 3, true));
});

test('a histogram has equal bins, each with its lower edge', () => {
  const device = 'js';
  const x = Float64Array.of(-1, -1.0001, -0.5, -1e-300, 0, 0.99, 1, NaN, Infinity);
  assertSame(histogram(x, 4, { min: -1, max: 1, device }), Uint32Array.of(1, 1, 2, 1));
  assertSame(histogram(x, 1, { min: -1, device }), Uint32Array.of(3));
  assertSame(histogram(Int8Array.of(-1, 0, 2, 2, 3), 3, { device }), Uint32Array.of(1, 0, 2));
  assertSame(histogram(BigInt64Array.of(48n, 49n, 98n), 2, { max: 98, device }), Uint32Array.of(1, 1));
  assertSame(histogram(new Int8Array(0), 2, { device, out: Uint32Array.of(5, 5) }), Uint32Array.of(0, 0));
});

test('no kernel has a race or leaves its arrays', () => {
  for (const device of [deviceOf('check'), likeGpu('check', 18)]) {
    const x = sample(Int32Array, 320);
    assertSame(scan(x, compose, { device }), scanned(x, compose));
    assertSame(
      filter(x, (value) => value > 0, { device }),
      x.filter((value) => value > 0),
    );
    const bytes = sample(Int8Array, 320);
    assertSame(sortByKey(bytes.slice(), x.slice(), { device }).values, picked(x, orderOf(bytes)));
    assertSame(
      sort(x.slice(0, 50), (a, b) => a - b, { device }),
      x.slice(0, 50).sort(),
    );
    assert.equal(argMin(bytes, { device }), bytes.indexOf(-128));
  }
});

test('a tensor is computed first, and sorting it changes no other', () => {
  const original = tensor([3, 1, 2], { device: 'js' });
  const [view, doubled] = [original.reshape([3, 1]), original.mul(2)];
  assert.equal(sort(original), original);
  assertSame(original.data(), Float32Array.of(1, 2, 3));
  assertSame(scan(view, add), Float32Array.of(3, 4, 6));
  assert.equal(argMin(doubled), 1);
  assert.throws(() => sort(original.cast('f16')), /only for storage/);
});

test('a running extreme of integers may start from an infinity', () => {
  const options = { device: 'js' };
  assert.deepEqual(scan(Int8Array.of(-128, -9, -20), Math.max, -Infinity, options), Int8Array.of(-128, -9, -9));
  assert.deepEqual(scan(Int32Array.of(7, 9, -1), Math.min, Infinity, options), Int32Array.of(7, 7, -1));
  assert.deepEqual(
    scan(Uint16Array.of(7, 3), Math.min, Infinity, { ...options, exclusive: true }),
    Uint16Array.of(65535, 7),
  );
});

test('bad input is refused by its cause, and changes nothing', () => {
  const x = Float32Array.of(3, 1, 2);
  const disposed = toDevice(x, 'js');
  disposed.dispose();
  const device = 'js';
  for (const [call, error, message] of [
    [() => reduce([1, 2], add), TypeError, /array to reduce must be a typed array or a device array, not \[ 1, 2 \]/],
    [() => reduce(disposed, add), TypeError, /array to reduce has been disposed/],
    [() => reduce(x), TypeError, /callback must be a function, not undefined/],
    [() => reduce(new Int8Array(0), add), TypeError, /empty array with no initial value/],
    [() => reduce(x, add, 0n), TypeError, /initial value must be of the type number, not bigint/],
    [() => reduce(x, add, { initial: 0 }), TypeError, /no option `initial`/],
    [() => scan(x, add, { exclusive: true }), TypeError, /starts with its initial value/],
    [() => scan(x, add, { out: new Float32Array(2) }), RangeError, /`out` must have the length 3, not 2/],
    [() => scan(x, add, { out: new BigInt64Array(3) }), TypeError, /do not mix/],
    [() => sort(x, 'descending'), TypeError, /comparator must be a function, not 'descending'/],
    [() => sort(x, { out: new Int32Array(3) }), TypeError, /must be of the type Float32Array, not Int32Array/],
    [() => sortByKey(x, new Int8Array(2)), RangeError, /3 keys, but 2 values/],
    [() => sortByKey(x, new Int32Array(x.buffer)), TypeError, /cannot share memory/],
    [() => sortByKey(x, x.slice(), { out: x }), TypeError, /`out` must be \{ keys, values \}/],
    [() => filter(x, () => true, { out: x.subarray(1), device }), RangeError, /3 elements pass .* room for 2/],
    [() => argMin(new Int8Array(0)), TypeError, /argMin of an empty array/],
    [() => argMax(x, { out: new Float32Array(1) }), TypeError, /not Float32Array/],
    [() => histogram(x, 0), RangeError, /number of bins/],
    [() => histogram(x, 2, { min: 1, max: 1 }), RangeError, /not below `max`/],
    [() => histogram(x, 2, { min: -1e308, max: 1e308 }), RangeError, /too wide/],
  ])
    assert.throws(call, { name: error.name, message });
  assertSame(x, Float32Array.of(3, 1, 2));
});
