// A remainder is always representable, so one fused multiply-add finds it exactly once the quotient is known. A
// quotient too long for that is worked off from the top, as in long division, against the divisor times powers of two.

import { copySign, fma, roundToEven } from '../../language/primitives.ts';
import type { Decomposed } from './types.ts';

/**
 * `dividend % divisor` for positive numbers whose quotient is three bits shorter than the precision. The margin keeps
 * the result exact on devices whose division is off by a few ulp.
 */
function shortRemainder(dividend: number, divisor: number): number {
  const rest = fma(-roundToEven(dividend / divisor), divisor, dividend);
  return rest < 0 ? rest + divisor : rest;
}

/** JavaScript's `x % y`, for a format in which a quotient of so many bits is short. */
export function remainderIn(
  quotientBits: number,
  decompose: (x: number) => Decomposed,
  timesPowerOfTwo: (x: number, exponent: number) => number,
): (x: number, y: number) => number {
  return (x, y) => {
    const divisor = Math.abs(y);
    const limit = divisor * 2 ** quotientBits;
    let rest = Math.abs(x);
    if (rest > limit && rest < Infinity && divisor > 0) {
      const { significand } = decompose(divisor);
      while (rest > limit) {
        // One significand may be twice the other, which takes one of the quotient's bits.
        const exponent = (decompose(rest).exponent - (quotientBits - 1)) | 0;
        rest = shortRemainder(rest, timesPowerOfTwo(significand, exponent));
      }
    }
    const remainder = copySign(shortRemainder(rest, divisor), x);
    return Math.abs(x) < divisor ? x : remainder;
  };
}
