// JavaScript's operators on BigInts, in limbs.
import { type BigInterval, bitLength, bitsOf, join, limbsFor, magnitudeOf } from '../../analysis/big-interval.ts';
import { InternalError } from '../../errors.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import type { Comparison, Operator } from '../../ir/operators.ts';
import { i32, u32 } from '../../ir/values.ts';
import { divide } from './division.ts';
import {
  add,
  bit,
  bitwise,
  choose,
  equal,
  isNegative,
  less,
  type Limbs,
  magnitude,
  multiply,
  negate,
  negateIf,
  ONE,
  pad,
  resize,
  subtract,
  u64,
  type Wide,
  ZERO,
} from './limbs.ts';
import { leadingZeros, shiftLeft, shiftRight } from './shifts.ts';

/** It has the limbs that its use demands: all of them, unless the operator gets by on the low bits. */
export interface Operand extends Wide {
  readonly interval: BigInterval;
}

export function compare(b: Builder, operator: Comparison, x: Operand, y: Operand): Value {
  const length = limbsFor(bitsOf(join(x.interval, y.interval)));
  const [first, second] = [resize(b, x, length), resize(b, y, length)];
  if (operator === 'lt' || operator === 'le') return less(b, operator, first, second, x.signed || y.signed);
  return operator === 'eq' ? equal(b, first, second) : b.op('not', equal(b, first, second));
}

function absolute(b: Builder, x: Operand): Limbs {
  return magnitude(b, x).slice(0, limbsFor(bitLength(magnitudeOf(x.interval))));
}

/** `Number(x)`, as an `int` whose range the narrowing of integers can see if it is small. */
export function toNumber(b: Builder, x: Operand): Value {
  const { limbs, signed } = x;
  const bits = bitsOf(x.interval);
  if (bits <= 32) {
    const word = b.convert(signed ? 'i32' : 'u32', limbs[0]);
    return b.convert('int', signed || bits === 32 ? word : b.op('and', word, u32(2 ** bits - 1)));
  }
  if (limbs.length === 1) return b.convert('int', b.convert(signed ? 'i64' : 'u64', limbs[0]));

  // The top 64 bits round as the whole does, once their last one says whether anything follows.
  const size = magnitude(b, x);
  const count = leadingZeros(b, size.with(0, b.op('or', size[0], ONE)));
  const aligned = shiftLeft(b, size, count, 64 * size.length - 1);
  const lower = aligned.slice(0, -1).reduce((all, limb) => b.op('or', all, limb));
  const top = b.convert('f64', b.op('or', aligned.at(-1)!, bit(b, b.op('ne', lower, ZERO))));
  const exponent = b.convert('u64', b.op('sub', i32(1023 + 64 * (size.length - 1)), count));
  const rounded = b.op('mul', top, b.bitcast('f64', b.op('shl', exponent, i32(52))));
  return b.convert('int', b.select(isNegative(b, x), b.op('neg', rounded), rounded));
}

/** A negative count shifts the other way. */
function shift(b: Builder, operator: 'shl' | 'shr', x: Operand, count: Operand, length: number): Limbs {
  const [distance, farthest] = [absolute(b, count), magnitudeOf(count.interval)];
  const clamped = (limbs: number): [count: Value, most: number] => {
    const limit = u64(BigInt(64 * limbs));
    if (farthest <= 64 * limbs) return [b.convert('i32', distance[0]), Number(farthest)];
    const near = less(b, 'lt', distance, pad([limit], distance.length), false);
    return [b.convert('i32', b.select(near, distance[0], limit)), 64 * limbs];
  };
  const left = (): Limbs => shiftLeft(b, resize(b, x, length), ...clamped(length));
  const right = (): Limbs => resize(b, { ...x, limbs: shiftRight(b, x, ...clamped(x.limbs.length)) }, length);
  const [forwards, backwards] = operator === 'shl' ? [left, right] : [right, left];
  if (!count.signed) return forwards();
  return count.interval.max < 0n ? backwards() : choose(b, isNegative(b, count), backwards(), forwards());
}

function constantPower(b: Builder, base: Limbs, exponent: bigint): Limbs {
  if (exponent <= 1n) return exponent === 1n ? base : pad([ONE], base.length);
  const root = constantPower(b, base, exponent / 2n);
  const square = multiply(b, root, root);
  return exponent % 2n === 1n ? multiply(b, square, base) : square;
}

/** Squares and multiplies in a loop, which makes it the one operation that a shared update cannot repeat. */
function variablePower(b: Builder, base: Limbs, exponent: Limbs): Limbs {
  const variables = [pad([ONE], base.length), base, exponent].map((limbs) =>
    limbs.map((limb) => b.declare('u64', 'power', limb)),
  );
  b.labelled('loop', (done) => {
    const [product, square, rest] = variables.map((locals) => locals.map((local) => b.get(local)));
    b.breakIf(equal(b, rest, pad([], rest.length)), done);
    const next = [
      choose(b, b.op('ne', b.op('and', rest[0], ONE), ZERO), multiply(b, product, square), product),
      multiply(b, square, square),
      shiftRight(b, { limbs: rest, signed: false }, i32(1), 1),
    ].flat();
    variables.flat().forEach((local, at) => b.set(local, next[at]));
  });
  return variables[0].map((local) => b.get(local));
}

/** The low `length` limbs of the result. */
export function compute(b: Builder, operator: Operator, [x, y]: readonly Operand[], length: number): Limbs {
  const low = (operand: Operand): Limbs => resize(b, operand, length);
  switch (operator) {
    case 'add':
      return add(b, low(x), low(y));
    case 'sub':
      return subtract(b, low(x), low(y));
    case 'mul':
      return multiply(b, low(x), low(y));
    case 'neg':
      return negate(b, low(x));
    case 'not':
      return low(x).map((limb) => b.op('not', limb));
    case 'and':
    case 'or':
    case 'xor':
      return bitwise(b, operator, low(x), low(y));
    case 'shl':
    case 'shr':
      return shift(b, operator, x, y, length);
    case 'div':
    case 'rem': {
      const { quotient, remainder } = divide(b, absolute(b, x), absolute(b, y));
      if (operator === 'rem') return negateIf(b, isNegative(b, x), pad(remainder, length));
      return negateIf(b, b.op('xor', isNegative(b, x), isNegative(b, y)), pad(quotient, length));
    }
    case 'pow':
      return y.interval.min === y.interval.max
        ? constantPower(b, low(x), y.interval.max)
        : variablePower(b, low(x), y.limbs);
    default:
      throw new InternalError(`BigInts have no ${operator}`);
  }
}
