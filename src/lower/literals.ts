// Array and object literals.
import type { ArrayExpression, MethodDefinition, ObjectExpression, Property, PropertyDefinition } from 'acorn';
import { arrayOf } from './allocation.ts';
import { arrayFrom } from './builtins/arrays.ts';
import { newClosure } from './calls.ts';
import { defineAccessor } from './classes.ts';
import { mapOption } from './control.ts';
import { Evaluator } from './evaluator.ts';
import { evaluate, evaluateList, evaluateNamed } from './expressions.ts';
import { itemsOf } from './iteration.ts';
import { getMember } from './members.ts';
import { defineField, newRecord } from './objects.ts';
import { ownKeys, staticKey } from './prototypes.ts';
import { type JsValue, type Key, literal } from './values.ts';

export function propertyKey(ev: Evaluator, { key, computed }: Property | PropertyDefinition | MethodDefinition): Key {
  if (key.type === 'PrivateIdentifier') return `#${key.name}`;
  return !computed && key.type === 'Identifier' ? key.name : staticKey(ev, evaluate(ev, key));
}

export function objectLiteral(ev: Evaluator, node: ObjectExpression): JsValue {
  const record = newRecord(ev);
  for (const property of node.properties) {
    if (property.type === 'SpreadElement') {
      const from = evaluate(ev, property.argument);
      for (const key of ownKeys(ev, from)) defineField(ev, record, key, getMember(ev, from, literal(key)));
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
  return record;
}

export function arrayLiteral(ev: Evaluator, { elements }: ArrayExpression): JsValue {
  const [first] = elements;
  if (elements.length !== 1 || first?.type !== 'SpreadElement') return arrayOf(ev, 'Array', evaluateList(ev, elements));
  // A copy needs no length at compile time.
  return mapOption(ev, evaluate(ev, first.argument), (source) =>
    source.kind === 'view' ? arrayFrom(ev, 'Array', source) : arrayOf(ev, 'Array', itemsOf(ev, source)),
  );
}
