// `=`, its compound forms, `++` and `--`.
import type { AssignmentExpression, BinaryOperator, Expression, Pattern, UpdateExpression } from 'acorn';
import type { Value } from '../../ir/nodes.ts';
import type { Reference } from '../arrays/indexing.ts';
import { mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { toNumber } from '../numbers.ts';
import { knownKey } from '../objects/dictionaries.ts';
import { placeholderMember } from '../objects/members.ts';
import { binary, truthy } from '../operators.ts';
import { isRunTimeString } from '../strings/chars.ts';
import {
  type Definite,
  isBig,
  isNullish,
  isString,
  type JsValue,
  literal,
  mayBe,
  type Scalar,
  scalar,
} from '../values.ts';
import { assignVariable, readVariable } from '../variables/scopes.ts';
import { evaluate, evaluateNamed, keyOf, logical, objectOf, referenceTo } from './expressions.ts';
import { bind } from './patterns.ts';

/** Hands `use` the place that an expression names. Where its object or name is one of several, `use` runs for each. */
function withReference(
  ev: Evaluator,
  node: Expression | Pattern,
  use: (reference: Reference) => JsValue,
  tested: boolean = false,
): JsValue {
  if (node.type === 'MemberExpression') {
    const objects = objectOf(ev, node);
    return mapOption(ev, objects, (object) => {
      const key = keyOf(ev, node);
      const placeholder = placeholderMember(ev, objects, object, key);
      if (placeholder) return use(placeholder);
      // One reference to the field that the string names makes `counts[name]++` a shared update.
      const useKey = (name: Definite): JsValue =>
        isRunTimeString(name) && !isNullish(object)
          ? mapOption(ev, knownKey(ev, object, name), useKey)
          : use(referenceTo(ev, node, object, tested, name));
      return mayBe(key, isString) ? mapOption(ev, key, useKey) : use(referenceTo(ev, node, object, tested, key));
    });
  }
  if (node.type !== 'Identifier') return ev.refuse('This cannot be assigned to.');
  return use({ read: () => readVariable(ev, node.name), write: (value) => assignVariable(ev, node.name, value) });
}

export function update(ev: Evaluator, { operator, prefix, argument }: UpdateExpression): JsValue {
  return withReference(ev, argument, (reference) => {
    const read = reference.read();
    const big = mayBe(read, isBig);
    const before = big ? read : scalar(toNumber(ev, read));
    const after = binary(ev, operator === '++' ? '+' : '-', before, literal(big ? 1n : 1));
    reference.write(after);
    return prefix ? after : before;
  });
}

export function assignment(ev: Evaluator, { operator, left, right }: AssignmentExpression): JsValue {
  if (left.type === 'ArrayPattern' || left.type === 'ObjectPattern') {
    const value = evaluate(ev, right);
    bind(ev, left, value, 'assignment');
    return value;
  }
  return withReference(
    ev,
    left,
    (reference) => {
      const assign = (value: JsValue): JsValue => (reference.write(value), value);
      const given = (): JsValue => evaluateNamed(ev, right, left.type === 'Identifier' ? left.name : '');
      if (operator === '=') return assign(given());
      const combine = operator.slice(0, -1);
      const before = reference.read();
      if (combine !== '&&' && combine !== '||' && combine !== '??')
        return assign(binary(ev, combine as BinaryOperator, before, given()));
      if (left.type === 'Identifier' || before.kind !== 'scalar')
        return logical(ev, combine, before, () => assign(given()));
      // Testing again as the element is written makes the two one shared update.
      return logical(ev, combine, before, () => {
        const value = given();
        if (value.kind !== 'scalar' || (value.value.type === 'bool') !== (before.value.type === 'bool') || isBig(value))
          return assign(value);
        const [kept, fresh] = combine === '&&' ? [value, before] : [before, value];
        return assign(selectScalar(ev, truthy(ev, before), kept, fresh));
      });
    },
    operator === '??=' || operator === '||=',
  );
}

function selectScalar(ev: Evaluator, test: Value, { value: x }: Scalar, { value: y }: Scalar): Scalar {
  const type = x.type === y.type ? (x.type as 'int') : 'f64';
  return scalar(ev.b.select(test, ev.b.convert(type, x), ev.b.convert(type, y)));
}
