// Captured arrays and variables that the iterations of a parallel loop use as scratch.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groups, kernel, parallel, RaceError, threads } from '../../src/index.ts';
import { assertAgrees, assertRefused, testMatchesJavaScript } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';
import { testOnEachDevice } from '../support/devices.ts';

const pair = new Float64Array(2);
const plain = [0.5, 0.5, 0.5];
const narrow = new Int8Array(2);
const mixed = Int32Array.of(0, 0, 7);
const list = new Float64Array(40);
const counts = new Int32Array(5);
const double = new Float64Array(1);
const words = new Uint32Array(double.buffer);
const data = new DataView(new ArrayBuffer(8));

/** Gives a kernel's arguments, and puts the scratch back as it was. */
const fresh =
  (length = 300) =>
  () => {
    for (const array of [pair, narrow, list, counts, double]) array.fill(0);
    plain.fill(0.5);
    mixed.set([0, 0, 7]);
    return [reals(Float64Array, length, 1, -9, 9), new Float64Array(length)];
  };

function testScratch(name, fn, makeArgs = fresh()) {
  testMatchesJavaScript(name, fn, makeArgs);
  test(`${name} [check]`, () => assertAgrees(kernel(fn, { device: 'check' }), fn, makeArgs));
}

function split(v) {
  pair[0] = Math.floor(v);
  pair[1] = v - pair[0];
  return pair;
}

function tryHalving(v) {
  if (v < 0) return false;
  plain[1] = v / 2;
  return true;
}

testScratch('elements that are written first belong to the iteration', (x, out) => {
  for (const i of parallel(x.length)) {
    const [whole, part] = split(x[i]);
    narrow[0] = x[i] * 100;
    narrow[0] += 100;
    narrow[1] = i;
    out[i] = whole * part + narrow[0] + split(-x[i])[i & 1];
    if (tryHalving(x[i])) out[i] += plain[1] + plain[2];
    mixed[0] = i;
    mixed[1]++;
    out[i] += mixed[0] * mixed[2];
  }
  return [pair[0], pair[1], narrow[0], narrow[1], mixed[1]];
});

testScratch('run-time indices get a whole copy', (x, out) => {
  for (const i of parallel(x.length)) {
    let length = 0;
    for (let k = 0; k < 40; k++) if (x[(i + k) % x.length] > x[i] || i === 5) list[length++] = k;
    let next = list[0];
    for (let k = 0; k < length;) {
      out[i] = out[i] / 2 + next;
      next = list[++k];
    }
    counts.fill(0);
    for (let k = 0; k < i % 11; k++) out[i] += counts[(Math.abs(x[k] * i) % 5) | 0]++;
    out[i] += counts[i % 5];
  }
});

testScratch('one buffer may be written and read as different types', (x, out) => {
  for (const i of parallel(x.length)) {
    double[0] = x[i];
    words[0] = words[1] >>> 3;
    data.setFloat32(2, x[i]);
    out[i] = double[0] + data.getInt16(3, true);
  }
  return words[0];
});

testScratch('nested loops, and groups', (x, out) => {
  for (const y of parallel(10)) for (const t of parallel(30)) out[30 * y + t] = split(x[30 * y + t])[1];
  const left = pair[1];
  for (const y of parallel(10)) {
    split(x[y]);
    for (const t of parallel(30)) out[30 * y + t] += pair[0];
  }
  for (const y of parallel(10)) {
    const first = split(x[y])[1];
    for (const t of parallel(30)) out[30 * y + t] += first * split(x[t])[0];
  }
  for (const g of groups(10))
    for (let step = 0; step < g; step++)
      for (const t of threads(30)) if (x[t] > 0) out[30 * g + t] += split(x[t] * step)[1];
  return left;
});

testScratch('a loop without races keeps its answer, and what it leaves behind', (x, out) => {
  for (const i of parallel(x.length)) {
    if (x[i] === x[17]) {
      plain[0] = plain[0] * 3 + x[i];
      out[i] = plain[0];
    }
    for (let k = 0; k < list.length - 1; k++) {
      if (x[k] !== x[i]) continue;
      list[k] = list[k] * 2 + i;
      out[i] += list[k] + list[39];
    }
  }
  return [plain[0], list.slice()];
});

class Vector {
  x = 0;
  y = 0;
  set(x, y) {
    this.x = x;
    this.y = y;
    return this;
  }
  dot({ x, y }) {
    return this.x * x + this.y * y;
  }
}
const [first, second] = [new Vector(), new Vector()];
const box = { low: new Vector(), label: null };
const tally = { k0: 0, k1: 0 };
const state = { seed: 1, hits: 0 };

testScratch('the fields of captured objects', (x, out) => {
  state.hits = tally.k0 = tally.k1 = 0;
  for (const i of parallel(x.length)) {
    first.set(x[i], i);
    second.set(1, 2);
    const chosen = x[i] > 0 ? first : second;
    chosen.x *= 3;
    box.label = x[i] > 3 ? 'far' : x[i] > 0 ? x[i] : null;
    if (box.label) box.low.set(x[i], 1);
    out[i] = first.dot(second) + (box.label === null ? 0 : box.low.dot(chosen));
    if (x[i] > 5) state.hits++;
    tally[`k${i % 2}`]++;
  }
  return [first.x, second.x, state.hits, tally.k1];
});

