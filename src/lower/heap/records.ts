// The properties of objects in the heap.
import { IDENTITY, type Key, KEYS, nameOfKey } from '../../heap/keys.ts';
import { type Likeness, recordsLike } from '../../heap/likeness.ts';
import { ABSENT, type Pool } from '../../heap/schema.ts';
import type { Value } from '../../ir/nodes.ts';
import { int, numberOf } from '../../ir/values.ts';
import type { Reference } from '../arrays/indexing.ts';
import { watchUpdate } from '../arrays/updates.ts';
import { refuseStoredBox } from '../builtins/boxes.ts';
import { whether } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Site } from '../facts.ts';
import { getProperty } from '../objects/members.ts';
import { type Definite, HOLE, type Instance, type JsValue, NULL, scalar, type Stored, UNDEFINED } from '../values.ts';
import { Cell } from '../variables/cells.ts';
import { fieldOf, noSuchObjects, storeCount, takeRows } from './columns.ts';
import { fieldReference, initialize, initializeConstant, withoutHole } from './fields.ts';
import type { Escape } from './residence.ts';

export function prototypeOfPool(ev: Evaluator, { prototype, likeness, name }: Pool): Definite {
  if (!likeness.isLocal) return prototype === null ? NULL : ev.inputs.constant(prototype, name);
  const declared = ev.made.get(prototype as Site) as Instance | undefined;
  // Before its class is declared there are no such objects, but code that has no branch for each pool still asks.
  return declared ?? NULL;
}

/** An own field, which is `HOLE` where the object lacks it. */
export function ownField(ev: Evaluator, { pool, row }: Stored, key: Key): Reference {
  return fieldReference(ev, fieldOf(ev, pool, key), () => row);
}

/** For a key that is no accessor. */
export function storedProperty(ev: Evaluator, object: Stored, key: Key): Reference {
  const { pool, row } = object;
  const heap = ev.inputs.heaps.of(pool.schema);
  const root = heap.rootAt(pool, numberOf(row));
  const isOnHost = root && !root.promotion.isLinked && !root.promotion.assigned.has(key) && typeof key === 'string';
  const inherited = (): Definite => {
    const prototype = prototypeOfPool(ev, pool);
    const value = prototype.kind === 'known' ? UNDEFINED : getProperty(ev, prototype, key);
    return value.kind === 'choice'
      ? ev.refuse(`The inherited \`${nameOfKey(key)}\` must not depend on the run.`)
      : value;
  };
  const updates = watchUpdate(ev);
  let own: Reference | undefined;
  const field = (): Reference => (own ??= fieldReference(ev, fieldOf(ev, pool, key), () => row, updates));
  return {
    read: () => (isOnHost ? ev.inputs.property(root.source, key).value : withoutHole(field().read(), inherited)),
    write: (value) => field().write(value),
  };
}

export function hasOwnField(ev: Evaluator, object: Stored, key: Key): Value {
  const { pool } = object;
  // This pass may not yet have come to the code that makes the pool's objects.
  if (pool.layouts.some((layout) => !layout.includes(key))) fieldOf(ev, pool, key).admit(ABSENT);
  return whether(ev, ownField(ev, object, key).read(), (option) => option !== HOLE);
}

/** What the field `KEYS` holds for an object that is given these keys. */
function keysText(keys: readonly Key[]): string {
  const listed = keys.filter((key) => typeof key === 'string');
  return JSON.stringify(Object.keys(Object.fromEntries(listed.map((name) => [name, 0]))));
}

function refuseKeys(ev: Evaluator, { name }: Pool): never {
  return ev.refuse(`The keys of \`${name}\` are only known at run time.`, 'Name the fields one by one.');
}

/** The lists of keys that the object may have, as JSON. */
export function storedKeyLists(ev: Evaluator, { pool }: Stored): string[] {
  const field = fieldOf(ev, pool, KEYS);
  // This pass may not yet have come to the code that makes the pool's objects.
  for (const layout of pool.layouts) field.admit(keysText(layout));
  if (field.variants.length === 0) noSuchObjects(ev, pool.name);
  const isAdded = [...pool.fields.values()].some((each) => each.isAssigned && each.has(ABSENT));
  if (pool.kind !== 'record' || isAdded) refuseKeys(ev, pool);
  return field.variants.map((variant) => (variant.kind === 'constant' ? String(variant.value) : refuseKeys(ev, pool)));
}

export function storedKeys(ev: Evaluator, object: Stored): string[] {
  const lists = storedKeyLists(ev, object);
  return lists.length === 1 ? JSON.parse(lists[0]) : refuseKeys(ev, object.pool);
}

function poolFor(ev: Evaluator, prototype: JsValue, keys: readonly Key[], { field }: Escape): Pool {
  const { inputs } = ev;
  const actual = prototype.kind === 'host' ? (inputs.pin(prototype.source) as object) : null;
  const likeness: Likeness =
    prototype.kind === 'instance'
      ? { kind: 'record', prototype: prototype.site, keys: '', isLocal: true }
      : recordsLike(actual, keys);
  return (
    field?.homeFor(likeness) ??
    inputs.heaps.home.schema.commonPool(likeness, `a new ${actual?.constructor?.name ?? 'object'}`)
  );
}

/** A new object with these keys. Those that `valueOf` gives as `HOLE` are yet to be assigned. */
export function newStoredRecord(
  ev: Evaluator,
  prototype: JsValue,
  keys: readonly Key[],
  escape: Escape,
  valueOf: (key: Key, made: Stored) => JsValue,
): Stored {
  const pool = poolFor(ev, prototype, keys, escape);
  const { schema } = pool;
  const made: Stored = { kind: 'stored', pool, row: takeRows(ev, schema, pool.table, int(1)) };
  for (const key of keys) fieldOf(ev, pool, key);
  const layout = pool.layoutOf(keys);
  if (pool.layouts.length > 1) storeCount(ev, schema, pool.layout, made.row, int(layout));
  for (const [key, field] of pool.fields) {
    if (key === KEYS) initializeConstant(ev, field, made.row, keysText(keys));
    else
      initialize(
        ev,
        field,
        made.row,
        key === IDENTITY ? scalar(made.row) : keys.includes(key) ? valueOf(key, made) : HOLE,
      );
  }
  return made;
}

/** Copies an object that is complete, and that nothing else has seen, into the heap. */
export function storeInstance(ev: Evaluator, instance: Instance, escape: Escape): Stored {
  refuseStoredBox(ev, instance);
  const values = new Map<Key, JsValue>();
  for (const [key, field] of instance.fields) {
    if (!(field instanceof Cell))
      ev.refuse('An object with a getter or setter of its own cannot live in the heap.', 'Use a class.');
    values.set(key, field.read());
  }
  instance.isRetired = true;
  const valueOf = (key: Key, made: Stored): JsValue => (values.get(key) === instance ? made : values.get(key)!);
  const made = newStoredRecord(ev, instance.prototype, [...values.keys()], escape, valueOf);
  // The assignment tells `storedKeyLists` that the keys depend on the run.
  for (const key of instance.uncertain) if (values.has(key)) ownField(ev, made, key).write(valueOf(key, made));
  return made;
}
