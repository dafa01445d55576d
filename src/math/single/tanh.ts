import { copySign, multiplyAdd } from '../../language/primitives.ts';
import { SINGLE_EXPM1, SINGLE_LN2, SINGLE_LOG2_E } from '../coefficients.ts';
import { polynomial } from '../common/polynomial.ts';
import { nearestWhole, powerOfTwo } from './format.ts';

/** From this size on, `tanh` rounds to ±1. */
const TANH_LIMIT = 10;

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
