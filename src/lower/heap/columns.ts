// Loads, stores and allocation in a heap's columns.
import { CompileError, InternalError, OutOfMemoryError } from '../../errors.ts';
import type { Key } from '../../heap/keys.ts';
import type { Column, Field, Pool, Schema, Table } from '../../heap/schema.ts';
import type { Access, Value } from '../../ir/nodes.ts';
import { FALSE, int } from '../../ir/values.ts';
import { compileError } from '../../source/diagnostics.ts';
import { ELEMENTS } from '../arrays/elements.ts';
import { UNREACHABLE } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireHere } from '../failures.ts';

/** What the walk over the host's objects refuses is reported at this place. */
export function fieldOf(ev: Evaluator, pool: Pool, key: Key): Field {
  try {
    return ev.inputs.heaps.of(pool.schema).field(pool, key);
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    const [message, hint] = error.message.split('\n');
    throw compileError(message, ev.b.position, hint);
  }
}

export function cellOf(ev: Evaluator, schema: Schema, column: Column, index: Value): Access {
  return { array: ev.inputs.heaps.of(schema).array(column), element: ELEMENTS[column.type], index };
}

/** Where code is for objects that this call cannot have. Should a fault let it run, that is an error and no wrong answer. */
export function noSuchObjects(ev: Evaluator, name: string): never {
  const message = `The kernel has reached \`${name}\`, which the compiler took to be impossible`;
  const Class = InternalError as unknown as ErrorConstructor;
  requireHere(ev, FALSE, { reason: 'other', description: 'no such objects', class: Class, message });
  throw UNREACHABLE;
}

/** From a column of words, as an `int`. */
export function loadCount(ev: Evaluator, schema: Schema, column: Column, index: Value): Value {
  return ev.b.convert('int', ev.noteRead(ev.b.load(cellOf(ev, schema, column, index))));
}

export function storeCount(ev: Evaluator, schema: Schema, column: Column, index: Value, count: Value): void {
  ev.b.store(cellOf(ev, schema, column, index), ev.b.op('wrap', count));
}

const HEAP_FULL = {
  reason: 'other',
  description: 'room in the heap',
  class: OutOfMemoryError as unknown as ErrorConstructor,
  message:
    "The kernel's heap is full. It holds the objects, arrays and strings that a call makes, and frees none until the call ends. Raise the option `heapSize`.",
} as const;

/** The first of so many new rows. */
export function takeRows(ev: Evaluator, schema: Schema, table: Table, count: Value): Value {
  const { b } = ev;
  schema.note(table, 'grows');
  const last = b.op('sub', ev.inputs.heaps.of(schema).capacity(table), count);
  if (count.kind !== 'constant' || Number(count.value) >= 2 ** 31) requireHere(ev, b.op('le', int(0), last), HEAP_FULL);
  const counter = cellOf(ev, schema, schema.counters, int(table.number));
  const first = b.convert('int', ev.noteRead(b.atomic('add', counter, b.op('wrap', count))));
  // The counter may wrap round while the iterations that have failed go on adding to it.
  requireHere(ev, b.op('and', b.op('le', int(0), first), b.op('le', first, last)), HEAP_FULL);
  return first;
}
