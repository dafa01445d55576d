// Folds over two parallel indices, and loops over data that every iteration walks.
import { parallel } from 'derecho';
import { blankDoubles, blankFloats, randomDoubles, randomFloats } from '../data.ts';
import { byCell, cube, sumOver, workload } from '../workload.ts';

function distance(p: Float32Array, i: number, q: Float32Array, j: number, dimensions: number): number {
  let squares = 0;
  for (let d = 0; d < dimensions; d++) squares += (p[i * dimensions + d] - q[j * dimensions + d]) ** 2;
  return Math.sqrt(squares);
}

const distances = workload({
  name: 'tiles/distances',
  size: { gpu: 6001, cpu: 1501 },
  describe: (n) => `${n} × ${n + 98} × 301`,
  loop(p: Float32Array, q: Float32Array, out: Float32Array, m: number, n: number, dimensions: number) {
    for (const j of parallel(n)) for (const i of parallel(m)) out[i * n + j] = distance(p, i, q, j, dimensions);
  },
  setUp(m) {
    const n = m + 98;
    const [p, q, out] = [randomFloats(m * 301, 0), randomFloats(n * 301, 1), blankFloats(m * n)];
    const at = byCell(n, (i, j) => distance(p, i, q, j, 301));
    return { args: [p, q, out, m, n, 301], expect: [{ output: out, at }], flops: 3 * m * n * 301 };
  },
  tolerance: 1e-5,
});

const minPlus = workload({
  name: 'tiles/min-plus',
  size: { gpu: 2503, cpu: 701 },
  describe: cube,
  loop(lengths: Float32Array, shorter: Float32Array, n: number) {
    for (const from of parallel(n))
      for (const to of parallel(n)) {
        let best = lengths[from * n + to];
        for (let via = 0; via < n; via++) best = Math.min(best, lengths[from * n + via] + lengths[via * n + to]);
        shorter[from * n + to] = best;
      }
  },
  setUp(n) {
    const [lengths, shorter] = [randomFloats(n * n), blankFloats(n * n)];
    const at = byCell(n, (i, j) =>
      Math.min(lengths[i * n + j], ...Array.from({ length: n }, (_, k) => lengths[i * n + k] + lengths[k * n + j])),
    );
    return { args: [lengths, shorter, n], expect: [{ output: shorter, at }], flops: 2 * n ** 3 };
  },
  tolerance: 1e-6,
});

const batched = workload({
  name: 'tiles/batched-layer-f64',
  size: { gpu: 1001, cpu: 301 },
  describe: (n) => `12 × ${n}³`,
  loop(x: Float64Array, weights: Float64Array, out: Float64Array, batches: number, n: number) {
    for (const batch of parallel(batches))
      for (const i of parallel(n))
        for (const j of parallel(n)) {
          const first = batch * n * n;
          let sum = -0.25 * n;
          for (let k = 0; k < n; k++) sum += x[first + i * n + k] * weights[first + k * n + j];
          out[first + i * n + j] = Math.max(sum, 0);
        }
  },
  setUp(n) {
    const [x, weights, out] = [randomDoubles(12 * n * n, 0), randomDoubles(12 * n * n, 1), blankDoubles(12 * n * n)];
    const at = byCell(n, (row, j) =>
      Math.max(
        0,
        x
          .subarray(row * n, row * n + n)
          .reduce((sum, value, k) => sum + value * weights[(row - (row % n) + k) * n + j], -0.25 * n),
      ),
    );
    return { args: [x, weights, out, 12, n], expect: [{ output: out, at }], flops: 24 * n ** 3 };
  },
  tolerance: 0,
});

const nearest = workload({
  name: 'shared/nearest-site',
  size: { gpu: 100_003, cpu: 20_011 },
  describe: (n) => `${n}²`,
  loop(points: Float32Array, sites: Float32Array, out: Float32Array) {
    for (const i of parallel(out.length)) {
      let least = Infinity;
      for (let at = 0; at < sites.length; at += 2) {
        const [dx, dy] = [sites[at] - points[2 * i], sites[at + 1] - points[2 * i + 1]];
        if (dx * dx + dy * dy < least) least = dx * dx + dy * dy;
      }
      out[i] = least;
    }
  },
  setUp(n) {
    const [points, sites, out] = [randomFloats(2 * n, 0), randomFloats(2 * n, 1), blankFloats(n)];
    function at(i: number): number {
      let least = Infinity;
      for (let j = 0; j < n; j++)
        least = Math.min(least, (sites[2 * j] - points[2 * i]) ** 2 + (sites[2 * j + 1] - points[2 * i + 1]) ** 2);
      return least;
    }
    return { args: [points, sites, out], expect: [{ output: out, at }], flops: 6 * n * n };
  },
  tolerance: 1e-6,
});

const bump = (gap: number): number => Math.max(0, 1 - gap * gap);

const density = workload({
  name: 'shared/density-f64',
  size: { gpu: 70_001, cpu: 14_009 },
  describe: (n) => `${n}²`,
  loop(samples: Float64Array, weights: Float64Array, out: Float64Array, sharpness: number) {
    for (const i of parallel(out.length))
      out[i] = samples.reduce((total, sample, j) => total + weights[j] * bump(sharpness * (sample - samples[i])), 0);
  },
  setUp(n) {
    const [samples, weights, out] = [randomDoubles(n, 0), randomDoubles(n, 1), blankDoubles(n)];
    const at = (i: number): number => sumOver(n, (j) => weights[j] * bump(7.5 * (samples[j] - samples[i])));
    return { args: [samples, weights, out, 7.5], expect: [{ output: out, at }], flops: 7 * n * n };
  },
  tolerance: 0,
});

export default [distances, minPlus, batched, nearest, density];
