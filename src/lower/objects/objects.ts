// Objects and short arrays that the kernel makes. Each field is a cell, so they cost nothing at run time.
import { type Key, nameOfKey } from '../../heap/keys.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Place, Site } from '../facts.ts';
import { demandHeap, escapeEarly } from '../heap/escapes.ts';
import { storeInstance } from '../heap/records.ts';
import {
  type ArrayName,
  type Definite,
  HOLE,
  type Instance,
  isBig,
  isUndefined,
  type JsValue,
  type List,
  mayBe,
  type Scalarized,
} from '../values.ts';
import { Cell } from '../variables/cells.ts';

function scalarized(ev: Evaluator, site: Site): Scalarized {
  const origins = new Set([site.place]);
  site.place.birthplace ??= ev.birthplace;
  return {
    site,
    region: ev.region,
    origins,
    predecessors: new Set(),
    copied: false,
    born: ev.tick(),
    lastWrite: 0,
    writeBack: undefined,
  };
}

function watched(ev: Evaluator, object: Scalarized, cell: Cell): Cell {
  cell.onRead = () => {
    requireCurrent(ev, object);
    ev.copies.noteUse(object, object.origins);
  };
  return cell;
}

/** An instance that has moved to the heap is still in use if its constructor has handed it on. */
export function requireCurrent(ev: Evaluator, object: Scalarized): void {
  if (!(object as Instance).isRetired) return;
  escapeEarly(ev, object as Instance);
  ev.refuse('This object cannot move to the heap, since its own methods refer to it.', 'Use a class.');
}

/** An instance that is complete, in the heap if that is where those from its place belong. */
export function settled(ev: Evaluator, instance: Instance): Definite {
  const escape = ev.inputs.residence.escapeAt(instance.site.place.birthplace!);
  if (!escape) return instance;
  if (instance.copied) escapeEarly(ev, instance);
  return storeInstance(ev, instance, escape);
}

export function newInstance(
  ev: Evaluator,
  prototype: JsValue,
  entries: Iterable<readonly [Key, JsValue]> = [],
): Instance {
  const instance: Instance = {
    kind: 'instance',
    ...scalarized(ev, ev.newSite('object')),
    prototype,
    fields: new Map(),
    uncertain: new Set(),
    hidden: new Set(),
  };
  for (const [key, value] of entries) defineField(ev, instance, key, value);
  return ev.register(instance);
}

/** An instance whose first fields are not enumerable, as those of the language's own making are not. */
export function newWithHidden(
  ev: Evaluator,
  prototype: JsValue,
  entries: readonly (readonly [Key, JsValue])[],
): Instance {
  const instance = newInstance(ev, prototype, entries);
  for (const [key] of entries) instance.hidden.add(key);
  return instance;
}

export function newRecord(ev: Evaluator, entries: Iterable<readonly [Key, JsValue]> = []): Instance {
  return newInstance(ev, ev.inputs.fixed(Object.prototype), entries);
}

export function newList(ev: Evaluator, site: Site, type: ArrayName, items: readonly JsValue[]): List {
  const list: List = { kind: 'list', ...scalarized(ev, site), type, cells: [] };
  items.forEach((item, position) =>
    list.cells.push(watched(ev, list, new Cell(ev, site.child(position), `[${position}]`, item))),
  );
  return ev.register(list);
}

/** Sets an own field, adding it if need be. */
export function defineField(ev: Evaluator, instance: Instance, key: Key, value: JsValue): void {
  const existing = instance.fields.get(key);
  if (existing instanceof Cell) {
    if (ev.region === instance.region && !instance.copied) instance.uncertain.delete(key);
    return writePart(ev, instance, [...instance.fields.keys()].indexOf(key), existing, value);
  }
  noteWrite(ev, instance);
  if (ev.region.loopBeyond(instance.region)) {
    demandHeap(
      ev,
      instance,
      `The field \`${nameOfKey(key)}\` is added in a loop to an object made before it.`,
      'Give the field a value where the object is made.',
    );
  }
  const certain = ev.region === instance.region;
  const cell = new Cell(ev, instance.site.child(key), nameOfKey(key), certain ? value : HOLE, instance.region);
  instance.fields.set(key, watched(ev, instance, cell));
  if (certain) return;
  cell.write(value);
  instance.uncertain.add(key);
}

/** Assigns to a field or element that exists. */
export function writePart(ev: Evaluator, object: Scalarized, position: number, cell: Cell, value: JsValue): void {
  if (object.writeBack) {
    requireChangeable(ev, object);
    object.lastWrite = ev.tick();
    object.writeBack(object, position, value);
  } else noteWrite(ev, object);
  cell.write(value);
}

export function newElement(ev: Evaluator, list: List, value: JsValue): Cell {
  return watched(ev, list, new Cell(ev, ev.newSite('element'), `[${list.cells.length}]`, value));
}

function requireChangeable(ev: Evaluator, object: Scalarized): void {
  requireCurrent(ev, object);
  if (ev.frozen.has(object)) ev.refuse('This object is frozen, so it cannot be changed.', 'Change a copy of it.');
}

export function noteWrite(ev: Evaluator, object: Scalarized): void {
  requireChangeable(ev, object);
  if (object.copied) requireIdentity(ev, object);
  object.lastWrite = ev.tick();
}

/** Keeps slots from copying the object, from the next pass on. */
export function requireIdentity(ev: Evaluator, object: Scalarized): void {
  for (const origin of object.origins) if (!origin.hasIdentity) origin.hasIdentity = ev.learned = ev.reshaped = true;
}

const isElement = (option: Definite): boolean => (option.kind === 'scalar' && !isBig(option)) || isUndefined(option);

/** Every place that may have made the object. */
export function placesOf({ origins, predecessors }: Scalarized): Place[] {
  return [...origins, ...predecessors];
}

/** Whether the list could live in memory, judging by what it holds now. */
export function fitsMemory(list: List): boolean {
  if (list.type !== 'Array') return true;
  return (
    !placesOf(list).some(({ inRegisters }) => inRegisters) &&
    list.cells.every((cell) => !mayBe(cell.read(), (option) => !isElement(option)))
  );
}

/** Puts the list in memory, from the next pass on. */
export function moveToMemory(ev: Evaluator, list: List): void {
  const news = placesOf(list).filter((origin) => !origin.inMemory);
  if (news.length === 0 && !ev.reshaped)
    ev.refuse('This array cannot be indexed at run time.', 'Copy it into a typed array first.');
  for (const origin of news) {
    origin.inMemory = ev.learned = ev.reshaped = true;
    origin.hasIdentity = false;
  }
}

/** Starts again with the list in memory. */
export function requireMemory(ev: Evaluator, list: List): never {
  moveToMemory(ev, list);
  return ev.restart();
}
