// What libraries expect of the language: generators, iterators, conversions and the tags of values.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { kernel, parallel } from '../../src/index.ts';
import { assertRefused, testMatchesJavaScript } from '../support/compare.ts';
import { integers } from '../support/data.ts';

const args = () => [integers(Int32Array, 40, 1, 0, 12), new Float64Array(40 * 6)];

function* upTo(end, step = 1) {
  for (let k = 0; k < end; k += step) yield k;
  return end;
}

function* watched(log, end) {
  try {
    const last = yield* upTo(end, 2);
    yield* [last, -1];
  } catch {
    log.caught++;
  } finally {
    log.closed++;
  }
}

class Pair {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
  *[Symbol.iterator]() {
    yield this.x;
    yield this.y;
  }
}

const countdown = (left, log) => ({
  [Symbol.iterator]: () => ({
    next: () => (left > 0 ? { value: left--, done: false } : { value: undefined, done: true }),
    return: () => (log.closed++, {}),
  }),
});

const outside = new Pair(3, 4);

testMatchesJavaScript(
  'generators and iterators',
  (x, out) => {
    for (const i of parallel(x.length)) {
      const log = { closed: 0, caught: 0 };
      let total = 0;
      rows: for (const a of upTo(x[i])) {
        for (const b of watched(log, a)) {
          if (b === 4) continue rows;
          if (a + b > 12) break rows;
          total = (total * 3 + b) % 1000;
        }
      }
      try {
        for (const b of watched(log, x[i])) if (b > 5) throw b;
      } catch (thrown) {
        total += thrown;
      }
      for (const left of countdown(x[i], log)) if (left === 6) break;
      const once = upTo(x[i]);
      const [first = -1, second = -1] = once;
      const [p, q] = upTo(Infinity, 3);
      const squares = Array.from(upTo(x[i]), (k, at) => k * at);
      out[6 * i] = total;
      out[6 * i + 1] = log.closed * 100 + log.caught;
      out[6 * i + 2] = first + second + p + q + [...once].length;
      out[6 * i + 3] = Math.hypot(...new Pair(x[i], 0)) + Math.max(...outside);
      out[6 * i + 4] = (squares.at(-1) ?? 0) + Float64Array.from(countdown(x[i], log)).length;
    }
  },
  args,
);

class Money {
  constructor(cents) {
    this.cents = cents;
  }
  valueOf() {
    return this.cents / 4;
  }
}

const hinted = { [Symbol.toPrimitive]: (hint) => hint.length };
const epoch = new Date(1e12);
const sparse = [1.5, undefined, 3];
const none = {};
const tagOf = (value) => Object.prototype.toString.call(value);

function scaler(gain) {
  if (gain === 0) return (v) => v;
  var doubled;
  doubled = 2 * gain;
  function scale(v) {
    return v * doubled;
  }
  return function scaled(v) {
    return scale(v);
  };
}

testMatchesJavaScript(
  'conversions, tags and optional values',
  (x, out) => {
    for (const i of parallel(x.length)) {
      const price = x[i] > 3 ? new Money(x[i]) : x[i];
      const date = new Date(epoch.getTime() + x[i] * 1e15 + 0.5);
      const maybe = sparse[i % 3];
      const given = [x[i], 2];
      out[6 * i] = price + price * 2 + Math.floor(price) + +(price > 2) + (hinted + 10 * hinted);
      out[6 * i + 1] = date - epoch + new Date(epoch).valueOf() + x[i].valueOf();
      out[6 * i + 2] = (maybe === undefined ? -1 : maybe) + (none[x[i]] ?? 5) + (given[2] || 7);
      out[6 * i + 3] = +(Object(price) === price) + Object(x[i]) * 2 + tagOf(price).length;
      out[6 * i + 4] = scaler(x[i])(3);
    }
    const values = [
      1,
      x[0] > 1,
      'a',
      1n,
      null,
      undefined,
      [1],
      x,
      tagOf,
      () => 1,
      {},
      epoch,
      new Date(0),
      new Error(''),
    ];
    return [...values.map(tagOf), tagOf(upTo(1)), tagOf(Object(2)), `${hinted}`];
  },
  args,
);

