// Whole numerical programs, as users write them.
import { parallel } from '../../src/index.ts';
import { testMatchesJavaScript } from '../support/compare.ts';
import { integers, random, reals } from '../support/data.ts';

function gemver(
  n: number,
  alpha: number,
  beta: number,
  A: Float64Array,
  uv: Float64Array,
  y: Float64Array,
  z: Float64Array,
) {
  const u1 = uv.subarray(0, n),
    v1 = uv.subarray(n, 2 * n);
  const u2 = uv.subarray(2 * n, 3 * n),
    v2 = uv.subarray(3 * n);
  const x = new Float64Array(n);
  const w = new Float64Array(n);
  for (const i of parallel(n)) for (const j of parallel(n)) A[i * n + j] += u1[i] * v1[j] + u2[i] * v2[j];
  for (const i of parallel(n)) {
    let sum = 0;
    for (let j = 0; j < n; j++) sum += A[j * n + i] * y[j];
    x[i] = beta * sum + z[i];
  }
  for (const i of parallel(n)) {
    let sum = 0;
    for (const j of parallel(n)) sum += A[i * n + j] * x[j];
    w[i] = alpha * sum;
  }
  return w;
}

/** In-place Cholesky factor; only the lower triangle is read and written. */
function cholesky(a: Float64Array, n: number): number {
  let logDet = 0;
  for (let k = 0; k < n; k++) {
    const pivot = Math.sqrt(a[k * n + k]);
    a[k * n + k] = pivot;
    logDet += 2 * Math.log(pivot);
    for (const i of parallel(k + 1, n)) a[i * n + k] /= pivot;
    for (const i of parallel(k + 1, n)) {
      for (const j of parallel(k + 1, i + 1)) a[i * n + j] -= a[i * n + k] * a[j * n + k];
    }
  }
  return logDet;
}

function heat2d(grid: Float32Array, width: number, height: number, steps: number, kappa = 0.2): Float32Array {
  let current = grid;
  let next: Float32Array = grid.slice();
  for (let t = 0; t < steps; t++) {
    for (const y of parallel(1, height - 1)) {
      for (const x of parallel(1, width - 1)) {
        const c = y * width + x;
        next[c] =
          current[c] +
          kappa * (current[c - 1] + current[c + 1] + current[c - width] + current[c + width] - 4 * current[c]);
      }
    }
    [current, next] = [next, current];
  }
  return current;
}

function randomGraph(nodes: number, maxDegree: number, seed: number) {
  const next = random(seed);
  const offsets = new Int32Array(nodes + 1);
  const targets: number[] = [];
  for (let v = 0; v < nodes; v++) {
    for (let d = Math.floor(next() * (maxDegree + 1)); d > 0; d--) targets.push(Math.floor(next() * nodes));
    offsets[v + 1] = targets.length;
  }
  return [offsets, Int32Array.from(targets)];
}

function pageRank(offsets: Int32Array, targets: Int32Array, rounds: number) {
  const DAMPING = 0.85;
  const n = offsets.length - 1;
  const rank = new Float64Array(n).fill(1);
  const inflow = new Float64Array(n);
  for (let round = 0; round < rounds; round++) {
    let dangling = 0;
    for (const v of parallel(n)) {
      const degree = offsets[v + 1] - offsets[v];
      if (degree === 0) {
        dangling += rank[v];
        continue;
      }
      for (let e = offsets[v]; e < offsets[v + 1]; e++) inflow[targets[e]] += rank[v] / degree;
    }
    for (const v of parallel(n)) {
      rank[v] = 1 - DAMPING + DAMPING * (inflow[v] + dangling / n);
      inflow[v] = 0;
    }
  }
  return rank;
}

