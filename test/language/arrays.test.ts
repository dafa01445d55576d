import assert from 'node:assert/strict';
import { kernel, parallel } from '../../src/index.ts';
import { testMatchesJavaScript } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';
import { testOnEachDevice } from '../support/devices.ts';

const doubles = (n, seed = 1) => reals(Float64Array, n, seed, -5, 5);

testMatchesJavaScript(
  'the methods of typed arrays',
  (x, y) => {
    const copy = x.slice(2, -3).reverse();
    y.fill(7, -4).copyWithin(1, 0, 5).set(y.subarray(0, 6), 2);
    return {
      copy,
      sorted: x.toSorted(),
      descending: x.slice().sort((a, b) => b - a),
      mapped: y.map((v, i) => v * i),
      absolute: x.map(Math.abs),
      kept: x.filter((v) => v > 0),
      changed: y.with(3, 300),
      reversed: y.toReversed(),
      converted: Int8Array.from(x, (v) => v * 50),
      found: [
        x.findIndex((v) => v > 4),
        x.find((v) => v > 9),
        y.indexOf(7),
        y.lastIndexOf(7),
        y.includes(-1),
        x.at(-1),
        x.some((v) => v < 0),
        x.every((v) => v < 0),
      ],
      extremes: [Math.max(...x), Math.min.apply(null, y), x.reduce((a, b) => a + b), y.reduceRight((a, b) => a - b, 1)],
      plain: [...y],
      indices: [...y.keys()],
      same: new y.constructor(3),
      sizes: [y.byteLength, y.subarray(2).byteOffset, y.BYTES_PER_ELEMENT],
    };
  },
  () => [doubles(1500), integers(Int16Array, 20, 2, 0, 5)],
);

testMatchesJavaScript(
  'rows of a matrix in a parallel loop',
  (x, out, width) => {
    for (const i of parallel(x.length / width)) {
      const row = x.subarray(i * width, (i + 1) * width);
      const sorted = row.slice().sort();
      const [first, second, ...others] = row;
      const point = Array.from(x.subarray(3 * i, 3 * i + 3));
      const ragged = new Int32Array(i + 1).fill(2);
      let weighted = 0;
      for (const [k, v] of row.entries()) weighted += k * v;
      row.forEach((v) => {
        weighted += v;
      });
      out.set(
        [
          sorted[width >> 1],
          first - second + others.length + others[0],
          Math.max(...row),
          row.map((v) => v * v).reduce((a, b) => a + b),
          weighted,
          point.concat(...x.slice(i, i + 2)).reduce((a, b) => a - b),
          ragged.reduce((a, b) => a + b),
          row.filter((v) => v > 0).length,
        ],
        8 * i,
      );
    }
  },
  () => [doubles(7 * 9), new Float64Array(8 * 9), 7],
);

testMatchesJavaScript(
  'scratch arrays',
  (x, out, bins) => {
    for (const i of parallel(out.length)) {
      const counts = new Uint8Array(bins),
        small = [0, 0, 0],
        grid = Array.from({ length: 3 }, () => new Array(3).fill(1));
      let row = new Float64Array(40),
        next = new Float64Array(40);
      const memo = new Array(50),
        points = [{ w: 1 }, { w: 2 }];
      let total = 0;
      for (let k = 0; k < x.length; k++) {
        const v = x[k] + i;
        counts[v % bins] += 100;
        small[v % 3]++;
        grid[v % 3][k % 3] += v;
        points[v & 1] = { w: points[k & 1].w + 1 };
        if (memo[v] === undefined) total++;
        memo[v] = (memo[v] || 0) + 1;
        for (let j = 1; j < 40; j++) next[j] = row[j - 1] + v;
        [row, next] = [next, row];
      }
      out[i] = counts[i % bins] + small[1] + grid[i % 3][1] + row[9] + total + points[0].w;
    }
  },
  () => [integers(Int32Array, 25, 3, 0, 30), new Float64Array(9), 5],
);

