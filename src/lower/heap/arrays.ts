// Arrays in the heap. A row says where the elements start and how many there are. Those of plain arrays are a field like
// any other, and those of typed arrays lie in the heap's bytes, so that they are ordinary views.
import { ELEMENTS } from '../../heap/keys.ts';
import { ARRAYS, type Likeness } from '../../heap/likeness.ts';
import type { Field, Pool, Schema } from '../../heap/schema.ts';
import type { Value } from '../../ir/nodes.ts';
import { isFloat } from '../../ir/types.ts';
import { constant, int, isConstant, numberOf } from '../../ir/values.ts';
import { TYPED_ARRAY_CLASSES, type TypedArrayName } from '../../language/arrays.ts';
import { elementBytes, ELEMENTS as ELEMENT_TYPES } from '../arrays/elements.ts';
import { checkedIndex, type Reference, type Subscript } from '../arrays/indexing.ts';
import { withBlanks } from '../arrays/views.ts';
import { copyDisjoint } from '../builtins/prelude.ts';
import { callPrelude } from '../calls.ts';
import { whether } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireHere } from '../failures.ts';
import { type ArrayName, HOLE, type JsValue, literal, type Stored, UNDEFINED, type View } from '../values.ts';
import { cellOf, fieldOf, loadCount, storeCount, takeRows } from './columns.ts';
import { fieldReference, initialize, withoutHole } from './fields.ts';
import type { Heap } from './heap.ts';
import { type Escape, nameOfPlace } from './residence.ts';

const LEAST_CAPACITY = 4;

export function isStoredArray(value: JsValue): value is Stored {
  return value.kind === 'stored' && value.pool.kind === 'array';
}

/** Of an array that the host has made and that keeps its length. Loops over it are then sized and proven on the host. */
function knownExtent(heap: Heap, pool: Pool, row: number, part: 'starts' | 'lengths'): Value {
  if (part === 'starts' && row === 0 && pool.kind === 'array') return int(0);
  const column = pool[part];
  return heap.count(`${part} ${pool.table.number} ${row}`, column.name, (image) => image.reserve(column, row + 1)[row]);
}

function extent(ev: Evaluator, pool: Pool, row: Value, part: 'starts' | 'lengths'): Value {
  const known = pool.isResized ? undefined : numberOf(row);
  if (known !== undefined) return knownExtent(ev.inputs.heaps.of(pool.schema), pool, known, part);
  return loadCount(ev, pool.schema, pool[part], row);
}

export function storedLength(ev: Evaluator, { pool, row }: Stored): Value {
  return extent(ev, pool, row, 'lengths');
}

function typedView(heap: Heap, pool: Pool, row: Value, offset: Value, length: Value): View {
  const type = pool.kind as TypedArrayName;
  const element = ELEMENT_TYPES[type];
  if (isFloat(element)) heap.inputs.floats.add(element);
  const { storage } = heap;
  const model =
    pool.prototype === TYPED_ARRAY_CLASSES[type].prototype ? undefined : heap.inputs.modelOf(pool.prototype!);
  return { kind: 'view', type, storage, offset, length, identity: int(0), model, stored: { pool, row } };
}

export function typedRoot(heap: Heap, pool: Pool, row: number): View {
  return typedView(
    heap,
    pool,
    int(row),
    knownExtent(heap, pool, row, 'starts'),
    knownExtent(heap, pool, row, 'lengths'),
  );
}

export function typedArrayAt(ev: Evaluator, pool: Pool, row: Value): View {
  const [offset, length] = [extent(ev, pool, row, 'starts'), extent(ev, pool, row, 'lengths')];
  return typedView(ev.inputs.heaps.of(pool.schema), pool, row, offset, length);
}

function elementsOf(ev: Evaluator, pool: Pool): Field {
  return fieldOf(ev, pool, ELEMENTS);
}

function offsetBy(ev: Evaluator, start: Value, index: Value): Value {
  return isConstant(start, 0) ? index : ev.b.op('add', start, index);
}

/** For an index that is known to be inside. */
export function readStoredElement(ev: Evaluator, { pool, row }: Stored, index: Value): JsValue {
  const reference = fieldReference(ev, elementsOf(ev, pool), () =>
    offsetBy(ev, extent(ev, pool, row, 'starts'), index),
  );
  return withoutHole(reference.read(), () => UNDEFINED);
}

export function storedElement(ev: Evaluator, array: Stored, subscript: Subscript): Reference {
  const { b } = ev;
  const { pool, row } = array;
  const { resizes } = ev;
  let found: Value | undefined;
  const reference = fieldReference(ev, elementsOf(ev, pool), (use) => {
    // The value that is assigned may have moved the elements.
    if (found && ev.resizes === resizes) return found;
    if (use === 'write' && !found && pool.isResized && subscript.index.type === 'int' && !isShared(ev, array)) {
      const length = storedLength(ev, array);
      b.if(b.op('eq', subscript.index, length), () => resizeStored(ev, array, b.op('add', length, int(1))));
    }
    const index = checkedIndex(ev, subscript, storedLength(ev, array), false);
    return (found = offsetBy(ev, extent(ev, pool, row, 'starts'), index));
  });
  return {
    read(): JsValue {
      const value = reference.read();
      // The methods of arrays pass over holes, which the prelude does not.
      if (ev.frame.definition.internal && !subscript.tested) {
        const isThere = whether(ev, value, (option) => option !== HOLE);
        const message = 'An element of a plain array is read before it has a value. Fill the array first.';
        requireHere(ev, isThere, { reason: 'other', description: 'hole', class: TypeError, message });
      }
      return withoutHole(value, () => UNDEFINED);
    },
    write: reference.write,
  };
}

