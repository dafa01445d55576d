// Unsigned division of limbs.
//
// Longer operands take Knuth's algorithm D: both are shifted until the divisor's top bit is set, and each limb
// of the quotient is then estimated from the top limbs, too large by at most two. The estimate multiplies by a
// reciprocal (Möller and Granlund, "Improved division by invariant integers"), since no GPU divides 128 bits.
// For a constant divisor, the builder folds the shift and the reciprocal away.
import { bitLength } from '../../analysis/big-interval.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { i32, u32 } from '../../ir/values.ts';
import { add, bit, equal, isZero, type Limbs, multiply, ONE, pad, subtract, u64, ZERO } from './limbs.ts';
import { leadingZeros, shiftLeft, shiftRight } from './shifts.ts';

interface Divided<T> {
  readonly quotient: T;
  readonly remainder: T;
}

/** (2^128 - 1) / d - 2^64, for a `d` whose top bit is set: eleven bits by division, and the rest by Newton's method. */
function reciprocalOf(b: Builder, d: Value): Value {
  const left = (x: Value, count: number): Value => b.op('shl', x, i32(count));
  const right = (x: Value, count: number): Value => b.op('shr', x, i32(count));
  const times = (x: Value, y: Value): Value => b.op('mul', x, y);
  const odd = b.op('and', d, ONE);
  const top40 = b.op('add', right(d, 24), ONE);
  const top63 = b.op('add', right(d, 1), odd);
  const v0 = b.convert('u64', b.op('div', u32(2 ** 19 - 3 * 2 ** 8), b.convert('u32', right(d, 55))));
  const v1 = b.op('sub', b.op('sub', left(v0, 11), right(times(times(v0, v0), top40), 40)), ONE);
  const v2 = b.op('add', left(v1, 13), right(times(v1, b.op('sub', u64(1n << 60n), times(v1, top40))), 47));
  const error = b.op('sub', b.op('and', right(v2, 1), b.op('sub', ZERO, odd)), times(v2, top63));
  const v3 = b.op('add', left(v2, 31), right(b.op('mulHigh', v2, error), 1));
  return b.op('sub', v3, add(b, multiply(b, [v3, ZERO], [d, ZERO]), [d, d])[1]);
}

/** The high limb is below `d`, whose top bit is set. */
function divideTwoLimbs(b: Builder, [low, high]: Limbs, d: Value, reciprocal: Value): Divided<Value> {
  const [fraction, whole] = add(b, multiply(b, [high, ZERO], [reciprocal, ZERO]), [low, high]);
  const guess = b.op('add', whole, ONE);
  const rest = b.op('sub', low, b.op('mul', guess, d));
  const over = b.op('lt', fraction, rest);
  const remainder = b.select(over, b.op('add', rest, d), rest);
  const under = b.op('le', d, remainder);
  return {
    quotient: b.op('add', b.select(over, whole, guess), bit(b, under)),
    remainder: b.select(under, b.op('sub', remainder, d), remainder),
  };
}

/** Divides one limb more than the divisor has, where the quotient fits a limb. */
function divideStep(b: Builder, window: Limbs, divisor: Limbs, reciprocal: Value): [digit: Value, rest: Limbs] {
  const top = divisor.at(-1)!;
  const estimate = divideTwoLimbs(b, window.slice(-2), top, reciprocal);
  if (divisor.length === 1) return [estimate.quotient, [estimate.remainder]];
  const padded = pad(divisor, window.length);
  let digit = b.select(b.op('eq', window.at(-1)!, top), u64(-1n), estimate.quotient);
  let rest = subtract(b, window, multiply(b, pad([digit], window.length), padded));
  for (let correction = 0; correction < 2; correction++) {
    const negative = b.op('ne', rest.at(-1)!, ZERO);
    digit = b.op('sub', digit, bit(b, negative));
    rest = add(
      b,
      rest,
      padded.map((limb) => b.select(negative, limb, ZERO)),
    );
  }
  return [digit, rest.slice(0, -1)];
}

function divideLong(b: Builder, x: Limbs, y: Limbs): Divided<Limbs> {
  const [count, most] = [leadingZeros(b, y), 64 * y.length - 1];
  const divisor = shiftLeft(b, y, count, most);
  const dividend = shiftLeft(b, pad(x, x.length + y.length), count, most);
  const reciprocal = reciprocalOf(b, divisor.at(-1)!);
  const quotient = [...pad([], x.length)];
  let rest: Limbs = dividend.slice(x.length);
  for (let at = x.length - 1; at >= 0; at--) {
    const window = [dividend[at], ...rest];
    if (window.slice(-2).every(isZero)) rest = window.slice(0, -1);
    else [quotient[at], rest] = divideStep(b, window, divisor, reciprocal);
  }
  return { quotient, remainder: shiftRight(b, { limbs: rest, signed: false }, count, most) };
}

/** GPU assemblers do not replace constant divisors. The reciprocal has 65 bits, and adding `x` stands for its top one. */
function quotientByConstant(b: Builder, x: Value, divisor: bigint): Value {
  const bits = bitLength(divisor);
  const product = b.op('mulHigh', x, u64((1n << BigInt(64 + bits)) / divisor + 1n));
  return b.op('shr', b.op('add', product, b.op('shr', b.op('sub', x, product), i32(1))), i32(bits - 1));
}

function divideByPowerOfTwo(b: Builder, x: Limbs, exponent: number): Divided<Limbs> {
  const mask = (1n << BigInt(exponent)) - 1n;
  return {
    quotient: shiftRight(b, { limbs: x, signed: false }, i32(exponent), exponent),
    remainder: x.map((limb, at) => b.op('and', limb, u64(mask >> BigInt(64 * at)))),
  };
}

function constantOf(limbs: Limbs): bigint | undefined {
  if (!limbs.every((limb) => limb.kind === 'constant')) return undefined;
  return limbs.reduceRight((high, { value }) => (high << 64n) | BigInt(value), 0n);
}

export function divide(b: Builder, x: Limbs, y: Limbs): Divided<Limbs> {
  // A check has ruled out zero, but a shared update may compute this again from a newer element.
  const divisor = y.with(0, b.select(equal(b, y, pad([], y.length)), ONE, y[0]));
  const known = constantOf(divisor);
  if (known !== undefined && (known & (known - 1n)) === 0n) return divideByPowerOfTwo(b, x, bitLength(known) - 1);
  if (x.length > 1 || y.length > 1) return divideLong(b, x, divisor);
  const quotient = known === undefined ? b.op('div', x[0], divisor[0]) : quotientByConstant(b, x[0], known);
  return { quotient: [quotient], remainder: [b.op('sub', x[0], b.op('mul', quotient, divisor[0]))] };
}
