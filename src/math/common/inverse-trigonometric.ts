// Each inverse function becomes a multiple of π/4 plus a small angle, whose sine or tangent is at most ½.

import { copySign, multiplyAdd } from '../../language/primitives.ts';
import { dividePairs, orderedSum, type Pair, sqrtOfPair } from './pair.ts';
import { polynomial } from './polynomial.ts';
import type { Precision } from './precision.ts';

/** `eighths * π/4 + factor * angle`, where the factor is ±1 or ±2, and the angle's low part may be large. */
function addEighthTurns(eighths: number, factor: number, angle: Pair, quarterPi: readonly number[]): number {
  const leading = orderedSum(eighths * quarterPi[0], factor * angle.high);
  return leading.high + multiplyAdd(factor, angle.low, multiplyAdd(eighths, quarterPi[1], leading.low));
}

/** `asin(a)` for `a` up to ½. Beyond that `acos(a) / 2`, which is `asin(√((1 - a) / 2))`. */
function smallArcsine(a: number, coefficients: readonly number[]): Pair {
  const isFolded = a > 0.5;
  const square = isFolded ? multiplyAdd(-0.5, a, 0.5) : a * a;
  const root = sqrtOfPair({ high: square, low: 0 });
  const sine = isFolded ? root.high : a;
  return { high: sine, low: multiplyAdd(sine * square, polynomial(square, coefficients), isFolded ? root.low : 0) };
}

export function asin(x: number, { constants, polynomials }: Precision): number {
  const isFolded = Math.abs(x) > 0.5;
  const angle = smallArcsine(Math.abs(x), polynomials.asin);
  return copySign(addEighthTurns(isFolded ? 2 : 0, isFolded ? -2 : 1, angle, constants.quarterPi), x);
}

export function acos(x: number, { constants, polynomials }: Precision): number {
  const isFolded = Math.abs(x) > 0.5;
  const angle = smallArcsine(Math.abs(x), polynomials.asin);
  const nearerEnd = x < 0 ? 4 : 0;
  const sign = copySign(1, x);
  return addEighthTurns(isFolded ? nearerEnd : 2, isFolded ? 2 * sign : -sign, angle, constants.quarterPi);
}

/**
 * The angle, from 0 to π, of the point `rise` above the axis and `run` to the right, or to the left. Neither is
 * negative, and the larger is far from overflow and underflow.
 */
function arctangent(rise: number, run: number, isLeft: boolean, { constants, polynomials }: Precision): number {
  const isSteep = rise > run;
  const small = isSteep ? run : rise;
  const large = isSteep ? rise : run;

  // atan(small / large) = π/4 + atan((small - large) / (small + large)), where the difference is exact.
  const isDiagonal = small > 0.5 * large;
  const numerator = { high: isDiagonal ? small - large : small, low: 0 };
  const slope = dividePairs(numerator, orderedSum(large, isDiagonal ? small : 0));
  const square = slope.high * slope.high;
  const tail = multiplyAdd(
    slope.high * square,
    polynomial(square, polynomials.atan),
    multiplyAdd(-square, slope.low, slope.low),
  );

  const fromAxis = isSteep ? 2 : 0;
  const inQuadrant = isDiagonal ? 1 : fromAxis;
  const eighths = isLeft ? 4 - inQuadrant : inQuadrant;
  const direction = (isSteep ? -1 : 1) * (isLeft ? -1 : 1);
  return addEighthTurns(eighths, direction, { high: slope.high, low: tail }, constants.quarterPi);
}

/** The sides for `arctangent`: scaled by `down`, with stand-ins for the origin and for points at infinity. */
function finiteSides(y: number, x: number, down: number): { readonly rise: number; readonly run: number } {
  const rise = Math.abs(y);
  const run = Math.abs(x);
  // Beside an infinite side a finite one counts as zero, but NaN must stay NaN.
  const scale = rise === Infinity || run === Infinity ? 0 : down;
  const isOrigin = rise === 0 && run === 0;
  return { rise: rise === Infinity ? 1 : rise * scale, run: run === Infinity || isOrigin ? 1 : run * scale };
}

export function atan(x: number, precision: Precision): number {
  const rise = Math.abs(x) > precision.vertical ? precision.vertical : Math.abs(x);
  return copySign(arctangent(rise, 1, false, precision), x);
}

export function atan2(y: number, x: number, precision: Precision): number {
  const { rise, run } = finiteSides(y, x, precision.commonScales(x, y).down);
  const isLeft = copySign(1, x) < 0;
  return copySign(arctangent(rise, run, isLeft, precision), y);
}
