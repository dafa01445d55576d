// Shared updates of array elements, and `Atomics`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groups, kernel, parallel, threads } from '../../src/index.ts';
import { findAll } from '../../src/ir/walk.ts';
import { assertMatchesJavaScript, testMatchesJavaScript } from '../support/compare.ts';
import { integers } from '../support/data.ts';
import { testOnEachDevice } from '../support/devices.ts';
import { compileFor } from '../support/ir.ts';

/** Enough to keep every core busy with the same few elements. */
const LENGTH = 20_003;
/** Odd, so that narrow elements share their words with those of other updates. */
const BINS = 3;

const INTEGER_ARRAYS = [Int8Array, Uint8Array, Int16Array, Uint16Array, Int32Array, Uint32Array];

const someIntegers = () => integers(Int32Array, LENGTH, 1, -1000, 1000);

/** From text, so that no tool respells it. */
function program(body) {
  return new Function('parallel', `return function (x, a, b, n) { ${body} }`)(parallel);
}

/** Gives each update a few elements `a[k]` of its own, for all iterations to fight over. */
function testUpdates(name, Type, updates) {
  const blocks = updates.map((update, at) => `{ const k = ${at * BINS} + bin; ${update}; }`);
  const fn = program(
    `for (const i of parallel(x.length)) { const e = x[i], bin = (e >>> 4) % ${BINS}; ${blocks.join('\n')} }`,
  );
  const makeBins = () => Type.from({ length: BINS * updates.length }, (_, at) => [0, 125, -3][at % BINS]);
  testMatchesJavaScript(`${name} of ${Type.name}`, fn, () => [someIntegers(), makeBins()]);
}

const ANY_ELEMENT = [
  'a[k]++',
  '--a[k]',
  'a[k] += e & 63',
  'a[k] -= e & 63',
  'a[k] = a[k] + (e & 1)',
  'a[k] = Math.min(a[k], e & 127)',
  'a[k] = Math.max(i % 101, a[k])',
  'a[k] ||= 9',
  'a[k] &&= 9',
  'if (i < 6) a[k] /= 2',
];

for (const Type of INTEGER_ARRAYS) {
  testUpdates('shared updates', Type, [
    ...ANY_ELEMENT,
    'a[k] += e * 2 ** 22',
    'a[k] *= (e & 14) + 1',
    'a[k] &= ~(1 << (e & 21))',
    'a[k] |= 1 << (e & 21)',
    'a[k] ^= e << (i & 31)',
    'if (i < 9) a[k] <<= 1',
    'if (i < 9) a[k] >>= 1',
    'if (i < 9) a[k] >>>= 1',
    'a[k] %= 7',
  ]);
  testUpdates('Atomics', Type, [
    'Atomics.add(a, k, e)',
    'Atomics.sub(a, k, i)',
    'Atomics.and(a, k, ~(1 << (e & 21)))',
    'Atomics.or(a, k, 1 << (e & 21))',
    'Atomics.xor(a, k, e << (i & 31))',
    'Atomics.exchange(a, k, -2)',
    'Atomics.store(a, k, 300)',
    'Atomics.compareExchange(a, k, -3, 77)',
    'i & 1 ? Atomics.add(a, k, 3) : a[k]++',
    `if (i % 64 === 0) for (let old = Atomics.load(a, k), seen; (seen = Atomics.compareExchange(a, k, old, old + e)) !== old;) old = seen`,
  ]);
}

// Every partial result here is exact, so the order does not show.
for (const Type of [Float32Array, Float64Array]) {
  testUpdates('shared updates', Type, [
    ...ANY_ELEMENT,
    'a[k] += (e & 7) / 4',
    'a[k] *= e < 0 ? -1 : 1',
    'a[k] = Math.max(a[k], i === 777 ? NaN : e)',
    'a[k] = Math.min(a[k], i === 777 ? -0 : 0)',
  ]);
}

testUpdates('shared updates', Uint8ClampedArray, [
  ...ANY_ELEMENT,
  'if (i % 2000 === 0) a[k] += 1.25',
  'a[k] |= e & 9',
  'a[k] = Math.max(a[k], e)',
]);

for (const Type of [Uint8Array, Int16Array, Int32Array, Float32Array, Float64Array]) {
  testMatchesJavaScript(
    `each update of a ${Type.name} sees another value`,
    program('for (const i of parallel(x.length)) { b[a[0]++ & 0xff]++; b[256 + ((a[1] += 3) & 0xff)]++; }'),
    () => [someIntegers(), new Type(2), new Int32Array(512)],
  );
}

testOnEachDevice('a counter hands out each slot once', (device) => {
  const compact = program('for (const i of parallel(x.length)) if (x[i] > 0) a[b[0]++] = x[i];');
  const [x, kept, count] = [someIntegers(), new Int32Array(LENGTH), new Uint32Array(1)];
  kernel(compact, { device })(x, kept, count);
  assert.deepEqual(kept.subarray(0, count[0]).toSorted(), x.filter((e) => e > 0).toSorted());
  assert.throws(() => kernel(compact, { device })(x, new Int32Array(99), new Uint32Array(1)), RangeError);
});

testOnEachDevice('all iterations agree on who claimed an element', (device) => {
  const claim = program(
    'for (const i of parallel(b.length)) b[i] = i & 1 ? (a[i >> 4] ||= 1) : (a[i >> 4] ||= 2 ** 40);',
  );
  const [claims, seen] = [new Float64Array(2 ** 14), new Float64Array(2 ** 18)];
  kernel(claim, { device })(0, claims, seen);
  assert.ok(seen.every((value, i) => value !== 0 && value === claims[i >> 4]));
});

