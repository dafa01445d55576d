// The limbs of a BigInt that a parallel loop reduces. They are u64s, except that a signed accumulator whose
// order matters ends in an i64.
import { InternalError } from '../../errors.ts';
import type { Builder } from '../../ir/builder.ts';
import type { ReductionOperator, Value } from '../../ir/nodes.ts';
import { scalarTypeOf } from '../../ir/values.ts';
import { add, bitwise, choose, equal, less, type Limbs, multiply, pad } from './limbs.ts';

export function isOrdering(operator: ReductionOperator): boolean {
  return operator === 'least' || operator === 'greatest' || operator === 'min' || operator === 'max';
}

/** `combine`, for limbs. */
export function combineLimbs(b: Builder, operator: ReductionOperator, own: Limbs, other: Limbs, start: Limbs): Value[] {
  const [x, y, untouched] = [own, other, start].map((limbs) => limbs.map((limb) => b.convert('u64', limb)));
  const signed = own.at(-1)!.type === 'i64';
  const combined = (): Limbs => {
    switch (operator) {
      case 'add':
        return add(b, x, y);
      case 'addPairs':
        throw new InternalError('A pair of floats is held in limbs');
      case 'mul':
        return multiply(b, x, y);
      case 'and':
      case 'or':
      case 'xor':
        return bitwise(b, operator, x, y);
      case 'min':
      case 'least':
        return choose(b, less(b, 'lt', y, x, signed), y, x);
      case 'max':
      case 'greatest':
        return choose(b, less(b, 'lt', x, y, signed), y, x);
      case 'firstTruthy':
      case 'firstFalsy': {
        const falsy = equal(b, x, pad([], x.length));
        const settled = operator === 'firstFalsy' ? falsy : b.op('not', falsy);
        return choose(b, b.op('or', settled, equal(b, y, untouched)), x, y);
      }
    }
  };
  return combined().map((limb, at) => b.convert(scalarTypeOf(own[at]), limb));
}
