// exp(x) = 2^k exp(r), where k is the whole number nearest to x / log(2), and r = x - k log(2) is at most 0.35 in size.
// The first part of log(2) is short, so that subtracting k times it is exact.

import { copySign, multiplyAdd } from '../../language/primitives.ts';
import { addToPair, orderedSum, type Pair } from './pair.ts';
import { polynomial } from './polynomial.ts';
import type { Precision } from './precision.ts';

/** The argument `exponent * log(2) + rest`. */
interface Octaves {
  readonly exponent: number;
  readonly rest: Pair;
}

/** Limits the size of `x`, and lets NaN through. */
export function clampMagnitude(x: number, limit: number): number {
  return Math.abs(x) > limit ? copySign(limit, x) : x;
}

/** For arguments within `expLimit`. */
export function splitOctaves(x: Pair, { nearestWhole, constants: { ln2, log2E } }: Precision): Octaves {
  const { value, integer } = nearestWhole(x.high, log2E[0]);
  return {
    exponent: integer,
    rest: orderedSum(multiplyAdd(value, -ln2[0], x.high), multiplyAdd(value, -ln2[1], x.low)),
  };
}

/**
 * `exp(r)` with an error of about a quarter ulp, so that rounding it finds any exactly representable result. The high
 * part is only `1 + r`, from which 1 cancels exactly; the low part reaches 0.07.
 */
export function expAsPair(r: Pair, { polynomials }: Precision): Pair {
  const linear = orderedSum(1, r.high);
  const curve = multiplyAdd(r.high * r.high, polynomial(r.high, polynomials.expm1), r.low * linear.high);
  return { high: linear.high, low: linear.low + curve };
}

/** In as few operations as possible, so without pairs. */
export function exp(x: number, precision: Precision): number {
  const { ln2, log2E } = precision.constants;
  const clamped = clampMagnitude(x, precision.expLimit);
  const { value, integer } = precision.nearestWhole(clamped, log2E[0]);
  const r = multiplyAdd(value, -ln2[1], multiplyAdd(value, -ln2[0], clamped));
  const power = multiplyAdd(multiplyAdd(polynomial(r, precision.polynomials.exp), r, 1), r, 1);
  return precision.timesPowerOfTwo(power, integer);
}

/** 2^k exp(r) - 1 = 2^k (exp(r) - 2^-k). */
export function expm1(x: number, precision: Precision): number {
  const { expLimit, expm1Floor, negligibleOctaves, powerOfTwo, timesPowerOfTwo } = precision;
  const clamped = x < expm1Floor ? expm1Floor : clampMagnitude(x, expLimit);
  const { exponent, rest } = splitOctaves({ high: clamped, low: 0 }, precision);
  const offset = powerOfTwo(-Math.min(exponent, negligibleOctaves) | 0);
  const difference = addToPair(expAsPair(rest, precision), -offset);
  return copySign(timesPowerOfTwo(difference.high, exponent), x);
}
