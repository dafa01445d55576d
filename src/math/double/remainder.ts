import { copySign } from '../../language/primitives.ts';
import { shortRemainder } from '../common/remainder.ts';
import { decompose, timesPowerOfTwo } from './format.ts';

const SHORT_QUOTIENT_BITS = 50;

/** JavaScript's `x % y`. */
export function rem(x: number, y: number): number {
  const divisor = Math.abs(y);
  const limit = divisor * 2 ** SHORT_QUOTIENT_BITS;
  let rest = Math.abs(x);
  if (rest > limit && rest < Infinity && divisor > 0) {
    const { significand } = decompose(divisor);
    while (rest > limit) {
      // One significand may be twice the other, which takes one of the quotient's bits.
      const exponent = (decompose(rest).exponent - (SHORT_QUOTIENT_BITS - 1)) | 0;
      rest = shortRemainder(rest, timesPowerOfTwo(significand, exponent));
    }
  }
  const remainder = copySign(shortRemainder(rest, divisor), x);
  return Math.abs(x) < divisor ? x : remainder;
}
