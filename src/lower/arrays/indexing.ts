// Reading and writing the elements of arrays.
import type { Access, Value } from '../../ir/nodes.ts';
import { isFloat, type Literal } from '../../ir/types.ts';
import { constant, FALSE, int, isConstant, numberOf, TRUE } from '../../ir/values.ts';
import { type TypedArray, typedArrayName } from '../../language/arrays.ts';
import { HOLE_BITS } from '../../language/plain-arrays.ts';
import type { Position } from '../../source/position.ts';
import { branchAmong, chooseAmong, conditional } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireHere, requireIndex } from '../failures.ts';
import { readStoredElement, storedElement, storedLength } from '../heap/arrays.ts';
import { demandHeap, promote } from '../heap/escapes.ts';
import { canPromote } from '../heap/heaps.ts';
import { considerHeap } from '../heap/host-arrays.ts';
import { CHOICE_LENGTH, SELECT_LENGTH } from '../limits.ts';
import { rounded } from '../numbers.ts';
import { fitsMemory, moveToMemory, writePart } from '../objects/objects.ts';
import {
  HOLE,
  type Host,
  isNumber,
  isObject,
  type JsValue,
  type List,
  mayBe,
  type Scalar,
  scalar,
  type Stored,
  UNDEFINED,
  type View,
} from '../values.ts';
import { noteAccess } from '../variables/held-arrays.ts';
import { asElementOf, ELEMENTS, fromElement, fromTypedElement, toElement } from './elements.ts';
import { append, extendTo, requireGrowth } from './growth.ts';
import { tableRow } from './tables.ts';
import { watchUpdate } from './updates.ts';

export type Indexable = View | List | Host | Stored;

/** Something that can be assigned to. It is read at most once, and before it is written. */
export interface Reference {
  read(): JsValue;
  write(value: JsValue): void;
}

/** How an element is asked for. */
export interface Subscript {
  readonly index: Value;
  /** The expression that gave the array, for errors. */
  readonly name: Position | string;
  /** The program only tests the element, so it expects that it may be a hole. */
  readonly tested?: boolean;
}

export function lengthOf(ev: Evaluator, array: Indexable): Value {
  if (array.kind === 'view') return array.length;
  if (array.kind === 'stored') return storedLength(ev, array);
  if (array.kind === 'list') return int(array.cells.length);
  return (ev.inputs.property(array.source, 'length').value as Scalar).value;
}

export function checkedIndex(ev: Evaluator, { index, name }: Subscript, length: Value, always: boolean): Value {
  const { b } = ev;
  const whole = rounded(ev, 'trunc', index);
  if (!always && !ev.settings.boundsChecks) return whole;
  if (index.type !== 'int') requireIndex(ev, b.op('eq', b.op('trunc', index), index), name, index, length);
  requireIndex(ev, b.op('inBounds', whole, length), name, whole, length);
  return whole;
}

export function accessOf(ev: Evaluator, { type, storage, offset, length }: View, subscript: Subscript): Access {
  const index = checkedIndex(ev, subscript, length, false);
  noteAccess(ev, storage, 'read');
  return {
    array: storage.array,
    element: ELEMENTS[type],
    index: isConstant(offset, 0) ? index : ev.b.op('add', offset, index),
  };
}

export function readElement(ev: Evaluator, array: Indexable, subscript: Subscript): JsValue {
  return element(ev, array, subscript).read();
}

