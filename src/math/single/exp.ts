import { copySign } from '../../language/primitives.ts';
import { SINGLE_EXP, SINGLE_EXPM1, SINGLE_LN2, SINGLE_LOG2_E } from '../coefficients.ts';
import { clampMagnitude, expAsPair, expOfRest, type Octaves, subtractOctaves } from '../common/exp.ts';
import { addToPair, type Pair } from '../common/pair.ts';
import { nearestWhole, powerOfTwo, timesPowerOfTwo } from './format.ts';

/** Beyond this size, an argument's exponential overflows or rounds to zero. */
export const EXP_LIMIT = 104;
/** A term this many octaves below another no longer affects their sum. */
export const NEGLIGIBLE_OCTAVES = 32;
/** Below this, `expm1` rounds to -1. */
const EXPM1_FLOOR = -18;

/** For arguments within `EXP_LIMIT`. */
export function splitOctaves(x: Pair): Octaves {
  const octaves = nearestWhole(x.high, SINGLE_LOG2_E[0]);
  return { exponent: octaves.integer, rest: subtractOctaves(x, octaves.value, SINGLE_LN2) };
}

export function exp(x: number): number {
  const clamped = clampMagnitude(x, EXP_LIMIT);
  const octaves = nearestWhole(clamped, SINGLE_LOG2_E[0]);
  return timesPowerOfTwo(expOfRest(clamped, octaves.value, SINGLE_LN2, SINGLE_EXP), octaves.integer);
}

/** 2^k exp(r) - 1 = 2^k (exp(r) - 2^-k). */
export function expm1(x: number): number {
  const clamped = x < EXPM1_FLOOR ? EXPM1_FLOOR : clampMagnitude(x, EXP_LIMIT);
  const { exponent, rest } = splitOctaves({ high: clamped, low: 0 });
  const offset = powerOfTwo(-Math.min(exponent, NEGLIGIBLE_OCTAVES) | 0);
  const difference = addToPair(expAsPair(rest, SINGLE_EXPM1), -offset);
  return copySign(timesPowerOfTwo(difference.high, exponent), x);
}
