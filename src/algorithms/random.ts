// Random numbers that depend only on the seed and their index.
import { RULES } from '../api/options.ts';
import { parallel } from '../language/ranges.ts';
import { FINITE, requireOptions, type Rules } from '../support/rules.ts';
import { DOUBLE, type FloatFormat, normals, SINGLE, uniforms } from './distributions.ts';
import { deviceFor, type AlgorithmOptions, kernels } from './kernels.ts';
import { type AlgorithmArray, type Items, operand, typeOf } from './operands.ts';
import { philox } from './philox.ts';

type Floats = Float32Array | Float64Array;

interface RandomOptions extends AlgorithmOptions {
  /** A whole number. One seed gives the same numbers on every device. Default: a new one at each call. */
  readonly seed?: number | undefined;
}

export interface UniformOptions extends RandomOptions {
  /** Default 0. */
  readonly min?: number | undefined;
  /** The numbers stay below it. Default 1. */
  readonly max?: number | undefined;
}

export interface NormalOptions extends RandomOptions {
  /** Default 0. */
  readonly mean?: number | undefined;
  /** The standard deviation. Default 1. */
  readonly deviation?: number | undefined;
}

const UNIFORM_RULES: Rules<UniformOptions> = { seed: RULES.seed, min: FINITE, max: FINITE, device: RULES.device };
const NORMAL_RULES: Rules<NormalOptions> = {
  seed: RULES.seed,
  mean: FINITE,
  deviation: ['a finite number that is not negative', (value) => Number.isFinite(value) && (value as number) >= 0],
  device: RULES.device,
};

/** Each counter gives 16 bytes of `out`. Each distribution has counters of its own. */
function fillRandomly(out: Items, format: FloatFormat, isNormal: boolean, seed: number, a: number, b: number): void {
  const width = 16 / out.BYTES_PER_ELEMENT;
  const key = [seed | 0, Math.floor(seed / 2 ** 32) | 0] as const;
  for (const block of parallel(Math.ceil(out.length / width))) {
    const words = philox([block | 0, Math.floor(block / 2 ** 32) | 0, isNormal ? 1 : 0, 0], key);
    const numbers = isNormal ? normals(format, words, a, b) : uniforms(format, words, a, b);
    for (let k = 0; k < width; k++) if (block * width + k < out.length) out[block * width + k] = numbers[k];
  }
}

const filler = kernels(fillRandomly, { specialize: [2] });

function floats(out: unknown): Items {
  const array = operand(out, 'The array to fill', true);
  if (!typeOf(array).startsWith('Float'))
    throw new TypeError(`Random numbers need the type Float32Array or Float64Array, not ${typeOf(array)}.`);
  return array;
}

function draw(out: Items, isNormal: boolean, options: RandomOptions, a: number, b: number): void {
  const { seed = Math.floor(Math.random() * 2 ** 53) } = options;
  const format = typeOf(out) === 'Float32Array' ? SINGLE : DOUBLE;
  const [first, second] = [format.round(a), format.round(b)];
  if (![first, second, isNormal ? 0 : format.round(second - first)].every(Number.isFinite))
    throw new RangeError(`The distribution of ${a} and ${b} is too wide for a ${typeOf(out)}.`);
  filler(deviceFor([out], options.device))(out, format, isNormal, seed + 0, first + 0, second + 0);
}

/** Fills an array with numbers that are spread evenly from `min` up to, but not including, `max`. */
export function randomUniform<Out extends AlgorithmArray<Floats>>(out: Out, options: UniformOptions = {}): Out {
  requireOptions(options, UNIFORM_RULES, "randomUniform's", '{ seed: 1 }');
  const { min = 0, max = 1 } = options;
  if (min > max) throw new RangeError(`\`min\` is ${min}, which is above \`max\`, ${max}.`);
  draw(floats(out), false, options, min, max);
  return out;
}

/** Fills an array with normally distributed numbers. */
export function randomNormal<Out extends AlgorithmArray<Floats>>(out: Out, options: NormalOptions = {}): Out {
  requireOptions(options, NORMAL_RULES, "randomNormal's", '{ seed: 1 }');
  draw(floats(out), true, options, options.mean ?? 0, options.deviation ?? 1);
  return out;
}
