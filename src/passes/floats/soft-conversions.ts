// Comparing, rounding and converting the bits of doubles.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import type { Comparison } from '../../ir/operators.ts';
import { isSigned, isWide } from '../../ir/types.ts';
import { constant, i32 } from '../../ir/values.ts';
import { notation } from './notation.ts';
import { INFINITY, magnitudeOf, NAN, ONE, roundTo, SIGN, signOf, unpack } from './soft-format.ts';

type Rounding = 'floor' | 'ceil' | 'trunc' | 'roundEven';

const HALF = 0x3fen << 52n;
const SINGLE_INFINITY = 0xff << 23;
const SINGLE_NAN = 0x1ff << 22;

function withSignOf(b: Builder, x: Value, size: Value): Value {
  const { lt, select, sub } = notation(b);
  return select(lt(x, SIGN), size, sub(0, size));
}

export function softCompare(b: Builder, operator: Comparison, x: Value, y: Value): Value {
  const { and, le, not } = notation(b);
  if (operator === 'ne') return not(softCompare(b, 'eq', x, y));
  const rank = (bits: Value): Value => b.convert('i64', withSignOf(b, bits, magnitudeOf(b, bits)));
  const ordered = and(le(magnitudeOf(b, x), INFINITY), le(magnitudeOf(b, y), INFINITY));
  return and(ordered, b.op(operator, rank(x), rank(y)));
}

export function softRound(b: Builder, rounding: Rounding, x: Value): Value {
  const { add, and, le, lt, max, min, not, or, select, shl, shr, sub } = notation(b);
  const places = min(max(sub(0, unpack(b, x).exponent), 0), 52);
  const fraction = sub(shl(constant('u64', 1), places), 1);
  const size = magnitudeOf(b, x);
  const finish = (increment: Value, reachesOne: Value): Value =>
    select(
      lt(size, ONE),
      or(signOf(b, x), select(reachesOne, constant('u64', ONE), 0)),
      and(add(x, increment), not(fraction)),
    );
  if (rounding === 'roundEven')
    return finish(add(shr(fraction, 1), and(and(shr(x, places), 1), fraction)), lt(HALF, size));
  const grows = rounding === 'floor' ? le(SIGN, x) : rounding === 'ceil' ? lt(x, SIGN) : constant('bool', false);
  return finish(select(grows, fraction, 0), and(grows, lt(0, size)));
}

/** The whole part modulo 2^64, as a u64. It is zero for infinities and NaN, as ToInt32 has it. */
export function toInteger(b: Builder, x: Value): Value {
  const { abs, lt, min, select, shl, shr } = notation(b);
  const { significand, exponent } = unpack(b, x);
  const count = min(abs(exponent), 63);
  const large = select(lt(exponent, 64), shl(significand, count), 0);
  return withSignOf(b, x, select(lt(exponent, 0), shr(significand, count), large));
}

/** `word * 2 ** exponent`, for a u32 and a result that needs no rounding. */
function fromWord(b: Builder, word: Value, exponent: Value): Value {
  const { add, eq, select, shl, sub } = notation(b);
  const zeros = b.convert('i32', b.op('clz', word));
  const field = b.convert('u64', sub(add(exponent, 1053), zeros));
  return select(eq(word, 0), 0, add(shl(field, 52), shl(b.convert('u64', word), add(zeros, 21))));
}

export function fromInteger(b: Builder, x: Value): Value {
  const { lt, or, select, sub } = notation(b);
  const isNegative = isSigned(x.type) ? lt(x, 0) : constant('bool', false);
  const bits = b.convert(isWide(x.type) ? 'u64' : 'u32', x);
  const significand = select(isNegative, sub(0, bits), bits);
  const exponent = i32(0);
  const size = isWide(x.type) ? roundTo(b, 'f64', { significand, exponent }) : fromWord(b, significand, exponent);
  return or(size, select(isNegative, constant('u64', SIGN), 0));
}

/** For an i32. */
export function powerOfTwo(b: Builder, exponent: Value): Value {
  const { max, min } = notation(b);
  return roundTo(b, 'f64', { significand: constant('u64', 1), exponent: min(max(exponent, -2048), 2048) });
}

export function fromSingle(b: Builder, x: Value): Value {
  const { and, eq, lt, max, or, select, shl, shr, sub } = notation(b);
  const bits = b.bitcast('u32', x);
  const magnitude = and(bits, 2 ** 31 - 1);
  const octaves = sub(max(shr(magnitude, 23), 1), 1);
  const finite = fromWord(b, sub(magnitude, shl(octaves, 23)), sub(b.convert('i32', octaves), 149));
  const unbounded = select(eq(magnitude, SINGLE_INFINITY), constant('u64', INFINITY), NAN);
  return or(signOf(b, shl(b.convert('u64', bits), 32)), select(lt(magnitude, SINGLE_INFINITY), finite, unbounded));
}

export function toSingle(b: Builder, x: Value): Value {
  const { lt, or, select, shr } = notation(b);
  const size = select(lt(INFINITY, magnitudeOf(b, x)), SINGLE_NAN, roundTo(b, 'f32', unpack(b, x)));
  return b.bitcast('f32', b.convert('u32', or(shr(signOf(b, x), 32), size)));
}
