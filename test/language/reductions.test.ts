// Variables that a parallel loop sets: reductions, private variables, and the uses that must be refused.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kernel, parallel } from '../../src/index.ts';
import { assertClose, assertRefused, testMatchesJavaScript } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';
import { testOnEachDevice } from '../support/devices.ts';

/** Enough for many threads, and no multiple of a group's size. */
const LENGTH = 100_003;

const someIntegers = () => integers(Int32Array, LENGTH, 1, -1000, 1000);

/** From text, so that no tool respells it. */
function program(body) {
  return new Function('parallel', `return function (x, start, out) { ${body} }`)(parallel);
}

/** One loop that updates a variable of its own, `r`, in each of the spellings. */
function loopOf(spellings) {
  const names = spellings.map((_, at) => `r${at}`);
  const updates = spellings.map((spelling, at) => spelling.replaceAll(/\br\b/g, names[at]));
  return program(`
    const plus = (a, b) => a + b;
    function larger(a, b) { if (b > a) return b; return a; }
    let ${names.map((name) => `${name} = start`)};
    for (const i of parallel(x.length)) { const e = x[i]; ${updates.join(';\n')}; }
    return [${names}];`);
}

/** Each case is the data and the value that the variables start from. */
function testSpellings(name, spellings, cases) {
  const fn = loopOf(spellings);
  testMatchesJavaScript(name, fn, () => cases[0]);
  testOnEachDevice(`${name}, at the edges`, (device) => {
    const compiled = kernel(fn, { device });
    for (const [x, start] of [...cases.slice(1), ...[0, 1].map((end) => [cases[0][0].subarray(0, end), cases[0][1]])])
      assertClose(compiled(x, start), fn(x, start), 0, `from ${start} over ${x.subarray(0, 3)}: r`);
  });
}

const filled = (value) => new Float64Array(LENGTH).fill(value);

testSpellings(
  'sums',
  [
    'r += e',
    'r -= e',
    'r = r + e',
    'r = e + r',
    'r = r + e - 2 * i',
    'r++',
    '--r',
    'e > 0 ? r++ : r -= 2',
    'e > 0 && (r += e)',
    'e > 0 || (r += e, r++)',
    'r = e & 1 ? r + e : r',
    'r = plus(r, e)',
    '[e, i].forEach((term) => { r += term; })',
    'if (e < 0) { if (i % 3) r += e % 7; } else r--',
    'for (let k = 0; k < (e & 3); k++) r += k',
    'for (const j of parallel(i & 3)) r += j',
    'r += e * 2 ** 24',
  ],
  [
    [someIntegers(), 5],
    [someIntegers(), 2 ** 40],
  ],
);

testSpellings(
  'sums of NaN, infinities and zeros',
  ['r += e', 'r -= e'],
  [
    [filled(0.25), 0.5],
    [filled(-0), -0],
    [filled(0), -0],
    [filled(1).with(77, NaN), 0.5],
    [filled(1).with(77, Infinity).with(90_000, -Infinity), 0.5],
  ],
);

testSpellings(
  'products',
  ['r *= e < 0 ? -1 : 1', 'r = r * (i % 9000 ? 1 : 3)', 'i % 5000 || (r = 2 * r)', 'r *= i === 9 ? 0 : 1'],
  [
    [someIntegers(), 3],
    [someIntegers(), -0.5],
  ],
);

testSpellings(
  'bitwise reductions',
  [
    'r &= e | 0x3f0',
    'r |= e & 0x155',
    'r ^= e',
    'r = r ^ (e << 20)',
    'r = i | r',
    'e > 2000 && (r &= e)',
    'r |= 0',
    'e === 999 ? r &= 0 : r &= e | 15',
    'r |= e & 1; if (e > 2000) r |= -1',
  ],
  [-1, 2 ** 32 + 0x3c0, 6.5, NaN].map((start) => [someIntegers(), start]),
);

testSpellings(
  'Math.min and Math.max',
  ['r = Math.min(r, e)', 'r = Math.max(e, r)', 'r = Math.max(r, e, -e)', 'i & 1 && (r = Math.min(r, e))'],
  [
    [someIntegers(), 0],
    [reals(Float64Array, LENGTH, 2), Infinity],
    [filled(1).with(77, NaN), 0.5],
    [filled(1), NaN],
    [filled(0).with(77, -0), 0],
    [filled(-0).with(77, 0), -0],
  ],
);

testSpellings(
  'extremes by comparison',
  [
    'if (e > r) r = e',
    'if (r > e) r = e',
    'e >= r && (r = e)',
    'r = e < r ? e : r',
    'r = larger(r, e)',
    'if (i & 1 && e > r) r = e',
  ],
  [
    [someIntegers(), 0],
    [reals(Float64Array, LENGTH, 2), -Infinity],
    [filled(1).with(77, NaN), 0.5],
    [filled(1), NaN],
    [filled(-0), 0],
  ],
);

testSpellings(
  'comparisons that replace a NaN',
  ['if (!(e >= r)) r = e', 'r = r > e ? r : e', 'e <= r || (r = e)'],
  [NaN, 0.5].map((start) => [reals(Float64Array, LENGTH, 2), start]),
);

testSpellings(
  'logical reductions of booleans',
  [
    'r ||= e === 999',
    'r &&= e !== 999',
    'r = r || x[i] > 2000',
    'r = r && x[x.length - 1 - i] < 2000',
    'r || (r = e > 0)',
    'if (e === 999) r = true',
    'e === 999 && (r = !1)',
  ],
  [false, true].map((start) => [someIntegers(), start]),
);

