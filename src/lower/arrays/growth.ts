// Plain arrays that change their length. Where that is certain, a list simply gains or loses cells. Otherwise
// the array moves to memory with room to spare, and its length becomes a variable.
import type { Value } from '../../ir/nodes.ts';
import { int, numberOf } from '../../ir/values.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireHere } from '../failures.ts';
import { isShared, isStoredArray, resizeStored } from '../heap/arrays.ts';
import { demandHeap, promote } from '../heap/escapes.ts';
import { isInteger, rounded } from '../numbers.ts';
import { fitsMemory, newElement, noteWrite, placesOf } from '../objects/objects.ts';
import { type JsValue, type List, mayBe, scalar, type Storage, type Stored, type View } from '../values.ts';
import { requireRoom } from './allocation.ts';
import { lengthOf } from './indexing.ts';
import { hostObjectOf } from './views.ts';

export function append(ev: Evaluator, list: List, value: JsValue): void {
  noteWrite(ev, list);
  list.cells.push(newElement(ev, list, value));
}

/** Starts again with a list that grows in memory, or with the loops around it unrolled. */
export function requireGrowth(ev: Evaluator, list: List, added: readonly JsValue[]): never {
  if (ev.region.inParallelBeyond(list.region)) refuseSharedGrowth(ev);
  const news = placesOf(list).filter(({ growable }) => !growable);
  if (
    news.length === 0 ||
    !fitsMemory(list) ||
    added.some((item) => mayBe(item, (option) => option.kind !== 'scalar'))
  ) {
    demandHeap(
      ev,
      list,
      'The length of an array that holds more than numbers cannot depend on run-time control flow.',
      'Use one array of numbers for each field.',
    );
  }
  for (const origin of news) origin.growable = origin.inMemory = true;
  return ev.restart();
}

function refuseSharedGrowth(ev: Evaluator): never {
  return ev.refuse(
    'The iterations of a parallel loop cannot change the length of an array that they share.',
    'Make it at its full length, as in new Array(n). For slots in any order, keep a counter in an array: out[count[0]++].',
  );
}

/** The array, as a list whose length may change here or as a growing view. */
export function resizable(ev: Evaluator, array: JsValue, added: readonly JsValue[] = []): List | View | Stored {
  if (isStoredArray(array)) {
    if (isShared(ev, array)) refuseSharedGrowth(ev);
    array.pool.schema.note(array.pool, 'isResized');
    return array;
  }
  const source = array.kind === 'host' ? array.source : array.kind === 'view' ? hostObjectOf(array) : undefined;
  if (source && Array.isArray(source.actual)) promote(ev, source);
  if (array.kind === 'list' && array.type === 'Array') {
    if (ev.region !== array.region) requireGrowth(ev, array, added);
    noteWrite(ev, array);
    return array;
  }
  const { made, growth, bytes } =
    array.kind === 'view' && array.type === 'Array' ? array.storage : ({} as Partial<Storage>);
  if (!made || !bytes) {
    const message =
      'A kernel can only change the length of a plain array, and not of one from outside that is chosen at run time.';
    const hint = 'Make the array at its full length, or build a new one and return it.';
    return array.kind === 'view' && array.type === 'Array'
      ? demandHeap(ev, array, message, hint)
      : ev.refuse(message, hint);
  }
  if (ev.region.inParallelBeyond(made.region)) refuseSharedGrowth(ev);
  if (growth) return array as View;
  made.site.place.growable = true;
  return ev.restart();
}

function resize(ev: Evaluator, view: View, length: Value): void {
  const growth = view.storage.growth!;
  requireRoom(ev, length, growth.capacity);
  growth.length.write(scalar(length));
}

/** Assigning to the element just past the end adds it. */
export function extendTo(ev: Evaluator, view: View, index: Value): void {
  if (ev.region.inParallelBeyond(view.storage.made!.region) || index.type !== 'int') return;
  const { b } = ev;
  const { length } = view;
  resize(ev, view, b.select(b.op('eq', index, length), b.op('add', length, int(1)), length));
}

/** `array.length = length`. */
export function shorten(ev: Evaluator, target: JsValue, length: Value): void {
  const array = resizable(ev, target);
  const message = 'In a kernel, assigning to `length` can only shorten an array.';
  const whole = rounded(ev, 'trunc', length);
  const fits = ev.b.op('inBounds', whole, ev.b.op('add', lengthOf(ev, array), int(1)));
  requireHere(ev, ev.b.op('and', isInteger(ev, length), fits), {
    reason: 'other',
    description: 'array length',
    class: RangeError,
    message,
  });
  if (array.kind === 'stored') resizeStored(ev, array, whole, false);
  else if (array.kind === 'view') resize(ev, array, whole);
  else array.cells.length = numberOf(whole) ?? requireGrowth(ev, array, []);
}
