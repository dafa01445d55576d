// The methods that only plain arrays have.
import type { Value } from '../../ir/nodes.ts';
import { int, numberOf } from '../../ir/values.ts';
import { arrayOf, newArray } from '../arrays/allocation.ts';
import { append, requireGrowth, resizable } from '../arrays/growth.ts';
import { element, lengthOf } from '../arrays/indexing.ts';
import { boundOf, withBlanks } from '../arrays/views.ts';
import { callPrelude } from '../calls.ts';
import { mapOption, orDefault } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { isStoredArray } from '../heap/arrays.ts';
import { LIST_LENGTH, OBJECT_DEPTH } from '../limits.ts';
import { toInteger, toNumber } from '../numbers.ts';
import { getMember } from '../objects/members.ts';
import { fitsMemory, newElement, newList } from '../objects/objects.ts';
import { compareAsStrings } from '../strings/prelude.ts';
import { itemsOf } from '../syntax/iteration.ts';
import {
  type Definite,
  isUndefined,
  type JsValue,
  type List,
  literal,
  mayBe,
  optionsOf,
  scalar,
  UNDEFINED,
} from '../values.ts';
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
    else element(ev, array, { index: lengthOf(ev, array), name: 'the array' }).write(item);
  }
  return scalar(lengthOf(ev, array));
};

function removing(end: 'first' | 'last'): Call {
  return (ev, _args, receiver) => {
    const array = resizable(ev, receiver);
    if (array.kind !== 'list')
      return callPrelude(ev, prelude.growingMethods[end === 'last' ? 'pop' : 'shift'], array, []);
    return spliceList(ev, array, end === 'last' ? -1 : 0, 1, [])[0] ?? UNDEFINED;
  };
}

const splice: Call = (ev, args, receiver) => {
  const [start = UNDEFINED, count = literal(args.length > 0 ? Infinity : 0), ...items] = args;
  const array = resizable(ev, receiver, items);
  if (array.kind !== 'list') return callPrelude(ev, prelude.growingMethods.splice, array, [start, count, ...items]);
  const [first, removed] = [start, count].map(
    (bound) => numberOf(toInteger(ev, bound)) ?? requireGrowth(ev, array, items),
  );
  return arrayOf(ev, 'Array', spliceList(ev, array, first, removed, items));
};

const fill: Call = (ev, args, receiver) => {
  const storage = receiver.kind === 'view' && args.length <= 1 ? receiver.storage : undefined;
  const place = storage?.madeAt === ev.b.size ? storage.made!.site.place : undefined;
  if (place && !place.filled) {
    place.filled = ev.learned = true;
    place.holey = false;
  }
  return callPrelude(ev, prelude.methods.fill, receiver, args);
};

/** What `concat` and `flat` spread in the item's place, if it may be a plain array. */
function spreadOf(ev: Evaluator, item: JsValue): JsValue | undefined {
  const isArray = (option: Definite): boolean => isPlainArray(ev, option);
  if (!mayBe(item, isArray)) return undefined;
  if (optionsOf(item).every(isArray)) return item;
  return mapOption(ev, item, (option) => (isArray(option) ? option : arrayOf(ev, 'Array', [option])));
}

function flatten(ev: Evaluator, items: readonly JsValue[], depth: number): JsValue[] {
  return items.flatMap((item) => {
    const nested = depth > 0 && spreadOf(ev, item);
    return nested ? flatten(ev, itemsOf(ev, nested), depth - 1) : [item];
  });
}

export function isPlainArray(ev: Evaluator, value: Definite): boolean {
  if (value.kind === 'host') return ev.inputs.question('plain array', [value.source], Array.isArray);
  return value.kind === 'view' || value.kind === 'list' ? value.type === 'Array' : isStoredArray(value);
}

export function plainMethods(): Record<string, Call> {
  return {
    ...inlined(prelude.plainMethods),
    push,
    fill,
    pop: removing('last'),
    shift: removing('first'),
    splice,
    unshift(ev, items, receiver) {
      splice(ev, [literal(0), literal(0), ...items], receiver);
      return getMember(ev, receiver, literal('length'));
    },
    concat(ev, args, receiver) {
      const segments = [receiver, ...args].map((part): Segment => {
        const spread = spreadOf(ev, part);
        return spread ? { spread } : part;
      });
      return joined(ev, segments);
    },
    flat(ev, [depth = UNDEFINED], receiver) {
      const levels =
        ev.demandConstant(
          toInteger(
            ev,
            orDefault(ev, depth, () => literal(1)),
          ),
        ) ?? ev.refuse('The depth for `flat` must be known at compile time.');
      if (receiver.kind !== 'stored') return arrayOf(ev, 'Array', flatten(ev, itemsOf(ev, receiver), levels));
      const target = arrayOf(ev, 'Array', []);
      return callPrelude(ev, prelude.flatten, UNDEFINED, [target, receiver, literal(levels), literal(OBJECT_DEPTH)]);
    },
    sort(ev, [compare = UNDEFINED], receiver) {
      const holdsNumbers =
        receiver.kind === 'view' || (receiver.kind === 'list' && receiver.cells.length > 0 && fitsMemory(receiver));
      if (isUndefined(compare) && holdsNumbers)
        ev.refuse('Without a comparator, `sort` orders a plain array as strings.', 'Write sort((a, b) => a - b).');
      return callPrelude(ev, prelude.stableSort, UNDEFINED, [
        receiver,
        orDefault(ev, compare, () => ev.inputs.fixed(isUndefined(compare) ? compareAsStrings : prelude.compareStrings)),
      ]);
    },
  };
}

export type Segment = JsValue | { readonly spread: JsValue };

/** An array of single items and of the items of arrays, whose lengths need not be known now. */
export function joined(ev: Evaluator, segments: readonly Segment[]): JsValue {
  const isLong = (segment: Segment): boolean =>
    'spread' in segment &&
    (differsInLength(segment.spread) ||
      mayBe(
        segment.spread,
        (array) =>
          array.kind === 'stored' ||
          (array.kind === 'view' && numberOf(array.length) === undefined) ||
          (array === segment.spread && array.kind === 'view' && numberOf(array.length)! > LIST_LENGTH),
      ));
  const itemsIn = (segment: Segment): JsValue[] => ('spread' in segment ? itemsOf(ev, segment.spread) : [segment]);
  if (!segments.some(isLong)) return arrayOf(ev, 'Array', segments.flatMap(itemsIn));
  const { b } = ev;
  const arrays = segments.map((segment) =>
    isLong(segment)
      ? mapOption(ev, (segment as { spread: JsValue }).spread, (array) =>
          array.kind === 'view' ? withBlanks(array) : array,
        )
      : newList(ev, ev.newSite('segment'), 'Array', itemsIn(segment)),
  );
  const lengths = arrays.map((array) => toNumber(ev, getMember(ev, array, literal('length'))));
  const sum = (values: readonly Value[]): Value => values.reduce((total, length) => b.op('add', total, length), int(0));
  ev.lengthBounds.set(sum(lengths), sum(lengths.map((length) => boundOf(ev, length))));
  const result = newArray(ev, 'Array', sum(lengths));
  arrays.forEach((array, position) =>
    callPrelude(ev, prelude.copyDisjoint, UNDEFINED, [result, scalar(sum(lengths.slice(0, position))), array]),
  );
  return result;
}

/** Whether it is one of several lists, and its length depends on which. */
export function differsInLength(value: JsValue): boolean {
  if (value.kind !== 'choice') return false;
  return (
    new Set(value.options.flatMap((option) => (option.value.kind === 'list' ? option.value.cells.length : []))).size > 1
  );
}
