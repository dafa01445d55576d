import { highWord, lowWord, multiplyHigh } from '../../language/primitives.ts';
import { DOUBLE_HALF_PI } from '../coefficients.ts';
import { angleFromTurns, carryOf, sumOfDigits, windowStart, windowWord } from '../common/huge-angle.ts';
import type { ReducedAngle } from '../common/trigonometric.ts';

/** The significand spoils the window's last 53 bits, and a double can cancel 62 more against a multiple of π/2. */
const WINDOW_BITS = 192;

export function reduceHugeAngle(x: number): ReducedAngle {
  const significandHigh = (highWord(x) & 0xfffff) | 0x100000;
  const significandLow = lowWord(x) >>> 0;
  const start = windowStart(((highWord(x) >>> 20) & 0x7ff) - 1075);

  // The product's words appear from the last to the first, and the latest four are kept.
  let first = 0;
  let second = 0;
  let third = 0;
  let fourth = 0;
  let carryLow = 0;
  let carryHigh = 0;
  for (let position = (start + WINDOW_BITS - 32) | 0; position >= start; position = (position - 32) | 0) {
    const word = windowWord(position);
    fourth = third;
    third = second;
    second = first;
    first = (Math.imul(word, significandLow) + carryLow) | 0;
    const fromLow = (multiplyHigh(word, significandLow) + carryOf(first, carryLow)) | 0;
    const partial = (fromLow + carryHigh) | 0;
    carryLow = (Math.imul(word, significandHigh) + partial) | 0;
    carryHigh = (multiplyHigh(word, significandHigh) + carryOf(partial, fromLow) + carryOf(carryLow, partial)) | 0;
  }

  // Reading the bits after the quadrant as signed measures from the nearest quarter turn.
  const leading = sumOfDigits(((first << 2) >> 2) * 2 ** -30, (second >>> 0) * 2 ** -62, (third >>> 0) * 2 ** -94);
  const rest = { high: leading.high, low: leading.low + (fourth >>> 0) * 2 ** -126 };
  return angleFromTurns(x, first, rest, DOUBLE_HALF_PI);
}