test('scratch that is proven to be written first costs no checks and no atomics', () => {
  const fn = (x, out) => {
    for (const i of parallel(x.length)) out[i] = split(x[i])[1] + (x[i] > 0 ? (plain[0] = i) * plain[0] : 0);
  };
  assert.doesNotMatch(
    kernel(fn)
      .emit('ptx', ...fresh()())
      .join(),
    /atom\.\S*or|\.local/,
  );
});

testOnEachDevice('a read that only the run shows to come first is an error that names the element', (device) => {
  const run = kernel(
    (x, out, fault) => {
      for (const i of parallel(x.length)) {
        if (fault !== 1 || x[i] > 0) pair[1] = x[i];
        let length = 0;
        while (length <= (i & 3)) counts[length++] = i;
        const kept = counts[fault === 2 ? 2 : fault === 3 ? 5 : 0];
        let chosen = 0;
        if (i > 1) chosen = counts[fault === 4 ? 5 : 0];
        out[i] = pair[1] + kept + chosen;
      }
    },
    { device },
  );
  run(...fresh()(), 0);
  assert.throws(() => run(...fresh()(), 1), {
    constructor: RaceError,
    message: /race for `pair\[1\]`.*\n.*scratch.test/,
  });
  assert.throws(() => run(...fresh()(), 2), { constructor: RaceError, message: /race for `counts\[2\]`/ });
  assert.throws(() => run(...fresh()(), 3), { constructor: RangeError, message: /Index 5 is outside `counts`/ });
  assert.throws(() => run(...fresh()(), 4), { constructor: RangeError, message: /read from outside `counts`/ });
});

test("a captured object's scratch that cannot be copied is refused", () => {
  const stack = { items: new Float64Array(4), size: 0 };
  const fn = (x, out) => {
    for (const i of parallel(x.length)) {
      stack.size = 0;
      for (let k = 0; k < i % 9; k++) {
        if (stack.size === stack.items.length) stack.items = new Float64Array(2 * stack.size);
        stack.items[stack.size++] = x[k];
      }
      out[i] = stack.items[0];
    }
  };
  assertRefused(fn, fresh()(), /share scratch in/);
});

test('scratch that an argument overlaps is not private', () => {
  const fn = (x, out) => {
    for (const i of parallel(out.length)) out[i] = split(x[i])[0];
  };
  const run = kernel(fn, { device: 'check' });
  run(Float64Array.of(1.5, 2.5), new Float64Array(2));
  assert.throws(() => run(pair.subarray(), new Float64Array(2)), RaceError);
});

test('other shared writes to arrays and objects are refused by name', () => {
  const args = fresh()();
  const draws = (x, out) => {
    for (const i of parallel(x.length)) out[i] = state.seed = (state.seed * 75) % 65537;
  };
  assertRefused(draws, args, /race for `state.seed`: each reads it/);
  const result = (x) => {
    for (const i of parallel(x.length)) first.x = x[i];
  };
  assertRefused(result, args, /same element of `first.x`/);
  const generator = (x, out) => {
    for (const i of parallel(x.length)) out[i] = mixed[2] = (mixed[2] * 75) % 65537;
  };
  assertRefused(generator, args, /race for `mixed\[2\]`: each reads it/);
  const unread = (x) => {
    for (const i of parallel(x.length)) pair[0] = x[i];
  };
  assertRefused(unread, args, /same element of `pair`/);
  const argument = (x, out) => {
    for (const i of parallel(x.length)) {
      out[0] = x[i];
      x[i] = out[0] * 2;
    }
  };
  assertRefused(argument, args, /same element of `out`/);
});

let low, high, swapped, best;
function order(a, b) {
  if (a < b) [low, high] = [a, b];
  else {
    low = b;
    high = a;
  }
}
function gap(a, b) {
  order(a, b);
  for (swapped = 0; low < high - 1; swapped++) low += 1;
  return high - low + swapped;
}

function withVariables(x, out) {
  for (const i of parallel(x.length)) {
    best = { at: i };
    if (x[i] > 0) best = { at: 0 };
    out[i] = gap(x[i], x[0]) + best.at;
  }
  return gap(x[1], x[2]);
}

testScratch('variables that are always assigned before they are read', withVariables);

let found = false;
let last = 0;
let seed = 1;
let cached = 0;
export let shown = 0;
const lastValue = () => last;

test('variables whose value could be seen later are refused by name', () => {
  const search = (x) => {
    for (const i of parallel(x.length)) if (x[i] > 0) found = true;
  };
  const refusals = {
    found: search,
    last: (x) => ((last = x[0]), lastValue()),
    seed: () => (seed = (seed * 75) % 65537),
    cached: (x) => (x[0] > 0 && (cached = x[0]), cached),
    shown: (x) => ((shown = x[0]), shown),
  };
  found = false;
  for (const [name, fn] of Object.entries(refusals))
    assertRefused(fn, [integers(Int32Array, 4, 1, 1, 9)], new RegExp(`cannot assign to \`${name}\``));
  assert.equal(found, false);
});