test('what would need a generator to be suspended, or a clock, is refused', () => {
  const unordered = function* (n) {
    for (const i of parallel(n)) yield i;
  };
  assertRefused(() => upTo(3).next().value, [], /step through a generator by hand/);
  assertRefused((n) => [...unordered(n)], [9], /`yield` cannot leave a parallel loop/);
  assertRefused(() => +new Date(), [], /no clock/);
  assertRefused((n) => new Date(n), [1], /cannot return a Date/);
  assertRefused((n) => epoch + n, [1], /spell out a Date/);
});

const counting = () => [Int32Array.of(0, 1, 2, 3)];
const costs = { '#': 9, '.': 1 };
const marked = Array.from({ length: 70 }, (_, i) => ({ '#': i }));

testMatchesJavaScript(
  'a key that starts with # is no private name',
  (x) => {
    let total = 0;
    for (const i of parallel(marked.length)) total += marked[i]['#'] + costs['#.'[x[i % 2]]];
    const colours = { '#fff': x[1] };
    return [total, colours, Object.keys(colours), colours['#000']];
  },
  counting,
);

function Heir() {
  this.own = 1;
}
Heir.prototype.inherited = 2;
const heir = new Heir();
const mark = Symbol('mark');

testMatchesJavaScript(
  'own, inherited and hidden keys',
  (x) => {
    class Local {
      field = x[1];
      method() {}
    }
    function Plain() {}
    const hiding = Object.defineProperty({ shown: 1 }, 'hidden', { value: x[2] });
    const keys = [];
    for (const object of [heir, new Heir(), new Local(), new Plain(), hiding]) for (const key in object) keys.push(key);
    return [
      keys,
      [Object.hasOwn(hiding, 'hidden'), Object.hasOwn(Math, 'PI'), Object.hasOwn({ [mark]: 1 }, mark)],
      [Object.hasOwn([x[0]], 'length'), Object.hasOwn(x, 'length'), Object.hasOwn(heir, 'inherited')],
      [0 in [null, x[0]], new Plain().constructor === Plain],
    ];
  },
  counting,
);

testMatchesJavaScript(
  'built-in functions see an argument that only the run shows to be undefined',
  (x) => {
    const [lacking, three] = [x[0] ? 1 : undefined, x[1] ? 3 : undefined];
    let rounds = 0;
    for (const i of parallel(3, lacking, lacking)) rounds += i;
    let big;
    if (x[0]) big = 1n;
    return [
      [rounds, new Array(three).length, new Uint8Array(x.buffer, 0, lacking).length],
      [[x[1], x[2]].join(lacking).length, 'a'.padStart(3, lacking), `${x[0]}`.indexOf()],
      [big < 5n, big >= 0n, new Error(lacking).message, [[x[1]]].flat(undefined)],
    ];
  },
  counting,
);

testMatchesJavaScript(
  'the methods of arrays on null, undefined and mixtures',
  (x) => {
    const kept = [x[0], 2];
    kept.splice();
    return [
      [kept, [null, 1].at(x[0]), [1, null].find((item) => item === null), [1, 2, 1].lastIndexOf(x[1], undefined)],
      [x[3], undefined, x[1]].sort((a, b) => a - b),
      [].concat(x[1] ? 'ab' : ['c', 'd']),
      [x[0], x[1]].flatMap((item) => (item ? [item] : 7)),
      [[[[[[[[[[[x[1]]]]]]]]]]]].flat(Infinity),
      Array.from(
        [1, 2],
        function (item) {
          return item + this.more;
        },
        { more: x[3] },
      ),
    ];
  },
  counting,
);

const ragged = [[1, [2, [3, 'a']]], ...Array.from({ length: 70 }, () => ['b'])];

testMatchesJavaScript(
  'a test tells apart what a field in the heap may hold',
  (x) => ragged.slice(x[0]).flat(Infinity),
  counting,
);

testMatchesJavaScript(
  'a reversed copy of an array that is always empty is not taken for numbers',
  (nodes) => {
    for (const i of parallel(nodes.length)) for (const kid of nodes[i].kids.toReversed()) kid.visits++;
  },
  () => [Array.from({ length: 70 }, () => ({ kids: [] }))],
);

class Even {
  static [Symbol.hasInstance](value) {
    return value % 2 === 0;
  }
}

class Cached {
  value = 1;
  constructor(isKnown, known) {
    if (isKnown) return known;
  }
}

const because = { cause: 7 };

function countAfterShift() {
  [].shift.call(arguments);
  return arguments.length;
}

