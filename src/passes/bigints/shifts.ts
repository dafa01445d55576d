// Shifts of limbs. Each count is an i32 from 0 to `most`, and the smaller that is, the less code it takes.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { constant, i32, u32 } from '../../ir/values.ts';
import { choose, fillOf, isZero, type Limbs, shiftSigned, type Wide, ZERO } from './limbs.ts';

/** Moves whole limbs, in one stage for each bit of the count above the sixth. */
function moveLimbs(b: Builder, x: Limbs, count: Value, most: number, direction: 1 | -1, fill: Value): Limbs {
  let limbs = x;
  for (let step = 1; 64 * step <= most; step *= 2) {
    const before = limbs;
    const moved = before.map((_, at) => before[at + direction * step] ?? fill);
    limbs = choose(b, b.op('ne', b.op('and', count, i32(64 * step)), i32(0)), moved, before);
  }
  return limbs;
}

function shift(b: Builder, operator: 'shl' | 'shr', limb: Value, bits: Value): Value {
  return isZero(limb) ? ZERO : b.op(operator, limb, bits);
}

/** What a limb passes to its neighbour. It takes two steps, since no machine shifts by 64. */
function spill(b: Builder, operator: 'shl' | 'shr', limb: Value, bits: Value): Value {
  if (bits.kind === 'constant') return isZero(bits) ? ZERO : shift(b, operator, limb, b.op('sub', i32(64), bits));
  return shift(b, operator, shift(b, operator, limb, i32(1)), b.op('sub', i32(63), bits));
}

function bitsWithinLimb(b: Builder, count: Value, most: number): Value {
  return most < 64 ? count : b.op('and', count, i32(63));
}

export function shiftLeft(b: Builder, x: Limbs, count: Value, most: number): Limbs {
  const limbs = moveLimbs(b, x, count, most, -1, ZERO);
  const bits = bitsWithinLimb(b, count, most);
  return limbs.map((limb, at) => b.op('or', shift(b, 'shl', limb, bits), spill(b, 'shr', limbs[at - 1] ?? ZERO, bits)));
}

export function shiftRight(b: Builder, x: Wide, count: Value, most: number): Limbs {
  const limbs = moveLimbs(b, x.limbs, count, most, 1, fillOf(b, x));
  const bits = bitsWithinLimb(b, count, most);
  return limbs.map((limb, at) =>
    x.signed && at === limbs.length - 1
      ? shiftSigned(b, limb, bits)
      : b.op('or', shift(b, 'shr', limb, bits), spill(b, 'shl', limbs[at + 1] ?? ZERO, bits)),
  );
}

/** An i32, for limbs that are not all zero. */
export function leadingZeros(b: Builder, x: Limbs): Value {
  const [lowest, ...halves] = x.flatMap((limb) => [
    b.convert('u32', limb),
    b.convert('u32', b.op('shr', limb, i32(32))),
  ]);
  const zerosOf = (half: Value): Value => b.convert('i32', b.op('clz', half));
  return halves.reduce(
    (lower, half) => b.select(b.op('eq', half, u32(0)), b.op('add', lower, i32(32)), zerosOf(half)),
    zerosOf(lowest),
  );
}

/** The low `width` bits, as `BigInt.asIntN` or `asUintN` reads them. The limbs end where those bits do. */
export function truncate(b: Builder, x: Limbs, width: number, signed: boolean): Wide {
  const spare = 64 * x.length - width;
  if (spare === 0) return { limbs: x, signed };
  if (width === 0) return { limbs: [ZERO], signed };
  const top = signed
    ? shiftSigned(b, b.op('shl', x.at(-1)!, i32(spare)), i32(spare))
    : b.op('and', x.at(-1)!, constant('u64', (1n << BigInt(64 - spare)) - 1n));
  return { limbs: [...x.slice(0, -1), top], signed };
}
