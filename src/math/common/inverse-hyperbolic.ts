// The inverse hyperbolic functions are logarithms. Their arguments are computed here as pairs, which keeps the result
// accurate where the argument is close to 1.

import { copySign } from '../../language/primitives.ts';
import { logOfPair } from './log.ts';
import { addToPair, dividePairs, exactProduct, orderedSum, sqrtOfPair } from './pair.ts';
import type { Precision } from './precision.ts';

/** `log(a + √(a² + offset))`. For a huge `a` the sum is `2a`, which may overflow, so the logarithm does the doubling. */
function logPlusRoot(a: number, offset: number, precision: Precision): number {
  const isHuge = a > 1 / precision.tiny;
  const sum = addToPair(sqrtOfPair(addToPair(exactProduct(a, a), offset)), a);
  return logOfPair({ high: isHuge ? a : sum.high, low: isHuge ? 0 : sum.low }, isHuge ? 1 : 0, precision);
}

function odd(x: number, magnitude: number, { tiny }: Precision): number {
  return Math.abs(x) < tiny ? x : copySign(magnitude, x);
}

export function asinh(x: number, precision: Precision): number {
  return odd(x, logPlusRoot(Math.abs(x), 1, precision), precision);
}

export function acosh(x: number, precision: Precision): number {
  return logPlusRoot(x < 1 ? NaN : x, -1, precision);
}

export function atanh(x: number, precision: Precision): number {
  const a = Math.abs(x);
  const odds = dividePairs(orderedSum(1, a), orderedSum(1, -a));
  return odd(x, 0.5 * logOfPair(odds, 0, precision), precision);
}
