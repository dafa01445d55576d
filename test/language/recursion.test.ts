import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groups, kernel, parallel, threads } from '../../src/index.ts';
import { Compiler, verifyEachStage } from '../../src/compiler/compile.ts';
import { findAll } from '../../src/ir/walk.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { bundled } from '../bundle/support.ts';
import { assertAgrees, assertRefused, testMatchesJavaScript } from '../support/compare.ts';
import { testOnEachDevice } from '../support/devices.ts';
import { testWithoutF64 } from '../support/weak-devices.ts';

const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
const gcd = (a, b) => (b === 0 ? a : gcd(b, a % b));
const isEven = (n) => n === 0 || isOdd(n - 1);
const isOdd = (n) => n !== 0 && isEven(n - 1);
const depthOf = (n) => (n === 0 ? 0 : 1 + depthOf(n - 1));
const countDown = (n) => (n === 0 ? 1 : countDown(n - 1));

function ackermann(m, n) {
  if (m === 0) return n + 1;
  return ackermann(m - 1, n === 0 ? 1 : ackermann(m, n - 1));
}

function queens(all, columns = 0, left = 0, right = 0) {
  if (columns === all) return 1;
  let count = 0;
  for (let free = all & ~(columns | left | right); free !== 0; free &= free - 1) {
    const bit = free & -free;
    count += queens(all, columns | bit, (left | bit) << 1, (right | bit) >> 1);
  }
  return count;
}

function integrate(f, a, b) {
  const middle = (a + b) / 2;
  const [coarse, fine] = [(f(a) + f(b)) / 2, (f(a) + 2 * f(middle) + f(b)) / 4];
  return Math.abs(fine - coarse) < 0.01 ? fine * (b - a) : integrate(f, a, middle) + integrate(f, middle, b);
}

const rotate = (n, ...rest) => (n === 0 ? rest[0] - rest[2] : 1 + rotate(n - 1, rest[1], rest[2], rest[0]));

const negated = (n, x) => (n === 0 ? x : x * negated(n - 1, -x));

function numbers(x, out) {
  for (const i of parallel(x.length)) {
    const n = x[i];
    const results = [
      fib(n),
      gcd(n * 36, 120),
      Number(isEven(n)),
      ackermann(n % 3, 2),
      queens((1 << (n % 6)) - 1),
      integrate((t) => t * t * n, 0, 1),
      rotate(n, 1, 20, 300),
      negated(n, 0),
    ];
    results.forEach((result, k) => (out[8 * i + k] = result));
  }
}
const numbersArgs = () => [Int32Array.from({ length: 10 }, (_, i) => i), new Float64Array(80)];
testMatchesJavaScript('recursions on numbers, in a parallel loop', numbers, numbersArgs, { tolerance: 1e-14 });

function quicksort(a, low, high) {
  if (low >= high) return;
  let split = low;
  for (let k = low; k < high; k++) if (a[k] < a[high]) [a[k], a[split++]] = [a[split], a[k]];
  [a[split], a[high]] = [a[high], a[split]];
  quicksort(a, low, split - 1);
  quicksort(a, split + 1, high);
}

function extremes(a, { from, to }) {
  if (to - from === 1) return a[from] < 0 ? null : { least: a[from], most: a[from] };
  const middle = (from + to) >> 1;
  const [p, q] = [extremes(a, { from, to: middle }), extremes(a, { from: middle, to })];
  return p && q ? { least: Math.min(p.least, q.least), most: Math.max(p.most, q.most) } : (p ?? q);
}

class Grid {
  constructor(cells, width) {
    this.cells = cells;
    this.width = width;
    this.filled = 0;
  }

  fill(x, y) {
    if (x < 0 || y < 0 || x >= this.width || y >= this.width || this.cells[y * this.width + x] !== 0) return;
    this.cells[y * this.width + x] = 2;
    this.filled++;
    for (const step of [-1, 1]) {
      this.fill(x + step, y);
      this.fill(x, y + step);
    }
  }
}

function serial(a, cells, n) {
  const found = extremes(a, { from: 0, to: a.length });
  quicksort(a, 0, a.length - 1);
  const grid = new Grid(cells, 6);
  grid.fill(1, 1);

  const order = [];
  let best = { score: -1, at: -1 };
  let calls = 0;
  function visit(node) {
    if (node >= n) return 0;
    const before = calls++;
    const earlier = best.score;
    const size = [1, 2].map((side) => visit(2 * node + side)).reduce((sum, part) => sum + part, 1);
    order.push(calls - before, best.score - earlier);
    if ((node * 7) % 11 > best.score) best = { score: (node * 7) % 11, at: node };
    return size;
  }
  const size = visit(0);
  return { found, filled: grid.filled, size, order, best, deep: depthOf(n * 100), known: fib(3) };
}
const serialArgs = () => [
  Float64Array.from({ length: 23 }, (_, i) => ((i * 37) % 19) - 4.5),
  Uint8Array.from({ length: 36 }, (_, i) => Number(i % 5 === 3)),
  12,
];
testMatchesJavaScript('recursions on arrays, records and outer variables', serial, serialArgs);

