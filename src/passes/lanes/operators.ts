// Operators that vector units lack, or that C cannot spell for vectors, in terms of the others.
import type { Builder } from '../../ir/builder.ts';
import type { Operation, Value } from '../../ir/nodes.ts';
import { isFloat, isWide, type ScalarType } from '../../ir/types.ts';
import { constant, scalarTypeOf } from '../../ir/values.ts';

const i32 = (value: number): Value => constant('i32', value);

function withSign(b: Builder, magnitude: Value, sign: Value | undefined): Value {
  const type = scalarTypeOf(magnitude);
  const bits = type === 'f32' ? 'u32' : 'u64';
  const signBit = constant(bits, type === 'f32' ? 2 ** 31 : 2n ** 63n);
  const unsigned = b.op('and', b.bitcast(bits, magnitude), b.op('not', signBit));
  return b.bitcast(type, sign ? b.op('or', unsigned, b.op('and', b.bitcast(bits, sign), signBit)) : unsigned);
}

function divideIntegers(b: Builder, operator: 'div' | 'rem', type: ScalarType, x: Value, y: Value): Value {
  if (isWide(type)) return b.op(operator, x, y);
  // A quotient of 32-bit integers is too far from the next whole number for rounding in f64 to reach it.
  const quotient = b.convert(type, b.op('div', b.convert('f64', x), b.convert('f64', y)));
  return operator === 'div' ? quotient : b.op('sub', x, b.op('mul', quotient, y));
}

/** `mask` has the lanes that matter. */
export function vectorOperation(b: Builder, { operator, type }: Operation, args: readonly Value[], mask: Value): Value {
  const [x, y] = args;
  switch (operator) {
    case 'abs':
      return isFloat(type) ? withSign(b, x, undefined) : b.select(b.op('lt', x, constant(type, 0)), b.op('neg', x), x);
    case 'copySign':
      return withSign(b, x, y);
    case 'min':
      return b.select(b.op('lt', x, y), x, y);
    case 'max':
      return b.select(b.op('lt', y, x), x, y);
    case 'mulHigh':
      if (isWide(type)) break;
      return b.convert(type, b.op('shr', b.op('mul', b.convert('u64', x), b.convert('u64', y)), i32(32)));
    case 'div':
    case 'rem': {
      if (isFloat(type)) break;
      // An idle lane might divide by zero, or the least integer by -1.
      const isHarmless = y.kind === 'constant' && Number(y.value) > 0;
      return divideIntegers(b, operator, type, x, isHarmless ? y : b.select(mask, y, constant(type, 1)));
    }
    default:
  }
  return b.operation(operator, type, args);
}
