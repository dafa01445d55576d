import { copySign, multiplyAdd } from '../../language/primitives.ts';
import { clampMagnitude, expAsPair, splitOctaves } from './exp.ts';
import { orderedSum, type Pair } from './pair.ts';
import type { Precision } from './precision.ts';

/** `exp(r) + weight * exp(-r)`, where the weight is a power of two of either sign. */
function expPlusMirror(r: Pair, weight: number, precision: Precision): number {
  const rising = expAsPair(r, precision);
  const falling = expAsPair({ high: -r.high, low: -r.low }, precision);
  const linear = orderedSum(rising.high, weight * falling.high);
  return linear.high + (linear.low + multiplyAdd(weight, falling.low, rising.low));
}

/** (exp|x| + sign exp(-|x|)) / 2 = 2^(k-1) (exp(r) + sign 2^-2k exp(-r)), which overflows only if the result does. */
function halfSumOfExponentials(x: number, sign: number, precision: Precision): number {
  const { expLimit, negligibleOctaves, powerOfTwo, timesPowerOfTwo } = precision;
  const { exponent, rest } = splitOctaves({ high: clampMagnitude(Math.abs(x), expLimit), low: 0 }, precision);
  const weight = sign * powerOfTwo(-Math.min(exponent << 1, negligibleOctaves) | 0);
  return timesPowerOfTwo(expPlusMirror(rest, weight, precision), (exponent - 1) | 0);
}

export function sinh(x: number, precision: Precision): number {
  const magnitude = halfSumOfExponentials(x, -1, precision);
  return Math.abs(x) < precision.tiny ? x : copySign(magnitude, x);
}

export function cosh(x: number, precision: Precision): number {
  return halfSumOfExponentials(x, 1, precision);
}