/** Reads as JavaScript does, with `undefined` for an index that is outside. */
export function readOptionalElement(ev: Evaluator, array: Indexable, subscript: Subscript): JsValue {
  const { b } = ev;
  const { index } = subscript;
  const whole = rounded(ev, 'trunc', index);
  const isWhole = index.type === 'int' ? TRUE : b.op('eq', b.op('trunc', index), index);
  const inside = b.op('and', isWhole, b.op('inBounds', whole, lengthOf(ev, array)));
  const read = (): JsValue => {
    if (array.kind === 'stored') return readStoredElement(ev, array, whole);
    if (array.kind !== 'view') return readElement(ev, array, { ...subscript, index: whole });
    noteAccess(ev, array.storage, 'read');
    const access = {
      array: array.storage.array,
      element: ELEMENTS[array.type],
      index: b.op('add', array.offset, whole),
    };
    return conditional(
      ev,
      isHole(ev, array, access),
      () => UNDEFINED,
      () => fromElement(ev, array, ev.noteRead(b.load(access))),
    );
  };
  return conditional(ev, inside, read, () => UNDEFINED);
}

export function element(ev: Evaluator, array: Indexable, subscript: Subscript): Reference {
  if (array.kind === 'view') return viewElement(ev, array, subscript);
  if (array.kind === 'stored') return storedElement(ev, array, subscript);
  if (array.kind === 'list')
    return { read: () => readList(ev, array, subscript), write: (value) => writeList(ev, array, subscript, value) };
  return {
    read: () => readHostArray(ev, array, subscript),
    write(): void {
      promote(ev, array.source);
      ev.refuse(`A kernel cannot assign to the elements of \`${array.source.name}\`.`);
    },
  };
}

function isHole(ev: Evaluator, { storage }: View, access: Access): Value {
  if (!storage.plain?.some(({ holey }) => holey)) return FALSE;
  return ev.b.op('eq', ev.b.load({ ...access, element: 'u64' }), constant('u64', HOLE_BITS));
}

function viewElement(ev: Evaluator, view: View, subscript: Subscript): Reference {
  const { b } = ev;
  const { source, plain } = view.storage;
  const updates = watchUpdate(ev);
  let access: Access | undefined;
  let loaded: Value | undefined;
  return {
    read(): JsValue {
      // Short plain arrays are mostly vectors and tables, whose elements travel best as scalars.
      const position = numberOf(subscript.index) ?? NaN;
      if (plain && source?.value === view && !source.written && (source.actual as unknown[])[position] !== undefined)
        return ev.inputs.property(source, position).value;
      access = accessOf(ev, view, subscript);
      if (plain?.some(({ holey, blank }) => blank || (holey && subscript.tested)))
        return readOptionalElement(ev, view, subscript);
      const message =
        'An element of a plain array is read before it has a value. Fill the array first, or read it with `??`.';
      requireHere(ev, b.op('not', isHole(ev, view, access)), {
        reason: 'other',
        description: 'hole',
        class: TypeError,
        message,
      });
      loaded = ev.noteRead(b.load(access));
      return fromElement(ev, view, loaded);
    },
    write(value: JsValue): void {
      for (const facts of plain ?? []) if (facts.written === false) facts.written = ev.learned = ev.reshaped = true;
      if (view.storage.growth && !access) extendTo(ev, view, subscript.index);
      noteAccess(ev, view.storage, 'write');
      const stored = toElement(ev, view, value);
      const target = access ?? accessOf(ev, view, subscript);
      b.store(target, stored, updates(target, value.kind === 'scalar' ? value.value : stored, loaded));
    },
  };
}

const filled = (item: JsValue): JsValue => (item === HOLE ? UNDEFINED : item);

function readList(ev: Evaluator, list: List, subscript: Subscript): JsValue {
  const { cells } = list;
  // As in `options[2] === undefined`, where the array stands for a list of arguments.
  if (subscript.tested && list.type === 'Array' && (numberOf(subscript.index) ?? 0) >= cells.length) return UNDEFINED;
  const index = checkedIndex(ev, subscript, int(cells.length), true);
  if (index.kind === 'constant') return filled(cells[Number(index.value)].read());
  const items = cells.map((cell) => filled(cell.read()));
  const table = items.length > 2 && constantTable(ev, items, index);
  if (table) return table;
  if (items.length > SELECT_LENGTH && fitsMemory(list)) {
    moveToMemory(ev, list);
    return pick(ev, index, 2, (position) => items[position]);
  }
  requireFewChoices(ev, list);
  return pick(ev, index, items.length, (position) => items[position]);
}

