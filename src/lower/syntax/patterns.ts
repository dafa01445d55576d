// Destructuring, in declarations, parameters and assignments.
import type { ArrayPattern, ObjectPattern, Pattern } from 'acorn';
import { int } from '../../ir/values.ts';
import { arrayOf } from '../arrays/allocation.ts';
import { readElement, readOptionalElement } from '../arrays/indexing.ts';
import { arrayFrom } from '../builtins/arrays.ts';
import { firstOf } from '../builtins/collection-prelude.ts';
import { call, callPrelude } from '../calls.ts';
import { forOption, orDefault } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { isStoredArray } from '../heap/arrays.ts';
import { ownKeys } from '../objects/keys.ts';
import { getMember } from '../objects/members.ts';
import { newRecord, settled } from '../objects/objects.ts';
import { type Definite, type JsValue, literal, primitiveOf, UNDEFINED } from '../values.ts';
import { assignVariable } from '../variables/scopes.ts';
import { evaluate, evaluateNamed, referenceTo } from './expressions.ts';
import { isCustomIterable } from './generators.ts';
import { hasRunTimeLength, itemsOf } from './iteration.ts';

/** A declaration may give a constant its value. */
type Binding = 'declaration' | 'assignment';

export function bind(ev: Evaluator, pattern: Pattern, value: JsValue, binding: Binding): void {
  ev.at(pattern, () => {
    switch (pattern.type) {
      case 'Identifier':
        return binding === 'declaration'
          ? ev.scope.find(pattern.name)!.cell.write(value)
          : assignVariable(ev, pattern.name, value);
      case 'MemberExpression':
        return referenceTo(ev, pattern).write(value);
      case 'AssignmentPattern': {
        const name = pattern.left.type === 'Identifier' ? pattern.left.name : '';
        const given = orDefault(ev, value, () => evaluateNamed(ev, pattern.right, name));
        return bind(ev, pattern.left, given, binding);
      }
      case 'ArrayPattern':
        return forOption(ev, value, (array) => bindArray(ev, pattern, array, binding));
      case 'ObjectPattern':
        return bindObject(ev, pattern, value, binding);
      case 'RestElement':
        return bind(ev, pattern.argument, value, binding);
    }
  });
}

export function bindParameters(
  ev: Evaluator,
  patterns: readonly (Pattern | null)[],
  args: readonly JsValue[],
  binding: Binding = 'declaration',
): void {
  patterns.forEach((pattern, position) => {
    if (!pattern) return;
    const value = pattern.type === 'RestElement' ? arrayOf(ev, 'Array', args.slice(position)) : args[position];
    bind(ev, pattern, value ?? UNDEFINED, binding);
  });
}

function bindArray(ev: Evaluator, whole: ArrayPattern, iterable: Definite, binding: Binding): void {
  const { elements } = whole;
  if (isCustomIterable(ev, iterable) && elements.at(-1)?.type !== 'RestElement') {
    if (elements.length === 0) ev.refuse('This takes nothing from an iterator.', 'Leave it out.');
    return bind(ev, whole, callPrelude(ev, firstOf, UNDEFINED, [iterable, literal(elements.length)]), binding);
  }
  const array =
    hasRunTimeLength(ev, iterable) && !isStoredArray(iterable) ? arrayFrom(ev, 'Array', iterable) : iterable;
  if (array.kind !== 'view' && array.kind !== 'stored')
    return bindParameters(ev, elements, itemsOf(ev, array), binding);
  elements.forEach((pattern, position) => {
    if (pattern?.type === 'RestElement') {
      const rest = call(ev, ev.inputs.fixed(Array.prototype.slice), array, [literal(position)]);
      return bind(
        ev,
        pattern,
        array.kind === 'stored' || array.type === 'Array' ? rest : arrayFrom(ev, 'Array', rest as Definite),
        binding,
      );
    }
    const read = pattern?.type === 'AssignmentPattern' || array.kind === 'stored' ? readOptionalElement : readElement;
    if (pattern) bind(ev, pattern, read(ev, array, { index: int(position), name: 'the destructured array' }), binding);
  });
}

function bindObject(ev: Evaluator, { properties }: ObjectPattern, object: JsValue, binding: Binding): void {
  const taken = new Set<string>();
  for (const property of properties) {
    if (property.type === 'RestElement') {
      const others = ownKeys(ev, object).filter((key) => !taken.has(key));
      const rest = newRecord(
        ev,
        others.map((key) => [key, getMember(ev, object, literal(key))]),
      );
      return bind(ev, property, settled(ev, rest), binding);
    }
    const key =
      !property.computed && property.key.type === 'Identifier'
        ? literal(property.key.name)
        : evaluate(ev, property.key);
    taken.add(String(primitiveOf(key)?.value));
    bind(
      ev,
      property.value,
      ev.at(property, () => getMember(ev, object, key)),
      binding,
    );
  }
}
