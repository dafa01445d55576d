// Operators that vector units lack, or that C cannot spell for vectors, in terms of the others.
import type { Builder } from '../../ir/builder.ts';
import { lanesOf } from '../../ir/lanes.ts';
import type { Operation, Value } from '../../ir/nodes.ts';
import { isFloat, isWide } from '../../ir/types.ts';
import { constant, f64, i32, scalarTypeOf } from '../../ir/values.ts';
import type { VectorBuilder } from './builder.ts';

function withSign(b: Builder, magnitude: Value, sign: Value | undefined): Value {
  const type = scalarTypeOf(magnitude);
  const bits = type === 'f32' ? 'u32' : 'u64';
  const signBit = constant(bits, type === 'f32' ? 2 ** 31 : 2n ** 63n);
  const unsigned = b.op('and', b.bitcast(bits, magnitude), b.op('not', signBit));
  return b.bitcast(type, sign ? b.op('or', unsigned, b.op('and', b.bitcast(bits, sign), signBit)) : unsigned);
}

/** The f64 whose bits are those of 2^exponent with these, below 2^52, for its fraction. */
function withFraction(b: Builder, exponent: number, fraction: Value): Value {
  return b.bitcast('f64', b.op('or', fraction, b.bitcast('u64', f64(2 ** exponent))));
}

/** Both halves convert exactly, so the sum rounds once. */
function wideToDouble(b: Builder, x: Value): Value {
  const bias = x.type === 'i64' ? 2 ** 63 : 0;
  const bits = b.op('xor', b.convert('u64', x), constant('u64', bias));
  const high = b.op('sub', withFraction(b, 84, b.op('shr', bits, i32(32))), f64(2 ** 84 + bias + 2 ** 52));
  return b.op('add', high, withFraction(b, 52, b.op('and', bits, constant('u64', 2 ** 32 - 1))));
}

// A quotient of integers below 2^52 is too far from the next whole number for rounding in f64 to reach it.
function quotientOf(b: VectorBuilder, x: Value, y: Value, mask: Value): Value {
  const type = scalarTypeOf(x);
  if (!isWide(type)) return b.convert(type, b.op('div', b.convert('f64', x), b.convert('f64', y)));
  const [dividend, divisor] = [x, y].map((operand) => b.convert('u64', operand));
  const isLarge = b.op('ne', b.op('shr', b.op('or', dividend, divisor), i32(52)), constant('u64', 0));
  const quotient = b.declareVector(type, 'quotient', lanesOf(x) ?? lanesOf(y)!);
  const toDouble = (small: Value): Value => b.op('sub', withFraction(b, 52, small), f64(2 ** 52));
  b.if(
    b.any(b.op('and', mask, isLarge)),
    // An idle lane might divide by zero, or the least integer by -1.
    () => b.set(quotient, b.op('div', x, b.select(mask, y, constant(type, 1)))),
    () => {
      const raised = b.op('add', b.op('floor', b.op('div', toDouble(dividend), toDouble(divisor))), f64(2 ** 52));
      b.set(quotient, b.convert(type, b.op('and', b.bitcast('u64', raised), constant('u64', 2 ** 52 - 1))));
    },
  );
  return b.get(quotient);
}

/** `mask` has the lanes that matter. */
export function vectorOperation(
  b: VectorBuilder,
  { operator, type }: Operation,
  args: readonly Value[],
  mask: Value,
): Value {
  const [x, y] = args;
  // Folding may have left a scalar.
  if (!args.some(lanesOf)) return b.operation(operator, type, args);
  switch (operator) {
    case 'abs':
      return isFloat(type) ? withSign(b, x, undefined) : b.select(b.op('lt', x, constant(type, 0)), b.op('neg', x), x);
    case 'copySign':
      return withSign(b, x, y);
    case 'min':
      return b.select(b.op('lt', x, y), x, y);
    case 'max':
      return b.select(b.op('lt', y, x), x, y);
    case 'convert':
      if (type === 'f64' && isWide(x.type)) return wideToDouble(b, x);
      break;
    case 'mulHigh':
      if (isWide(type)) break;
      return b.convert(type, b.op('shr', b.op('mul', b.convert('u64', x), b.convert('u64', y)), i32(32)));
    case 'div':
    case 'rem': {
      if (isFloat(type)) break;
      const quotient = quotientOf(b, x, y, mask);
      return operator === 'div' ? quotient : b.op('sub', x, b.op('mul', quotient, y));
    }
    default:
  }
  return b.operation(operator, type, args);
}