/** Each level has a recursion of its own, which changes the level's variables and calls the outer one. */
function partitions(n) {
  if (n === 0) return 1;
  let tried = 0;
  const from = (k) => {
    if (k > n) return 0;
    tried++;
    if (k === 4) throw k;
    return partitions(n - k) + from(k + 1) + tried;
  };
  try {
    return from(1);
  } catch (k) {
    return k + tried;
  }
}

function search(n, wanted) {
  if (n === wanted) throw { found: n };
  if (n < 20) for (const side of [1, 2]) search(2 * n + side, wanted);
}

function retry(n, log) {
  if (n <= 0) throw new RangeError('bottom');
  try {
    return n % 4 === 0 ? n : retry(n - 1, log) + 1;
  } catch (error) {
    if (n < 2) throw error;
    return error instanceof RangeError ? -n : NaN;
  } finally {
    log.left++;
  }
}

function exceptions(x, out) {
  for (const i of parallel(x.length)) {
    const log = { left: 0 };
    try {
      search(0, 7 * x[i]);
    } catch ({ found }) {
      out[4 * i] = found;
    }
    try {
      out[4 * i + 1] = retry(x[i], log);
    } catch {
      out[4 * i + 1] = 99;
    }
    out[4 * i + 2] = log.left;
    out[4 * i + 3] = partitions(x[i] % 6);
  }
}
const exceptionsArgs = () => [Int32Array.from({ length: 8 }, (_, i) => i), new Int32Array(32)];
testMatchesJavaScript('errors pass through the levels of a recursion', exceptions, exceptionsArgs);

function descend(n, log) {
  try {
    if (n < 0) throw new RangeError('below');
    return n === 0 ? 0 : descend(n - 2, log) + 1;
  } finally {
    log[0]++;
  }
}

test('an error that no level catches ends the call, and only then', () => {
  const compiled = kernel(descend, { device: 'cpu' });
  const log = new Int32Array(1);
  assert.deepEqual([compiled(6, log), log[0]], [3, 4]);
  assert.throws(() => compiled(5, log), { name: 'RangeError', message: 'below' });
});

testMatchesJavaScript(
  'a group and its threads may each recur',
  (x, out) => {
    for (const g of groups(2)) {
      const shared = fib(x[g]);
      for (const t of threads(4)) out[4 * g + t] = shared + fib(x[t]);
    }
  },
  () => [Int32Array.of(5, 3, 7, 1), new Int32Array(8)],
);

const factorial = (n) => (n < 2 ? 1n : BigInt(n) * factorial(n - 1));

function hash(x, from, to) {
  const middle = (from + to) >> 1;
  return to - from === 1 ? x[from] : BigInt.asIntN(64, hash(x, from, middle) * 31n - hash(x, middle, to));
}

testMatchesJavaScript(
  'BigInts are inlined where that bounds them, and else kept on the stack',
  (n, x) => [factorial(n), hash(x, 0, Number(x[0]))],
  () => [25, BigInt64Array.of(5n, -7n, -(2n ** 62n), 2n ** 63n - 1n, -9n)],
);

class Branch {
  constructor(depth, parent) {
    this.parent = parent;
    this.kids = [];
    for (let k = 0; k < depth; k++) this.kids.push(new Branch(k, this));
  }

  get height() {
    return 1 + Math.max(0, ...this.kids.map((kid) => kid.height));
  }
}

function insert(node, key) {
  if (!node) return { key, left: null, right: null };
  if (key < node.key) node.left = insert(node.left, key);
  else node.right = insert(node.right, key);
  return node;
}

function sorted([pivot, ...rest]) {
  if (pivot === undefined) return [];
  return [...sorted(rest.filter((item) => item < pivot)), pivot, ...sorted(rest.filter((item) => item >= pivot))];
}

function choices(n, chosen, out) {
  if (chosen.length === n) out.push(chosen);
  else for (let k = 0; k < n; k++) if (!chosen.includes(k)) choices(n, [...chosen, k], out);
  return out;
}

/** Deeper levels move the elements between the read and the write. */
function extend(list, n) {
  if (n > 0) list[0] += extend(list, n - 1);
  return list.push(n);
}

const sizeOf = (node) => (node ? 1 + sizeOf(node.left) + sizeOf(node.right) : 0);

testMatchesJavaScript(
  'each iteration builds a tree and walks it',
  (keys, trees, sizes) => {
    for (const i of parallel(trees.length)) {
      for (let k = 0; k < i; k++) trees[i] = insert(trees[i], keys[k]);
      sizes[i] = sizeOf(trees[i]);
    }
  },
  () => [Int32Array.of(5, 3, 8, 1, 9, 3, 7), Array.from({ length: 8 }, () => insert(null, 4)), new Int32Array(8)],
);

function collections(x) {
  const orders = choices(x[1], [], []);
  extend(orders[1], 4 * x[1]);
  return { orders, height: new Branch(x[0], null).height, sorted: sorted(orders[1]) };
}

