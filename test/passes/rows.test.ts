import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kernel, parallel } from '../../src/index.ts';
import { findAll } from '../../src/ir/walk.ts';
import { integers, reals } from '../support/data.ts';
import { testOnEachDevice } from '../support/devices.ts';
import { testRearranged } from '../support/forms.ts';
import { compileFor, countOf } from '../support/ir.ts';

/** Rows and columns. */
const SIZES = [
  [37, 300],
  [1, 4099],
  [3, 64],
  [130, 129],
  [5, 63],
  [0, 100],
  [2, 0],
];
const IN_ORDER = /team of threads, and folds their terms in order/;
const STREAM = /uneven rows as one stream/;

const floats = (length, seed = 1) => reals(Float32Array, length, seed);
const doubles = (length, seed = 1) => reals(Float64Array, length, seed);
const matrices = (make) =>
  SIZES.map(
    ([m, n]) =>
      () =>
        make(m, n),
  );

function matvec(a, x, y, m, n) {
  for (const i of parallel(m)) {
    let sum = 0;
    for (let j = 0; j < n; j++) sum += a[i * n + j] * x[j];
    y[i] += sum;
  }
}

function normalize(a, m, n) {
  let widest = 0;
  for (const i of parallel(m)) {
    let [low, high, sum] = [Infinity, -Infinity, 0];
    for (const j of parallel(n)) {
      low = Math.min(low, a[i * n + j]);
      if (a[i * n + j] > high) high = a[i * n + j];
      sum += a[i * n + j];
    }
    widest += high - low;
    for (const j of parallel(n)) a[i * n + j] = (a[i * n + j] - sum / n) / (high - low);
  }
  return widest;
}

function spmv(starts, columns, values, x, y) {
  for (const i of parallel(y.length)) {
    let sum = 0;
    for (let k = starts[i]; k < starts[i + 1]; k++) sum += values[k] * x[columns[k]];
    y[i] = sum;
  }
}

function sparse(lengths, Starts = Int32Array) {
  const starts = new Starts(lengths.length + 1).fill(3);
  lengths.forEach((length, row) => (starts[row + 1] = starts[row] + length));
  const count = starts.at(-1);
  return [starts, integers(Int32Array, count, 1, 0, 49), doubles(count), doubles(50, 2), doubles(lengths.length, 3)];
}

const uneven = (rows) => Array.from({ length: rows }, (_, row) => (row % 97 === 5 ? 1500 + row : (row * 7) % 11));
const RAGGED = [uneven(600), uneven(256), [5000], [0, 0, 0], [], [1]];

test("on cpu a row's range is checked once, and a range that does not fit fails as it did", () => {
  const { body } = compileFor('cpu', spmv, sparse([1])).launches[0].kernel;
  const branches = findAll(body, 'for')
    .slice(1)
    .map((loop) => countOf(loop.body, /^if$/));
  assert.deepEqual(branches, [1, 3]);

  const compiled = kernel(spmv, { device: 'cpu' });
  const run = (starts, columns = 4, values = 4) =>
    compiled(starts, new Int32Array(columns), doubles(values), doubles(1), doubles(1));
  for (const Starts of [Int32Array, Uint32Array]) {
    run(Starts.of(0, 4));
    run(Starts.of(9, 9));
    assert.throws(() => run(Starts.of(0, 4), 3), /Index 3 is outside `columns`/);
    assert.throws(() => run(Starts.of(0, 4), 4, 3), /Index 3 is outside `values`/);
  }
  assert.throws(() => run(Int32Array.of(-1, 2)), /Index -1 is outside `values`/);
  assert.throws(() => run(Uint32Array.of(2 ** 31, 2 ** 31 + 1)), /Index 2147483648 is outside `values`/);
});

const sharedArraysOf = ({ kernel: { body } }) => findAll(body, 'allocate').filter(({ space }) => space === 'shared');

test('a product is handed over as one term, and short rows keep a form with no barrier', () => {
  const [teams, plain] = compileFor('cuda', matvec, [floats(4), floats(2), floats(2), 2, 2]).launches;
  assert.deepEqual(
    sharedArraysOf(teams).map(({ name }) => name),
    ['terms'],
  );
  assert.equal(countOf(plain.kernel.body, /barrier/), 0);
});

test('the terms of a row are read two at a time, unless the launch finds them unaligned', () => {
  const [{ kernel: code }] = compileFor('cuda', matvec, [floats(4), floats(2), floats(2), 2, 2]).launches;
  const loads = findAll(code.body, 'load').filter(({ array }) => array.name === 'a');
  const countAs = (type) => loads.filter(({ element }) => element === type).length;
  assert.deepEqual([countAs('u64'), countAs('f32')], [8, 16 + 1]);
});

