// The inverse hyperbolic functions are logarithms. Their arguments are computed here as pairs, which keeps the result
// accurate where the argument is close to 1.

import { copySign } from '../../language/primitives.ts';
import { addToPair, dividePairs, exactProduct, orderedSum, type Pair, sqrtOfPair } from './pair.ts';

/** `a + √(a² + offset)`. For a huge `a` that is `2a`, which may overflow, so the caller gets `a` to double. */
function plusRoot(a: number, offset: number, isHuge: boolean): Pair {
  const sum = addToPair(sqrtOfPair(addToPair(exactProduct(a, a), offset)), a);
  return { high: isHuge ? a : sum.high, low: isHuge ? 0 : sum.low };
}

/** `(1 + a) / (1 - a)`. */
function odds(a: number): Pair {
  return dividePairs(orderedSum(1, a), orderedSum(1, -a));
}

/** Above `huge`, 1 vanishes beside x². Below its reciprocal x² vanishes beside 1, and `asinh(x)` and `atanh(x)` round to x. */
export function inverseHyperbolics(
  huge: number,
  logOfPair: (x: Pair, octaves: number) => number,
): Record<'asinh' | 'acosh' | 'atanh', (x: number) => number> {
  const logPlusRoot = (a: number, offset: number): number => logOfPair(plusRoot(a, offset, a > huge), a > huge ? 1 : 0);
  const odd = (x: number, magnitude: number): number => (Math.abs(x) < 1 / huge ? x : copySign(magnitude, x));
  return {
    asinh: (x) => odd(x, logPlusRoot(Math.abs(x), 1)),
    acosh: (x) => logPlusRoot(x < 1 ? NaN : x, -1),
    atanh: (x) => odd(x, 0.5 * logOfPair(odds(Math.abs(x)), 0)),
  };
}
