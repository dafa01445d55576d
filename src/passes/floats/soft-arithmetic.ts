// IEEE 754 arithmetic on the bits of doubles. Everything is inlined, so it is written for size, with few branches.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { constant } from '../../ir/values.ts';
import { notation } from './notation.ts';
import {
  bitFor,
  INFINITY,
  leadingZeros,
  magnitudeOf,
  NAN,
  normalize,
  roundTo,
  type Scaled,
  shiftedOut,
  SIGN,
  signOf,
  unpack,
  withSticky,
} from './soft-format.ts';

/** Lower than the exponent of any product. */
const NO_EXPONENT = -4096;

const normalized = (b: Builder, x: Value): Scaled => normalize(b, unpack(b, x));

/** The smaller and the larger of two sizes. NaN is the largest. */
function sizesOf(b: Builder, x: Value, y: Value): [least: Value, most: Value] {
  const sizes = [magnitudeOf(b, x), magnitudeOf(b, y)];
  return [b.op('min', ...sizes), b.op('max', ...sizes)];
}

/** The sum of two numbers, unless both are finite. */
function unboundedSum(b: Builder, x: Value, y: Value, finite: Value): Value {
  const { and, eq, lt, or, select, xor } = notation(b);
  const most = sizesOf(b, x, y)[1];
  const isNaN = or(lt(INFINITY, most), and(eq(most, INFINITY), eq(xor(x, y), SIGN)));
  return select(lt(most, INFINITY), finite, select(isNaN, NAN, select(eq(magnitudeOf(b, x), most), x, y)));
}

export function softAdd(b: Builder, x: Value, y: Value): Value {
  const { add, and, eq, lt, min, or, select, shl, shr, sub, xor } = notation(b);
  const [small, large] = sizesOf(b, x, y).map((size) => unpack(b, size));
  const distance = min(sub(large.exponent, small.exponent), 63);
  const [first, second] = [shl(large.significand, 10), shl(small.significand, 10)];
  const aligned = withSticky(b, shr(second, distance), shiftedOut(b, second, distance));
  const significand = select(lt(xor(x, y), SIGN), add(first, aligned), sub(first, aligned));
  const leader = select(eq(significand, 0), and(x, y), select(lt(magnitudeOf(b, x), magnitudeOf(b, y)), y, x));
  const size = roundTo(b, 'f64', { significand, exponent: sub(large.exponent, 10) });
  return unboundedSum(b, x, y, or(signOf(b, leader), size));
}

/** The product of two numbers, given its size if both are finite. */
function signedProduct(b: Builder, x: Value, y: Value, size: Value): Value {
  const { eq, lt, or, select, xor } = notation(b);
  const [least, most] = sizesOf(b, x, y);
  const unbounded = select(or(lt(INFINITY, most), eq(least, 0)), constant('u64', NAN), INFINITY);
  return or(signOf(b, xor(x, y)), select(lt(most, INFINITY), size, unbounded));
}

export function softMultiply(b: Builder, x: Value, y: Value): Value {
  const { add, mul } = notation(b);
  const [first, second] = [normalized(b, x), normalized(b, y)];
  const factors = [first.significand, second.significand] as const;
  const significand = withSticky(b, b.op('mulHigh', ...factors), mul(...factors));
  const exponent = add(add(first.exponent, second.exponent), 64);
  return signedProduct(b, x, y, roundTo(b, 'f64', { significand, exponent }));
}

type Long = readonly [high: Value, low: Value];

function shiftLong(b: Builder, [high, low]: Long, distance: Value): Long {
  const { and, lt, min, or, select, shr } = notation(b);
  const isNear = lt(distance, 64);
  const [upper, lower] = [select(isNear, high, 0), select(isNear, low, withSticky(b, high, low))];
  const count = and(min(distance, 127), 63);
  const moved = or(shr(lower, count), shiftedOut(b, upper, count));
  return [shr(upper, count), withSticky(b, moved, shiftedOut(b, lower, count))];
}

function negateLongIf(b: Builder, condition: Value, [high, low]: Long): Long {
  const { ne, select, sub } = notation(b);
  return [select(condition, sub(sub(0, high), bitFor(b, ne(low, 0))), high), select(condition, sub(0, low), low)];
}

