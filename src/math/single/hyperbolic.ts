import { copySign, multiplyAdd } from '../../language/primitives.ts';
import { SINGLE_EXPM1, SINGLE_LN2, SINGLE_LOG2_E } from '../coefficients.ts';
import { clampMagnitude, expPlusMirror } from '../common/exp.ts';
import { polynomial } from '../common/polynomial.ts';
import { EXP_LIMIT, NEGLIGIBLE_OCTAVES, splitOctaves } from './exp.ts';
import { nearestWhole, powerOfTwo, timesPowerOfTwo } from './format.ts';

/** Below this size, `sinh(x)` rounds to x. */
const TINY = 2 ** -12;
/** From this size on, `tanh` rounds to ±1. */
const TANH_LIMIT = 10;

/** (exp|x| + sign exp(-|x|)) / 2 = 2^(k-1) (exp(r) + sign 2^-2k exp(-r)), which overflows only if the result does. */
function halfSumOfExponentials(x: number, sign: number): number {
  const { exponent, rest } = splitOctaves({ high: clampMagnitude(Math.abs(x), EXP_LIMIT), low: 0 });
  const weight = sign * powerOfTwo(-Math.min(exponent << 1, NEGLIGIBLE_OCTAVES) | 0);
  return timesPowerOfTwo(expPlusMirror(rest, weight, SINGLE_EXPM1), (exponent - 1) | 0);
}

export function sinh(x: number): number {
  const magnitude = halfSumOfExponentials(x, -1);
  return Math.abs(x) < TINY ? x : copySign(magnitude, x);
}

export function cosh(x: number): number {
  return halfSumOfExponentials(x, 1);
}

/** With exp(-2|x|) = 2^k (1 + p), tanh|x| = (1 - 2^k - 2^k p) / (1 + 2^k + 2^k p). */
export function tanh(x: number): number {
  const argument = -2 * (Math.abs(x) > TANH_LIMIT ? TANH_LIMIT : Math.abs(x));
  const octaves = nearestWhole(argument, SINGLE_LOG2_E[0]);
  // One float of log(2) is enough: its error grows with k, but the result's sensitivity falls as 2^k.
  const r = multiplyAdd(octaves.value, -(SINGLE_LN2[0] + SINGLE_LN2[1]), argument);
  const p = multiplyAdd(r * r, polynomial(r, SINGLE_EXPM1), r);
  const scale = powerOfTwo(octaves.integer);
  return copySign(multiplyAdd(-scale, p, 1 - scale) / multiplyAdd(scale, p, 1 + scale), x);
}
