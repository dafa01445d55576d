// Payne and Hanek's reduction of angles too large for a three-part π/2.
//
// An angle m 2^e, with m whole, is m (2^e / 2π) turns. The whole part of the second factor adds only whole turns, and
// its far bits add too little to matter, so a short window into the bits of 2/π is enough. Multiplying the window by m
// in integers, and dropping what overflows, leaves the fraction of a turn: two bits of quadrant, then the rest.

import { copySign, multiplyAdd } from '../../language/primitives.ts';
import { TWO_OVER_PI_WORDS } from '../coefficients.ts';
import { exactProduct, orderedSum, type Pair } from './pair.ts';
import type { ReducedAngle } from './trigonometric.ts';

/** Where the fraction of `2 ** exponent / 2π` starts in the table: after the 64 zeros, less 2 bits to quarter 2/π. */
export function windowStart(exponent: number): number {
  return (exponent + 62) | 0;
}

/** The 32 bits of the table from bit `position` on. */
export function windowWord(position: number): number {
  const index = position >> 5;
  const shift = position & 31;
  // Two shifts, because one of 32 places would shift by none.
  return ((TWO_OVER_PI_WORDS[index] << shift) | ((TWO_OVER_PI_WORDS[index + 1] >>> 1) >>> (31 - shift))) >>> 0;
}

/** Whether the 32-bit `sum`, of `addend` and another word, wrapped: 1 or 0. */
export function carryOf(sum: number, addend: number): number {
  return sum >>> 0 < addend >>> 0 ? 1 : 0;
}

/** Adds three consecutive digits of a fraction, of which the first two may cancel. */
export function sumOfDigits(first: number, second: number, third: number): Pair {
  const leading = orderedSum(first, second);
  const sum = orderedSum(leading.high, third);
  return { high: sum.high, low: leading.low + sum.low };
}

/** The reduction of `x`, given the first word of the fraction of a turn in `|x|`, and the rest in quarter turns. */
export function angleFromTurns(x: number, firstWord: number, rest: Pair, halfPi: readonly number[]): ReducedAngle {
  const quadrant = ((firstWord + 0x20000000) | 0) >>> 30;
  const radians = exactProduct(rest.high, halfPi[0]);
  const angle = orderedSum(
    radians.high,
    multiplyAdd(rest.high, halfPi[1], multiplyAdd(rest.low, halfPi[0], radians.low)),
  );
  const sign = Math.abs(x) < Infinity ? copySign(1, x) : NaN;
  return { quadrant: x < 0 ? -quadrant | 0 : quadrant, high: sign * angle.high, low: sign * angle.low };
}
