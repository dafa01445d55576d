// Taking doubles apart and putting them together.

import { fromWords, highWord, lowWord, multiplyAdd } from '../../language/primitives.ts';
import type { Decomposed, Scales, Whole } from '../common/precision.ts';

const EXPONENT_MASK = 0x7ff00000;
const SQRT_HALF_HIGH_WORD = 0x3fe6a09e;
const SMALLEST_NORMAL = 2 ** -1022;
/** Doubles near this one are a unit apart, so adding it rounds a number and leaves it in the last bits. */
const ROUNDING_SHIFT = 1.5 * 2 ** 52;

/** The whole number nearest to `x * factor`, which is below 2^51 in size. A large one needs `fma`. */
export function nearestWhole(x: number, factor: number, productSum: typeof multiplyAdd = multiplyAdd): Whole {
  const shifted = productSum(x, factor, ROUNDING_SHIFT);
  return { value: shifted - ROUNDING_SHIFT, integer: lowWord(shifted) };
}

/** For exponents from -1022 to 1023. */
export function powerOfTwo(exponent: number): number {
  return fromWords(((exponent + 1023) | 0) << 20, 0);
}

/** `x * 2 ** exponent`, in two steps, so that the exponent may pass either end of the normal range. */
export function timesPowerOfTwo(x: number, exponent: number): number {
  const biasedTwice = (exponent + 2046) | 0;
  const firstHalf = (biasedTwice << 19) & EXPONENT_MASK;
  return x * fromWords(firstHalf, 0) * fromWords(((biasedTwice << 20) - firstHalf) | 0, 0);
}

/** For positive, finite `x`; anything else gives a meaningless result. */
export function decompose(x: number): Decomposed {
  const isSubnormal = x < SMALLEST_NORMAL;
  const normal = isSubnormal ? x * 2 ** 52 : x;
  const exponent = ((highWord(normal) - SQRT_HALF_HIGH_WORD) | 0) >> 20;
  return {
    significand: fromWords((highWord(normal) - (exponent << 20)) | 0, lowWord(normal)),
    exponent: (exponent - (isSubnormal ? 52 : 0)) | 0,
  };
}

/** Scales for the larger in size of two numbers. */
export function commonScales(x: number, y: number): Scales {
  const larger = Math.max(highWord(x) & EXPONENT_MASK, highWord(y) & EXPONENT_MASK);
  // Both scales must be normal numbers.
  const field = Math.min(Math.max(larger, 1 << 20), 2045 << 20);
  return { down: fromWords(((2046 << 20) - field) | 0, 0), up: fromWords(field, 0) };
}
