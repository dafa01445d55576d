// Iterations as vector lanes: the shape of the IR, and results at sizes that leave every kind of remainder.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { groups, kernel, parallel, threads } from '../../src/index.ts';
import { findAll } from '../../src/ir/walk.ts';
import { assertAgrees } from '../support/compare.ts';
import { reals } from '../support/data.ts';
import { backends } from '../support/devices.ts';
import { compileFor, countOf } from '../support/ir.ts';
import { masked } from '../support/masked.ts';

const skip = !backends.includes('cpu') && 'no cpu device';
const filled = (Type, length, scale = 1) => reals(Type, length, length, 0, scale);

function shapeOf(fn, args, target = {}) {
  const { kernel: compiled, remarks } = compileFor('cpu', fn, args, {}, target).launches.at(-1);
  const accesses = findAll(compiled.body, 'load', 'store').filter(
    ({ lanes, array }) => lanes && array.kind === 'input',
  );
  const describeAccess = ({ kind, array, index, stride, mask }) =>
    `${mask ? 'masked ' : ''}${kind} ${array.name} ${index.lanes ? 'anywhere' : `by ${stride}`}`;
  return {
    body: compiled.body,
    accesses: [...new Set(accesses.map(describeAccess))],
    vectors: findAll(compiled.body, 'declare').flatMap(({ local }) => (local.lanes ? [local.name] : [])),
    remarks: remarks.map(({ kind, text }) => `${kind}: ${text}`).join('\n'),
  };
}

function escape(out, n) {
  for (const i of parallel(n)) {
    let [z, steps] = [0, 0];
    while (steps < 50 && z * z < 9) {
      z = z * z + i / n;
      steps++;
    }
    out[i] = steps;
  }
}

function rowSums(a, x, y, rows, columns) {
  for (const i of parallel(rows)) {
    let sum = 0;
    for (let j = 0; j < columns; j++) sum += a[i * columns + j] * x[j];
    y[i] = sum;
  }
}

function transpose(a, out, rows, columns) {
  for (const i of parallel(rows)) for (const j of parallel(columns)) out[j * rows + i] = a[i * columns + j];
}

function lookUp(table, keys, out, n) {
  for (const i of parallel(n)) if (keys[i] !== 3) out[i] = Math.sqrt(table[keys[i]]);
}

function edges(a, rows, out, width, n) {
  for (const i of parallel(n)) out[(i + 5) % n] = a[Math.min(i + 3, n - 1)] + rows[Math.floor(i / width)];
}

