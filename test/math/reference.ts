// The true values of the Math functions, to at least 100 bits, and the distance of a result from them.

import * as fixed from '../../scripts/numerics/fixed-point.ts';
import type { RoutineName } from '../../src/math/index.ts';
import {
  add,
  approximate,
  divide,
  type Dyadic,
  dyadic,
  fromFixed,
  multiply,
  nearestInteger,
  negate,
  octave,
  scale,
  sqrt,
  subtract,
  toFixed,
} from './dyadic.ts';
import { FORMATS, type Precision } from './formats.ts';

/** Enough to reduce the largest double and still have 300 bits. */
const PI_BITS = 1400;

const ONE = dyadic(1);
const LN2 = fromFixed(fixed.LN2);
const LN10 = fromFixed(fixed.LN10);
export const HALF_PI: Dyadic = { significand: fixed.scaledPi(PI_BITS), exponent: -PI_BITS - 1 };

const square = (x: Dyadic): Dyadic => multiply(x, x);
const isNegative = (x: Dyadic): boolean => x.significand < 0n;
const magnitude = (x: Dyadic): Dyadic => (isNegative(x) ? negate(x) : x);
const withSign = (x: Dyadic, sign: Dyadic): Dyadic => (isNegative(sign) ? negate(x) : x);
const whole = (n: bigint): Dyadic => ({ significand: n, exponent: 0 });
const sum = (series: fixed.Series, x: Dyadic): Dyadic => fromFixed(fixed.sumSeries(series, toFixed(x)));

/** Divides without `divide`'s limit on precision, since a quotient may have a thousand bits. */
function truncatedQuotient(a: Dyadic, b: Dyadic): bigint {
  const shift = a.exponent - b.exponent;
  return (a.significand << BigInt(Math.max(shift, 0))) / (b.significand << BigInt(Math.max(-shift, 0)));
}

function exp(x: Dyadic): Dyadic {
  // Far outside every format the size no longer matters, and exact sums with the result would be enormous.
  if (octave(x) > 11) return scale(ONE, isNegative(x) ? -4096 : 4096);
  const octaves = nearestInteger(divide(x, LN2));
  const rest = subtract(x, multiply(whole(octaves), LN2));
  return scale(add(ONE, multiply(rest, sum(fixed.EXPM1_SERIES, rest))), Number(octaves));
}

function log(x: Dyadic): Dyadic {
  const octaves = octave(multiply(x, dyadic(Math.SQRT2)));
  const significand = scale(x, -octaves);
  const s = divide(subtract(significand, ONE), add(significand, ONE));
  return add(multiply(dyadic(octaves), LN2), scale(multiply(s, sum(fixed.ATANH_SERIES, square(s))), 1));
}

/** `sin(x + quarterTurns * π/2)`. */
function shiftedSine(x: Dyadic, quarterTurns: bigint): Dyadic {
  const turns = truncatedQuotient(add(x, withSign(scale(HALF_PI, -1), x)), HALF_PI);
  const rest = subtract(x, multiply(whole(turns), HALF_PI));
  const quadrant = BigInt.asUintN(2, turns + quarterTurns);
  const value =
    quadrant % 2n === 0n ? multiply(rest, sum(fixed.SIN_SERIES, square(rest))) : sum(fixed.COS_SERIES, square(rest));
  return quadrant < 2n ? value : negate(value);
}

function atan(x: Dyadic): Dyadic {
  if (octave(x) < -3) return multiply(x, sum(fixed.ATAN_SERIES, square(x)));
  const tangentOfHalf = divide(x, add(ONE, sqrt(add(ONE, square(x)))));
  return scale(atan(tangentOfHalf), 1);
}

function atan2(y: Dyadic, x: Dyadic): Dyadic {
  if (x.significand === 0n) return withSign(HALF_PI, y);
  const angle = atan(divide(y, x));
  return isNegative(x) ? add(angle, withSign(scale(HALF_PI, 1), y)) : angle;
}

function pow(x: Dyadic, y: Dyadic): Dyadic {
  const power = exp(multiply(y, log(magnitude(x))));
  return isNegative(x) && nearestInteger(y) % 2n !== 0n ? negate(power) : power;
}

/** For operands that are finite, not zero, and inside the function's domain. */
const TRUE_VALUES: Readonly<Record<RoutineName, (...operands: Dyadic[]) => Dyadic>> = {
  sin: (x) => shiftedSine(x, 0n),
  cos: (x) => shiftedSine(x, 1n),
  tan: (x) => divide(shiftedSine(x, 0n), shiftedSine(x, 1n)),
  asin: (x) => atan2(x, sqrt(subtract(ONE, square(x)))),
  acos: (x) => atan2(sqrt(subtract(ONE, square(x))), x),
  atan,
  atan2,
  sinh: (x) => scale(subtract(exp(x), exp(negate(x))), -1),
  cosh: (x) => scale(add(exp(x), exp(negate(x))), -1),
  tanh: (x) => divide(subtract(exp(scale(x, 1)), ONE), add(exp(scale(x, 1)), ONE)),
  asinh: (x) => withSign(log(add(magnitude(x), sqrt(add(square(x), ONE)))), x),
  acosh: (x) => log(add(x, sqrt(subtract(square(x), ONE)))),
  atanh: (x) => scale(subtract(log(add(ONE, x)), log(subtract(ONE, x))), -1),
  exp,
  expm1: (x) => subtract(exp(x), ONE),
  log,
  log2: (x) => divide(log(x), LN2),
  log10: (x) => divide(log(x), LN10),
  log1p: (x) => log(add(ONE, x)),
  pow,
  cbrt: (x) => withSign(exp(divide(log(magnitude(x)), dyadic(3))), x),
  hypot: (x, y) => sqrt(add(square(x), square(y))),
  rem: (x, y) => subtract(x, multiply(whole(truncatedQuotient(x, y)), y)),
};

/** What JavaScript itself computes, which defines the special cases. */
export function javaScriptResult(name: RoutineName, [x, y]: readonly number[]): number {
  if (name === 'rem') return x % y;
  return name === 'atan2' || name === 'hypot' || name === 'pow' ? Math[name](x, y) : Math[name](x);
}

/**
 * How far `actual` is from the true value, in units of the last place at `precision`. It is infinite if a NaN, an
 * infinity or a sign is wrong. The operands must be representable at that precision.
 */
export function ulpError(name: RoutineName, operands: readonly number[], actual: number, precision: Precision): number {
  const { bits, minExponent, round } = FORMATS[precision];
  const expected = javaScriptResult(name, operands);
  if (!Number.isFinite(round(expected)) || !Number.isFinite(actual))
    return Object.is(actual, round(expected)) ? 0 : Infinity;
  const hasMinus = (x: number): boolean => x < 0 || Object.is(x, -0);
  if (hasMinus(actual) !== hasMinus(expected)) return Infinity;

  const isOrdinary = operands.every((operand) => operand !== 0 && Number.isFinite(operand));
  const truth = isOrdinary ? TRUE_VALUES[name](...operands.map(dyadic)) : dyadic(expected);
  const lastPlace = Math.max(octave(truth) + 1 - bits, minExponent);
  return Math.abs(approximate(scale(subtract(dyadic(actual), truth), -lastPlace)));
}
