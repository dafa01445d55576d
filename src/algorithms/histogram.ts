import { truncateToInt32 } from '../language/primitives.ts';
import { parallel } from '../language/ranges.ts';
import type { DeviceArray } from '../runtime/device-array.ts';
import { brief } from '../support/messages.ts';
import { FINITE, requireOptions } from '../support/rules.ts';
import { type AlgorithmOptions, COMMON_RULES, deviceFor, highestPrecision, kernels, type WithOut } from './kernels.ts';
import { Workspace } from './memory.ts';
import { type AlgorithmArray, type Items, operand, output, requireCountable, typeOf } from './operands.ts';
import type { TypedArray } from '../language/arrays.ts';

export interface HistogramOptions extends AlgorithmOptions {
  /** Where the first bin starts. Default 0. */
  readonly min?: number | undefined;
  /** Where the last bin ends. It is not counted. By default each bin has the width 1. */
  readonly max?: number | undefined;
}

const HISTOGRAM_RULES = { min: FINITE, max: FINITE, ...COMMON_RULES };
const MAX_BINS = 2 ** 31 - 1;

/** With `isDirect`, the elements and `min` are whole, and each bin has the width 1. */
function countBins(isDirect: boolean, x: Items, min: number, max: number, out: Items): void {
  const bins = out.length;
  for (const bin of parallel(bins)) out[bin] = 0;
  for (const i of parallel(x.length)) {
    const value = Number(x[i]);
    const offset = value - min;
    if (isDirect) {
      if (offset >= 0 && offset < bins) out[offset]++;
    } else if (value >= min && value < max) {
      // Rounding can carry the last few past the end.
      out[Math.min(truncateToInt32(Math.floor((offset * bins) / (max - min))), bins - 1)]++;
    }
  }
}

const counter = kernels(countBins, { specialize: [0] }, highestPrecision);

/** Counts the elements in each of `bins` equal parts of the range from `min` up to `max`. NaN and the others count nowhere. */
export function histogram<Out extends AlgorithmArray<Uint32Array>>(
  array: AlgorithmArray,
  bins: number,
  options: HistogramOptions & { readonly out: Out },
): Out;
export function histogram<Array extends AlgorithmArray>(
  array: Array,
  bins: number,
  options?: HistogramOptions,
): Array extends TypedArray ? Uint32Array : DeviceArray<Uint32Array>;
export function histogram(array: unknown, bins: number, options: WithOut<HistogramOptions> = {}): unknown {
  if (!Number.isInteger(bins) || bins < 1 || bins > MAX_BINS)
    throw new RangeError(`The number of bins must be a whole number from 1 to ${MAX_BINS}, not ${brief(bins)}.`);
  requireOptions(options, HISTOGRAM_RULES, "histogram's", '{ min: -1, max: 1 }');
  const { min = 0, max = min + bins } = options;
  if (!(min < max)) throw new RangeError(`\`min\` is ${min}, which is not below \`max\`, ${max}.`);
  const given = output(options.out, 'Uint32Array', bins);
  const x = operand(array, 'The array to count');
  requireCountable(x, 'The array to count');
  const device = deviceFor([x, given], options.device);
  const reach = (max - min) * bins;
  if (!Number.isFinite(device.features.f64 ? reach : Math.fround(reach)))
    throw new RangeError(`The range from ${min} to ${max} is too wide for ${bins} bins.`);
  return Workspace.during(device, (space) => {
    const out = given ?? space.result(x, 'Uint32Array', bins);
    const isDirect = /^(Int|Uint)/.test(typeOf(x)) && Number.isSafeInteger(min) && max - min === bins;
    counter(device)(isDirect, space.apartFrom(out, x), min + 0, max + 0, out);
    return options.out ?? out;
  });
}
