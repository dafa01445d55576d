import { testMatchesJavaScript } from '../support/compare.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { device as find, kernel, parallel, toDevice } from '../../src/index.ts';
import { findAll } from '../../src/ir/walk.ts';
import { testOnEachDevice } from '../support/devices.ts';
import { intercept } from '../support/intercept.ts';
import { compileFor } from '../support/ir.ts';

const ramp = (length, Type = Float64Array) => Type.from({ length }, (_, at) => ((at * 37) % 101) - 40);

/** The fused kernel, what is said of it, and why others were not fused. */
function fusionOf(fn, args) {
  const { program } = compileFor('cuda', fn, args);
  const dispatches = findAll(program.body, 'dispatch').filter(({ variant }) => variant === 'fast');
  const texts = (wanted) => [
    ...new Set(
      dispatches.flatMap(({ remarks }) => remarks.filter(({ kind }) => kind === wanted).map(({ text }) => text)),
    ),
  ];
  const fused = dispatches.find(({ remarks }) => remarks.some(({ kind }) => kind === 'fused'))?.kernel;
  return { fused, applied: texts('fused'), missed: texts('missed').join('\n') };
}

function apply(x, fn) {
  const result = new Float64Array(x.length);
  for (const i of parallel(x.length)) result[i] = fn(x[i], i);
  return result;
}

function pipeline(x, y, out) {
  const gaps = apply(x, (value, i) => value - y[i]);
  const squares = apply(gaps, (gap) => gap * gap);
  for (const i of parallel(out.length)) out[i] = squares[i] + x[i];
}

function image(x, height, width) {
  let [total, largest] = [0, 0];
  const scaled = new Int32Array(height * width);
  for (const y of parallel(height))
    for (const at of parallel(1, width)) total += scaled[y * width + at] = x[y * width + at] * 3;
  const out = new Uint8Array(x.length);
  for (const y of parallel(height))
    for (const at of parallel(1, width)) {
      largest = Math.max(largest, scaled[y * width + at]);
      out[y * width + at] = scaled[y * width + at];
    }
  return { total, largest, out };
}

function leapfrog(position, velocity, steps) {
  for (let step = 0; step < steps; step++) {
    for (const i of parallel(position.length / 2))
      for (let axis = 0; axis < 2; axis++) position[2 * i + axis] += 0.5 * velocity[2 * i + axis];
    for (const i of parallel(position.length / 2)) velocity[2 * i + 1] -= 0.1 * position[2 * i];
    for (const i of parallel(position.length / 2)) position[2 * i + 1] += 0.5 * velocity[2 * i + 1];
  }
}

test('a chain of loops becomes one kernel, without its temporary arrays', () => {
  const { fused, applied } = fusionOf(pipeline, [ramp(9), ramp(9), ramp(9)]);
  assert.deepEqual(applied, ['fuses 3 loops, which saves 3 loads and 2 temporary arrays']);
  const arrays = fused.parameters.filter(({ type }) => type === 'array').map(({ name }) => name);
  assert.deepEqual(arrays.toSorted(), ['out', 'status', 'x', 'y']);
  assert.equal(fused.fallible, false);
});

test('nests fuse with their reductions, and an array that is returned stays', () => {
  const { fused, applied } = fusionOf(image, [ramp(12, Int32Array), 3, 4]);
  assert.match(applied.join(), /^fuses 2 loops, which saves \d loads? and 1 temporary array$/);
  assert.ok([...fused.written].some(({ name }) => /Uint8Array|out/.test(name)));
});

test('updates of one element are forwarded inside a time-step loop', () => {
  const { fused, applied } = fusionOf(leapfrog, [ramp(8), ramp(8), 2]);
  assert.match(applied.join(), /^fuses 3 loops, which saves \d loads$/);
  assert.equal(findAll(fused.body, 'atomic').length, 0);
});