/** Whether all iterations of a parallel loop are sure to mean the same object. */
export function isShared(ev: Evaluator, { row }: Stored): boolean {
  return ev.region.parallel !== undefined && ev.isUniform(row);
}

/** The elements that it gains have no value yet. */
export function resizeStored(ev: Evaluator, array: Stored, length: Value, mayGrow: boolean = true): void {
  const { b } = ev;
  const { pool, row } = array;
  const { schema } = pool;
  const field = elementsOf(ev, pool);
  schema.note(pool, 'isResized');
  schema.note(field, 'isAligned', false);
  ev.resizes++;
  if (mayGrow) {
    const capacity = loadCount(ev, schema, pool.capacities, row);
    b.if(b.op('lt', capacity, length), () => {
      const room = b.op('max', b.op('max', b.op('mul', capacity, int(2)), length), int(LEAST_CAPACITY));
      const [from, to] = [extent(ev, pool, row, 'starts'), takeRows(ev, schema, field.table, room)];
      b.for(int(0), b.op('min', storedLength(ev, array), room), (index) => {
        for (const column of field.columns) {
          const moved = b.load(cellOf(ev, schema, column, b.op('add', from, index)));
          b.store(cellOf(ev, schema, column, b.op('add', to, index)), moved);
        }
      });
      storeCount(ev, schema, pool.starts, row, to);
      storeCount(ev, schema, pool.capacities, row, room);
    });
  }
  storeCount(ev, schema, pool.lengths, row, length);
}

function poolFor(ev: Evaluator, type: ArrayName, { field }: Escape): Pool {
  const likeness: Likeness =
    type === 'Array' ? ARRAYS : { kind: type, prototype: TYPED_ARRAY_CLASSES[type].prototype, keys: '' };
  return field?.homeFor(likeness) ?? ev.inputs.heaps.home.schema.poolAt(nameOfPlace(ev.birthplace), likeness);
}

function newRow(ev: Evaluator, pool: Pool, start: Value, length: Value): Value {
  const { schema } = pool;
  const row = takeRows(ev, schema, pool.table, int(1));
  storeCount(ev, schema, pool.starts, row, start);
  for (const column of pool.columns.slice(1)) storeCount(ev, schema, column, row, length);
  for (const [key, field] of pool.fields) if (key !== ELEMENTS) initialize(ev, field, row, HOLE);
  return row;
}

/** With these items, or holes, or elements that the caller goes on to write. */
export function newStoredArray(
  ev: Evaluator,
  length: Value,
  escape: Escape,
  contents: readonly JsValue[] | 'holes' | 'anything',
): Stored {
  const pool = poolFor(ev, 'Array', escape);
  const field = elementsOf(ev, pool);
  // An empty array can only be meant to grow.
  if (isConstant(length, 0)) pool.schema.note(pool, 'isResized');
  const start = isConstant(length, 0) ? int(0) : takeRows(ev, pool.schema, field.table, length);
  const row = newRow(ev, pool, start, length);
  if (contents === 'holes')
    ev.b.for(
      int(0),
      length,
      (index) => initialize(ev, field, ev.b.op('add', start, index), HOLE),
      ev.region.libraryOrder,
    );
  else if (contents !== 'anything')
    contents.forEach((item, position) => initialize(ev, field, offsetBy(ev, start, int(position)), item));
  return { kind: 'stored', pool, row };
}

/** Its elements are zero. */
export function newStoredTypedArray(ev: Evaluator, type: TypedArrayName, length: Value, escape: Escape): View {
  const { b } = ev;
  const pool = poolFor(ev, type, escape);
  const schema: Schema = pool.schema;
  const perRow = int(8 / elementBytes(type));
  const rows = b.op('divCeil', length, perRow);
  const first = takeRows(ev, schema, schema.bytes.table, rows);
  const array = ev.inputs.heaps.of(schema).array(schema.bytes);
  const clear = (index: Value): void =>
    b.store({ array, element: 'u32', index: b.op('add', b.op('mul', first, int(2)), index) }, constant('u32', 0));
  b.for(int(0), b.op('mul', rows, int(2)), clear, ev.region.libraryOrder);
  const offset = b.op('mul', first, perRow);
  return typedView(ev.inputs.heaps.of(schema), pool, newRow(ev, pool, offset, length), offset, length);
}

/** The array as it is now, for a message or an error. */
export function copyToHeap(ev: Evaluator, view: View): Pick<Stored, 'pool' | 'row'> {
  const escape = { field: undefined };
  const { type, length } = view;
  const copy =
    type === 'Array' ? newStoredArray(ev, length, escape, 'anything') : newStoredTypedArray(ev, type, length, escape);
  callPrelude(ev, copyDisjoint, UNDEFINED, [copy, literal(0), withBlanks(view)]);
  return copy.kind === 'view' ? copy.stored! : copy;
}
