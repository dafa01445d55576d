// The methods that only plain arrays have.
import { numberOf } from '../../ir/values.ts';
import { arrayOf } from '../allocation.ts';
import { callPrelude } from '../calls.ts';
import { Evaluator } from '../evaluator.ts';
import { append, requireGrowth, resizable } from '../growth.ts';
import { element, lengthOf } from '../indexing.ts';
import { itemsOf } from '../iteration.ts';
import { OBJECT_DEPTH } from '../limits.ts';
import { getMember } from '../members.ts';
import { toInteger } from '../numbers.ts';
import { newElement } from '../objects.ts';
import { mayBe } from '../operators.ts';
import { type Definite, isUndefined, type JsValue, type List, literal, scalar, UNDEFINED } from '../values.ts';
import { inlined } from './arrays.ts';
import type { Call } from './builtin.ts';
import * as prelude from './prelude.ts';

/** Removes `count` elements of a list and inserts others. Gives those that it has removed. */
function spliceList(ev: Evaluator, list: List, start: number, count: number, items: readonly JsValue[]): JsValue[] {
  return list.cells.splice(start, count, ...items.map((item) => newElement(ev, list, item))).map((cell) => cell.read());
}

const push: Call = (ev, items, receiver) => {
  const array = resizable(ev, receiver, items);
  for (const item of items) {
    if (array.kind === 'list') append(ev, array, item);
    else element(ev, array, { index: array.length, name: 'the array' }).write(item);
  }
  return scalar(lengthOf(ev, array));
};

function removing(end: 'first' | 'last'): Call {
  return (ev, _args, receiver) => {
    const array = resizable(ev, receiver);
    if (array.kind === 'view')
      return callPrelude(ev, prelude.growingMethods[end === 'last' ? 'pop' : 'shift'], array, []);
    return spliceList(ev, array, end === 'last' ? -1 : 0, 1, [])[0] ?? UNDEFINED;
  };
}

const splice: Call = (ev, [start = UNDEFINED, count = literal(Infinity), ...items], receiver) => {
  const array = resizable(ev, receiver, items);
  if (array.kind === 'view') return callPrelude(ev, prelude.growingMethods.splice, array, [start, count, ...items]);
  const [first, removed] = [start, count].map(
    (bound) => numberOf(toInteger(ev, bound)) ?? requireGrowth(ev, array, items),
  );
  return arrayOf(ev, 'Array', spliceList(ev, array, first, removed, items));
};

function flatten(ev: Evaluator, items: readonly JsValue[], depth: number): JsValue[] {
  return items.flatMap((item) => {
    const isNested = depth > 0 && mayBe(item, (option) => isPlainArray(ev, option));
    return isNested ? flatten(ev, itemsOf(ev, item), depth - 1) : [item];
  });
}

export function isPlainArray(ev: Evaluator, value: Definite): boolean {
  if (value.kind === 'host') return ev.inputs.question('plain array', [value.source], Array.isArray);
  return (value.kind === 'view' || value.kind === 'list') && value.type === 'Array';
}

export function plainMethods(): Record<string, Call> {
  return {
    ...inlined(prelude.plainMethods),
    push,
    pop: removing('last'),
    shift: removing('first'),
    splice,
    unshift(ev, items, receiver) {
      splice(ev, [literal(0), literal(0), ...items], receiver);
      return getMember(ev, receiver, literal('length'));
    },
    concat: (ev, args, receiver) => arrayOf(ev, 'Array', flatten(ev, [receiver, ...args], 1)),
    flat(ev, [depth = literal(1)], receiver) {
      const levels =
        ev.demandConstant(toInteger(ev, depth)) ?? ev.refuse('The depth for `flat` must be known at compile time.');
      return arrayOf(ev, 'Array', flatten(ev, itemsOf(ev, receiver), Math.min(levels, OBJECT_DEPTH)));
    },
    sort(ev, [compare = UNDEFINED], receiver) {
      if (isUndefined(compare))
        ev.refuse('Without a comparator, `sort` orders a plain array as strings.', 'Write sort((a, b) => a - b).');
      return callPrelude(ev, prelude.stableSort, UNDEFINED, [receiver, compare]);
    },
  };
}