export function constantTable(ev: Evaluator, items: readonly JsValue[], index: Value): JsValue | undefined {
  const numbers = items.map((item) => (isNumber(item) ? numberOf(item.value) : undefined));
  if (!numbers.every((number) => number !== undefined)) return undefined;
  const whole = items.every((item) => (item as Scalar).value.type === 'int');
  const kind = !whole
    ? ev.settings.precision
    : numbers.every((number) => Object.is(number, number | 0))
      ? 'i32'
      : 'f64';
  const loaded = loadConstant(ev, kind, numbers, index);
  return scalar(whole ? ev.b.convert('int', loaded) : loaded);
}

function loadConstant(ev: Evaluator, kind: Access['element'], contents: readonly Literal[], index: Value): Value {
  const data = isFloat(kind) ? contents.map((item) => constant(kind, item).value) : contents;
  const array = ev.b.allocate({
    space: 'constant',
    element: kind,
    length: int(data.length),
    contents: data,
    name: 'table',
  });
  return ev.noteRead(ev.b.load({ array, element: kind, index }));
}

function requireFewChoices(ev: Evaluator, list: List): void {
  const count = list.cells.length;
  if (count > CHOICE_LENGTH)
    demandHeap(
      ev,
      list,
      `A run-time index can choose among ${CHOICE_LENGTH} items of this array, and it has ${count}.`,
    );
}

function pick(ev: Evaluator, index: Value, count: number, item: (position: number) => JsValue): JsValue {
  if (count === 0) requireIndex(ev, FALSE, 'array', index, int(0));
  return chooseAmong(
    ev,
    index,
    Array.from({ length: count }, (_, position) => position),
    item,
  );
}

function writeList(ev: Evaluator, list: List, subscript: Subscript, value: JsValue): void {
  const { cells } = list;
  const position = numberOf(subscript.index);
  const isShared = ev.region.inParallelBeyond(list.region);
  const inMemory =
    (isShared || position === undefined) && fitsMemory(list) && (list.type !== 'Array' || !mayBe(value, isObject));
  // An empty array can only be meant to grow, whatever the index.
  if (list.type === 'Array' && (position === cells.length || cells.length === 0)) {
    if (position === cells.length && ev.region === list.region) return append(ev, list, value);
    if (ev.learned) return;
    return requireGrowth(ev, list, [value]);
  }
  if (inMemory) return moveToMemory(ev, list);
  if (isShared) demandHeap(ev, list, 'The iterations of a parallel loop cannot assign to this array.');
  const index = checkedIndex(ev, subscript, int(cells.length), true);
  const write = (at: number): void => writePart(ev, list, at, cells[at], asElementOf(ev, list.type, value));
  if (position !== undefined) return write(Math.abs(position));
  requireFewChoices(ev, list);
  branchAmong(ev, index, [...cells.keys()], write);
}

function readHostArray(ev: Evaluator, array: Host, subscript: Subscript): JsValue {
  const { source } = array;
  const type = typedArrayName(source.actual);
  // Only Derecho's own tables get here: the user's typed arrays are views.
  if (type)
    return fromTypedElement(
      ev,
      ELEMENTS[type],
      loadConstant(ev, ELEMENTS[type], [...(source.actual as TypedArray)], subscript.index),
    );
  const length = lengthOf(ev, array);
  const index = checkedIndex(ev, subscript, length, true);
  const item = (position: number): JsValue => ev.inputs.property(source, position).value;
  if (index.kind === 'constant') return item(Number(index.value));
  const row = tableRow(ev, source, index);
  if (row) return row;
  considerHeap(ev, source);
  if (!ev.isUniform(index) && canPromote(source)) ev.inputs.residence.dealtOut.add(source.actual);
  return pick(ev, index, ev.demandConstant(length)!, item);
}
