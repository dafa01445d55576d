// Arithmetic at nearly twice the working precision. The rounding error of a sum or a product is itself a
// floating-point number, which a few more operations recover exactly.

import { fma, multiplyAdd } from '../../language/primitives.ts';

/** The number `high + low`. Unless a function says otherwise, `low` is at most a few ulp of `high`. */
export interface Pair {
  readonly high: number;
  readonly low: number;
}

/** `a + b` exactly, if `|a| >= |b|` or `a` is a multiple of the last place of `b`. */
export function orderedSum(a: number, b: number): Pair {
  const high = a + b;
  return { high, low: a - high + b };
}

/** `a + b` exactly. */
export function exactSum(a: number, b: number): Pair {
  const high = a + b;
  const fromB = high - a;
  return { high, low: a - (high - fromB) + (b - fromB) };
}

/** `a * b` exactly. */
export function exactProduct(a: number, b: number): Pair {
  const high = a * b;
  return { high, low: fma(a, b, -high) };
}

/** `a + b`. The low part of `a` may be large. */
export function addToPair(a: Pair, b: number): Pair {
  const sum = exactSum(a.high, b);
  return orderedSum(sum.high, sum.low + a.low);
}

/** `a / b`, where `1 / b` neither overflows nor underflows. */
export function dividePairs(a: Pair, b: Pair): Pair {
  const inverse = 1 / b.high;
  const high = a.high * inverse;
  const residual = fma(-high, b.high, a.high) + multiplyAdd(-high, b.low, a.low);
  return { high, low: residual * inverse };
}

export function sqrtOfPair(x: Pair): Pair {
  const high = Math.sqrt(x.high);
  const correction = (fma(-high, high, x.high) + x.low) / (high + high);
  return { high, low: high === 0 ? 0 : correction };
}

export function roundPair(x: Pair): number {
  return x.high + x.low;
}