testSpellings(
  'logical reductions of numbers',
  ['r ||= e', 'r &&= e', 'r = r || e'],
  [
    [filled(7), 0],
    [filled(7), 0.5],
    [filled(0), NaN],
    [filled(-0), 0],
    [filled(0), 0.5],
  ],
);

testSpellings(
  'storing one constant',
  ['if (e === 999) r = 1', 'e > 2000 && (r = 1)', 'r = e < 0 ? -0.5 : r', 'if (e < 0) r = 4; else if (e > 5) r = 4'],
  [[someIntegers(), 9]],
);

const MATCHING = {
  'fields of a record': `
    const stats = { sum: start, range: { low: Infinity, high: -Infinity } };
    const note = (into, e) => { into.low = Math.min(into.low, e); if (e > into.high) into.high = e; };
    for (const i of parallel(x.length)) { stats.sum += x[i]; note(stats.range, x[i]); }
    return stats;`,
  'a reduction over a grid, and one for each row': `
    let total = 0;
    for (const i of parallel(41)) for (const j of parallel(7)) for (const k of parallel(300)) total += x[i * j + k];
    for (const i of parallel(out.length)) {
      let row = start;
      for (const j of parallel(i)) row += x[j];
      out[i] = row;
      total -= row;
    }
    return total;`,
  'a reduction over a grid with an empty inner range': `
    let total = start;
    for (const i of parallel(9)) { const e = x[i]; for (const j of parallel(start - 5)) total += e; }
    return total;`,
  'a reduction that steers the loop around it': `
    let limit = 1000, rounds = 0;
    for (let above = 0; above < 5000; rounds++) {
      limit -= 20;
      above = 0;
      for (const i of parallel(x.length)) if (x[i] > limit) above++;
    }
    return [limit, rounds];`,
  'variables that each iteration writes first are private': `
    var t, k, sum;
    for (var i of parallel(out.length)) {
      for (t = x[i], sum = 0, k = 0; k < (t & 7); k++) sum += k * t;
      out[i] = sum;
    }
    t = 1;
    return t;`,
  'every iteration storing one value is no race': 'for (const i of parallel(x.length)) out[0] = start;',
  'a store that one iteration makes is no race': `
    for (const i of parallel(x.length)) if (i === start) out[0] = x[i];
    for (const i of parallel(x.length)) { if (i !== start) continue; out[1] = i; }
    for (const i of parallel(x.length)) for (let k = i; k < start - 4; k++) out[2] = x[i];`,
  'reading elements that no iteration writes is no race': `
    for (const i of parallel(0, 100, 2)) x[i] = x[i + 1];
    for (const i of parallel(50)) x[i] = x[i + 50];
    for (const i of parallel(20)) for (let k = 1; k < start; k++) x[i * start + k] += x[i * start + k - 1];`,
  'a loop of one iteration has no race': 'for (const i of parallel(1)) x[i] = x[i + 1];',
};

for (const [name, body] of Object.entries(MATCHING))
  testMatchesJavaScript(name, program(body), () => [someIntegers(), 5, new Int32Array(500)]);

function sum(x) {
  let total = 0;
  for (const i of parallel(x.length)) total += x[i];
  return total;
}

testOnEachDevice('float sums repeat bit for bit', (device) => {
  const compiled = kernel(sum, { device });
  for (const Type of [Float32Array, Float64Array]) {
    const x = reals(Type, 4 * LENGTH, 3, -1e6, 1e6);
    const first = compiled(x);
    assertClose(first, sum(x), Type === Float32Array ? 1e-5 : 1e-10);
    for (let call = 0; call < 20; call++) assert.equal(compiled(x), first);
  }
});

testOnEachDevice('a float32 sum of 2^26 equal values stays accurate', (device) => {
  const x = new Float32Array(2 ** 26).fill(0.1);
  assertClose(kernel(sum, { device })(x), x[0] * x.length, 1e-5);
});

function testRefused(updates, message) {
  for (const update of updates) {
    test(`refuses ${update}`, () => {
      const fn = program(`
        let r = start, other = 0, flag = start > 0;
        for (const i of parallel(x.length)) { const e = x[i]; ${update}; }
        return [r, other, flag];`);
      assertRefused(fn, [new Int32Array(8), 5, new Int32Array(8)], message);
    });
  }
}

testRefused(
  [
    'out[r++] = e',
    'r += e; out[i] = r',
    'r += e; other += r',
    'r += r',
    'r = e - r',
    'r = 3 * r + e',
    'r += e; r *= 2',
    'r = Math.max(r, e) + 1',
    'r = Math.min(Math.max(r, e), i)',
    'r = (r + e) % 7',
    'r = (r + e) | 0',
    'r &= e; r |= i',
    'r <<= 1',
    'if (r < 10) r++',
    'r = r < 10 ? r + e : r',
    'if (r) r += e',
    'if (e > r) r = Math.max(r, i)',
    'if (e > r) r = i',
    'if (e > r) { r = e; other = i; }',
    'if (e > r) { r = e; out[i] = 1; }',
    'if (r > 9) continue; r += e',
    'e > 0 ? r++ : r = 0',
    'flag = !flag',
    'if (flag) flag = flag !== e > 0',
  ],
  /is both updated and read by the iterations/,
);
testRefused(['r = e', 'if (e > 0) r = i', 'r = e > 0 ? 1 : 2'], /is assigned by the iterations of a parallel loop/);
testRefused(['out[0] = e', 'out[start] = i', 'for (let k = 0; k < start; k++) out[k] = e'], /race to store/);
testRefused(['x[i] = x[i + 1]', 'x[i + 1] += e', 'out[2 * i] = out[2 * i + 2]'], /its neighbour writes/);
