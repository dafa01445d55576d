// Taking floats apart and putting them together in integer arithmetic. A double is the u64 of its bits.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import type { Float } from '../../ir/types.ts';
import { constant, i32 } from '../../ir/values.ts';
import { notation } from './notation.ts';
import { FORMATS } from './rounding-errors.ts';

export const SIGN = 1n << 63n;
export const ONE = 0x3ffn << 52n;
export const INFINITY = 0x7ffn << 52n;
export const NAN = 0xfffn << 51n;

/** The number `significand * 2 ** exponent`: a u64 and an i32. */
export interface Scaled {
  readonly significand: Value;
  readonly exponent: Value;
}

export function signOf(b: Builder, x: Value): Value {
  return b.op('and', x, constant('u64', SIGN));
}

export function magnitudeOf(b: Builder, x: Value): Value {
  return b.op('and', x, constant('u64', SIGN - 1n));
}

/** A u64 that is 1 or 0. */
export function bitFor(b: Builder, condition: Value): Value {
  return b.select(condition, constant('u64', 1), constant('u64', 0));
}

/** 63 for zero, so that it is always a count for a shift. */
export function leadingZeros(b: Builder, word: Value): Value {
  const { add, eq, or, select, shr } = notation(b);
  const high = b.convert('u32', shr(word, 32));
  const isShort = eq(high, 0);
  const count = b.op('clz', select(isShort, or(b.convert('u32', word), 1), high));
  return add(b.convert('i32', count), select(isShort, i32(32), 0));
}

/** The size of a double, with a significand of up to 53 bits. */
export function unpack(b: Builder, x: Value): Scaled {
  const { max, shl, shr, sub } = notation(b);
  const magnitude = magnitudeOf(b, x);
  const octaves = sub(max(b.convert('i32', shr(magnitude, 52)), 1), 1);
  return { significand: sub(magnitude, shl(b.convert('u64', octaves), 52)), exponent: sub(octaves, 1074) };
}

/** Sets the significand's top bit, unless the number is zero. */
export function normalize(b: Builder, { significand, exponent }: Scaled): Scaled {
  const count = leadingZeros(b, significand);
  return { significand: b.op('shl', significand, count), exponent: b.op('sub', exponent, count) };
}

/** Sets the last bit if `rest` is not zero. Two or more bits below those that are kept, it rounds as `rest` would. */
export function withSticky(b: Builder, word: Value, rest: Value): Value {
  return b.op('or', word, bitFor(b, b.op('ne', rest, constant('u64', 0))));
}

/** The bits that a right shift by up to 63 drops, at the top of a word. */
export function shiftedOut(b: Builder, word: Value, count: Value): Value {
  const { shl, sub } = notation(b);
  return shl(shl(word, 1), sub(63, count));
}

/** The bits of the nearest float, as a u64 without a sign. */
export function roundTo(b: Builder, type: Float, number: Scaled): Value {
  const { add, and, eq, lt, max, min, or, select, shl, shr, sub } = notation(b);
  const { digits, bias } = FORMATS[type];
  const { significand, exponent } = normalize(b, number);
  const octaves = add(exponent, 62 + bias);
  // Bits after the first that goes, of which a subnormal loses more.
  const excess = sub(63 - digits, min(octaves, 0));
  const count = min(excess, 63);
  const kept = shr(shr(significand, 1), count);
  const roundsUp = lt(SIGN, or(shl(significand, sub(63, count)), and(kept, 1)));
  // The hidden bit, and any carry from rounding, add themselves to the exponent.
  const field = shl(b.convert('u64', min(max(octaves, 0), 2 * bias)), digits - 1);
  const bits = min(add(add(field, kept), bitFor(b, roundsUp)), BigInt(2 * bias + 1) << BigInt(digits - 1));
  return select(or(eq(significand, 0), lt(63, excess)), 0, bits);
}