export function softFma(b: Builder, x: Value, y: Value, z: Value): Value {
  const { add, and, eq, le, lt, max, mul, or, select, shl, shr, sub, xor } = notation(b);
  const [first, second, third] = [x, y, z].map((operand) => normalized(b, operand));
  // Both terms have 128 bits, of which the top two are left for a carry and a sign.
  const factors = [first.significand, shr(second.significand, 2)] as const;
  const product: Long = [b.op('mulHigh', ...factors), mul(...factors)];
  const addend: Long = [shr(third.significand, 2), constant('u64', 0)];
  const productExponent = select(eq(product[0], 0), NO_EXPONENT, add(add(first.exponent, second.exponent), 2));
  const addendExponent = select(eq(addend[0], 0), NO_EXPONENT, sub(third.exponent, 62));
  const productLeads = lt(addendExponent, productExponent);
  const choose = (one: Long, other: Long): Long => [
    select(productLeads, one[0], other[0]),
    select(productLeads, one[1], other[1]),
  ];

  const productSign = xor(x, y);
  const large = choose(product, addend);
  const aligned = shiftLong(b, choose(addend, product), b.op('abs', sub(productExponent, addendExponent)));
  const small = negateLongIf(b, le(SIGN, xor(productSign, z)), aligned);
  const lowSum = add(large[1], small[1]);
  const highSum = add(add(large[0], small[0]), bitFor(b, lt(lowSum, large[1])));
  const [high, low] = negateLongIf(b, le(SIGN, highSum), [highSum, lowSum]);

  const count = leadingZeros(b, high);
  const top = or(shl(high, count), shr(shr(low, 1), sub(63, count)));
  const isShort = eq(high, 0);
  const significand = select(isShort, low, withSticky(b, top, shl(low, count)));
  const exponent = add(max(productExponent, addendExponent), select(isShort, 0, sub(64, count)));
  const leader = select(eq(significand, 0), and(productSign, z), xor(select(productLeads, productSign, z), highSum));
  const finite = or(signOf(b, leader), roundTo(b, 'f64', { significand, exponent }));
  return unboundedSum(b, signedProduct(b, x, y, constant('u64', 0)), z, finite);
}

export function softDivide(b: Builder, x: Value, y: Value): Value {
  const { add, and, div, eq, le, lt, mul, or, select, shl, shr, sub, xor } = notation(b);
  const [first, second] = [normalized(b, x), normalized(b, y)];
  const divisor = shr(second.significand, 11);
  // This errs low by under 2^-30, so each digit of 28 bits is right or one short, and the rest stays under two divisors.
  const reciprocal = div(SIGN, add(shr(divisor, 21), 1));
  let rest = shr(first.significand, 11);
  let quotient: Value = constant('u64', 0);
  for (let step = 0; step < 2; step++) {
    const digit = shr(mul(shr(rest, 22), reciprocal), 34);
    rest = sub(shl(rest, 28), mul(digit, divisor));
    quotient = add(shl(quotient, 28), digit);
  }
  const isShort = le(divisor, rest);
  const significand = withSticky(b, add(quotient, bitFor(b, isShort)), select(isShort, sub(rest, divisor), rest));
  const size = roundTo(b, 'f64', { significand, exponent: sub(sub(first.exponent, second.exponent), 56) });

  const [above, below] = [magnitudeOf(b, x), magnitudeOf(b, y)];
  const overflows = or(eq(above, INFINITY), eq(below, 0));
  const isNaN = or(lt(INFINITY, sizesOf(b, x, y)[1]), and(overflows, eq(above, below)));
  const bounded = select(overflows, INFINITY, select(eq(below, INFINITY), 0, size));
  return select(isNaN, NAN, or(signOf(b, xor(x, y)), bounded));
}

export function softRoot(b: Builder, x: Value): Value {
  const { add, and, div, eq, le, lt, mul, or, select, shl, shr, sub } = notation(b);
  const { significand, exponent } = normalized(b, x);
  const shift = add(and(exponent, 1), 2);
  // The top bit spares a zero the division by zero.
  const square = shr(or(significand, SIGN), shift);
  // A step of Newton's method brings the 20 bits of any device's f32 root to 31, and a second brings those to 55.
  const estimate = b.convert('u64', b.convert('u32', b.op('sqrt', b.convert('f32', square))));
  const near = shr(add(estimate, div(square, estimate)), 1);
  const short = sub(near, bitFor(b, lt(square, mul(near, near))));
  const long = add(shl(short, 24), div(shl(sub(square, mul(short, short)), 23), short));
  const rest = sub(shl(square, 48), mul(long, long));
  const size = roundTo(b, 'f64', {
    significand: withSticky(b, sub(long, shr(rest, 63)), rest),
    exponent: sub(shr(add(exponent, shift), 1), 24),
  });
  return select(or(eq(significand, 0), eq(x, INFINITY)), x, select(le(x, INFINITY), size, NAN));
}

export function softRemainder(b: Builder, x: Value, y: Value): Value {
  const { and, eq, le, lt, max, min, or, rem, select, shl, shr, sub } = notation(b);
  const [first, second] = [unpack(b, x), unpack(b, y)];
  const divisor = max(second.significand, 1);
  const distance = max(sub(first.exponent, second.exponent), 0);
  // A divisor that ends in enough zeros, as with all safe integers, can be scaled to the dividend, which spares the loop.
  const ahead = min(distance, sub(63, leadingZeros(b, and(divisor, sub(0, divisor)))));
  const rest = b.declare('u64', 'rest', shl(rem(first.significand, shr(divisor, ahead)), ahead));
  b.if(lt(ahead, distance), () => {
    const left = b.declare('i32', 'octaves', sub(distance, ahead));
    b.labelled('loop', (done) => {
      const octaves = b.get(left);
      b.set(rest, rem(shl(b.get(rest), min(octaves, 11)), divisor));
      b.breakIf(le(octaves, 11), done);
      b.set(left, sub(octaves, 11));
    });
  });
  const size = roundTo(b, 'f64', { significand: b.get(rest), exponent: second.exponent });
  const [above, below] = [magnitudeOf(b, x), magnitudeOf(b, y)];
  const isNaN = or(or(le(INFINITY, above), lt(INFINITY, below)), eq(below, 0));
  return select(isNaN, NAN, select(lt(above, below), x, or(signOf(b, x), size)));
}
