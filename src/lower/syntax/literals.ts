// Array and object literals.
import type {
  ArrayExpression,
  Expression,
  MethodDefinition,
  ObjectExpression,
  Property,
  PropertyDefinition,
  SpreadElement,
} from 'acorn';
import { type Key, privateKey } from '../../heap/keys.ts';
import { arrayFrom } from '../builtins/arrays.ts';
import { differsInLength, joined, type Segment } from '../builtins/plain-arrays.ts';
import { newClosure } from '../calls.ts';
import { mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { failWithTypeError } from '../failures.ts';
import { defineAccessor } from '../objects/classes.ts';
import { ownKeys, staticKey, withOwnKeys } from '../objects/keys.ts';
import { getMember } from '../objects/members.ts';
import { defineField, newRecord, settled } from '../objects/objects.ts';
import { type Definite, describe, HOLE, type Instance, type JsValue, literal } from '../values.ts';
import { evaluate, evaluateNamed } from './expressions.ts';
import { hasRunTimeLength, itemsOf } from './iteration.ts';

export function propertyKey(ev: Evaluator, { key, computed }: Property | PropertyDefinition | MethodDefinition): Key {
  if (key.type === 'PrivateIdentifier') return privateKey(key.name);
  return !computed && key.type === 'Identifier' ? key.name : staticKey(ev, evaluate(ev, key));
}

export function objectLiteral(ev: Evaluator, { properties }: ObjectExpression): JsValue {
  const [first, ...rest] = properties;
  if (first?.type !== 'SpreadElement') return completed(ev, newRecord(ev), properties);
  return withOwnKeys(ev, evaluate(ev, first.argument), (from, keys) => {
    const record = newRecord(ev);
    copyFields(ev, record, from, keys);
    return completed(ev, record, rest);
  });
}

function copyFields(ev: Evaluator, record: Instance, from: JsValue, keys: readonly string[]): void {
  for (const key of keys) defineField(ev, record, key, getMember(ev, from, literal(key)));
}

function completed(ev: Evaluator, record: Instance, properties: ObjectExpression['properties']): JsValue {
  for (const property of properties) {
    if (property.type === 'SpreadElement') {
      const from = evaluate(ev, property.argument);
      copyFields(ev, record, from, ownKeys(ev, from));
      continue;
    }
    const key = propertyKey(ev, property);
    const { value, kind, method, shorthand, computed } = property;
    if (key === '__proto__' && !shorthand && !computed) ev.refuse('A kernel cannot set `__proto__`.', 'Use a class.');
    const isMethod = value.type === 'FunctionExpression' && (method || kind !== 'init');
    const made = isMethod
      ? ev.at(value, () => newClosure(ev, value, String(key), record))
      : evaluateNamed(ev, value, String(key));
    if (kind === 'init') defineField(ev, record, key, made);
    else defineAccessor(record, key, kind, made);
  }
  return settled(ev, record);
}

export function arrayLiteral(ev: Evaluator, { elements }: ArrayExpression): JsValue {
  const segments = elements.flatMap((node, position): Segment[] => {
    if (node?.type !== 'SpreadElement') return [node ? evaluate(ev, node) : HOLE];
    const spread = evaluate(ev, node.argument);
    const array = spread.kind === 'iterator' && spread.yields !== 'entries' && spread.array.kind === 'view';
    if (array) return [{ spread: arrayFrom(ev, 'Array', spread) }];
    const choosesView = spread.kind === 'choice' && spread.options.some(({ value }) => value.kind === 'view');
    if (hasRunTimeLength(ev, spread) || differsInLength(spread) || choosesView)
      return [{ spread: mapOption(ev, spread, (option) => spreadOut(ev, option)) }];
    if (spread.kind !== 'view') return ev.at(node, () => itemsOf(ev, spread));
    // A later element may change the array.
    const isSafe = elements.slice(position + 1).every((later) => !later || isInert(later));
    return [{ spread: isSafe ? spread : arrayFrom(ev, 'Array', spread) }];
  });
  return joined(ev, segments);
}

/** Unlike `Array.from`, spreading does not take a number for an empty array. */
function spreadOut(ev: Evaluator, value: Definite): JsValue {
  return value.kind === 'scalar'
    ? failWithTypeError(ev, `${describe(value)} is not iterable`)
    : arrayFrom(ev, 'Array', value);
}

function isInert(node: Expression | SpreadElement): boolean {
  return node.type === 'SpreadElement' ? isInert(node.argument) : node.type === 'Identifier' || node.type === 'Literal';
}