test('`check` runs recursions, also on classes and growing arrays', () => {
  assertAgrees(kernel(numbers, { device: 'check' }), numbers, numbersArgs);
  assertAgrees(kernel(collections, { device: 'check' }), collections, () => [Int32Array.of(5, 3)]);
});

testWithoutF64('a recursion on integers needs no f64', (device) => {
  const x = Int32Array.of(0, 1, 7, 9);
  kernel(
    (a) => {
      for (const i of parallel(a.length)) a[i] = fib(a[i]);
    },
    { device },
  )(x);
  assert.deepEqual([...x], [0, 1, 13, 34]);
});

function depths(x) {
  for (const i of parallel(x.length)) x[i] = depthOf(x[i]) + countDown(10 * x[i]);
}

testOnEachDevice('a full stack is an error that names the option, and tail calls take none', (device) => {
  const small = kernel(depths, { device, stackSize: 400 });
  const x = Int32Array.of(3, 99);
  small(x);
  assert.deepEqual([...x], [4, 100]);
  assert.throws(() => small(x), { name: 'RangeError', message: /400 bytes.*`stackSize`.*\n.*i = 1/ });
});

test('tail calls without end are an error', () => {
  assert.throws(() => kernel(countDown, { device: 'cpu' })(-1), /RangeError: Maximum call stack size.*tail calls/);
});

test('a bundle serves every depth', () => {
  const bundledFib = bundled(fib, ['integer']);
  assert.deepEqual(
    [1, 12, 20].map((n) => bundledFib(n)),
    [1, 144, 6765],
  );
});

const compiler = new Compiler(inspectorReader, verifyEachStage);

/** The words of each frame that the code pushes. */
function framesOf(fn, ...args) {
  const options = { precision: 'auto', boundsChecks: true, specialize: [], stackSize: 400 };
  const { program } = compiler.lower({ fn, receiver: undefined, args }, options);
  const checks = findAll(program.body, 'check').filter(({ failure }) => failure.description === 'stack size');
  const [stack] = findAll(program.body, 'allocate').filter(({ name }) => name === 'stack');
  return checks.map(({ condition }) => stack.length.value - condition.args[1].value);
}

function sumTree(nodes, scale, node) {
  if (node < 0) return 0;
  const unused = nodes[3 * node] / 7;
  const left = sumTree(nodes, scale, nodes[3 * node + 1]) | 0;
  return (left + sumTree(nodes, scale, nodes[3 * node + 2])) * (scale + 1) + (scale, unused, 0);
}

const bounce = (x, left) => (left === 0 || x > 1 ? x : x + bounce(x * 2, left - 1));
const halves = (x, from, count) =>
  count === 1 ? x[from] : halves(x, from, count / 2) + halves(x, from + count / 2, count / 2);
const times = (n, body) => {
  for (let k = 0; k < n; k++) body(k);
};

test('a frame holds only what is live, and what differs from level to level', () => {
  assert.deepEqual(framesOf(fib, 5), [3, 3]);
  assert.deepEqual(framesOf(depthOf, 5), [1]);
  assert.deepEqual(framesOf(gcd, 5, 3), []);
  assert.deepEqual(
    framesOf((nodes, scale) => sumTree(nodes, scale, 0), new Int32Array(3), 2),
    [2, 2],
  );
});

test('shallow and static recursions, and nested helpers, stay inlined', () => {
  const x = new Float64Array(32);
  const nested = (a, n) => times(n, () => times(n, () => [...Array(12).keys()].forEach((k) => times(n, () => a[k]++))));
  for (const fn of [(a) => bounce(a[0], 8), (a) => halves(a, 0, 32), nested]) assert.deepEqual(framesOf(fn, x, 3), []);
  assert.equal(framesOf((a) => bounce(a[0], 20), x).length, 1);
  assert.equal(framesOf(() => fib(40)).length, 2);
});

function sweep(x, levels) {
  if (levels === 0) return;
  for (const i of parallel(x.length)) x[i] += levels;
  sweep(x, levels - 1);
}

testMatchesJavaScript('a recursion around parallel loops is specialised for its depth', sweep, () => [
  new Int32Array(4),
  3,
]);

test('what a recursion cannot hold is refused', () => {
  assertRefused((x) => sweep(x, x[0]), [new Int32Array(4)], /cannot hold a parallel loop/);
});

class Link {
  constructor(next) {
    this.next = next;
  }
  length() {
    return 1 + (this.next?.length() ?? 0);
  }
}

class DoubleLink extends Link {
  length() {
    return 1 + super.length();
  }
}

class LastLink extends DoubleLink {}

testMatchesJavaScript(
  'a method that recurs on objects of several classes may use `super`',
  (heads, out) => {
    for (const i of parallel(heads.length)) out[i] = heads[i].length();
  },
  () => [[new DoubleLink(new Link(new LastLink(null))), new LastLink(new DoubleLink(null))], new Int32Array(2)],
);
