// |x|^y = exp(y log|x|). The product is as large as the exponent range, and its absolute error becomes the result's
// relative error, so the logarithm needs about a dozen bits more than the working precision. It is computed in pairs as
// log(m) = 2 atanh(s), with s = (m - 1) / (m + 1). The error before the last rounding stays under half an ulp wherever
// the result is representable, which makes those results exact without treating them apart.

import { copySign, fma, multiplyAdd, roundToEven } from '../../language/primitives.ts';
import { expAsPair, splitOctaves } from './exp.ts';
import { withLogLimits } from './log.ts';
import { exactProduct, type Pair, roundPair } from './pair.ts';
import { polynomial } from './polynomial.ts';
import type { Precision } from './precision.ts';

/** `atanh((m - 1) / (m + 1))`, which is half of `log(m)`. */
function halfLog(m: number, third: readonly number[], coefficients: readonly number[]): Pair {
  const fraction = m - 1;
  const inverse = 1 / (m + 1);
  const s = fraction * inverse;
  // m + 1 is rounded, so the residual takes the divisor as 2 + fraction.
  const sLow = fma(-s, fraction, multiplyAdd(-2, s, fraction)) * inverse;

  const square = exactProduct(s, s);
  const cube = exactProduct(s, square.high);
  const cubeLow = multiplyAdd(s, square.low, cube.low);

  const higherTerms = polynomial(square.high, coefficients);
  const factor = fma(square.high, higherTerms, third[0]);
  const factorLow = fma(square.high, higherTerms, third[0] - factor) + third[1];

  const high = fma(cube.high, factor, s);
  const roundingError = fma(cube.high, factor, s - high);
  // The derivative of atanh is 1 + s² + s⁴ + ...
  const fromLow = multiplyAdd(sLow, multiplyAdd(square.high, square.high, square.high), sLow);
  return { high, low: multiplyAdd(cube.high, factorLow, multiplyAdd(cubeLow, factor, roundingError + fromLow)) };
}

function extendedLog(x: number, { decompose, constants: { ln2, third }, polynomials }: Precision): Pair {
  const { significand, exponent } = decompose(x);
  const half = halfLog(significand, third, polynomials.atanhExtended);
  const octaves = exponent * ln2[0];
  const high = multiplyAdd(2, half.high, octaves);
  const roundingError = multiplyAdd(2, half.high, octaves - high);
  return { high, low: multiplyAdd(exponent, ln2[1], multiplyAdd(2, half.low, roundingError)) };
}

/**
 * `y * log|x|`, clamped to a limit beyond which its exponential overflows or vanishes. Infinite factors follow the
 * ordinary rules, which yields JavaScript's results for them, `1 ** Infinity` being NaN included.
 */
function logOfPower(x: number, y: number, logarithm: Pair, limit: number): Pair {
  const product = exactProduct(y, withLogLimits(Math.abs(x), logarithm.high));
  const saturates = Math.abs(product.high) > limit;
  return {
    high: saturates ? copySign(limit, product.high) : product.high,
    low: saturates ? 0 : multiplyAdd(y, logarithm.low, product.low),
  };
}

/** `x ** y`, given `|x| ** y`. */
function signedPower(x: number, y: number, magnitude: number): number {
  const isWhole = roundToEven(y) === y;
  const isOdd = isWhole && roundToEven(0.5 * y) !== 0.5 * y;
  const isComplex = !isWhole && x < 0 && x > -Infinity;
  const signed = isOdd ? copySign(magnitude, x) : magnitude;
  const real = isComplex ? NaN : signed;
  return y === 0 ? 1 : real;
}

export function pow(x: number, y: number, precision: Precision): number {
  const logarithm = extendedLog(Math.abs(x), precision);
  const { exponent, rest } = splitOctaves(logOfPower(x, y, logarithm, precision.expLimit), precision);
  return signedPower(x, y, precision.timesPowerOfTwo(roundPair(expAsPair(rest, precision)), exponent));
}
