// The inverse hyperbolic functions are logarithms. Their arguments are computed here as pairs, which keeps the result
// accurate where the argument is close to 1.

import { addToPair, dividePairs, exactProduct, orderedSum, type Pair, sqrtOfPair } from './pair.ts';

/** `a + √(a² + offset)`. For a huge `a` that is `2a`, which may overflow, so the caller gets `a` to double. */
export function plusRoot(a: number, offset: number, isHuge: boolean): Pair {
  const sum = addToPair(sqrtOfPair(addToPair(exactProduct(a, a), offset)), a);
  return { high: isHuge ? a : sum.high, low: isHuge ? 0 : sum.low };
}

/** `(1 + a) / (1 - a)`. */
export function odds(a: number): Pair {
  return dividePairs(orderedSum(1, a), orderedSum(1, -a));
}
