import { multiplyAdd } from '../../language/primitives.ts';
import * as coefficients from '../coefficients.ts';
import { polynomial } from '../common/polynomial.ts';
import type { LogTerms, Precision } from '../common/precision.ts';
import { commonScales, decompose, nearestWhole, powerOfTwo, timesPowerOfTwo } from './format.ts';

/** log(1 + f) = 2 atanh(s), with s = f / (2 + f). Since 2s = f - s f, the rounding of s reaches only the tail. */
function logTerms(x: number): LogTerms {
  const { significand, exponent } = decompose(x);
  const fraction = significand - 1;
  const s = fraction / (significand + 1);
  const square = s * s;
  return {
    exponent,
    fraction,
    tail: s * multiplyAdd(square + square, polynomial(square, coefficients.DOUBLE_ATANH), -fraction),
  };
}

export const DOUBLE: Precision = {
  nearestWhole,
  powerOfTwo,
  timesPowerOfTwo,
  decompose,
  commonScales,
  logTerms,
  expLimit: 746,
  expm1Floor: -40,
  negligibleOctaves: 64,
  tiny: 2 ** -27,
  vertical: 2 ** 64,
  shortQuotientBits: 50,
  cbrtRefinements: 1,
  constants: {
    ln2: coefficients.DOUBLE_LN2,
    log2E: coefficients.DOUBLE_LOG2_E,
    log10E: coefficients.DOUBLE_LOG10_E,
    log10Two: coefficients.DOUBLE_LOG10_2,
    third: coefficients.DOUBLE_THIRD,
    quarterPi: coefficients.DOUBLE_QUARTER_PI,
  },
  polynomials: {
    exp: coefficients.DOUBLE_EXP,
    expm1: coefficients.DOUBLE_EXPM1,
    atanhExtended: coefficients.DOUBLE_ATANH_EXTENDED,
    asin: coefficients.DOUBLE_ASIN,
    atan: coefficients.DOUBLE_ATAN,
    inverseCbrt: coefficients.DOUBLE_INVERSE_CBRT,
  },
};
