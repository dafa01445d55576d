import { copySign } from '../../language/primitives.ts';
import { DOUBLE_EXPM1 } from '../coefficients.ts';
import { clampMagnitude, expAsPair, expPlusMirror } from '../common/exp.ts';
import { addToPair, dividePairs, roundPair } from '../common/pair.ts';
import { EXP_LIMIT, NEGLIGIBLE_OCTAVES, splitOctaves } from './exp.ts';
import { powerOfTwo, timesPowerOfTwo } from './format.ts';

/** Below this size, `sinh(x)` rounds to x. */
const TINY = 2 ** -27;
/** From this size on, `tanh` rounds to ±1. */
const TANH_LIMIT = 20;

/** (exp|x| + sign exp(-|x|)) / 2 = 2^(k-1) (exp(r) + sign 2^-2k exp(-r)), which overflows only if the result does. */
function halfSumOfExponentials(x: number, sign: number): number {
  const { exponent, rest } = splitOctaves({ high: clampMagnitude(Math.abs(x), EXP_LIMIT), low: 0 });
  const weight = sign * powerOfTwo(-Math.min(exponent << 1, NEGLIGIBLE_OCTAVES) | 0);
  return timesPowerOfTwo(expPlusMirror(rest, weight, DOUBLE_EXPM1), (exponent - 1) | 0);
}

export function sinh(x: number): number {
  const magnitude = halfSumOfExponentials(x, -1);
  return Math.abs(x) < TINY ? x : copySign(magnitude, x);
}

export function cosh(x: number): number {
  return halfSumOfExponentials(x, 1);
}

/** With exp(2|x|) = 2^k exp(r), tanh|x| = (exp(r) - 2^-k) / (exp(r) + 2^-k). */
export function tanh(x: number): number {
  const { exponent, rest } = splitOctaves({ high: 2 * clampMagnitude(Math.abs(x), TANH_LIMIT), low: 0 });
  const power = expAsPair(rest, DOUBLE_EXPM1);
  const offset = powerOfTwo(-exponent | 0);
  return copySign(roundPair(dividePairs(addToPair(power, -offset), addToPair(power, offset))), x);
}
