// The iterators of arrays, Maps and Sets. Each stands for one whole walk, and keeps no position.
import type { Evaluator } from '../evaluator.ts';
import { requireHere } from '../failures.ts';
import { truthy } from '../operators.ts';
import { GENERATOR_PROTOTYPE } from '../syntax/generators.ts';
import { type ArrayIterator, literal } from '../values.ts';
import { Cell } from '../variables/cells.ts';
import { type Call, entriesFor, type Entry } from './builtin.ts';

export const ITERATOR_PROTOTYPE: object = Object.getPrototypeOf([].values());

function newIterator(yields: ArrayIterator['yields']): Call {
  return (ev, _args, array) => {
    const isFresh = new Cell(ev, ev.newSite('iterator state'), 'the iterator', literal(true));
    return { kind: 'iterator', yields, array, isFresh };
  };
}

export function iteratorMethods(): Record<string, Call> {
  return { keys: newIterator('keys'), values: newIterator('values'), entries: newIterator('entries') };
}

/** JavaScript would go on where the last walk has ended. */
export function beginWalk(ev: Evaluator, { isFresh }: ArrayIterator): void {
  const message = 'A kernel can walk an iterator only once. Call `keys`, `values` or `entries` for each walk.';
  const holds = truthy(ev, isFresh.read());
  requireHere(ev, holds, { reason: 'other', description: 'used iterator', class: TypeError, message });
  isFresh.write(literal(false));
}

const refuseStep: Call = (ev) =>
  ev.refuse(
    'A kernel cannot step through a generator by hand, nor through an iterator.',
    'Walk it with `for ... of`, or spread it.',
  );

export function iteratorBuiltins(): Entry[] {
  return [
    ...entriesFor(GENERATOR_PROTOTYPE, { next: refuseStep, return: refuseStep, throw: refuseStep }),
    ...entriesFor(ITERATOR_PROTOTYPE, { next: refuseStep }),
    [[].values()[Symbol.iterator], { call: (_ev, _args, iterator) => iterator }],
  ];
}