describe('the shape of lanes', () => {
  const [floats, ints] = [() => new Float32Array(64), () => new Int32Array(64)];

  test('an access is whole, strided or scattered, as its index is', () => {
    function mixed(dense, pairs, table, scale, out, n) {
      for (const i of parallel(n))
        out[n - 1 - i] = Math.exp(dense[i + 1] * pairs[2 * i]) * table[(i * i) & 63] * scale[0];
    }
    const { accesses } = shapeOf(mixed, [floats(), floats(), floats(), floats(), floats(), 8]);
    assert.deepEqual(accesses, ['load dense by 1', 'load pairs by 2', 'load table anywhere', 'store out by -1']);
  });

  test('an index that is consecutive except at the edges is tested, and read whole where it is', () => {
    assert.deepEqual(shapeOf(edges, [floats(), floats(), floats(), 8, 8]).accesses, [
      'load a anywhere',
      'load a by 1',
      'load rows anywhere',
      'store out anywhere',
      'store out by 1',
    ]);
  });

  test('a varying branch becomes a mask, and is skipped where no lane takes it', () => {
    const { accesses, body } = shapeOf(lookUp, [floats(), ints(), floats(), 8]);
    assert.deepEqual(accesses, ['load keys by 1', 'load table anywhere', 'masked store out by 1']);
    // One test for the branch, and one for the check in it.
    assert.equal(countOf(body, /^anyLane/), 2);
  });

  test('a divergent loop spares only what is read after it', () => {
    const { vectors, body } = shapeOf(escape, [floats(), 8]);
    assert.deepEqual(vectors, ['z', 'steps', 'remaining']);
    assert.deepEqual(
      [/^select.f32/, /^anyLane/, /^countLanes/].map((wanted) => countOf(body, wanted)),
      [0, 1, 1],
    );
  });

  test('the width follows the registers and the precision, and doubles unless the lanes walk along rows', () => {
    const widthOf = (fn, args, vectorBytes) =>
      Number(/runs (\d+) iterations/.exec(shapeOf(fn, args, { vectorBytes }).remarks)[1]);
    const widths = (fn, args) => [16, 32, 64].map((bytes) => widthOf(fn, args, bytes));
    assert.deepEqual(widths(rowSums, [floats(), floats(), floats(), 8, 8]), [4, 8, 16]);
    assert.deepEqual(widths(escape, [floats(), 8]), [8, 16, 32]);
    assert.deepEqual(widths(escape, [new Float64Array(8), 8]), [4, 8, 16]);
  });

  test('rows and transposed accesses go through transposed strips', () => {
    for (const [fn, args] of [
      [rowSums, [floats(), floats(), floats(), 8, 8]],
      [transpose, [floats(), floats(), 8, 8]],
    ]) {
      const { accesses, body, remarks } = shapeOf(fn, args);
      assert.ok(accesses.every((access) => access.endsWith('by 1')));
      assert.equal(countOf(body, /^zip/), 8);
      assert.match(remarks, /applied: transposes blocks of `a`/);
    }
  });

  test('a loop stays scalar where lanes would lose or hang, and says why', () => {
    function sparse(starts, columns, x, y, n) {
      for (const i of parallel(n)) {
        let sum = 0;
        for (let k = starts[i]; k < starts[i + 1]; k++) sum += x[k] * x[columns[k]];
        y[i] = sum;
      }
    }
    function gray(pixels, out, n) {
      for (const i of parallel(n)) out[i] = (pixels[2 * i] + pixels[2 * i + 1]) >> 1;
    }
    function contended(keys, sums, n) {
      for (const i of parallel(n)) sums[keys[i]] += Math.exp(i);
    }
    for (const [fn, args, reason] of [
      [sparse, [ints(), ints(), floats(), floats(), 8], /missed: .* differ too much/],
      [gray, [new Uint8Array(16), new Uint8Array(8), 8], /missed: .* C compiler's own vectors/],
      [contended, [ints(), floats(), 8], /missed: .* repeats an atomic/],
    ]) {
      const { accesses, remarks } = shapeOf(fn, args);
      assert.deepEqual(accesses, []);
      assert.match(remarks, reason);
    }
  });

  test('a tally has lanes only if it computes its bins, however wide the registers are', () => {
    function bytes(x, bins, n) {
      for (const i of parallel(n)) bins[x[i]]++;
    }
    function magnitudes(x, bins, n) {
      for (const i of parallel(n)) bins[Math.floor(Math.sqrt(x[i]) * bins.length)]++;
    }
    for (const vectorBytes of [32, 64]) {
      assert.match(shapeOf(bytes, [new Uint8Array(8), ints(), 8], { vectorBytes }).remarks, /no vector lanes/);
      assert.match(shapeOf(magnitudes, [floats(), ints(), 8], { vectorBytes }).remarks, /as vector lanes/);
    }
  });
});

describe('the results of lanes', { skip }, () => {
  const sizes = [0, 1, 15, 32, 77, 1003];

  /** Registers of any size must work on any processor. */
  function matches(name, vectorBytes, fn, makeArgs) {
    test(`${name}, in ${vectorBytes} bytes`, () => {
      const compiled = kernel(fn, { device: masked('cpu', { vectorBytes }) });
      const [{ variant, applied, missed }] = compiled.explain(...makeArgs(sizes.at(-1))).launches;
      assert.match([variant, ...applied, ...missed].join(), /^fast.*as vector lanes/);
      for (const size of sizes) assertAgrees(compiled, fn, () => makeArgs(size));
    });
  }

  matches('clamped, wrapped and divided indices', 32, edges, (n) => [
    filled(Float64Array, n),
    filled(Float64Array, n),
    new Float64Array(n),
    37,
    n,
  ]);
  matches('a divergent loop', 32, escape, (n) => [new Float64Array(n), n]);
  matches('sums along rows keep their order', 16, rowSums, (n) => [
    filled(Float64Array, n * 131),
    filled(Float64Array, 131),
    new Float64Array(n),
    n,
    131,
  ]);
  matches('a transposition of bytes', 64, transpose, (n) => [
    filled(Uint8Array, n * 70, 256),
    new Int16Array(n * 70),
    n,
    70,
  ]);

  matches(
    'rows that are updated in place',
    32,
    (a, rows, columns) => {
      for (const i of parallel(rows))
        for (let j = 1, sum = 0; j < columns; j++) a[i * columns + j] = sum = (sum + a[i * columns + j]) | 0;
    },
    (n) => [filled(Int32Array, n * 67, 2 ** 31), n, 67],
  );

  matches(
    'exits from nested loops, and bounds that differ',
    64,
    (x, out, n) => {
      for (const i of parallel(n)) {
        let found = -1;
        search: for (let j = i & 3; j < 9; j++) {
          for (let k = i; k < i + j; k++) {
            if (((k ^ x[i]) & 7) === 3) continue search;
            if (j * k > x[i]) break search;
            if (j + k === 40) break;
            found += k;
          }
          found ^= j;
        }
        if (found % 3 === 0) continue;
        out[i] = found;
      }
    },
    (n) => [filled(Uint16Array, n, 3000), new Int32Array(n).fill(7), n],
  );

  matches(
    'stragglers, which finish as scalars',
    32,
    (out, n) => {
      for (const i of parallel(n)) {
        let [k, sum] = [2, 0];
        sieve: {
          for (; k * k <= 9 * i; k++) if ((9 * i + 1) % k === 0) break sieve;
          sum = 1;
        }
        for (let j = i & 7; j < (i % 16 === 3 ? 90 : 9); j++) sum += Math.sqrt(j);
        out[i] = sum;
      }
    },
    (n) => [new Float64Array(n), n],
  );

  matches(
    'idle lanes neither divide by zero nor leave their arrays',
    32,
    (x, y, out, n) => {
      for (const i of parallel(n)) {
        const divisor = x[i];
        if (i >= 5 && divisor > 0) out[i - 5] = ((i * y[i - 5]) % divisor) + Math.floor(1000 / divisor);
      }
    },
    (n) => [
      filled(Int32Array, n, 4),
      filled(Uint32Array, Math.max(n - 5, 0), 2 ** 32),
      new Float64Array(Math.max(n - 5, 0)),
      n,
    ],
  );

  matches(
    'reductions, private arrays and atomics',
    32,
    (x, counts, n) => {
      let [total, most, any] = [0, -Infinity, false];
      for (const i of parallel(n)) {
        const digits = new Int32Array(40);
        for (let k = 1; k < 40; k++) digits[k] = (digits[k - 1] * 3 + (x[i] >> k)) & 15;
        digits[x[i] & 31]++;
        const digit = digits[i % 40];
        if (digit > 3) total += digit;
        most = Math.max(most, x[i] / 3);
        any ||= digit === 15;
        counts[digit]++;
      }
      return [total, most, any];
    },
    (n) => [filled(Int32Array, n, 2 ** 31), new Int32Array(17), n],
  );

  matches(
    'parallel loops within an iteration',
    32,
    (a, out, rows, columns) => {
      let grand = 0;
      for (const i of parallel(rows)) {
        let least = 300;
        for (const j of parallel(columns)) least = Math.min(least, a[i * columns + j]);
        for (const j of parallel(columns)) grand += out[i * columns + j] = a[i * columns + j] - least;
      }
      return grand;
    },
    (n) => [filled(Uint8Array, 3 * n, 256), new Float64Array(3 * n), 3, n],
  );

  matches(
    'threads, which lose no shared update',
    32,
    (x, out, count) => {
      for (const g of groups(2)) {
        const [tile, tallies] = [new Float64Array(1024), new Int32Array(4)];
        for (const t of threads(count)) tile[t] = Math.sqrt(x[t] + g);
        for (const t of threads(count)) tallies[t & 3] += Math.floor(Math.sqrt(tile[t] * 9));
        for (let s = 512; s > 0; s >>= 1) for (const t of threads(s)) tile[t] += tile[t + s];
        out[g] = tile[0] + tallies[1];
      }
    },
    (n) => [filled(Float64Array, n), new Float64Array(2), n],
  );

  test('groups do not become lanes that share an array sized at launch', () => {
    function rotate(a, out, n) {
      for (const g of groups(n)) {
        const row = new Uint32Array(n);
        for (const t of threads(n)) row[t] = a[g * n + t];
        let sum = 0;
        for (const t of threads(n)) sum += row[n - 1 - t];
        for (const t of threads(n)) out[g * n + t] = (sum + row[(t + 1) % n]) % 7;
      }
    }
    const [a, got, want] = [filled(Uint32Array, 33 * 33, 99), new Uint32Array(33 * 33), new Uint32Array(33 * 33)];
    rotate(a, want, 33);
    kernel(rotate, { device: 'cpu' })(a, got, 33);
    assert.deepEqual(got, want);
  });

  test('a failing lane reports its own index and iteration', () => {
    const compiled = kernel(lookUp, { device: 'cpu' });
    for (const failing of [0, 21, 63]) {
      const keys = new Int32Array(64).fill(1).fill(-3 - failing, failing, failing + 1);
      const message = new RegExp(`Index ${-3 - failing} is outside \`table\`, which has length 2[^]*i = ${failing},`);
      assert.throws(() => compiled(new Float64Array(2), keys, new Float64Array(64), 64), message);
    }
  });

  test('Math and random numbers are the same in lanes as in the scalar remainder', () => {
    function draw(out, n) {
      for (const i of parallel(n)) out[i] = Math.sin(Math.random() * (i % 5 === 0 ? 1e30 : 3));
    }
    const [many, few] = [64, 3].map((n) => {
      const out = new Float64Array(n);
      kernel(draw, { device: 'cpu', seed: 5 })(out, n);
      return out;
    });
    assert.deepEqual(many.subarray(0, 3), few);
    assert.equal(new Set(many).size, 64);
  });
});