function hashRows(a, keys, out, n, first) {
  for (const i of parallel(out.length)) {
    let hash = 0;
    for (let j = first; j < n; j++) hash = (Math.imul(hash, 31) + a[i * n + j] * keys[j]) | 0;
    out[i] = hash;
  }
}

testRearranged(
  'wide terms are right for every stride and start',
  IN_ORDER,
  hashRows,
  [
    [300, 0],
    [300, 1],
    [301, 0],
    [301, 3],
    [302, 2],
    [304, 4],
  ].map(([n, first]) => () => [
    integers(Int8Array, 9 * n, 1, -128, 127),
    integers(Int32Array, n, 2, -99, 99),
    new Int32Array(9),
    n,
    first,
  ]),
);

test('reductions over a row are folded by shuffles, with no terms handed over', () => {
  const [teams] = compileFor('cuda', normalize, [floats(4), 2, 2]).launches;
  assert.ok(countOf(teams.kernel.body, /shuffle/) > 0);
  assert.ok(sharedArraysOf(teams).every(({ name }) => name !== 'terms'));
});

function softmax(a, out, m, n) {
  for (const i of parallel(m)) {
    let [largest, sum] = [-Infinity, 0];
    for (const j of parallel(1, n)) largest = Math.max(largest, a[i * n + j]);
    for (const j of parallel(1, n)) sum += Math.exp(a[i * n + j] - largest);
    for (const j of parallel(1, n)) out[i * n + j] += Math.exp(a[i * n + j] - largest) / sum;
  }
}

test('a row that fits the registers is read once, and what its loops share is computed once', () => {
  const [{ kernel: code }] = compileFor('cuda', softmax, [floats(4), floats(4), 2, 2], { fastMath: true }).launches;
  const loads = findAll(code.body, 'load').filter(({ array }) => array.name === 'a');
  assert.deepEqual([loads.length, countOf(code.body, /^approxExp/)], [32, 32]);
});

testRearranged(
  'rows are kept in registers while they fit',
  /keep the row in registers/,
  softmax,
  [...SIZES, [2, 8193], [2, 8194]].map(([m, n]) => () => [doubles(m * n), doubles(m * n, 2), m, n]),
  1e-13,
);

function standardize(a, totals, m, n) {
  for (const i of parallel(m)) {
    totals[i] = 0;
    for (let j = 0; j < n; j++) totals[i] += a[j * m + i];
    let highest = -Infinity;
    for (const j of parallel(n)) highest = Math.max(highest, a[j * m + i]);
    for (let j = 0; j < n; j++) a[j * m + i] = (a[j * m + i] - totals[i]) / highest;
  }
}

testOnEachDevice('columns get teams only while they are too few to fill the device', (device) => {
  const hasTeams = (m) =>
    /team of threads/.test(
      kernel(standardize, { device }).explain(new Float32Array(m * 128), new Float32Array(m), m, 128),
    );
  assert.deepEqual([hasTeams(20), hasTeams(2 ** 18)], [device !== 'cpu', false]);
});

testRearranged(
  'teams down columns keep the order too',
  IN_ORDER,
  standardize,
  matrices((m, n) => [doubles(m * n), doubles(m, 2), m, n]),
);

testRearranged(
  'a sum of doubles keeps its order',
  IN_ORDER,
  matvec,
  matrices((m, n) => [doubles(m * n), doubles(n, 2), doubles(m, 3), m, n]),
);

testRearranged(
  'three passes over a row see what the earlier ones stored',
  IN_ORDER,
  (a, out, sums, m, n) => {
    for (const i of parallel(m)) {
      let largest = -Infinity;
      for (let j = 0; j < n; j++) largest = Math.max(largest, a[i * n + j]);
      let sum = 0;
      for (let j = 0; j < n; j++) sum += out[i * n + j] = (a[i * n + j] - largest) ** 2;
      const scale = (sums[i] += sum);
      for (let j = 1; j < n; j++) out[i * n + j] /= scale + a[i * n + n - j];
    }
  },
  matrices((m, n) => [doubles(m * n), doubles(m * n, 2), doubles(m, 3), m, n]),
  1e-13,
);

testRearranged(
  'the first of equal maxima is found, for each of several matrices',
  IN_ORDER,
  (a, places, m, n) => {
    for (const batch of parallel(2))
      for (const i of parallel(m)) {
        let [best, place, hash] = [-1, -1, 7];
        for (let j = 0; j < n; j++) {
          const value = a[(batch * m + i) * n + j];
          if (value > best) [best, place] = [value, j];
          hash = (Math.imul(hash, 31) + value) | 0;
        }
        places.set([place, hash], 2 * (batch * m + i));
      }
  },
  matrices((m, n) => [integers(Uint8Array, 2 * m * n, 1, 0, 200), new Int32Array(4 * m), m, n]),
);

