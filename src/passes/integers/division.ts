// Quotients and remainders of machine integers, by divisors that are not zero.
import type { Interval } from '../../analysis/interval.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { DIVISIONS } from '../../ir/operators.ts';
import { constant, i32, scalarTypeOf } from '../../ir/values.ts';

/** `x` and `y`, with what is known of each. */
export interface Division {
  readonly operator: (typeof DIVISIONS)[number];
  readonly x: Value;
  readonly y: Value;
  readonly dividend: Interval;
  readonly divisor: Interval;
}

function exponentOf(divisor: Value): number | undefined {
  const exponent = divisor.kind === 'constant' ? Math.round(Math.log2(Number(divisor.value))) : NaN;
  return divisor.kind === 'constant' && 2 ** exponent === Number(divisor.value) ? exponent : undefined;
}

/** For operands that are not negative. GPUs have no divider, and their assemblers do not replace constant divisors. */
function naturalQuotient(b: Builder, x: Value, y: Value): Value {
  const exponent = exponentOf(y);
  if (exponent !== undefined) return b.op('shr', x, i32(exponent));
  const unsigned = x.type === 'i64' ? 'u64' : 'u32';
  if (y.kind !== 'constant' || x.type === 'u32')
    return b.convert(scalarTypeOf(x), b.op('div', b.convert(unsigned, x), b.convert(unsigned, y)));
  // A dividend below 2^(w-1), times 2^(w-1+l) / d rounded up, errs by less than one part in d.
  const width = x.type === 'i64' ? 64n : 32n;
  const divisor = BigInt(y.value);
  const bits = BigInt(divisor.toString(2).length);
  const reciprocal = (1n << (width - 1n + bits)) / divisor + 1n;
  const product = b.op('mulHigh', b.convert(unsigned, x), constant(unsigned, reciprocal));
  return b.convert(scalarTypeOf(x), b.op('shr', product, i32(bits - 1n)));
}

export function divideIntegers(b: Builder, { operator, x, y, dividend, divisor }: Division): Value {
  const number = (value: number): Value => constant(scalarTypeOf(x), value);
  const natural = dividend.min >= 0 && divisor.min > 0;
  const exponent = exponentOf(y);
  if (exponent !== undefined && operator === 'divFloor') return b.op('shr', x, i32(exponent));
  if (exponent !== undefined && operator === 'rem' && natural) return b.op('and', x, number(2 ** exponent - 1));

  const quotient = natural ? naturalQuotient(b, x, y) : b.op('div', x, y);
  if (operator === 'divTrunc' || (operator === 'divFloor' && natural)) return quotient;
  const remainder = b.op('sub', x, b.op('mul', quotient, y));
  if (operator === 'rem') return remainder;
  const isNegative = (value: Value): Value => b.op('lt', value, number(0));
  const inexact = b.op('ne', remainder, number(0));
  const below = natural ? constant('bool', false) : b.op('xor', isNegative(remainder), isNegative(y));
  const adjust = b.op('and', inexact, operator === 'divFloor' ? below : b.op('not', below));
  return b.op(operator === 'divFloor' ? 'sub' : 'add', quotient, b.select(adjust, number(1), number(0)));
}