testMatchesJavaScript(
  'arrays that grow',
  (x, out) => {
    for (const i of parallel(out.length)) {
      const stack = [x[i]],
        queue = [];
      let leaves = 0;
      while (stack.length) {
        const n = stack.pop();
        if (n < 2) leaves++;
        else stack.push(n - 1, n - 2);
      }
      for (let k = 0; k < x[i]; k++) {
        queue[k] = k * k;
      }
      queue.unshift(5);
      queue.splice(1, 1, 8, 9);
      queue.shift();
      out[i] = leaves + queue.reduce((a, b) => a * 2 + b, 0);
    }
    const large = [],
      fixed = [];
    for (const v of out) if (v > 50) large.push(v / 2);
    for (let k = 0; k < 3; k++) fixed.push([k, out[k]]);
    return { large, fixed, flat: fixed.flat(), odd: [1, 2, 3].filter((k) => out[k] & 1) };
  },
  () => [integers(Int32Array, 12, 4, 0, 11), new Int32Array(12)],
);

testMatchesJavaScript(
  'plain arrays as arguments and results',
  (x, whole, holes, flags) => {
    const made = new Array(x.length),
      sparse = new Array(4),
      seen = new Array(x.length).fill(false);
    for (const i of parallel(x.length)) {
      whole[i] /= 2;
      if (i % 2) holes[i] = x[i];
      flags[i] = !flags[i];
      made[i] = x[i] * 2;
      seen[i] ||= x[i] > 0;
    }
    sparse[1] = x[0];
    return [
      made,
      Object.keys(whole.slice(0, 0)).length,
      sparse,
      seen,
      x.map((v) => v > 1),
      Array.from({ length: x.length }, (_, k) => k),
      [...Array(3)].map((_, k) => k),
      x.toSorted((a, b) => a - b),
    ];
  },
  () => [[1.5, -2, 3, 4], [1, 2, 3, 4], new Array(4), [true, false, false, true]],
);

for (const [kind, make] of [
  ['typed', (x) => x],
  ['plain', (x) => Array.from(x, Math.round)],
]) {
  testMatchesJavaScript(
    `time steps on ${kind} arrays`,
    (grid, steps) => {
      let current = grid,
        next = grid.slice(),
        fresh = grid;
      for (let t = 0; t < steps; t++) {
        for (const i of parallel(1, grid.length - 1)) next[i] = (current[i - 1] + current[i + 1]) / 2;
        [current, next] = [next, current];
      }
      if (current !== grid) for (const i of parallel(grid.length)) grid[i] = current[i];
      for (let t = 0; t < steps; t++) fresh = halved(fresh);
      const pair = [current, next];
      for (let t = 0; t < steps; t++) for (const i of parallel(grid.length)) pair[t % 2][i] += pair[1 - (t % 2)][i];
      return [current === grid, next === grid, fresh];
    },
    () => [make(doubles(50)), 3],
  );
}

function halved(x) {
  const result = new x.constructor(Math.ceil(x.length / 2));
  for (const i of parallel(result.length)) result[i] = x[2 * i] + (x[2 * i + 1] ?? 0);
  return result;
}

testMatchesJavaScript(
  'one buffer as several types',
  (pixels, out, buffer) => {
    const words = new Uint32Array(pixels.buffer, pixels.byteOffset, pixels.length / 4);
    for (const i of parallel(words.length)) {
      words[i] ^= 0xff00ff;
      const float = new Float32Array(1),
        bits = new Int32Array(float.buffer);
      float[0] = i + 0.5;
      out[i] = bits[0] + new Uint8Array(buffer)[i];
    }
    return new Uint16Array(words.slice().buffer, 2, 3);
  },
  () => [
    integers(Uint8ClampedArray, 48, 5, 0, 256).subarray(8),
    new Float64Array(10),
    integers(Uint8Array, 10, 6, 0, 99).buffer,
  ],
);

