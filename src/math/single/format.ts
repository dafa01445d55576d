// Taking floats apart and putting them together.

import { floatBits, floatFromBits, multiplyAdd } from '../../language/primitives.ts';
import type { Decomposed, Scales, Whole } from '../common/precision.ts';

const EXPONENT_MASK = 0x7f800000;
const SQRT_HALF_BITS = 0x3f3504f3;
const SMALLEST_NORMAL = 2 ** -126;
/** Floats near this one are a unit apart, so adding it rounds a number and leaves it in the last bits. */
const ROUNDING_SHIFT = 1.5 * 2 ** 23;
const ROUNDING_SHIFT_BITS = 0x4b400000;

/** The whole number nearest to `x * factor`, which is below 2^22 in size. A large one needs `fma`. */
export function nearestWhole(x: number, factor: number, productSum: typeof multiplyAdd = multiplyAdd): Whole {
  const shifted = productSum(x, factor, ROUNDING_SHIFT);
  return { value: shifted - ROUNDING_SHIFT, integer: (floatBits(shifted) - ROUNDING_SHIFT_BITS) | 0 };
}

/** For exponents from -126 to 127. */
export function powerOfTwo(exponent: number): number {
  return floatFromBits(((exponent + 127) | 0) << 23);
}

/** `x * 2 ** exponent`, in two steps, so that the exponent may pass either end of the normal range. */
export function timesPowerOfTwo(x: number, exponent: number): number {
  const biasedTwice = (exponent + 254) | 0;
  const firstHalf = (biasedTwice << 22) & EXPONENT_MASK;
  return x * floatFromBits(firstHalf) * floatFromBits(((biasedTwice << 23) - firstHalf) | 0);
}

/** For positive, finite `x`; anything else gives a meaningless result. */
export function decompose(x: number): Decomposed {
  const isSubnormal = x < SMALLEST_NORMAL;
  const bits = floatBits(isSubnormal ? x * 2 ** 23 : x);
  const exponent = ((bits - SQRT_HALF_BITS) | 0) >> 23;
  return {
    significand: floatFromBits((bits - (exponent << 23)) | 0),
    exponent: (exponent - (isSubnormal ? 23 : 0)) | 0,
  };
}

/** Scales for the larger in size of two numbers. */
export function commonScales(x: number, y: number): Scales {
  const larger = Math.max(floatBits(x) & EXPONENT_MASK, floatBits(y) & EXPONENT_MASK);
  // Both scales must be normal numbers.
  const field = Math.min(Math.max(larger, 1 << 23), 253 << 23);
  return { down: floatFromBits(((254 << 23) - field) | 0), up: floatFromBits(field) };
}
