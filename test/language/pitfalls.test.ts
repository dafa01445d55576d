/* oxlint-disable block-scoped-var */
// Kinds of fault that users have reported against other kernel compilers.
import { parallel } from '../../src/index.ts';
import { testMatchesJavaScript } from '../support/compare.ts';

function quotients(top: Float32Array, bottom: Float32Array, out: Float32Array) {
  for (const i of parallel(out.length)) out[i] = top[i] / bottom[i];
}

function cellOf(position: Int32Array, size: number, out: Int32Array) {
  for (const i of parallel(out.length)) out[i] = Math.floor(position[i] / size);
}

function remainders(v: Int32Array, n: number, out: Int32Array) {
  for (const i of parallel(out.length)) out[i] = v[i] % n;
}

function tagged(v: Int32Array, weight: Float32Array, out: Int32Array) {
  for (const i of parallel(out.length)) if (weight[i] > 0) out[i] = v[i] | 0x40000000;
}

function sumOfOdds(weight: Float32Array): number {
  let total = 0;
  for (const k of parallel(weight.length)) if (weight[k] > 0) total += 2 * k + 1;
  return total;
}

function powers(v: Float32Array, exponent: number, out: Float32Array) {
  for (const i of parallel(out.length)) out[i] = Math.pow(v[i], exponent);
}

function longLoop(limit: Int32Array, out: Int32Array) {
  for (const i of parallel(out.length)) {
    let steps = 0;
    while (steps * 3 < limit[i]) steps++;
    out[i] = steps;
  }
}

function sumOfOthers(v: Float32Array, n: number, out: Float32Array) {
  for (const i of parallel(n)) {
    let sum = 0;
    for (let k = 0; k < n; k++) {
      if (k === i) continue;
      sum += v[k];
    }
    out[i] = sum;
  }
}

function halvings(v: Int32Array, out: Int32Array) {
  for (const i of parallel(out.length)) {
    let x = v[i],
      count = 0;
    while (true) {
      if (x <= 1) break;
      x >>= 1;
      count++;
    }
    out[i] = count;
  }
}

function swapPairs(v: Float64Array) {
  for (const i of parallel(v.length / 2)) {
    const left = v[2 * i],
      right = v[2 * i + 1];
    v[2 * i] = right + 0.5;
    v[2 * i + 1] = left + 0.5;
  }
}

function minified(t: Float64Array, o: Float64Array) {
  for (const i of parallel(o.length)) {
    for (var e = 0, r = 0, n = i; n < t.length;) (t[n] > 0 && ((e += t[n]), r++), n++);
    o[i] = r ? e / r : -1;
  }
}

function nestedFunction(v: Float32Array, out: Float32Array) {
  function bump(x: number) {
    return x > 1 ? x + 1 : 0;
  }
  for (const i of parallel(out.length)) out[i] = bump(v[i]);
}

const bundledModule = { area: (r: number) => 3 * r * r };
function bundledImport(r: Float32Array, out: Float32Array) {
  for (const i of parallel(out.length)) out[i] = (0, bundledModule.area)(r[i]);
}

class Filters {
  static halve(v: Float32Array) {
    for (const i of parallel(v.length)) v[i] /= 2;
  }
}

function keywordNames(kernel: Float32Array, global: number, out: Float32Array) {
  for (const i of parallel(out.length)) {
    const half = 0.5,
      local = kernel[i],
      struct = local * global,
      float = struct * half;
    out[i] = float;
  }
}

function total(v: Float64Array): number {
  let sum = 100;
  for (const i of parallel(v.length)) sum += v[i];
  return sum;
}

function tally(keys: Int32Array, bins: Int32Array) {
  for (const i of parallel(keys.length)) bins[keys[i]] += 1;
}

function offset(source: Float32Array, by: number, out: Float32Array) {
  for (const i of parallel(out.length)) out[i] = source[i] + by;
}

function partlyWritten(out: Float32Array) {
  for (const i of parallel(out.length)) if (i % 3 === 0) out[i] = -1;
}

function roots(v: Float64Array, out: Float64Array) {
  for (const i of parallel(out.length)) {
    if (v[i] < 0) throw new RangeError('negative input');
    out[i] = Math.sqrt(v[i]);
  }
}

function heads(n: number): boolean {
  const coin = () => (Math.random() < 0.1 ? 1 : 0);
  let count = 0;
  for (const _ of parallel(n)) count += coin();
  return Math.abs(count / n - 0.1) < 0.005;
}

const f32 = (...values: number[]) => Float32Array.from(values);
const f64 = (...values: number[]) => Float64Array.from(values);
const i32 = (...values: number[]) => Int32Array.from(values);

const cases = [
  {
    name: 'quotients',
    fn: quotients,
    args: () => [f32(-300, -9, 300), f32(-1200, 3, 1200), f32(0, 0, 0)],
    tolerance: 1e-6,
  },
  { name: 'cellOf', fn: cellOf, args: () => [i32(-1, -8, -9, 9), 8, i32(0, 0, 0, 0)] },
  { name: 'remainders', fn: remainders, args: () => [i32(-2, -11, 11), 5, i32(0, 0, 0)] },
  { name: 'tagged', fn: tagged, args: () => [i32(1, 77), f32(1, 1), i32(0, 0)] },
  { name: 'sumOfOdds', fn: sumOfOdds, args: () => [new Float32Array(90001).fill(1)] },
  { name: 'powers', fn: powers, args: () => [f32(-2, -0.5, 3), 5, f32(0, 0, 0)], tolerance: 1e-6 },
  { name: 'longLoop', fn: longLoop, args: () => [i32(30, 150000), i32(0, 0)] },
  { name: 'sumOfOthers', fn: sumOfOthers, args: () => [f32(1, 10, 100), 3, f32(0, 0, 0)] },
  { name: 'halvings', fn: halvings, args: () => [i32(1, 8, 1000), i32(9, 9, 9)] },
  { name: 'swapPairs', fn: swapPairs, args: () => [f64(1, 2, 3, 4)] },
  { name: 'minified', fn: minified, args: () => [f64(2, -5, 6, -1), f64(0, 0, 0, 0)] },
  { name: 'nestedFunction', fn: nestedFunction, args: () => [f32(1, 2), f32(9, 9)] },
  { name: 'bundledImport', fn: bundledImport, args: () => [f32(1, 2), f32(0, 0)] },
  { name: 'staticMethod', fn: Filters.halve, args: () => [f32(2, 6)] },
  { name: 'keywordNames', fn: keywordNames, args: () => [f32(1, 3), 4, f32(0, 0)] },
  ...[0, 1, 257, 65537].map((n) => ({ name: `total${n}`, fn: total, args: () => [new Float64Array(n).fill(2)] })),
  { name: 'tally', fn: tally, args: () => [Int32Array.from({ length: 90001 }, (_, k) => k % 3), i32(0, 0, 0)] },
  { name: 'inPlace', fn: offset, args: (v = f32(1, 2)) => [v, 10, v] },
  { name: 'partlyWritten', fn: partlyWritten, args: () => [f32(1, 2, 3, 4, 5)] },
  { name: 'roots', fn: roots, args: () => [f64(4, 9, -1), f64(0, 0, 0)] },
  { name: 'heads', fn: heads, args: () => [200000] },
];

for (const { name, fn, args, tolerance } of cases) testMatchesJavaScript(name, fn, args, { tolerance });
