// Two's-complement arithmetic on lists of u64 limbs, lowest first. Results wrap at the operands' common length.
//
// Here and in the files beside it the code has no branches, so that a shared update can compute it again in
// a compare-and-exchange loop. Limbs that are constant zeros cost nothing.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { constant, FALSE, i32, i64, isConstant, same } from '../../ir/values.ts';

export type Limbs = readonly Value[];

export interface Wide {
  readonly limbs: Limbs;
  /** Whether the top bit is a sign. */
  readonly signed: boolean;
}

export const u64 = (value: bigint): Value => constant('u64', BigInt.asUintN(64, value));
export const ZERO = u64(0n);
export const ONE = u64(1n);

export function isZero(limb: Value): boolean {
  return isConstant(limb, 0);
}

export function shiftSigned(b: Builder, limb: Value, count: Value): Value {
  return b.convert('u64', b.op('shr', b.convert('i64', limb), count));
}

/** The limb that repeats above the top one. */
export function fillOf(b: Builder, { limbs, signed }: Wide): Value {
  return signed ? shiftSigned(b, limbs.at(-1)!, i32(63)) : ZERO;
}

export function resize(b: Builder, x: Wide, length: number): Limbs {
  return Array.from({ length }, (_, at) => x.limbs[at] ?? fillOf(b, x));
}

export function pad(limbs: Limbs, length: number): Limbs {
  return Array.from({ length }, (_, at) => limbs[at] ?? ZERO);
}

export function choose(b: Builder, condition: Value, x: Limbs, y: Limbs): Limbs {
  return x.map((limb, at) => b.select(condition, limb, y[at]));
}

export function bitwise(b: Builder, operator: 'and' | 'or' | 'xor', x: Limbs, y: Limbs): Limbs {
  return x.map((limb, at) => b.op(operator, limb, y[at]));
}

export function bit(b: Builder, condition: Value): Value {
  return b.select(condition, ONE, ZERO);
}

function below(b: Builder, x: Value, y: Value): Value {
  return same(x, y) || isZero(y) ? FALSE : b.op('lt', x, y);
}

function carryOf(b: Builder, sum: Value, x: Value, y: Value): Value {
  return isZero(x) || isZero(y) ? FALSE : below(b, sum, x);
}

export function add(b: Builder, x: Limbs, y: Limbs): Limbs {
  let carry = ZERO;
  return x.map((limb, at) => {
    const partial = b.op('add', limb, y[at]);
    const sum = b.op('add', partial, carry);
    if (at < x.length - 1)
      carry = bit(b, b.op('or', carryOf(b, partial, limb, y[at]), carryOf(b, sum, partial, carry)));
    return sum;
  });
}

export function subtract(b: Builder, x: Limbs, y: Limbs): Limbs {
  let borrow = ZERO;
  return x.map((limb, at) => {
    const partial = b.op('sub', limb, y[at]);
    const difference = b.op('sub', partial, borrow);
    if (at < x.length - 1) borrow = bit(b, b.op('or', below(b, limb, y[at]), below(b, partial, borrow)));
    return difference;
  });
}

export function negate(b: Builder, x: Limbs): Limbs {
  return subtract(b, pad([], x.length), x);
}

export function multiply(b: Builder, x: Limbs, y: Limbs): Limbs {
  const product = [...pad([], x.length)];
  x.forEach((factor, row) => {
    if (isZero(factor)) return;
    let carry = ZERO;
    for (let at = row; at < x.length; at++) {
      const other = y[at - row];
      const width = at === x.length - 1 ? 1 : 2;
      const halves = (['mul', 'mulHigh'] as const)
        .slice(0, width)
        .map((operator) => (isZero(other) ? ZERO : b.op(operator, factor, other)));
      // A product of two limbs plus two more limbs still fits two.
      [product[at], carry] = add(b, add(b, halves, pad([product[at]], width)), pad([carry], width));
    }
  });
  return product;
}

export function isNegative(b: Builder, { limbs, signed }: Wide): Value {
  return signed ? b.op('lt', b.convert('i64', limbs.at(-1)!), i64(0)) : FALSE;
}

export function negateIf(b: Builder, condition: Value, x: Limbs): Limbs {
  return isConstant(condition, false) ? x : choose(b, condition, negate(b, x), x);
}

/** Unsigned, so that the most negative value has one too. */
export function magnitude(b: Builder, x: Wide): Limbs {
  return negateIf(b, isNegative(b, x), x.limbs);
}

export function equal(b: Builder, x: Limbs, y: Limbs): Value {
  return b.allOf(x.map((limb, at) => b.op('eq', limb, y[at])));
}

export function less(b: Builder, operator: 'lt' | 'le', x: Limbs, y: Limbs, signed: boolean): Value {
  const compare = (how: 'lt' | 'le', at: number): Value => {
    const type = signed && at === x.length - 1 ? 'i64' : 'u64';
    return b.op(how, b.convert(type, x[at]), b.convert(type, y[at]));
  };
  let result = compare(operator, 0);
  for (let at = 1; at < x.length; at++)
    result = b.op('or', compare('lt', at), b.op('and', b.op('eq', x[at], y[at]), result));
  return result;
}
