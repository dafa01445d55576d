import { SINGLE_LOG1P, SINGLE_LN2, SINGLE_LOG10_2, SINGLE_LOG10_E, SINGLE_LOG2_E } from '../coefficients.ts';
import { adjustedLog, binaryLog, decimalLog, type LogTerms, naturalLog, withLogLimits } from '../common/log.ts';
import { exactSum, type Pair } from '../common/pair.ts';
import { polynomial } from '../common/polynomial.ts';
import { decompose } from './format.ts';

/** At this precision a polynomial in the fraction itself is cheaper than the division that would shorten it. */
function logTerms(x: number): LogTerms {
  const { significand, exponent } = decompose(x);
  const fraction = significand - 1;
  return { exponent, fraction, tail: fraction * fraction * polynomial(fraction, SINGLE_LOG1P) };
}

export function log(x: number): number {
  return withLogLimits(x, naturalLog(logTerms(x), SINGLE_LN2));
}

export function log2(x: number): number {
  return withLogLimits(x, binaryLog(logTerms(x), SINGLE_LOG2_E));
}

export function log10(x: number): number {
  return withLogLimits(x, decimalLog(logTerms(x), SINGLE_LOG10_E, SINGLE_LOG10_2));
}

/** `log(x * 2 ** octaves)`. */
export function logOfPair(x: Pair, octaves: number): number {
  return withLogLimits(x.high, adjustedLog(logTerms(x.high), octaves, x.low / x.high, SINGLE_LN2));
}

export function log1p(x: number): number {
  const logarithm = logOfPair(exactSum(1, x), 0);
  return x === 0 ? x : logarithm;
}