testMatchesJavaScript(
  'updates through overlapping views',
  program('for (const i of parallel(x.length)) { a[i] += x[i]; b[i] += 3; }'),
  () => {
    const whole = new Int32Array(LENGTH + 1);
    return [someIntegers(), whole.subarray(0, LENGTH), whole.subarray(1)];
  },
);

testMatchesJavaScript(
  'an update whose operand stores to the same element',
  program('for (const i of parallel(n)) { const k = x[i]; a[k] += a[k]++; b[k] -= (b[k] = 4); }'),
  () => [Int32Array.of(2, 0, 1), Int32Array.of(1, 2, 3), Int32Array.of(7, 8, 9), 3],
);

function testAtomics(expected, loops) {
  for (const loop of loops) {
    const body = loop.replaceAll(/each (\w) in ([^:]+):/g, 'for (const $1 of parallel($2))');
    const makeArgs = () => [integers(Int32Array, 4096, 1, 0, 64), new Int32Array(4096), new Int32Array(4096), 30];
    testOnEachDevice(`${expected ? 'is' : 'needs no'} atomic: ${loop}`, (device) => {
      const [want, got] = [makeArgs(), makeArgs()];
      const compiled = kernel(program(body), { device });
      const atomics = compiled.explain(...got).launches.flatMap((launch) => launch.atomics);
      assert.equal(atomics.length > 0, expected, atomics.join());
      for (const atomic of atomics) assert.match(atomic, /atomic .* on `a`/);
      program(body)(...want);
      compiled(...got);
      assert.deepEqual(got, want);
    });
  }
}

testAtomics(false, [
  'each i in n: { a[i] += x[i]; b[n - i] *= 3; }',
  'each i in 1, n, 3: { a[i]++; a[i + 1]--; a[i + 2] ^= i; }',
  'each i in n: each j in n: for (let k = 0; k < n; k++) a[i * n + j] += x[i * n + k];',
  'each i in n: for (let k = 0; k < n; k++) a[k * n + i] += k;',
  'each i in n: { a[i]++; a[n + i]++; }',
  'each i in n: { const own = new Int32Array(64); own[x[i]]++; a[i] = own[x[i]]; }',
  'for (let i = 0; i < n; i++) a[x[i]]++;',
]);

testAtomics(true, [
  'each i in n: a[x[i]]++;',
  'each i in n: a[i >> 1] += i;',
  'each i in n: { a[i]++; a[i + 1]++; }',
  'each i in n: each j in n: a[i] += j;',
  'each i in n: each j in n: a[i + j]++;',
  'each i in n: each j in n + 1: a[i * n + j]++;',
  'each i in n: a[i * (n - 30)]++;',
  'each i in n: { a[i]++; a[n - 1 + i]++; }',
]);

test('explain names the operation of each atomic', () => {
  const fn = program('for (const i of parallel(n)) { a[x[i]] += 2; b[x[i]] *= 3; }');
  const [launch] = kernel(fn).explain(new Int32Array(4), new Int32Array(4), new Int32Array(4), 4).launches;
  assert.match(launch.atomics.join('\n'), /atomic add on `a`.*\n.*compare-and-exchange loop, on `b`/);
});

const throughVariables = {
  'a variable of the host'(a, b, keys, rounds) {
    let [x, y] = [a, b];
    for (let round = 0; round < rounds; round++) {
      for (const i of parallel(keys.length)) x[keys[i]] = Math.max(x[keys[i]], i);
      [x, y] = [y, x];
    }
  },
  'a choice in each iteration'(a, b, keys) {
    for (const i of parallel(keys.length)) {
      const x = i & 1 ? a : b;
      x[keys[i]] = Math.max(x[keys[i]], i);
    }
  },
  'a list of arrays'(a, b, keys) {
    const rows = [a, b];
    for (const i of parallel(keys.length)) rows[i & 1][keys[i]] = Math.min(-i, rows[i & 1][keys[i]]);
  },
  'swapped shared arrays'(a, b, keys, rounds) {
    for (const g of groups(a.length)) {
      let [x, y] = [new Int32Array(40), new Int32Array(40)];
      for (let round = 0; round < rounds; round++) {
        for (const t of threads(keys.length)) x[keys[t]] = Math.max(x[keys[t]], t + round);
        [x, y] = [y, x];
      }
      [a[g], b[g]] = [x[g], y[g]];
    }
  },
};

for (const [name, fn] of Object.entries(throughVariables)) {
  test(`an update is atomic when its array comes from ${name}`, () => {
    const makeArgs = () => [new Int32Array(4), new Int32Array(4), integers(Int32Array, 5000, 1, 0, 4), 3];
    const [{ kernel: code }] = compileFor('cuda', fn, makeArgs()).launches;
    assert.ok(findAll(code.body, 'atomic').some(({ operator }) => /min|max/.test(operator)));
    assertMatchesJavaScript(fn, makeArgs);
  });
}

testMatchesJavaScript(
  'a tally whose bins move with an ordinary loop around the parallel one',
  program('for (let t = 0; t < n; t++) for (const i of parallel(x.length)) a[t * 8 + (x[i] & 7)]++;'),
  () => [someIntegers(), new Int32Array(24), undefined, 3],
);

testMatchesJavaScript(
  'iterations that only watch a flag do not lower it again',
  program(`for (const i of parallel(x.length))
    for (let k = 0; k < n; k++) if (a[0] === 0 && i === 5 && k === 7) a[0] = 1;`),
  () => [someIntegers(), new Int32Array(1), undefined, 300],
);
