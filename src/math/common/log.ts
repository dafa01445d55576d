// log(2^k (1 + f)) = k log(2) + f + tail, where only the small tail needs approximating. The functions here assemble
// those terms, smallest first, in each base.

import { fma, multiplyAdd } from '../../language/primitives.ts';

export interface LogTerms {
  readonly exponent: number;
  readonly fraction: number;
  /** `log(1 + fraction) - fraction`. */
  readonly tail: number;
}

/** `logarithm` if `x` is positive and finite, else what a logarithm in any base gives for `x`. */
export function withLogLimits(x: number, logarithm: number): number {
  const ofPositive = x < Infinity ? logarithm : x;
  const ofOthers = x === 0 ? -Infinity : NaN;
  return x > 0 ? ofPositive : ofOthers;
}

export function naturalLog({ exponent, fraction, tail }: LogTerms, ln2: readonly number[]): number {
  return multiplyAdd(exponent, ln2[0], fraction + multiplyAdd(exponent, ln2[1], tail));
}

export function binaryLog({ exponent, fraction, tail }: LogTerms, log2E: readonly number[]): number {
  return exponent + fma(fraction, log2E[0], multiplyAdd(tail, log2E[0], fraction * log2E[1]));
}

export function decimalLog(terms: LogTerms, log10E: readonly number[], log10Two: readonly number[]): number {
  const { exponent, fraction, tail } = terms;
  const small = multiplyAdd(tail, log10E[0], multiplyAdd(fraction, log10E[1], exponent * log10Two[1]));
  return fma(exponent, log10Two[0], fma(fraction, log10E[0], small));
}

/** The natural logarithm after multiplying the argument by `2 ** octaves * (1 + excess)`, for a tiny excess. */
export function adjustedLog(terms: LogTerms, octaves: number, excess: number, ln2: readonly number[]): number {
  const exponent = (terms.exponent + octaves) | 0;
  const whole = exponent * ln2[0];
  const leading = whole + terms.fraction;
  return leading + (whole - leading + terms.fraction + multiplyAdd(exponent, ln2[1], terms.tail + excess));
}
