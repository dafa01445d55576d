/* oxlint-disable oxc/uninvoked-array-callback */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { reduce } from '../../src/algorithms/index.ts';
import { kernel, parallel, toDevice } from '../../src/index.ts';
import { assertRefused } from '../support/compare.ts';

const data = () => [new Float64Array(8)];
let counter = 0;
const settings = { total: 0 };
const lookup = new Map();
function* naturals() {
  yield 1;
}

const REFUSED = [
  [
    /cannot leave a parallel loop/,
    (x) => {
      for (const i of parallel(x.length)) if (x[i]) break;
    },
  ],
  [
    /cannot leave a parallel loop/,
    (x) => {
      for (const i of parallel(x.length)) if (x[i]) return i;
    },
  ],
  [
    /cannot leave a parallel loop/,
    (x) => {
      try {
        for (const i of parallel(x.length)) if (x[i]) throw i;
      } catch {}
    },
  ],
  [
    /cannot assign to `counter`/,
    (x) => {
      counter += x[0];
    },
  ],
  [/cannot assign to `.*sin.count`/, (x) => (Math.sin.count = x[0])],
  [/cannot hold a function that the kernel makes/, () => void (settings.total = () => 1)],
  [/holds no BigInts/, (x) => void (settings.total = BigInt(x[0]))],
  [/cannot hold this view/, (x) => void (settings.total = x.subarray(1))],
  [/not available in a kernel/, () => new WeakSet()],
  [
    /cannot change a Map or Set that they share/,
    (x) => {
      for (const i of parallel(x.length)) lookup.set(i, 1);
    },
  ],
  [/`Date.now` is not available/, () => Date.now()],
  [/`missing` is not defined/, () => missing],
  [/not a function/, (x) => x.shuffle()],
  [
    /not a function/,
    (x) => {
      for (const i of parallel(x.length)) x[i] = Math.clamp(x[i]);
    },
  ],
  [/regular expressions/, () => /a/.test('a')],
  [/generator/, () => naturals().next()],
  [/async/, async () => 1],
  [/can only be thrown, printed or returned/, (x) => x[0].toFixed(2).length],
  [
    /cannot change the length/,
    (x) => {
      const out = [];
      for (const i of parallel(x.length)) out.push(i);
      return out;
    },
  ],
  [
    /cannot change the length/,
    (x) => {
      const out = [];
      for (const i of parallel(x.length)) out[i] = i;
      return out;
    },
  ],
  [
    /may take 65536 bytes/,
    (x) => {
      for (const i of parallel(x.length)) x[i] = new Float64Array(1e5)[i];
    },
  ],
  [
    /has outlived/,
    (x) => {
      const count = (n) => () => ++n;
      return (x[0] ? count(1) : count(2))();
    },
  ],
  [/holes/, () => new Array(3).map(() => 1)],
  [/comparator/, (x) => [x[0], 2].sort()],
  [
    /frozen/,
    () => {
      Object.freeze({ n: 1 }).n = 2;
    },
  ],
  [
    /only known at run time/,
    (x) => {
      const o = {};
      if (x[0]) o.n = 1;
      return 'n' in o;
    },
  ],
  [/cannot be returned/, () => () => 1],
  [/A number is needed/, (x) => x * 2],
];

for (const [message, fn] of REFUSED) {
  test(`refuses ${String(fn).replace(/\s+/g, ' ').slice(0, 70)}`, () => {
    // The message, the place, a code frame, and what to write instead.
    const whole = new RegExp(
      `${message.source}.*\\n  .*refusals\\.test\\.ts:\\d+:\\d+[^]*\\n> +\\d+ \\|[^]*\\n[A-Z].*$`,
    );
    assertRefused(fn, data(), whole);
  });
}

const inner = (v) => JSON.stringify(v);
const outer = (x) => x.map(inner);

test('a refusal shows the chain of calls', () => {
  assertRefused((x) => outer(x), data(), /in inner\n[^]*called from .*, in outer\n  called from /);
});

const compile = (body) =>
  new Function(
    'parallel',
    `return function (x) { for (const i of parallel(x.length)) { let v = x[i]; ${body}; x[i] = v; } }`,
  )(parallel);

test('deep nesting is refused', () => {
  assertRefused(compile(`v = ${'v + '.repeat(1500)}1`), data(), /too deeply/);
  assertRefused(compile(`${'if (v > 1) { v--;'.repeat(500)}${'}'.repeat(500)}`), data(), /too deeply.* 700 levels/);
});

test('a kernel of two thousand lines compiles', () => {
  const lines = Array.from(
    { length: 500 },
    (_, k) => `
    const a${k} = [v, ${k}, 2];
    if (v > ${k}) v -= a${k}[1]; else v += 0.5;
    for (let j = 0; j < i; j++) a${k}[j % 3] += v;
    v = (v + a${k}[2]) / 2;`,
  );
  assert.ok(kernel(compile(lines.join(''))).emit('c', ...data()).length > 0);
});

test("a newcomer's slip is told in the terms of the kernel's own code", () => {
  assertRefused((x) => parallel(x.length).forEach(Math.abs), data(), /Write `for \(const i of parallel\(n\)\)`/);
  assertRefused((x) => [...parallel(x.length)], [2], /this is undefined[^]*order of the call's arguments/);
  const loopsOverKeys = (x) => {
    for (const i in parallel(x.length)) x[i] = 1;
  };
  assertRefused(loopsOverKeys, data(), /A range has no keys[^]*with `of`/);
  assertRefused((x) => reduce(x, Math.max), data(), /cannot call Derecho's `reduce`/);
  assertRefused((x) => toDevice(x), data(), /cannot call Derecho's `toDevice`/);
  assertRefused(() => performance.now(), [], /this part of Node\.\n.*refusals\.test\.ts/);
  const readsDates = (days, x) => {
    for (const i of parallel(days.length)) x[i] = days[i].getDay();
  };
  assertRefused(readsDates, [[new Date(0), new Date(1)], ...data()], /^`days\[…\]\.getDay` is not/);
});

test('what a compiler writes for an old target is refused with the target to set', () => {
  const field = new WeakMap();
  assertRefused(() => field.get(settings), [], /`field.get` is not available[^]*target to ES2022/);
  assertRefused((x) => parallel(x.length).length, data(), /not use its members[^]*target is ES5/);
  // As plain JavaScript, the loop would otherwise run zero times.
  assert.throws(() => parallel(3).length, /TypeError: .*target is ES5/);
});
