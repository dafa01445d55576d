// Destructuring, in declarations, parameters and assignments.
import type { ArrayPattern, AssignmentPattern, ObjectPattern, Pattern } from 'acorn';
import type { Value } from '../../ir/nodes.ts';
import { FALSE, int } from '../../ir/values.ts';
import { arrayOf } from '../arrays/allocation.ts';
import { readElement, readOptionalElement } from '../arrays/indexing.ts';
import { arrayFrom } from '../builtins/arrays.ts';
import { firstOf } from '../builtins/collection-prelude.ts';
import { call, callPrelude } from '../calls.ts';
import { branch, forOption, orDefault } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { failWithTypeError } from '../failures.ts';
import { isStoredArray } from '../heap/arrays.ts';
import { withoutHole } from '../heap/fields.ts';
import { ownKeys } from '../objects/keys.ts';
import { getMember } from '../objects/members.ts';
import { defineField, newRecord, settled } from '../objects/objects.ts';
import { nullish, strictlyEqual } from '../operators.ts';
import { newText } from '../strings/chars.ts';
import { type Definite, isString, type JsValue, literal, primitiveOf, UNDEFINED } from '../values.ts';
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
      case 'AssignmentPattern':
        return bind(ev, pattern.left, withDefault(ev, pattern, value), binding);
      case 'ArrayPattern':
        return forOption(ev, value, (array) => bindArray(ev, pattern, array, binding));
      case 'ObjectPattern':
        return bindObject(ev, pattern, value, binding);
      case 'RestElement':
        return bind(ev, pattern.argument, value, binding);
    }
  });
}

function withDefault(ev: Evaluator, { left, right }: AssignmentPattern, value: JsValue): JsValue {
  return orDefault(ev, value, () => evaluateNamed(ev, right, left.type === 'Identifier' ? left.name : ''));
}

/** A target such as `a[i++]` is evaluated before the part is read, and before its default. */
function bindPart(ev: Evaluator, pattern: Pattern, read: () => JsValue, binding: Binding): void {
  const target = pattern.type === 'AssignmentPattern' ? pattern.left : pattern;
  if (target.type !== 'MemberExpression') return bind(ev, pattern, read(), binding);
  ev.at(pattern, () =>
    referenceTo(ev, target).write(pattern.type === 'AssignmentPattern' ? withDefault(ev, pattern, read()) : read()),
  );
}

/** `items` is asked again for each pattern, since the one before it may have changed them. */
export function bindItems(
  ev: Evaluator,
  patterns: readonly (Pattern | null)[],
  items: (start: number, end?: number) => readonly JsValue[],
  binding: Binding,
): void {
  patterns.forEach((pattern, position) => {
    if (pattern?.type === 'RestElement') bind(ev, pattern, arrayOf(ev, 'Array', items(position)), binding);
    else if (pattern) bindPart(ev, pattern, () => items(position, position + 1)[0] ?? UNDEFINED, binding);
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
  if (array.kind === 'list') {
    const current = (start: number, end?: number): JsValue[] =>
      array.cells.slice(start, end).map((cell) => withoutHole(cell.read(), () => UNDEFINED));
    return bindItems(ev, elements, current, binding);
  }
  if (array.kind !== 'view' && array.kind !== 'stored') {
    const items = itemsOf(ev, array);
    return bindItems(ev, elements, (start, end) => items.slice(start, end), binding);
  }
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
    const subscript = { index: int(position), name: 'the destructured array' };
    if (pattern) bindPart(ev, pattern, () => read(ev, array, subscript), binding);
  });
}

/** The fields whose names are not among the keys, which may depend on the run. */
function restOf(ev: Evaluator, object: JsValue, keys: readonly JsValue[]): JsValue {
  const taken = keys.flatMap((key) =>
    typeof primitiveOf(key)?.value === 'symbol' ? [] : isString(key) ? key : newText(ev, 'concat', [key]),
  );
  const rest = newRecord(ev);
  for (const name of ownKeys(ev, object)) {
    const isTaken = taken.reduce<Value>((any, key) => ev.b.op('or', any, strictlyEqual(ev, key, literal(name))), FALSE);
    branch(ev, ev.b.op('not', isTaken), () => defineField(ev, rest, name, getMember(ev, object, literal(name))));
  }
  return settled(ev, rest);
}

function bindObject(ev: Evaluator, { properties }: ObjectPattern, object: JsValue, binding: Binding): void {
  // Otherwise reading the first property finds this out.
  if (properties[0]?.type !== 'Property')
    branch(ev, nullish(ev, object), () => failWithTypeError(ev, 'Cannot destructure null or undefined'));
  const keys: JsValue[] = [];
  for (const property of properties) {
    if (property.type === 'RestElement') return bind(ev, property, restOf(ev, object, keys), binding);
    const key =
      !property.computed && property.key.type === 'Identifier'
        ? literal(property.key.name)
        : evaluate(ev, property.key);
    keys.push(key);
    bindPart(ev, property.value, () => ev.at(property, () => getMember(ev, object, key)), binding);
  }
}
