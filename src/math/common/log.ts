// log(2^k (1 + f)) = k log(2) + f + tail, where only the small tail needs approximating. The functions here assemble
// those terms, smallest first, in each base.

import { fma, multiplyAdd } from '../../language/primitives.ts';
import { exactSum, type Pair } from './pair.ts';
import type { Precision } from './precision.ts';

/** `logarithm` if `x` is positive and finite, else what a logarithm in any base gives for `x`. */
export function withLogLimits(x: number, logarithm: number): number {
  const ofPositive = x < Infinity ? logarithm : x;
  const ofOthers = x === 0 ? -Infinity : NaN;
  return x > 0 ? ofPositive : ofOthers;
}

export function log(x: number, { logTerms, constants: { ln2 } }: Precision): number {
  const { exponent, fraction, tail } = logTerms(x);
  return withLogLimits(x, multiplyAdd(exponent, ln2[0], fraction + multiplyAdd(exponent, ln2[1], tail)));
}

export function log2(x: number, { logTerms, constants: { log2E } }: Precision): number {
  const { exponent, fraction, tail } = logTerms(x);
  return withLogLimits(x, exponent + fma(fraction, log2E[0], multiplyAdd(tail, log2E[0], fraction * log2E[1])));
}

export function log10(x: number, { logTerms, constants: { log10E, log10Two } }: Precision): number {
  const { exponent, fraction, tail } = logTerms(x);
  const small = multiplyAdd(tail, log10E[0], multiplyAdd(fraction, log10E[1], exponent * log10Two[1]));
  return withLogLimits(x, fma(exponent, log10Two[0], fma(fraction, log10E[0], small)));
}

/** `log(x * 2 ** octaves)`. */
export function logOfPair(x: Pair, octaves: number, { logTerms, constants: { ln2 } }: Precision): number {
  const terms = logTerms(x.high);
  const excess = x.low / x.high;
  const exponent = (terms.exponent + octaves) | 0;
  const whole = exponent * ln2[0];
  const leading = whole + terms.fraction;
  const trailing = whole - leading + terms.fraction + multiplyAdd(exponent, ln2[1], terms.tail + excess);
  return withLogLimits(x.high, leading + trailing);
}

export function log1p(x: number, precision: Precision): number {
  const logarithm = logOfPair(exactSum(1, x), 0, precision);
  return x === 0 ? x : logarithm;
}