testMatchesJavaScript(
  'constructors, instanceof, arguments and ranges that are walked twice',
  (x) => {
    let total = 0;
    class Counter {
      static {
        var start = x[2];
        total = start;
      }
    }
    const range = parallel(x.length);
    for (const i of range) total += x[i];
    for (const i of range) total += x[i];
    return [
      [total, new Cached(x[0], { value: 5 }).value, new Cached(x[1], { value: 5 }).value, countAfterShift(x[0], 1)],
      [x[2] instanceof Even, ArrayBuffer.isView(new DataView(x.buffer)), new Error('', because).cause],
      BigInt('+9007199254740993'),
    ];
  },
  counting,
);

testMatchesJavaScript(
  'destructuring goes step by step',
  (x) => {
    const pair = [x[1], x[2]];
    [pair[1], pair[0]] = pair;
    let at = x[0];
    const places = [0, 0];
    [places[at++] = at] = [];
    const { [x[1] ? 'a' : 'b']: picked, ...others } = { a: 1, b: 2 };
    let failures = 0;
    for (const use of [({ ...all }) => all, Object.keys]) {
      try {
        use(x[0] ? {} : null);
      } catch {
        failures++;
      }
    }
    return [pair, places, picked, others, failures];
  },
  counting,
);

testMatchesJavaScript(
  'receivers, defaults, lengths of functions and keys that come and go',
  (x) => {
    const outer = x[2];
    function shadowing(get = () => outer) {
      // oxlint-disable-next-line no-shadow
      const outer = 7;
      return get() + outer;
    }
    const record = {
      a: x[1],
      b: 2,
      read() {
        return this.a;
      },
    };
    let visited = '';
    for (const key in record) {
      visited += key;
      delete record.b;
    }
    const heir = Object.create({ size: 3 });
    if (x[0]) heir.size = 4;
    class Sized {
      constructor(width, height = 1) {
        this.area = width * height;
      }
    }
    // oxlint-disable-next-line no-unsafe-optional-chaining
    return [shadowing(), (record?.read)(), visited, heir.size, Sized.length, Math.atan2.bind(null, 1).length];
  },
  counting,
);

testMatchesJavaScript(
  'callbacks that overwrite, or that only the run finds missing',
  (x) => {
    const absent = x[0] ? () => 1 : undefined;
    const items = [x[1], x[2]];
    return [
      [items.find((item, at) => ((items[at] = 9), item === 2)), ['b', 'a'].sort(absent)],
      [Array.from({ length: 2, 0: x[1], 1: x[3] }, absent), Math.max.apply(null, x[0] ? [1] : undefined)],
      Math.max(...new Set(items)),
    ];
  },
  counting,
);

test('a BigInt of a decimal and an inherited getter by a run-time name are errors', () => {
  assert.throws(() => kernel((x) => BigInt(`${x[1]}.0`), { device: 'cpu' })(...counting()), SyntaxError);
  class Square {
    side = 2;
    get power2() {
      return this.side ** 2;
    }
  }
  assert.throws(
    () => kernel((x) => new Square()[`power${x[2]}`], { device: 'cpu' })(...counting()),
    /inherited `power2`/,
  );
});

test('a function of another context sees the globals of that context', () => {
  const sandbox = { parallel, performance: 3 };
  const text = `(x) => {
    for (const i of parallel(x.length)) x[i] = Math.max(x[i], performance);
    return typeof process;
  }`;
  const raise = kernel(runInNewContext(text, sandbox), { device: 'cpu' });
  const x = Int32Array.of(1, 4);
  assert.deepEqual([raise(x), ...x], ['undefined', 3, 4]);
  sandbox.performance = 5;
  assert.deepEqual([raise(x), ...x], ['undefined', 5, 5]);
});

test('a used iterator, a missing BigInt and a frozen array are errors', () => {
  const twice = (x) => {
    const values = x.values();
    return [...values].length + [...values].length;
  };
  assert.throws(() => kernel(twice, { device: 'cpu' })(...counting()), /walk an iterator only once/);
  assert.throws(
    () => kernel((x) => (x[0] ? 1n : undefined) + 1n, { device: 'cpu' })(...counting()),
    /BigInt is needed/,
  );
  assertRefused((x) => x.keys().next().value, counting(), /through an iterator/);
  assertRefused((x) => Object.freeze([x[0]]).push(1), counting(), /frozen/);
});
