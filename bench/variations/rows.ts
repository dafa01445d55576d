// A fold for each row or column: sums kept in memory, inner reductions, and rows of uneven length.
import { parallel } from 'derecho';
import { blankDoubles, blankFloats, randomDoubles, randomFloats } from '../data.ts';
import { byCell, sumOver, workload } from '../workload.ts';
import { unevenRows } from '../workloads/spmv.ts';

const widthOf = (height: number): number => Math.floor(0.8 * height) + 1;
const matrix = {
  size: { gpu: 11_003, cpu: 5003 },
  describe: (height: number) => `${height} × ${widthOf(height)}`,
  tolerance: 1e-5,
};
const sparse = { size: { gpu: 3_000_017, cpu: 1_000_003 }, describe: (n: number) => `${n} rows`, tolerance: 1e-5 };

const columnSums = workload({
  ...matrix,
  name: 'accumulator/columns',
  loop(a: Float32Array, totals: Float32Array, height: number) {
    const width = totals.length;
    for (const x of parallel(width)) {
      totals[x] = 0;
      for (let y = 0; y < height; y++) totals[x] += a[y * width + x];
    }
  },
  setUp(height) {
    const width = widthOf(height);
    const [a, totals] = [randomFloats(height * width), blankFloats(width)];
    const at = (x: number): number => sumOver(height, (y) => a[y * width + x]);
    return { args: [a, totals, height], expect: [{ output: totals, at }] };
  },
});

const horner = workload({
  name: 'accumulator/horner-f64',
  size: { gpu: 20_000_003, cpu: 1_000_003 },
  describe: String,
  loop(x: Float64Array, coefficients: Float64Array, out: Float64Array) {
    for (const i of parallel(x.length)) {
      out[i] = 0;
      for (const coefficient of coefficients) out[i] = out[i] * x[i] + coefficient;
    }
  },
  setUp(n) {
    const [x, coefficients, out] = [randomDoubles(n), randomDoubles(200, 1), blankDoubles(n)];
    const at = (i: number): number => coefficients.reduce((total, coefficient) => total * x[i] + coefficient);
    return { args: [x, coefficients, out], expect: [{ output: out, at }], flops: 400 * n };
  },
  tolerance: 0,
});

function norm(row: Float64Array): number {
  let squares = 0;
  for (const value of row) squares += value * value;
  return Math.sqrt(squares);
}

const norms = workload({
  ...matrix,
  name: 'rows/norms-f64',
  loop(a: Float64Array, out: Float64Array, width: number) {
    for (const y of parallel(out.length)) out[y] = norm(a.subarray(y * width, (y + 1) * width));
  },
  setUp(height) {
    const width = widthOf(height);
    const [a, out] = [randomDoubles(height * width), blankDoubles(height)];
    const at = (y: number): number => Math.sqrt(sumOver(width, (x) => a[y * width + x] * a[y * width + x]));
    return { args: [a, out, width], expect: [{ output: out, at }] };
  },
  tolerance: 0,
});

const layerNorm = workload({
  ...matrix,
  name: 'rows/layer-norm',
  loop(a: Float32Array, out: Float32Array, height: number, width: number) {
    for (const y of parallel(height)) {
      const first = y * width;
      let total = 0;
      for (const at of parallel(first, first + width)) total += a[at];
      const mean = total / width;
      let squares = 0;
      for (const x of parallel(width)) squares += (a[first + x] - mean) ** 2;
      const scale = 1 / Math.sqrt(squares / width);
      for (const x of parallel(width)) out[first + x] = (a[first + x] - mean) * scale;
    }
  },
  setUp(height) {
    const width = widthOf(height);
    const [a, out] = [randomFloats(height * width), blankFloats(height * width)];
    const at = byCell(width, (y, x) => {
      const mean = sumOver(width, (k) => a[y * width + k]) / width;
      return (a[y * width + x] - mean) / Math.sqrt(sumOver(width, (k) => (a[y * width + k] - mean) ** 2) / width);
    });
    return { args: [a, out, height, width], expect: [{ output: out, at }] };
  },
  tolerance: 2e-5,
});

const segmentMaxima = workload({
  ...sparse,
  name: 'uneven/segment-maxima',
  loop(ends: Int32Array, values: Float32Array, out: Float32Array) {
    for (const segment of parallel(1, ends.length)) {
      let largest = 0;
      let at = ends[segment - 1];
      while (at < ends[segment]) largest = Math.max(largest, values[at++]);
      out[segment - 1] = largest;
    }
  },
  setUp(n) {
    const { rowStart } = unevenRows(n);
    const [values, out] = [randomFloats(rowStart[n]), blankFloats(n)];
    const at = (i: number): number => Math.max(...values.subarray(rowStart[i], rowStart[i + 1]));
    return { args: [rowStart, values, out], expect: [{ output: out, at }] };
  },
  tolerance: 0,
});

const pageRank = workload({
  ...sparse,
  name: 'uneven/page-rank-f64',
  loop(firstLink: Int32Array, sources: Int32Array, rank: Float64Array, next: Float64Array) {
    for (const page of parallel(next.length)) {
      const count = firstLink[page + 1] - firstLink[page];
      let incoming = 0;
      for (let link = 0; link < count; link++) incoming += rank[sources[firstLink[page] + link]];
      next[page] = 0.15 + 0.85 * incoming;
    }
  },
  setUp(n) {
    const { rowStart, columns } = unevenRows(n);
    const [rank, next] = [randomDoubles(n), blankDoubles(n)];
    const at = (i: number): number =>
      0.15 + 0.85 * sumOver(rowStart[i + 1] - rowStart[i], (k) => rank[columns[rowStart[i] + k]]);
    return { args: [rowStart, columns, rank, next], expect: [{ output: next, at }] };
  },
  tolerance: 0,
});

export default [columnSums, horner, norms, layerNorm, segmentMaxima, pageRank];
