// Indices that come from data: updates of a few bins, and gathers.
import { parallel } from 'derecho';
import { blankDoubles, blankFloats, randomBytes, randomDoubles, randomFloats, randomIndices } from '../data.ts';
import { workload } from '../workload.ts';

const common = { size: { gpu: 100_000_007, cpu: 20_000_003 }, describe: String };

const binOf = (value: number, bins: number): number => Math.min(Math.floor(value * bins), bins - 1);

const floatBins = workload({
  ...common,
  name: 'bins/of-f64-values',
  loop(values: Float64Array, counts: Int32Array) {
    counts.fill(0);
    for (const i of parallel(values.length)) counts[binOf(values[i], counts.length)] += 1;
  },
  setUp(n) {
    const [values, counts, expected] = [randomDoubles(n), new Int32Array(1000).fill(-1), new Int32Array(1000)];
    for (let i = 0; i < n; i++) expected[binOf(values[i], 1000)]++;
    return { args: [values, counts], expect: [{ output: counts, at: (bin) => expected[bin] }] };
  },
  tolerance: 0,
});

const channelBins = workload({
  ...common,
  name: 'bins/three-channels',
  loop(pixels: Uint8Array, counts: Int32Array, n: number) {
    for (const bin of parallel(counts.length)) counts[bin] = 0;
    for (const pixel of parallel(n))
      for (let channel = 0; channel < 3; channel++) counts[64 * channel + (pixels[3 * pixel + channel] >> 2)]++;
  },
  setUp(n) {
    const [pixels, counts, expected] = [randomBytes(3 * n), new Int32Array(192).fill(-1), new Int32Array(192)];
    for (let i = 0; i < 3 * n; i++) expected[64 * (i % 3) + (pixels[i] >> 2)]++;
    return { args: [pixels, counts, n], expect: [{ output: counts, at: (bin) => expected[bin] }] };
  },
  tolerance: 0,
});

const interpolation = workload({
  ...common,
  name: 'gather/interpolation',
  loop(x: Float32Array, table: Float32Array, out: Float32Array) {
    for (const i of parallel(x.length)) {
      const place = x[i] * (table.length - 1);
      const below = Math.floor(place);
      out[i] = table[below] + (place - below) * (table[below + 1] - table[below]);
    }
  },
  setUp(n) {
    const [x, table, out] = [randomFloats(n), randomFloats(1025, 1), blankFloats(n)];
    function at(i: number): number {
      const [below, share] = [(x[i] * 1024) | 0, (x[i] * 1024) % 1];
      return (1 - share) * table[below] + share * table[below + 1];
    }
    return { args: [x, table, out], expect: [{ output: out, at }] };
  },
  tolerance: 1e-6,
});

const lookUp = workload({
  ...common,
  name: 'gather/look-up-f64',
  loop(keys: Int32Array, prices: Float64Array, out: Float64Array, first: number) {
    for (const i of parallel(first, keys.length)) out[i - first] = keys[i] % 5 === 0 ? 0 : prices[keys[i]];
  },
  setUp(n) {
    const [keys, prices, out] = [randomIndices(n + 1, 20_011), randomDoubles(20_011), blankDoubles(n)];
    const at = (i: number): number => Math.sign(keys[i + 1] % 5) * prices[keys[i + 1]];
    return { args: [keys, prices, out, 1], expect: [{ output: out, at }] };
  },
  tolerance: 0,
});

export default [floatBins, channelBins, interpolation, lookUp];
