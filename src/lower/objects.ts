// Objects and short arrays that the kernel makes. Each field is a cell, so they cost nothing at run time.
import { Cell } from './cells.ts';
import type { Evaluator } from './evaluator.ts';
import type { Site } from './facts.ts';
import {
  type ArrayName,
  type Instance,
  type JsValue,
  type Key,
  type List,
  type Scalarized,
  UNDEFINED,
} from './values.ts';

function scalarized(ev: Evaluator, site: Site): Scalarized {
  return { site, region: ev.region, origins: new Set([site.place]), copied: false, lastWrite: 0 };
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
  };
  for (const [key, value] of entries) defineField(ev, instance, key, value);
  return ev.register(instance);
}

export function newRecord(ev: Evaluator, entries: Iterable<readonly [Key, JsValue]> = []): Instance {
  return newInstance(ev, ev.inputs.fixed(Object.prototype), entries);
}

export function newList(ev: Evaluator, site: Site, type: ArrayName, items: readonly JsValue[]): List {
  const cells = items.map((item, position) => new Cell(ev, site.child(position), `[${position}]`, item));
  return ev.register({ kind: 'list', ...scalarized(ev, site), type, cells });
}

/** Sets an own field, adding it if need be. */
export function defineField(ev: Evaluator, instance: Instance, key: Key, value: JsValue): void {
  noteWrite(ev, instance);
  const existing = instance.fields.get(key);
  if (existing instanceof Cell) return existing.write(value);
  if (ev.region.loopBeyond(instance.region)) {
    ev.refuse(
      `The field \`${String(key)}\` is added in a loop to an object made before it.`,
      'Give the field a value where the object is made.',
    );
  }
  const certain = ev.region === instance.region;
  const cell = new Cell(ev, instance.site.child(key), String(key), certain ? value : UNDEFINED, instance.region);
  instance.fields.set(key, cell);
  if (!certain) cell.write(value);
}

/** Checks that a list's length may change here. */
export function noteResize(ev: Evaluator, list: List): void {
  noteWrite(ev, list);
  if (ev.region === list.region && list.type === 'Array') return;
  ev.refuse(
    'The length of an array cannot depend on run-time control flow.',
    'Make a typed array of the greatest length, and keep a count beside it.',
  );
}

export function append(ev: Evaluator, list: List, value: JsValue): void {
  noteResize(ev, list);
  list.cells.push(new Cell(ev, ev.newSite('element'), `[${list.cells.length}]`, value));
}

export function noteWrite(ev: Evaluator, object: Scalarized): void {
  if (object.copied) requireIdentity(ev, object);
  object.lastWrite = ev.tick();
}

/** Keeps slots from copying the object. Starts again if that comes too late. */
export function requireIdentity(ev: Evaluator, object: Scalarized): void {
  const news = [...object.origins].filter((origin) => !origin.hasIdentity);
  for (const origin of news) origin.hasIdentity = true;
  if (news.length > 0) ev.restart();
}

/** Starts again with the list in memory. */
export function requireMemory(ev: Evaluator, list: List): never {
  const news = [...list.origins].filter((origin) => !origin.inMemory);
  if (news.length === 0) ev.refuse('This array cannot be indexed at run time.', 'Copy it into a typed array first.');
  for (const origin of news) origin.inMemory = true;
  return ev.restart();
}
