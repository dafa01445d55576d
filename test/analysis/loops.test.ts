// Counted loops and merged parallel loops, at the edges where their rewritten forms could differ.
import assert from 'node:assert/strict';
import { kernel, parallel } from '../../src/index.ts';
import { testMatchesJavaScript } from '../support/compare.ts';
import { testOnEachDevice } from '../support/devices.ts';

function countDown(out, from, to) {
  for (const i of parallel(out.length)) if (i !== 1) for (let k = from; k >= to; k -= 3) out[i] += k % 1000;
}

testMatchesJavaScript('a counter may start at the largest safe integer', countDown, () => [
  new Int32Array(3),
  2 ** 53 - 1,
  2 ** 53 - 40,
]);

testMatchesJavaScript(
  'a counter may be a budget too large to step',
  (out, budget) => {
    for (let left = budget; left > 0; left--) if (out[0]++ > 500) break;
  },
  () => [new Int32Array(1), 1e18],
);

testMatchesJavaScript(
  'long steps round as they add up',
  (out, end) => {
    for (let k = 0, at = 0; k < end; k += 2 ** 51 + 1) out[at++] = k;
  },
  () => [new Float64Array(12), 5 * 2 ** 52],
);

testOnEachDevice('a counter whose steps would round is an error, which costs the fast variant nothing', (device) => {
  const compiled = kernel(countDown, { device });
  assert.deepEqual(compiled.explain(new Int32Array(3), 9, 0).launches[0].checks, []);
  assert.throws(() => compiled(new Int32Array(3), 2 ** 53 + 40, 2 ** 53), /RangeError: A loop counter cannot step/);
});

function spread(x, out, rows, columns) {
  for (const i of parallel(rows)) {
    const value = x[i];
    for (const j of parallel(columns)) out[i * columns + j] = value;
  }
}

testOnEachDevice('a check between parallel loops is made although the inner one is empty', (device) => {
  const [compiled, out] = [kernel(spread, { device }), new Int32Array(4)];
  compiled(Int32Array.of(1, 2), out, 2, 0);
  assert.deepEqual(out, new Int32Array(4));
  assert.throws(() => compiled(Int32Array.of(1, 2), out, 3, 0), RangeError);
});

testMatchesJavaScript(
  'an argument of -0 is an integer under f32',
  (out, offset) => {
    for (const i of parallel(out.length)) out[i] = 2 ** 30 + i + offset;
  },
  () => [new Int32Array(4), -0],
  { precision: 'f32' },
);