testMatchesJavaScript(
  'Buffer and DataView',
  (bytes, view, out) => {
    const made = Buffer.alloc(out.length * 4, 1),
      own = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (const i of parallel(out.length)) {
      out[i] =
        bytes.readUInt32BE(i) +
        bytes.readInt16LE(i) +
        view.getInt8(i) +
        own.getUint16(i, true) +
        view.getFloat64(8 * i) +
        bytes.slice(i)[1];
      made.writeFloatLE(i / 4, 4 * i);
    }
    bytes.slice(2, 4).fill(300);
    own.setInt32(5, -2);
    own.setFloat64(12, 1.1, true);
    made.copy(bytes, 20, 4, 9);
    return [made, bytes.subarray(1, 4), Buffer.isBuffer(made), bytes.map((v) => v + 1)];
  },
  () => [
    Buffer.from(integers(Uint8Array, 30, 7, 0, 256)),
    new DataView(new Uint8Array(64).fill(63).buffer),
    new Float64Array(6),
  ],
);

const GRADIENTS = [
  [1, 1, 0],
  [-1, 1, 0.5],
  [1, -1, 2],
  [0, 3],
];
const PALETTE = [
  { rgb: [1, 2, 3], name: 'dark' },
  { rgb: [9, 8, 7], name: 'light' },
];
const COSTS = { 1: 10, 5: 0.5 };

testMatchesJavaScript(
  'nested tables',
  (x, out, matrix, rows) => {
    const local = [
      [1, 2],
      [3, 4],
    ];
    for (const i of parallel(x.length)) {
      const g = GRADIENTS[x[i] & 3],
        { rgb, name } = PALETTE[x[i] & 1];
      out[i] =
        g[0] +
        g[x[i] % g.length] +
        rgb[i % 3] +
        name.length +
        local[i & 1][x[i] & 1] +
        (COSTS[x[i]] ?? 0) +
        'abcdefgh'.charCodeAt(x[i]) +
        x.scale;
      for (let k = 0; k < matrix[i].length; k++) rows[i % 2][i] += matrix[i][k];
      matrix[i][0] = i / 2;
    }
  },
  () => [
    Object.assign(integers(Int32Array, 6, 8, 0, 8), { scale: 3 }),
    new Float64Array(6),
    Array.from({ length: 6 }, (_, i) => [i, 2, 3]),
    [new Float64Array(6), new Float64Array(6)],
  ],
);

testOnEachDevice('an array that outgrows its room is an error', (device) => {
  const grow = kernel(
    (x) => {
      for (const i of parallel(x.length)) {
        const items = [];
        while (items.length < x[i]) items.push(1);
        x[i] = items.length;
      }
    },
    { device },
  );
  assert.throws(() => grow(Int32Array.of(3, 600)), { name: 'RangeError', message: /room for 512 elements/ });
});

const TRIANGLES = Array.from({ length: 256 }, (_, k) => Array.from({ length: 2 + (k % 4) }, (_, j) => k * j));

testMatchesJavaScript(
  'long tables of rows',
  (x, matrix, out) => {
    for (const i of parallel(x.length)) {
      const [, second, third = 0.5] = TRIANGLES[x[i]];
      let sum = second + third;
      for (const corner of TRIANGLES[255 - x[i]]) sum += corner;
      for (const row of matrix) sum += row[i % 3] * row[0];
      out[i][0] = sum;
    }
    return matrix[x[0] % 100];
  },
  () => [
    integers(Uint8Array, 20, 9, 0, 256),
    Array.from({ length: 100 }, (_, k) => [k, 0.5, -k]),
    Array.from({ length: 20 }, () => [0]),
  ],
);

