// exp(x) = 2^k exp(r), where k is the whole number nearest to x / log(2), and r = x - k log(2) is at most 0.35 in size.
// The first part of log(2) is short, so that subtracting k times it is exact.

import { copySign, multiplyAdd } from '../../language/primitives.ts';
import { orderedSum, type Pair } from './pair.ts';
import { polynomial } from './polynomial.ts';

/** The argument `exponent * log(2) + rest`. */
export interface Octaves {
  readonly exponent: number;
  readonly rest: Pair;
}

/** Limits the size of `x`, and lets NaN through. */
export function clampMagnitude(x: number, limit: number): number {
  return Math.abs(x) > limit ? copySign(limit, x) : x;
}

/** `exp(x - octaves * log(2))` in as few operations as possible. */
export function expOfRest(x: number, octaves: number, ln2: readonly number[], coefficients: readonly number[]): number {
  const r = multiplyAdd(octaves, -ln2[1], multiplyAdd(octaves, -ln2[0], x));
  return multiplyAdd(multiplyAdd(polynomial(r, coefficients), r, 1), r, 1);
}

/** `x - octaves * log(2)`. */
export function subtractOctaves(x: Pair, octaves: number, ln2: readonly number[]): Pair {
  return orderedSum(multiplyAdd(octaves, -ln2[0], x.high), multiplyAdd(octaves, -ln2[1], x.low));
}

/**
 * `exp(r)` with an error of about a quarter ulp, so that rounding it finds any exactly representable result. The high
 * part is only `1 + r`, from which 1 cancels exactly; the low part reaches 0.07.
 */
export function expAsPair(r: Pair, coefficients: readonly number[]): Pair {
  const linear = orderedSum(1, r.high);
  const curve = multiplyAdd(r.high * r.high, polynomial(r.high, coefficients), r.low * linear.high);
  return { high: linear.high, low: linear.low + curve };
}

/** `exp(r) + weight * exp(-r)`, where the weight is a power of two of either sign. */
export function expPlusMirror(r: Pair, weight: number, coefficients: readonly number[]): number {
  const rising = expAsPair(r, coefficients);
  const falling = expAsPair({ high: -r.high, low: -r.low }, coefficients);
  const linear = orderedSum(rising.high, weight * falling.high);
  return linear.high + (linear.low + multiplyAdd(weight, falling.low, rising.low));
}
