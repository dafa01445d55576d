// Reading and writing the elements of arrays.
import type { Access, SetLocal, Value } from '../ir/nodes.ts';
import { isFloat, type Literal } from '../ir/types.ts';
import { constant, FALSE, freshId, int, isConstant, match, numberOf, same, TRUE } from '../ir/values.ts';
import { contains, findAll } from '../ir/walk.ts';
import { HOLE_BITS, type TypedArray, typedArrayName } from '../language/arrays.ts';
import type { Position } from '../source/position.ts';
import { branchAmong, chooseAmong, conditional } from './control.ts';
import { asElementOf, ELEMENTS, fromElement, fromTypedElement, toElement } from './elements.ts';
import type { Evaluator } from './evaluator.ts';
import { requireHere, requireIndex } from './failures.ts';
import { append, extendTo, requireGrowth } from './growth.ts';
import { noteAccess } from './held-arrays.ts';
import { CHOICE_LENGTH, SELECT_LENGTH } from './limits.ts';
import { rounded } from './numbers.ts';
import { fitsMemory, moveToMemory, writePart } from './objects.ts';
import { mayBe } from './operators.ts';
import { tableRow } from './tables.ts';
import {
  HOLE,
  type Host,
  isNumber,
  isObject,
  type JsValue,
  type List,
  type Scalar,
  scalar,
  UNDEFINED,
  type View,
} from './values.ts';

export type Indexable = View | List | Host;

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
  if (array.kind === 'list') return int(array.cells.length);
  return (ev.inputs.property(array.source, 'length').value as Scalar).value;
}

function checkedIndex(ev: Evaluator, { index, name }: Subscript, length: Value, always: boolean): Value {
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
  if (array.kind === 'list')
    return { read: () => readList(ev, array, subscript), write: (value) => writeList(ev, array, subscript, value) };
  return {
    read: () => readHostArray(ev, array, subscript),
    write: () =>
      ev.refuse(
        `A kernel cannot assign to the elements of \`${array.source.name}\`.`,
        'Use a typed array, or an array of only numbers.',
      ),
  };
}

function isHole(ev: Evaluator, { storage }: View, access: Access): Value {
  if (!storage.plain?.some(({ holey }) => holey)) return FALSE;
  return ev.b.op('eq', ev.b.load({ ...access, element: 'u64' }), constant('u64', HOLE_BITS));
}

function viewElement(ev: Evaluator, view: View, subscript: Subscript): Reference {
  const { b } = ev;
  const { source, plain } = view.storage;
  const { statements } = b.current;
  const [firstStatement, firstId] = [statements.length, freshId()];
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
      const since = statements.slice(firstStatement);
      const candidates = loaded
        ? [loaded]
        : operandsOfUpdate(value.kind === 'scalar' ? value.value : stored, findAll(since, 'set')).filter(
            (load) => load.kind === 'load' && load.id > firstId && sameArray(load.array, target.array),
          );
      const overwritten = contains(
        since,
        (s) => s.kind === 'store' && sameArray(s.array, target.array) && (!loaded || same(s.index, target.index)),
      );
      b.store(target, stored, overwritten ? [] : candidates);
    },
  };
}

/** Each use of a variable that holds an array reads it anew. */
function sameArray(a: Value, b: Value): boolean {
  return a === b || (a.kind === 'get' && b.kind === 'get' && a.local === b.local);
}

/**
 * The operands of the value's outermost operator, so that `a[k] = Math.min(a[k], e)` is an update like `a[k] += e`.
 * If `a` is one of several arrays, its element comes through a local, which one of `sets` gives it.
 */
function operandsOfUpdate(value: Value, sets: readonly SetLocal[], outermost?: string): Value[] {
  const converted = match(value, 'convert', 'wrap');
  if (converted) return operandsOfUpdate(converted.args[0], sets, outermost);
  if (value.kind === 'get' && outermost)
    return sets.flatMap((set) => (set.local === value.local ? operandsOfUpdate(set.value, [], outermost) : []));
  const combined = match(value, 'add', 'sub', 'min', 'max', 'and', 'or', 'xor');
  if (!combined || (outermost ?? combined.operator) !== combined.operator) return outermost ? [value] : [];
  return combined.args
    .slice(0, combined.operator === 'sub' ? 1 : 2)
    .flatMap((arg) => operandsOfUpdate(arg, sets, combined.operator));
}

const filled = (item: JsValue): JsValue => (item === HOLE ? UNDEFINED : item);

function readList(ev: Evaluator, list: List, subscript: Subscript): JsValue {
  const { cells } = list;
  const index = checkedIndex(ev, subscript, int(cells.length), true);
  if (index.kind === 'constant') return filled(cells[Number(index.value)].read());
  const items = cells.map((cell) => filled(cell.read()));
  const table = items.length > 2 && constantTable(ev, items, index);
  if (table) return table;
  if (items.length > SELECT_LENGTH && fitsMemory(list)) {
    moveToMemory(ev, list);
    return pick(ev, index, 2, (position) => items[position]);
  }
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

function requireFewChoices(ev: Evaluator, count: number): void {
  if (count > CHOICE_LENGTH) {
    ev.refuseRolled(
      `A run-time index can choose among ${CHOICE_LENGTH} objects or arrays, and here there are ${count}.`,
      'Keep the data in flat typed arrays, one for each field.',
    );
  }
}

function pick(ev: Evaluator, index: Value, count: number, item: (position: number) => JsValue): JsValue {
  requireFewChoices(ev, count);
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
  if (isShared) {
    ev.refuse(
      'The iterations of a parallel loop cannot assign to an array that holds more than numbers.',
      'Use one typed array for each field.',
    );
  }
  const index = checkedIndex(ev, subscript, int(cells.length), true);
  const write = (at: number): void => writePart(ev, list, at, cells[at], asElementOf(ev, list.type, value));
  if (position !== undefined) return write(Math.abs(position));
  requireFewChoices(ev, cells.length);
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
  return tableRow(ev, source, index) ?? pick(ev, index, ev.demandConstant(length)!, item);
}
