// A remainder is always representable, so one fused multiply-add finds it exactly once the quotient is known. A
// quotient too long for that is worked off from the top, as in long division, against the divisor times powers of two.

import { fma, roundToEven } from '../../language/primitives.ts';

/**
 * `dividend % divisor` for positive numbers whose quotient is three bits shorter than the precision. The margin keeps
 * the result exact on devices whose division is off by a few ulp.
 */
export function shortRemainder(dividend: number, divisor: number): number {
  const rest = fma(-roundToEven(dividend / divisor), divisor, dividend);
  return rest < 0 ? rest + divisor : rest;
}