function breadthFirst(offsets: Int32Array, targets: Int32Array, level: Int32Array, source: number) {
  const n = level.length;
  let frontier = new Int32Array(n),
    upcoming = new Int32Array(n);
  const tail = new Int32Array(1);
  level.fill(-1);
  level[source] = 0;
  frontier[0] = source;
  let depth = 0,
    reached = 0;
  for (let size = 1; size > 0; size = tail[0]) {
    reached += size;
    depth++;
    tail[0] = 0;
    for (const f of parallel(size)) {
      const v = frontier[f];
      for (const e of parallel(offsets[v], offsets[v + 1])) {
        const w = targets[e];
        if (Atomics.compareExchange(level, w, -1, depth) === -1) upcoming[Atomics.add(tail, 0, 1)] = w;
      }
    }
    const spent = frontier;
    frontier = upcoming;
    upcoming = spent;
  }
  return { depth, reached };
}

const CDF_TERMS = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153];

function normalCdf(x: number): number {
  const t = 1 / (1 + 0.2316419 * Math.abs(x));
  let poly = 0;
  for (const c of CDF_TERMS) poly = (poly + c) * t;
  const tail = (poly * Math.exp(-0.5 * x * x)) / Math.sqrt(2 * Math.PI);
  return x >= 0 ? 1 - tail : tail;
}

interface Market {
  rate: number;
  volatility: number;
}

function blackScholes(
  spot: Float32Array,
  strike: Float32Array,
  years: Float32Array,
  call: Float32Array,
  put: Float32Array,
  { rate, volatility }: Market,
) {
  for (const i of parallel(spot.length)) {
    const spread = volatility * Math.sqrt(years[i]);
    const d1 = (Math.log(spot[i] / strike[i]) + (rate + volatility ** 2 / 2) * years[i]) / spread;
    const d2 = d1 - spread;
    const discounted = strike[i] * Math.exp(-rate * years[i]);
    call[i] = spot[i] * normalCdf(d1) - discounted * normalCdf(d2);
    put[i] = discounted * normalCdf(-d2) - spot[i] * normalCdf(-d1);
  }
}

const clamp = (v: number, lo: number, hi: number) => (v < lo ? lo : v > hi ? hi : v);
const SHARPEN = [
  [-1, -2, -1],
  [-2, 20, -2],
  [-1, -2, -1],
];

function sharpen(src: Uint8ClampedArray, dst: Uint8ClampedArray, width: number, height: number) {
  for (const y of parallel(height)) {
    for (const x of parallel(width)) {
      const rgb = [0, 0, 0];
      for (let dy = -1; dy <= 1; dy++) {
        for (let dx = -1; dx <= 1; dx++) {
          const at = 4 * (clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1));
          for (let c = 0; c < 3; c++) rgb[c] += SHARPEN[dy + 1][dx + 1] * src[at + c];
        }
      }
      const o = 4 * (y * width + x);
      for (let c = 0; c < 3; c++) dst[o + c] = rgb[c] / 8;
      dst[o + 3] = src[o + 3];
    }
  }
}

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let c = byte;
  for (let bit = 0; bit < 8; bit++) c = c & 1 ? 0xedb88320 ^ (c >>> 1) : c >>> 1;
  return c;
});

