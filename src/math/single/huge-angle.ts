import { floatBits, multiplyHigh } from '../../language/primitives.ts';
import { SINGLE_HALF_PI } from '../coefficients.ts';
import { angleFromTurns, carryOf, sumOfDigits, windowStart, windowWord } from '../common/huge-angle.ts';
import type { ReducedAngle } from '../common/trigonometric.ts';

/** The significand spoils the window's last 24 bits, and a float can cancel 30 more against a multiple of π/2. */
const WINDOW_BITS = 96;

export function reduceHugeAngle(x: number): ReducedAngle {
  const significand = (floatBits(x) & 0x7fffff) | 0x800000;
  const start = windowStart(((floatBits(x) >>> 23) & 0xff) - 150);

  // The product's words appear from the last to the first.
  let first = 0;
  let second = 0;
  let third = 0;
  let carry = 0;
  for (let position = (start + WINDOW_BITS - 32) | 0; position >= start; position = (position - 32) | 0) {
    const word = windowWord(position);
    third = second;
    second = first;
    first = (Math.imul(word, significand) + carry) | 0;
    carry = (multiplyHigh(word, significand) + carryOf(first, carry)) | 0;
  }

  // Digits of at most 24 bits convert exactly. The first is signed, which measures from the nearest quarter turn.
  const rest = sumOfDigits(
    ((first << 2) >> 10) * 2 ** -22,
    (((first & 0xff) << 16) | (second >>> 16)) * 2 ** -46,
    (((second & 0xffff) << 8) | (third >>> 24)) * 2 ** -70,
  );
  return angleFromTurns(x, first, rest, SINGLE_HALF_PI);
}
