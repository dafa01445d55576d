// Shared updates in a program that has just been lowered, where nothing has merged equal expressions yet.
import type { Load, Store, Value } from '../ir/nodes.ts';
import { same } from '../ir/values.ts';
import { operandsOf } from '../ir/walk.ts';

/** Whether two values are computed in the same way. `matched` keeps this linear where operations share operands. */
function alike(a: Value, b: Value, matched: Map<Value, Value> = new Map()): boolean {
  if (same(a, b) || matched.get(a) === b) return true;
  if (a.kind === 'get' && b.kind === 'get') return a.local === b.local;
  const isSameStep =
    (a.kind === 'load' && b.kind === 'load' && a.element === b.element) ||
    (a.kind === 'operation' && b.kind === 'operation' && a.operator === b.operator && a.type === b.type);
  const isAlike = isSameStep && operandsOf(a).every((operand, at) => alike(operand, operandsOf(b)[at], matched));
  if (isAlike) matched.set(a, b);
  return isAlike;
}

/** The load that makes a store one shared update. */
export function updatedBy(store: Store): Load | undefined {
  return store.updates
    .filter((value) => value.kind === 'load')
    .find(
      ({ array, element, index }) =>
        element === store.element && alike(array, store.array) && alike(index, store.index),
    );
}
