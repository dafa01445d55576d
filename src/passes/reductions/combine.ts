// What each reduction operator means for two partial results.
import type { Builder } from '../../ir/builder.ts';
import type { ReductionOperator, Value } from '../../ir/nodes.ts';
import { isFloat, type ScalarType } from '../../ir/types.ts';
import { constant, scalarTypeOf } from '../../ir/values.ts';
import { addPairs, EMPTY_PAIR } from '../floats/pairs.ts';

/** Undefined where combining a value with itself changes nothing, so that the variable's own value serves. */
export function identityOf(operator: ReductionOperator, type: ScalarType): Value | undefined {
  switch (operator) {
    case 'add':
      return constant(type, -0);
    case 'addPairs':
      return EMPTY_PAIR;
    case 'mul':
      return constant(type, 1);
    case 'and':
    case 'or':
    case 'xor': {
      const bits = operator === 'and' ? -1 : 0;
      // A number outside int32 that wraps to the identity shows whether any iteration has touched it.
      return constant(type, type === 'bool' || type === 'big' ? bits : bits + 2 ** 32);
    }
    default:
      return undefined;
  }
}

/** `Object.is`. */
function identical(b: Builder, x: Value, y: Value): Value {
  if (x.type !== 'int' && !isFloat(x.type)) return b.op('eq', x, y);
  const type = x.type === 'f32' ? 'f32' : 'f64';
  const signOf = (value: Value): Value => b.op('copySign', constant(type, 1), b.convert(type, value));
  const equal = b.op('and', b.op('eq', x, y), b.op('eq', signOf(x), signOf(y)));
  return b.op('or', equal, b.op('and', b.op('ne', x, x), b.op('ne', y, y)));
}

/** `untouched` is what `y` is if it has folded nothing in. */
export function combine(b: Builder, operator: ReductionOperator, x: Value, y: Value, untouched: Value): Value {
  const type = scalarTypeOf(x);
  const unlessUntouched = (result: Value): Value => b.select(b.op('eq', y, untouched), x, result);
  // Both sides start from the variable's own value, which may be a NaN or a zero that no comparison displaces.
  const choose = (takesY: Value): Value =>
    b.select(identical(b, y, untouched), x, b.select(b.op('or', identical(b, x, untouched), takesY), y, x));
  const truthy = (): Value => b.op('and', b.op('ne', x, constant(type, 0)), b.op('eq', x, x));
  switch (operator) {
    case 'add':
    case 'mul':
    case 'min':
    case 'max':
      return b.op(operator, x, y);
    case 'and':
    case 'or':
    case 'xor':
      if (type === 'bool' || type === 'big') return b.op(operator, x, y);
      return unlessUntouched(b.convert(type, b.op(operator, b.op('wrap', x), b.op('wrap', y))));
    case 'addPairs':
      return addPairs(b, x, y);
    case 'least':
      return choose(b.op('lt', y, x));
    case 'greatest':
      return choose(b.op('lt', x, y));
    case 'firstTruthy':
      return choose(b.op('not', truthy()));
    case 'firstFalsy':
      return choose(truthy());
  }
}
