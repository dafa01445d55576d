// Both roots end with a Newton step on an exactly computed residual, so results that are representable are exact.

import { copySign, fma, multiplyAdd, roundToEven, truncateToInt32 } from '../../language/primitives.ts';
import { CBRT_HALF, CBRT_TWO } from '../coefficients.ts';
import { exactProduct, exactSum, roundPair, sqrtOfPair } from './pair.ts';
import { polynomial } from './polynomial.ts';
import type { Precision } from './precision.ts';

const THIRD = 1 / 3;

/**
 * It starts from the inverse root, whose Newton steps need no division; each refinement doubles the 17 bits that the
 * polynomial gives, and so does the last step.
 */
export function cbrt(x: number, { decompose, powerOfTwo, polynomials, cbrtRefinements }: Precision): number {
  const { significand, exponent } = decompose(Math.abs(x));
  const rootExponent = truncateToInt32(roundToEven(exponent * THIRD));
  const leftOver = (exponent - Math.imul(3, rootExponent)) | 0;
  const cube = leftOver === 0 ? significand : significand * (leftOver > 0 ? 2 : 0.5);

  const estimate = polynomial(significand - 1, polynomials.inverseCbrt);
  let inverse = leftOver === 0 ? estimate : estimate * (leftOver > 0 ? CBRT_HALF : CBRT_TWO);
  for (let i = 0; i < cbrtRefinements; i++)
    inverse = multiplyAdd(inverse * THIRD, multiplyAdd(-cube * inverse, inverse * inverse, 1), inverse);

  const inverseSquare = inverse * inverse;
  const root = cube * inverseSquare;
  const square = exactProduct(root, root);
  const residual = multiplyAdd(-root, square.low, fma(-root, square.high, cube));
  const magnitude = multiplyAdd(residual, inverseSquare * THIRD, root) * powerOfTwo(rootExponent);
  // Zeros, infinities and NaN are their own cube roots.
  return x !== 0 && Math.abs(x) < Infinity ? copySign(magnitude, x) : x;
}

export function hypot(x: number, y: number, { commonScales }: Precision): number {
  const { down, up } = commonScales(x, y);
  const first = exactProduct(x * down, x * down);
  const second = exactProduct(y * down, y * down);
  const sum = exactSum(first.high, second.high);
  const length = roundPair(sqrtOfPair({ high: sum.high, low: sum.low + (first.low + second.low) })) * up;
  // An infinite side decides the result even when the other is NaN.
  return Math.abs(x) === Infinity || Math.abs(y) === Infinity ? Infinity : length;
}