testRearranged(
  'parallel loops over a row reduce into it and into the whole',
  /team of threads$/m,
  normalize,
  matrices((m, n) => [doubles(m * n), m, n]),
  1e-12,
);

testRearranged(
  'rows may be views, and each of its own length',
  IN_ORDER,
  (a, out, m, n) => {
    for (const i of parallel(m)) {
      let squares = 0;
      for (const value of a.subarray(i * n, (i + 1) * n - 3 * i)) squares += value * value;
      for (const at of parallel(i * n + i, i * n + n)) out[at] = squares - at;
    }
  },
  matrices((m, n) => [doubles(m * n), doubles(m * n, 2), m, n]),
);

testRearranged(
  'a running sum that is stored stays with one thread',
  /one thread walks each row alone, because a loop does more/,
  (a, m, n) => {
    for (const i of parallel(m)) {
      let sum = 0;
      for (let j = 0; j < n; j++) a[i * n + j] = sum += a[i * n + j];
    }
  },
  [() => [doubles(300), 3, 100]],
);

testRearranged(
  'so do parallel updates of an element that belongs to the row',
  /one thread walks each row alone, because/,
  (a, counts, m, n) => {
    for (const i of parallel(m)) for (let j = 1; j < n; j++) counts[i * n + j] += counts[i * n + j - 1] + a[i * n + j];
  },
  [() => [integers(Int32Array, 300, 1, 0, 9), new Int32Array(300), 3, 100]],
);

testRearranged(
  'a step of zero leaves a loop in order',
  /team of threads/,
  (a, step, n) => {
    for (const i of parallel(3)) for (let j = 0; j < n; j++) a[j * step + i] = (a[j * step + i] * 3 + j) % 1000;
  },
  [3, 0].map((step) => () => [integers(Int16Array, 900, 1, 0, 9), step, 300]),
);

function reversed([starts, ...rest]) {
  [starts[300], starts[301]] = [starts[310], starts[2]];
  return [starts, ...rest];
}

testRearranged('uneven rows keep their order, whether or not they adjoin', STREAM, spmv, [
  ...RAGGED.map((lengths) => () => sparse(lengths)),
  () => reversed(sparse(uneven(600))),
]);

testRearranged(
  'their folds may depend on the row, and their ranges be unsigned',
  STREAM,
  (starts, columns, values, x, y) => {
    let entries = 0;
    for (const i of parallel(y.length)) {
      const first = starts[i];
      for (let k = first; k < starts[i + 1]; k++) {
        if (columns[k] !== i) y[i] = y[i] / 2 + (values[k] * x[columns[k]]) / (k - first + 1);
        entries++;
      }
    }
    return entries;
  },
  RAGGED.map((lengths) => () => sparse(lengths, Uint32Array)),
);

testRearranged(
  'their entries may be counted from zero',
  STREAM,
  (starts, columns, values, x, y) => {
    for (const i of parallel(y.length)) {
      let sum = 0;
      for (let k = 0; k < starts[i + 1] - starts[i]; k++) sum += x[columns[starts[i] + k]] * k;
      y[i] = sum;
    }
  },
  RAGGED.map((lengths) => () => sparse(lengths)),
);

testOnEachDevice('a bad column is reported with its row, and the device works on', (device) => {
  const run = kernel(spmv, { device });
  const args = sparse(uneven(600));
  args[1][args[0][393] + 1200] = 50;
  assert.throws(() => run(...args), { name: 'RangeError', message: /\b50\b.*\b393\b/s });
  const [want, got] = [sparse(uneven(9)), sparse(uneven(9))];
  spmv(...want);
  run(...got);
  assert.deepEqual(got, want);
});

testOnEachDevice('a failure in a team ends its group', (device) => {
  const gather = (keys, table, out, n) => {
    for (const i of parallel(out.length)) {
      let sum = 0;
      for (let j = 0; j < n; j++) sum += table[keys[i * n + j]];
      out[i] = table[sum % 3];
    }
  };
  const keys = integers(Int32Array, 40 * 500, 1, 0, 9);
  keys[33 * 500 + 140] = -4;
  assert.throws(() => kernel(gather, { device })(keys, integers(Int32Array, 10, 2, 0, 9), new Int32Array(40), 500), {
    name: 'RangeError',
    message: /-4\b.*\b33\b/s,
  });
});
