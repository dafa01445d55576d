// Both roots end with a Newton step on an exactly computed residual, so results that are representable are exact.

import { copySign, fma, multiplyAdd, roundToEven, truncateToInt32 } from '../../language/primitives.ts';
import { CBRT_HALF, CBRT_TWO } from '../coefficients.ts';
import { exactProduct, exactSum, roundPair, sqrtOfPair } from './pair.ts';
import { polynomial } from './polynomial.ts';
import type { Decomposed, Scales } from './types.ts';

const THIRD = 1 / 3;

/**
 * The cube root, as `root * 2 ** exponent`. It starts from the inverse root, whose Newton steps need no division; each
 * refinement doubles the 17 bits that the polynomial gives, and so does the last step.
 */
export function cubeRoot(
  { significand, exponent }: Decomposed,
  coefficients: readonly number[],
  refinements: number,
): { readonly root: number; readonly exponent: number } {
  const rootExponent = truncateToInt32(roundToEven(exponent * THIRD));
  const leftOver = (exponent - Math.imul(3, rootExponent)) | 0;
  const cube = leftOver === 0 ? significand : significand * (leftOver > 0 ? 2 : 0.5);

  const estimate = polynomial(significand - 1, coefficients);
  let inverse = leftOver === 0 ? estimate : estimate * (leftOver > 0 ? CBRT_HALF : CBRT_TWO);
  for (let i = 0; i < refinements; i++)
    inverse = multiplyAdd(inverse * THIRD, multiplyAdd(-cube * inverse, inverse * inverse, 1), inverse);

  const inverseSquare = inverse * inverse;
  const root = cube * inverseSquare;
  const square = exactProduct(root, root);
  const residual = multiplyAdd(-root, square.low, fma(-root, square.high, cube));
  return { root: multiplyAdd(residual, inverseSquare * THIRD, root), exponent: rootExponent };
}

/** `magnitude` with the sign of `x`. Zeros, infinities and NaN are their own cube roots. */
export function signedCubeRoot(x: number, magnitude: number): number {
  return x !== 0 && Math.abs(x) < Infinity ? copySign(magnitude, x) : x;
}

export function hypotenuse(x: number, y: number, { down, up }: Scales): number {
  const first = exactProduct(x * down, x * down);
  const second = exactProduct(y * down, y * down);
  const sum = exactSum(first.high, second.high);
  const length = roundPair(sqrtOfPair({ high: sum.high, low: sum.low + (first.low + second.low) })) * up;
  // An infinite side decides the result even when the other is NaN.
  return Math.abs(x) === Infinity || Math.abs(y) === Infinity ? Infinity : length;
}
