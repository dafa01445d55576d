import assert from 'node:assert/strict';
import { kernel, parallel } from '../../src/index.ts';
import { testMatchesJavaScript } from '../support/compare.ts';
import { integers } from '../support/data.ts';
import { testOnEachDevice } from '../support/devices.ts';

const samples = () => [integers(Int32Array, 40, 1, -9, 30), new Float64Array(40 * 8)];

testMatchesJavaScript(
  'labels, switches and every kind of loop',
  (x, out) => {
    for (const i of parallel(x.length)) {
      const v = x[i];
      let a = 0,
        b = 0,
        k = 0,
        c,
        d = 0;
      outer: for (let p = 0; p < v; p++) {
        for (let q = 0; ; q++) {
          if (q > p) continue outer;
          if (p * q > 50) break outer;
          a += q;
        }
      }
      do {
        if (++k % 2) continue;
        b += k;
      } while (k < v);
      found: {
        if (v < 0) break found;
        b = -b;
      }
      switch (true) {
        case v < 0:
          c = 1;
          break;
        case v < 10:
          c = 2;
          break;
        default:
          c = 3;
      }
      for (let n = 0; n < 4; n++) {
        switch (v + n) {
          case 1:
          case 2:
            continue;
          case k++:
            d += 100;
          default:
            d++;
            break;
          case 7: {
            const e = d * 2;
            d = e;
          }
          case 8:
            d--;
        }
        d += 0.5;
      }
      let s = 0;
      for (const key in { u: 1, vv: 2 }) s += key.length;
      for (let p = 0; p < 30; p++)
        for (let q = 0; q < 30; q++) for (let r = 0; r < 30; r++) for (let t = 0; t < 9; t++) s++;
      out.set([a, b, c, d, k, s], 8 * i);
    }
  },
  samples,
);

class Overdrawn extends Error {
  constructor(readonly by) {
    super(`overdrawn by ${by}`);
    this.name = 'Overdrawn';
  }
}
function withdraw(amount) {
  if (amount < 0) throw new RangeError('negative');
  if (amount > 20) throw new Overdrawn(amount - 20);
  if (amount === 13) throw amount;
  return 20 - amount;
}

testMatchesJavaScript(
  'try, catch and finally',
  (x, out) => {
    for (const i of parallel(x.length)) {
      let log = 0;
      const attempt = () => {
        try {
          return withdraw(x[i]);
        } catch (error) {
          if (error instanceof Overdrawn) return -error.by;
          if (typeof error === 'number') throw { code: error };
          return error.message === 'negative' && error.name === 'RangeError' ? 99 : 0;
        } finally {
          log += 1;
        }
      };
      try {
        out[8 * i] = attempt();
      } catch ({ code }) {
        out[8 * i] = code * 1000;
      }
      for (let k = 0; k < 5; k++) {
        try {
          if (k === x[i]) break;
          if (k & 1) continue;
          log *= 2;
        } finally {
          log += 3;
        }
      }
      try {
        const box = x[i] > 3 ? { v: 1 } : null;
        log += box.v;
      } catch (error) {
        log += error instanceof TypeError ? 0.5 : 0;
      }
      out[8 * i + 1] = log;
      out[8 * i + 2] = (() => {
        try {
          return 1;
        } finally {
          if (x[i] > 5) return 2;
        }
      })();
    }
  },
  samples,
);

for (const value of [-1, 25, 13]) {
  testMatchesJavaScript(
    `an uncaught error for ${value}`,
    (x) => {
      for (const i of parallel(x.length)) x[i] = withdraw(x[i]);
    },
    () => [Int32Array.of(1, value)],
  );
}

testOnEachDevice('an error keeps its message, cause and added fields', (device) => {
  const check = kernel(
    (x) => {
      for (const i of parallel(x.length)) {
        if (x[i] > 1)
          throw Object.assign(
            new TypeError('x[' + i + `] is ${x[i].toFixed(1)} at ${[i, 2].join('/')}`, { cause: i }),
            { code: 'E_BIG' },
          );
      }
    },
    { device },
  );
  assert.throws(() => check(Float64Array.of(0, 2.25)), {
    name: 'TypeError',
    message: 'x[1] is 2.3 at 1/2',
    code: 'E_BIG',
    cause: 1,
  });
});

const sumOf = (...items) => items.reduce((a, b) => a + b, 0);
function countArguments() {
  return arguments.length + arguments[0];
}

testMatchesJavaScript(
  'optional chains, logical assignment, destructuring and spread',
  (x, out) => {
    for (const i of parallel(x.length)) {
      const v = x[i];
      const maybe = v > 4 ? { inner: v > 9 ? { n: v } : undefined, f: (k) => k + 1 } : null;
      let a = maybe?.inner?.n,
        b = v % 3,
        c = v % 2;
      a ??= -1;
      b ||= 7;
      c &&= 5;
      const {
        p = 2,
        q: [r, , s = 9, ...others],
        ...rest
      } = { p: v > 0 ? v : undefined, q: [1, 2, undefined, v, 5], t: 3, u: v };
      [a, b] = [b, a];
      const merged = {
        ...rest,
        t: 4,
        ['w' + 1]: 6,
        get twice() {
          return this.u * 2;
        },
      };
      const pair = v & 1 ? [1, v] : [v, 2];
      out.set(
        [
          a,
          b,
          c,
          p + r + s + sumOf(...others, ...pair),
          merged.t + merged.w1 + merged.twice,
          maybe?.g?.(1) ?? x[i + 30] ?? 0.5,
          countArguments(v, 0),
          +(typeof maybe?.inner === 'object') + (void 0 == null ? 2 : 0) + ('t' in rest ? 4 : 0) + 2 ** (v & 3),
        ],
        8 * i,
      );
    }
  },
  samples,
);

testMatchesJavaScript(
  'hoisted and unassigned variables',
  function (x, out) {
    var total = 0,
      highest = -Infinity,
      count;
    count = 0;
    for (var i of parallel(x.length)) {
      var t = x[i],
        sign;
      if (t < 0) sign = -1;
      else sign = 1;
      let previous,
        seen = 0,
        late;
      for (var k = 0; k < t; k++) {
        if (previous !== undefined) seen += previous;
        previous = k;
      }
      if (t > 5) late = t;
      out[i] = twice(sign) + seen + (late ?? 0.5);
      total += t;
      count++;
      if (t > highest) highest = t;
    }
    return [total, highest, count];
    function twice(n) {
      return 2 * n;
    }
  },
  samples,
);

testMatchesJavaScript(
  'closures made in loops keep their own round',
  (x, out, n) => {
    const steps = [];
    for (let k = 0; k < n; k++) steps.push((v) => v * 2 + k);
    let last;
    for (let k = 0; k < 40; k++) last = () => k;
    for (const i of parallel(x.length)) {
      let calls = 0;
      const next = () => ++calls;
      while (next() < x[i]);
      out[i] = steps.reduce((v, step) => step(v), x[i]) + calls + last();
    }
  },
  () => [...samples(), 3],
);

const power = (base, n) => (n === 0 ? 1 : base * power(base, n - 1));

testMatchesJavaScript(
  'what only the arguments rule out need not compile',
  (x, out, options, depth) => {
    let shape;
    if (options.square) {
      const bias = 1;
      shape = (v) => v * v + bias;
    } else {
      shape = Math.abs;
    }
    for (const i of parallel(x.length)) {
      if (options.debug) console.log(i);
      out[i] = shape(x[i]) + power(x[i], depth);
    }
    if (!options.debug) return;
    console.log('done');
  },
  () => [...samples(), { debug: false, square: true }, 4],
);
