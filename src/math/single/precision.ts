import * as coefficients from '../coefficients.ts';
import { polynomial } from '../common/polynomial.ts';
import type { LogTerms, Precision } from '../common/precision.ts';
import { commonScales, decompose, nearestWhole, powerOfTwo, timesPowerOfTwo } from './format.ts';

/** At this precision a polynomial in the fraction itself is cheaper than the division that would shorten it. */
function logTerms(x: number): LogTerms {
  const { significand, exponent } = decompose(x);
  const fraction = significand - 1;
  return { exponent, fraction, tail: fraction * fraction * polynomial(fraction, coefficients.SINGLE_LOG1P) };
}

export const SINGLE: Precision = {
  nearestWhole,
  powerOfTwo,
  timesPowerOfTwo,
  decompose,
  commonScales,
  logTerms,
  expLimit: 104,
  expm1Floor: -18,
  negligibleOctaves: 32,
  tiny: 2 ** -12,
  vertical: 2 ** 32,
  shortQuotientBits: 21,
  cbrtRefinements: 0,
  constants: {
    ln2: coefficients.SINGLE_LN2,
    log2E: coefficients.SINGLE_LOG2_E,
    log10E: coefficients.SINGLE_LOG10_E,
    log10Two: coefficients.SINGLE_LOG10_2,
    third: coefficients.SINGLE_THIRD,
    quarterPi: coefficients.SINGLE_QUARTER_PI,
  },
  polynomials: {
    exp: coefficients.SINGLE_EXP,
    expm1: coefficients.SINGLE_EXPM1,
    atanhExtended: coefficients.SINGLE_ATANH_EXTENDED,
    asin: coefficients.SINGLE_ASIN,
    atan: coefficients.SINGLE_ATAN,
    inverseCbrt: coefficients.SINGLE_INVERSE_CBRT,
  },
};
