import { copySign } from '../../language/primitives.ts';
import { clampMagnitude, expAsPair, splitOctaves } from '../common/exp.ts';
import { addToPair, dividePairs, roundPair } from '../common/pair.ts';
import { powerOfTwo } from './format.ts';
import { DOUBLE } from './precision.ts';

/** From this size on, `tanh` rounds to ±1. */
const TANH_LIMIT = 20;

/** With exp(2|x|) = 2^k exp(r), tanh|x| = (exp(r) - 2^-k) / (exp(r) + 2^-k). */
export function tanh(x: number): number {
  const { exponent, rest } = splitOctaves({ high: 2 * clampMagnitude(Math.abs(x), TANH_LIMIT), low: 0 }, DOUBLE);
  const power = expAsPair(rest, DOUBLE);
  const offset = powerOfTwo(-exponent | 0);
  return copySign(roundPair(dividePairs(addToPair(power, -offset), addToPair(power, offset))), x);
}