testMatchesJavaScript(
  'scratch arrays that outlive their round',
  (words, out, size) => {
    for (const w of parallel(out.length)) {
      let previous = new Array(size + 1),
        older = new Int32Array(40),
        old = older,
        small = [1, 0, 0, 0];
      for (let j = 0; j <= size; j++) previous[j] = j;
      for (let i = 1; i <= size; i++) {
        const row = [i, ...new Array(size).fill(0)],
          wide = new Int32Array(40),
          turned = [0, 0, 0, 0];
        for (let j = 1; j <= size; j++) {
          row[j] = Math.min(
            previous[j] + 1,
            row[j - 1] + 1,
            previous[j - 1] + +(words[w * size + i - 1] !== words[j - 1]),
          );
          wide[j] = older[j - 1] + old[j] + row[j];
        }
        turned[i % 4] = small[(i + 3) % 4] + row[1];
        previous = row;
        older = old;
        small = turned;
        if (row[size] & 1) old = wide;
      }
      out[w] = previous[size] + 100 * (old[3] + older[2]) + small[w % 4];
    }
  },
  () => [integers(Uint8Array, 18 * 9, 10, 0, 3), new Int32Array(9), 18],
);

testMatchesJavaScript(
  'the idioms that make plain arrays of any length',
  (x, n) => {
    const counts = new Array(n).fill(0);
    for (const i of parallel(x.length)) counts[x[i] % n]++;
    let most = 0;
    for (const i of parallel(n)) if (counts[i] > most) most = counts[i];
    return [
      most,
      [...Array(n)].map((_, k) => k / 2),
      Array(n)
        .fill()
        .map((_, k) => k),
      Array.from({ length: n }).map((_, k) => k > 1),
      Array.from(Array(n), (_, k) => -k),
      [-1, ...counts, x[0], ...x],
      counts.concat(counts, 5),
      counts.map((count) => (count > 1 ? count : undefined)),
    ];
  },
  () => [integers(Int32Array, 2000, 11, 0, 5000), 1500],
);

testMatchesJavaScript(
  'array variables that start short or empty',
  (x, steps) => {
    let sums = new Float64Array(3),
      previous;
    for (let t = 0; t < steps; t++) {
      const next = new Float64Array(3);
      for (const i of parallel(x.length)) next[i % 3] += x[i] + sums[0] + (previous ? previous[1] : 0);
      previous = sums;
      sums = next;
    }
    return [sums, previous];
  },
  () => [integers(Int32Array, 30, 12, 0, 9), 3],
);

testMatchesJavaScript(
  'an array that is chosen, changed and then indexed',
  (x) => {
    for (const i of parallel(x.length)) {
      const triple = x[i] > 4 ? [1, 2, 3] : [4, 5, x[i]];
      triple[0] += i;
      triple[i % 3] *= 2;
      x[i] = triple[0] + triple[2];
    }
  },
  () => [integers(Int32Array, 12, 13, 0, 9)],
);

testMatchesJavaScript(
  'rows that have replaced numbers are swapped and changed',
  (x, none) => {
    if (none.length > 1) [none[0], none[1]] = [none[1], none[0]];
    for (const i of parallel(none.length)) none[i][0] *= 2;
    for (const i of parallel(x.length)) {
      const rows = Array.from({ length: 3 }, (_, row) => [x[i], row]);
      const pivot = x[i] % 3;
      [rows[0], rows[pivot]] = [rows[pivot], rows[0]];
      for (let k = 0; k < i % 3; k++) rows[1][k] -= rows[0][k];
      x[i] = 10 * rows[1][0] + rows[1][1];
    }
  },
  () => [integers(Int32Array, 12, 14, 0, 9), []],
);

testMatchesJavaScript(
  'a part of one of two arrays is spread',
  (x, y) => {
    for (const i of parallel(y.length)) {
      const items = [...(i % 2 ? x : new Int32Array(40)).subarray(0, x[i]), i];
      y[i] = 10 * items.length + items[0];
    }
  },
  () => [integers(Int32Array, 12, 15, 0, 9), new Int32Array(12)],
);
