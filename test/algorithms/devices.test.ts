// The compiled kernels. Each call that differs in its types or callback costs a compilation on every back end.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testOnEachDevice } from '../support/devices.ts';
import { compileFor, countOf } from '../support/ir.ts';
import { weakened } from '../support/weak-devices.ts';
import { assertSame, compose, edges, naturally, orderOf, picked, sample, scanned } from './support.ts';
import { argMax, filter, histogram, reduce, scan, sort, sortByKey } from '../../src/algorithms/index.ts';
import { keyOrder } from '../../src/algorithms/key-order.ts';
import { radixSort } from '../../src/algorithms/radix-sort.ts';
import { TUNING } from '../../src/algorithms/tuning.ts';
import { selectDevice } from '../../src/api/devices.ts';
import { toDevice } from '../../src/index.ts';

/** A view that is aligned to nothing more than its elements. */
function offDevice(array, device) {
  const view = toDevice(new array.constructor(array.length + 2), device).subarray(1, -1);
  view.write(array);
  return view;
}

testOnEachDevice('scan takes a callback that captures and calls, and its result stays on the device', (device) => {
  const mask = Int32Array.of(-1);
  const combine = (f, g) => compose(f, g) & mask[0];
  for (const [at, length] of [...edges(device), 1_200_000].entries()) {
    const x = sample(Int32Array, length);
    const [initial, exclusive] = [at % 3 ? 9 : undefined, at % 3 === 2];
    const result = scan(offDevice(x, device), combine, initial, { exclusive });
    assert.equal(result.device.backend, device);
    assertSame(result, scanned(x, combine, initial, exclusive));
  }
});

testOnEachDevice(
  'sortByKey is stable for each type of a width, and takes its memory from the pool',
  (device, { mock }) => {
    for (const [at, length] of [...edges(device, TUNING.sort), 100_000].entries()) {
      const [keys, descending] = [sample([Float32Array, Int32Array, Uint32Array][at % 3], length), at % 2 === 1];
      const [given, indices] = [offDevice(keys, device), offDevice(Uint32Array.from(keys.keys()), device)];
      const order = orderOf(keys, naturally, descending);
      sortByKey(given, indices, { descending });
      assert.equal(given.device.backend, device);
      assertSame(given, picked(keys, order));
      assertSame(indices, order);
      const allocate = mock.method(selectDevice(device).queue.driver, 'allocate');
      sortByKey(given, indices, { descending });
      assert.equal(allocate.mock.callCount(), 0);
      allocate.mock.restore();
    }
  },
);

testOnEachDevice("filter and histogram compare as JavaScript does, whatever the elements' precision", (device) => {
  const keeps = (value, i) => value > 0.1 && i % 5 > 0;
  for (const length of edges(device)) {
    const x = Float32Array.from(sample(Int8Array, length), (value) => (value % 4) / 10);
    const kept = filter(offDevice(x, device), keeps);
    assert.equal(kept.device.backend, device);
    assertSame(kept, x.filter(keeps));
    const range = { min: -0.3, max: 0.3 };
    assertSame(histogram(x, 6, { ...range, device }), histogram(x, 6, { ...range, device: 'js' }));
  }
});

testOnEachDevice('without f64, a sum of integers is exact, and doubles can be searched', (backend) => {
  const device = weakened(backend, { f64: false });
  for (const length of [1, 70_000]) {
    const x = sample(Uint32Array, length);
    assert.equal(
      reduce(x, (a, b) => a + b, { device }),
      x.reduce((a, b) => a + b),
    );
    const doubles = Float64Array.from(x);
    assert.equal(argMax(doubles, { device }), doubles.indexOf(doubles.toSorted().at(-1)));
  }
  assert.throws(
    () => reduce(Float64Array.of(1), (a, b) => a + b, { device }),
    /needs f64.*\nUse arrays or tensors of f32, or/s,
  );
});

testOnEachDevice('a comparator sorts, and one that contradicts itself loses nothing', (device) => {
  const downwards = (a, b) => b - a;
  const x = Float32Array.from(sample(Int16Array, 20_000));
  assertSame(sort(x.slice(), downwards, { device }), x.toSorted(downwards));
  const spoiled = x.map((value, i) => (i % 3 ? value : NaN));
  const given = spoiled.slice();
  try {
    sort(given, downwards, { device });
  } catch (error) {
    assert.match(error.message, /contradicts itself/);
  }
  assertSame(given.sort(), spoiled.sort());
});

test("a sort's tiles are moved by straight code with 32-bit indices, with the tags in registers", () => {
  const { width, items, stripe } = { ...TUNING.sort, items: 5 };
  const keys = { Class: Int32Array, from: new Int32Array(1), to: new Int32Array(1) };
  const args = [width, items, stripe, keyOrder('Float32Array', 4, false), keys, undefined];
  const { launches } = compileFor('cuda', radixSort, args, { specialize: [0, 1, 2], boundsChecks: false });
  const { kernel, remarks } = launches.at(-1);

  assert.equal(countOf(kernel.body, /^(for|loop)$|f64/), 0);
  // A sum that wraps is a 64-bit addition whose upper half the assembler drops.
  assert.ok(countOf(kernel.body, /^(lt|le|sub|mul|div|rem|min|max)\.[iu]64/) < items, 'none for each element');
  assert.equal(countOf(kernel.body, /^atomic$/), 4 * items);
  assert.equal(remarks.filter(({ text }) => /in registers/.test(text)).length, 2);
});
