// A remainder is always representable, so one fused multiply-add finds it exactly once the quotient is known. A
// quotient too long for that is worked off from the top, as in long division, against the divisor times powers of two.

import { copySign, fma, roundToEven } from '../../language/primitives.ts';
import type { Precision } from './precision.ts';

/**
 * `dividend % divisor` for positive numbers whose quotient is three bits shorter than the precision. The margin keeps
 * the result exact on devices whose division is off by a few ulp.
 */
function shortRemainder(dividend: number, divisor: number): number {
  const rest = fma(-roundToEven(dividend / divisor), divisor, dividend);
  return rest < 0 ? rest + divisor : rest;
}

/** JavaScript's `x % y`. */
export function rem(x: number, y: number, { shortQuotientBits, decompose, timesPowerOfTwo }: Precision): number {
  const divisor = Math.abs(y);
  const limit = divisor * 2 ** shortQuotientBits;
  let rest = Math.abs(x);
  if (rest > limit && rest < Infinity && divisor > 0) {
    const { significand } = decompose(divisor);
    while (rest > limit) {
      // One significand may be twice the other, which takes one of the quotient's bits.
      const exponent = (decompose(rest).exponent - (shortQuotientBits - 1)) | 0;
      rest = shortRemainder(rest, timesPowerOfTwo(significand, exponent));
    }
  }
  const remainder = copySign(shortRemainder(rest, divisor), x);
  return Math.abs(x) < divisor ? x : remainder;
}
