import { multiplyAdd } from '../../language/primitives.ts';
import { DOUBLE_ATANH, DOUBLE_LN2, DOUBLE_LOG10_2, DOUBLE_LOG10_E, DOUBLE_LOG2_E } from '../coefficients.ts';
import { adjustedLog, binaryLog, decimalLog, type LogTerms, naturalLog, withLogLimits } from '../common/log.ts';
import { exactSum, type Pair } from '../common/pair.ts';
import { polynomial } from '../common/polynomial.ts';
import { decompose } from './format.ts';

/** log(1 + f) = 2 atanh(s), with s = f / (2 + f). Since 2s = f - s f, the rounding of s reaches only the tail. */
function logTerms(x: number): LogTerms {
  const { significand, exponent } = decompose(x);
  const fraction = significand - 1;
  const s = fraction / (significand + 1);
  const square = s * s;
  return { exponent, fraction, tail: s * multiplyAdd(square + square, polynomial(square, DOUBLE_ATANH), -fraction) };
}

export function log(x: number): number {
  return withLogLimits(x, naturalLog(logTerms(x), DOUBLE_LN2));
}

export function log2(x: number): number {
  return withLogLimits(x, binaryLog(logTerms(x), DOUBLE_LOG2_E));
}

export function log10(x: number): number {
  return withLogLimits(x, decimalLog(logTerms(x), DOUBLE_LOG10_E, DOUBLE_LOG10_2));
}

/** `log(x * 2 ** octaves)`. */
export function logOfPair(x: Pair, octaves: number): number {
  return withLogLimits(x.high, adjustedLog(logTerms(x.high), octaves, x.low / x.high, DOUBLE_LN2));
}

export function log1p(x: number): number {
  const logarithm = logOfPair(exactSum(1, x), 0);
  return x === 0 ? x : logarithm;
}