function crc32(bytes: Uint8Array): number {
  let crc = ~0;
  for (const byte of bytes) crc = CRC_TABLE[(crc ^ byte) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

function checksumChunks(data: Uint8Array, chunk: number): Uint32Array {
  const sums = new Uint32Array(Math.ceil(data.length / chunk));
  for (const start of parallel(0, data.length, chunk)) sums[start / chunk] = crc32(data.subarray(start, start + chunk));
  return sums;
}

function fnv1a(key: number, basis: number): number {
  let hash = basis;
  for (let shift = 0; shift < 32; shift += 8) hash = Math.imul(hash ^ ((key >>> shift) & 255), 16777619);
  return hash >>> 0;
}

function bloomFilter(members: Uint32Array, probes: Uint32Array, filter: Uint32Array, hashes: number): number {
  const bits = filter.length * 32;
  const bitFor = (key: number, k: number) => (fnv1a(key, 2166136261) + k * fnv1a(key, 0x9747b28c)) % bits;
  for (const i of parallel(members.length)) {
    for (let k = 0; k < hashes; k++) {
      const bit = bitFor(members[i], k);
      filter[bit >>> 5] |= 1 << bit;
    }
  }
  let positives = 0;
  for (const i of parallel(probes.length)) {
    let k = 0;
    while (k < hashes && filter[bitFor(probes[i], k) >>> 5] & (1 << bitFor(probes[i], k))) k++;
    if (k === hashes) positives++;
  }
  return positives;
}

function kMeansStep(points: Float64Array, centres: Float64Array, labels: Uint8Array, dim: number): [number, number] {
  const k = centres.length / dim;
  const sums = new Float64Array(centres.length);
  const counts = new Int32Array(k);
  let inertia = 0;
  let moved = 0;
  for (const p of parallel(labels.length)) {
    let best = 0,
      bestDistance = Infinity;
    for (let c = 0; c < k; c++) {
      let distance = 0;
      for (let d = 0; d < dim; d++) distance += (points[p * dim + d] - centres[c * dim + d]) ** 2;
      if (distance < bestDistance) [best, bestDistance] = [c, distance];
    }
    if (labels[p] !== best) moved++;
    labels[p] = best;
    inertia += bestDistance;
    counts[best]++;
    for (let d = 0; d < dim; d++) sums[best * dim + d] += points[p * dim + d];
  }
  for (const c of parallel(k)) {
    if (counts[c] === 0) continue;
    for (const d of parallel(dim)) centres[c * dim + d] = sums[c * dim + d] / counts[c];
  }
  return [inertia, moved];
}

function bitReverse(re: Float64Array, im: Float64Array) {
  const bits = 31 - Math.clz32(re.length);
  for (const i of parallel(re.length)) {
    let j = 0;
    for (let b = 0; b < bits; b++) j |= ((i >> b) & 1) << (bits - 1 - b);
    if (i < j) {
      [re[i], re[j]] = [re[j], re[i]];
      [im[i], im[j]] = [im[j], im[i]];
    }
  }
}

function fft(re: Float64Array, im: Float64Array) {
  bitReverse(re, im);
  for (let half = 1; half < re.length; half *= 2) {
    for (const block of parallel(0, re.length, 2 * half)) {
      for (const k of parallel(half)) {
        const angle = (-Math.PI * k) / half;
        const a = block + k,
          b = a + half;
        const tr = re[b] * Math.cos(angle) - im[b] * Math.sin(angle);
        const ti = re[b] * Math.sin(angle) + im[b] * Math.cos(angle);
        re[b] = re[a] - tr;
        im[b] = im[a] - ti;
        re[a] += tr;
        im[a] += ti;
      }
    }
  }
}

function editDistance(a: Uint8Array, b: Uint8Array, table: Uint16Array): number {
  const rows = a.length,
    cols = b.length,
    stride = cols + 1;
  for (const i of parallel(rows + 1)) table[i * stride] = i;
  for (const j of parallel(cols + 1)) table[j] = j;
  for (let diagonal = 2; diagonal <= rows + cols; diagonal++) {
    for (const i of parallel(Math.max(1, diagonal - cols), Math.min(rows, diagonal - 1) + 1)) {
      const j = diagonal - i;
      const at = i * stride + j;
      table[at] = Math.min(
        table[at - 1] + 1,
        table[at - stride] + 1,
        table[at - stride - 1] + Number(a[i - 1] !== b[j - 1]),
      );
    }
  }
  return table[rows * stride + cols];
}

function equalize(pixels: Uint8ClampedArray): Uint32Array {
  const cumulative = new Uint32Array(256);
  for (const i of parallel(pixels.length)) cumulative[pixels[i]]++;
  for (let v = 1; v < 256; v++) cumulative[v] += cumulative[v - 1];
  for (const i of parallel(pixels.length)) pixels[i] = (255 * cumulative[pixels[i]]) / pixels.length;
  return cumulative;
}

function describe(samples: Float64Array, flags: Uint16Array) {
  let sum = 0,
    squares = 0,
    negatives = 0;
  let low = Infinity,
    high = -Infinity;
  let everyFlag = 0xffff,
    anyFlag = 0,
    parity = 0;
  for (const i of parallel(samples.length)) {
    const x = samples[i];
    sum += x;
    squares = squares + x * x;
    low = Math.min(low, x);
    high = Math.max(high, x);
    if (x < 0) ++negatives;
    everyFlag &= flags[i];
    anyFlag |= flags[i];
    parity ^= flags[i];
  }
  const mean = sum / samples.length;
  return { mean, variance: squares / samples.length - mean * mean, low, high, negatives, everyFlag, anyFlag, parity };
}

const cases = [
  {
    name: 'gemver',
    fn: gemver,
    tolerance: 1e-12,
    args: () => [
      67,
      1.5,
      1.2,
      reals(Float64Array, 67 * 67, 1, -1, 1),
      reals(Float64Array, 4 * 67, 2, -1, 1),
      reals(Float64Array, 67, 3),
      reals(Float64Array, 67, 4),
    ],
  },
  {
    name: 'cholesky',
    fn: cholesky,
    tolerance: 1e-12,
    args: () => [reals(Float64Array, 41 * 41, 5, -1, 1).map((v, i) => (i % 42 === 0 ? 50 + v : v)), 41],
  },
  { name: 'heat 2d', fn: heat2d, tolerance: 1e-5, args: () => [reals(Float32Array, 53 * 37, 6, 0, 100), 53, 37, 15] },
  { name: 'page rank', fn: pageRank, tolerance: 1e-12, args: () => [...randomGraph(503, 7, 7), 12] },
  { name: 'breadth-first search', fn: breadthFirst, args: () => [...randomGraph(2003, 5, 8), new Int32Array(2003), 3] },
  {
    name: 'black-scholes',
    fn: blackScholes,
    tolerance: 1e-4,
    args: () => [
      reals(Float32Array, 1009, 9, 20, 60),
      reals(Float32Array, 1009, 10, 20, 60),
      reals(Float32Array, 1009, 11, 0.25, 5),
      new Float32Array(1009),
      new Float32Array(1009),
      { rate: 0.03, volatility: 0.28 },
    ],
  },
  {
    name: 'sharpen',
    fn: sharpen,
    args: () => [integers(Uint8ClampedArray, 4 * 45 * 31, 12, 0, 256), new Uint8ClampedArray(4 * 45 * 31), 45, 31],
  },
  { name: 'crc32 of chunks', fn: checksumChunks, args: () => [integers(Uint8Array, 20011, 13, 0, 256), 97] },
  {
    name: 'bloom filter',
    fn: bloomFilter,
    args: () => [
      integers(Uint32Array, 701, 14, 0, 5000),
      integers(Uint32Array, 1201, 15, 0, 5000),
      new Uint32Array(211),
      4,
    ],
  },
  {
    name: 'k-means step',
    fn: kMeansStep,
    tolerance: 1e-12,
    args: () => [
      reals(Float64Array, 997 * 3, 16, -5, 5),
      reals(Float64Array, 7 * 3, 17, -5, 5),
      integers(Uint8Array, 997, 18, 0, 7),
      3,
    ],
  },
  {
    name: 'radix-2 fft',
    fn: fft,
    tolerance: 1e-12,
    args: () => [reals(Float64Array, 1024, 19, -1, 1), reals(Float64Array, 1024, 20, -1, 1)],
  },
  {
    name: 'edit distance wavefront',
    fn: editDistance,
    args: () => [integers(Uint8Array, 83, 21, 0, 4), integers(Uint8Array, 59, 22, 0, 4), new Uint16Array(84 * 60)],
  },
  { name: 'histogram equalization', fn: equalize, args: () => [integers(Uint8ClampedArray, 101 * 77, 23, 70, 150)] },
  {
    name: 'summary statistics',
    fn: describe,
    tolerance: 1e-12,
    args: () => [
      reals(Float64Array, 10007, 24, -3, 5),
      integers(Uint16Array, 10007, 25, 0, 4096).map((f) => (f | 0x24) & ~0x100),
    ],
  },
];

for (const { name, fn, args, tolerance } of cases) testMatchesJavaScript(name, fn, args, { tolerance });
