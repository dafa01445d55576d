// Divides by multiplying, where the host knows the divisor and can work out its reciprocal. A GPU has no divider:
// a quotient takes it about 20 instructions in 32 bits, and 70 in 64.
import { INT32, within } from '../../analysis/interval.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { constant, FALSE, i32, int, scalarTypeOf, u32 } from '../../ir/values.ts';
import type { Division } from './division.ts';

interface Divided {
  readonly quotient: Value;
  readonly remainder: Value;
}

/** `floor(x * base / divisor)` in two parts, by long division. */
function twoDigits(host: Builder, x: Value, base: number, divisor: Value, most: number): [high: Value, low: Value] {
  const high = host.op('min', host.op('divFloor', x, divisor), int(most));
  const rest = host.op('sub', x, host.op('mul', high, divisor));
  return [high, host.op('divFloor', host.op('mul', rest, int(base)), divisor)];
}

/** Of an i32 by an `int`, both positive and below 2^31. The dividend may be zero. */
function divideSmall(host: Builder, b: Builder, x: Value, divisor: Value): Divided {
  // With 2^l >= d, 2^(31+l) / d rounded up errs by less than one part in d over the dividend's range.
  const zeros = host.op('clz', host.convert('u32', host.op('sub', divisor, int(1))));
  const bits = host.op('sub', int(32), host.convert('int', zeros));
  const power = host.convert('int', host.op('shl', u32(1), host.convert('i32', bits)));
  const [high, low] = twoDigits(host, host.op('mul', power, int(2 ** 15)), 2 ** 16, divisor, 2 ** 16);
  const reciprocal = host.op('add', host.op('add', host.op('mul', high, int(2 ** 16)), low), int(1));

  const doubled = b.op('shl', b.convert('u32', x), i32(1));
  const product = b.op('mulHigh', doubled, b.convert('u32', reciprocal));
  const quotient = b.convert('i32', b.op('shr', product, b.convert('i32', bits)));
  return { quotient, remainder: b.op('sub', x, b.op('mul', quotient, b.convert('i32', divisor))) };
}

/** Likewise of an i64, both below 2^53. `isShort` says that the divisor is below 2^31. */
function divideLarge(host: Builder, b: Builder, x: Value, divisor: Value, isShort: boolean): Divided {
  // The lower digit may have been rounded up. Less one, the reciprocal is at most 2 short, and the estimate at most 1.
  const [high, rounded] = twoDigits(host, int(2 ** 32), 2 ** 32, divisor, 2 ** 32 - 1);
  const low = host.op('max', host.op('sub', rounded, int(1)), int(0));

  const digit = (value: Value): Value => b.convert('u64', b.convert('u32', value));
  const reciprocal = b.op('or', b.op('shl', digit(high), i32(32)), digit(low));
  const estimate = b.op('mulHigh', b.convert('u64', x), reciprocal);
  const type = isShort ? 'u32' : 'u64';
  const by = b.convert(type, b.convert(isShort ? 'i32' : 'i64', divisor));
  const rest = b.op('sub', b.convert(type, x), b.op('mul', b.convert(type, estimate), by));
  const isExact = b.op('lt', rest, by);
  return {
    quotient: b.convert('i64', b.select(isExact, estimate, b.op('add', estimate, constant('u64', 1)))),
    remainder: b.convert('i64', b.select(isExact, rest, b.op('sub', rest, by))),
  };
}

/** `x` is an i32 or an i64 whose magnitude fits its type, and `y` the host's positive `int`. */
export function divideByHost(host: Builder, b: Builder, { operator, x, y, dividend, divisor }: Division): Value {
  const number = (value: number): Value => constant(scalarTypeOf(x), value);
  const isNegative = dividend.min < 0 ? b.op('lt', x, number(0)) : FALSE;
  const signed = (value: Value): Value => b.select(isNegative, b.op('neg', value), value);
  const { quotient, remainder } =
    x.type === 'i32' ? divideSmall(host, b, signed(x), y) : divideLarge(host, b, signed(x), y, within(divisor, INT32));
  if (operator === 'rem') return signed(remainder);
  if (operator === 'divTrunc') return signed(quotient);
  const awayFromZero = operator === 'divFloor' ? isNegative : b.op('not', isNegative);
  const roundsUp = b.op('and', awayFromZero, b.op('ne', remainder, number(0)));
  return signed(b.op('add', quotient, b.select(roundsUp, number(1), number(0))));
}