const REFUSED = {
  "another one's elements of `y`": (x, y, n) => {
    for (const i of parallel(n)) y[i] = x[i];
    for (const i of parallel(n)) x[i] = y[i + 1];
  },
  "may need another one's elements": (x, y, n) => {
    for (const i of parallel(n)) y[i >> 1] += 1;
    for (const i of parallel(n)) x[i] = y[i >> 1];
  },
  'needs a result of that loop': (x, y, n) => {
    let total = 0;
    for (const i of parallel(n)) total += x[i];
    for (const i of parallel(n)) y[i] = x[i] / total;
  },
  'their ranges differ': (x, y, n) => {
    for (const i of parallel(n)) y[i] = x[i];
    for (const i of parallel(n - 1)) y[i] *= 2;
  },
  'holds a loop': (x, y, n) => {
    for (const i of parallel(n)) for (let k = 0; k < n; k++) y[i] += x[k];
    for (const i of parallel(n)) y[i] *= 2;
  },
  'both may fail': (x, y, n) => {
    for (const i of parallel(n)) if (x[i] === 34) throw new Error('first');
    for (const i of parallel(n)) if (x[i] === -40) throw new Error('second');
  },
};

for (const [reason, fn] of Object.entries(REFUSED)) {
  test(`loops stay apart: ${reason}`, () => {
    const { applied, missed } = fusionOf(fn, [ramp(9), ramp(9), 8]);
    assert.deepEqual(applied, []);
    assert.ok(missed.includes(reason), missed);
  });
}

testMatchesJavaScript('fused nests, at an awkward size', image, () => [ramp(37 * 53, Int32Array), 37, 53]);
testMatchesJavaScript('fused updates, at an awkward size', leapfrog, () => [ramp(2062), ramp(2062).toReversed(), 3]);

testOnEachDevice('the guard picks the loops as they were where ranges differ or arrays overlap', (device) => {
  const run = kernel(pipeline, { device });
  const overlapping = () => {
    const all = ramp(1100);
    return [ramp(1031), all.subarray(0, 1031), all.subarray(7, 1038)];
  };
  for (const [launches, make] of [
    [1, () => [ramp(1031), ramp(1031).toReversed(), ramp(1031)]],
    [3, () => [ramp(1031), ramp(1031).toReversed(), ramp(500)]],
    [3, overlapping],
  ]) {
    const [got, want] = [make(), make()];
    const reports = run.explain(...got).launches;
    assert.equal(reports.length, launches);
    assert.match(
      launches === 1 ? reports[0].applied[0] : reports[2].missed[0],
      launches === 1 ? /^fuses 3/ : /is not fused/,
    );
    run(...got);
    pipeline(...want);
    assert.deepEqual(got, want);
  }
});

testOnEachDevice('a temporary array that has died takes no memory', (device, context) => {
  const arrays = [0, 1, 2].map(() => toDevice(ramp(1031), device));
  let taken = 0;
  context.after(intercept(find(device).queue.pool, 'take', () => taken++));
  kernel(pipeline, { device })(...arrays);
  assert.equal(taken, 0);
});

testOnEachDevice('errors come in the order of the loops, and of what stands between them', (device) => {
  const run = kernel(
    (x, y, n, length) => {
      for (const i of parallel(n)) if (x[i] === 1) throw new Error('first');
      const made = new Float64Array(length);
      for (const i of parallel(n)) made[i] = x[i] + y[i];
      return made;
    },
    { device },
  );
  const [clean, bad] = [new Float64Array(300), new Float64Array(300).fill(1, -1)];
  assert.equal(run.explain(clean, ramp(300), 300, 300).launches.length, 1);
  assert.deepEqual(run(clean, ramp(300), 300, 300), ramp(300));
  for (const [y, length] of [
    [ramp(300), 300],
    [ramp(2), 300],
    [ramp(300), -1],
  ])
    assert.throws(() => run(bad, y, 300, length), { message: 'first' });
  assert.throws(() => run(clean, ramp(300), 300, -1), { name: 'RangeError', message: /length/ });
  assert.throws(() => run(clean, ramp(299), 300, 300), { name: 'RangeError', message: /299 is outside `y`/ });
});
