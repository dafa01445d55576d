// Moving objects to the heap, from the next pass on: the host's by promotion, the kernel's by the place that makes them.
import type { Key } from '../../heap/keys.ts';
import type { Field, Pool } from '../../heap/schema.ts';
import type { Value } from '../../ir/nodes.ts';
import { hostObjectOf } from '../arrays/views.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Place } from '../facts.ts';
import type { Source } from '../host/source.ts';
import { requireInstance } from '../objects/errors.ts';
import { placesOf } from '../objects/objects.ts';
import { type Definite, describe, type Instance, type List, type View } from '../values.ts';
import { canPromote } from './heaps.ts';
import { isVariableData } from './host-arrays.ts';
import { nameOfPlace, RELOWER } from './residence.ts';

/** Does nothing for an object that cannot move. */
export function promote(ev: Evaluator, source: Source, assigned?: Key): void {
  if (!canPromote(source)) return;
  // The other items of its array are likely to follow.
  const { holder } = source;
  if (holder && canPromote(holder) && isVariableData(ev, holder)) return promote(ev, holder);
  const promotion = ev.inputs.residence.promote(source.actual);
  if (assigned !== undefined) promotion.assigned.add(assigned);
  throw RELOWER;
}

export function placesThatMade(object: Instance | List | View): Place[] {
  if (object.kind !== 'view') return placesOf(object);
  const { made, held, origins } = object.storage;
  return origins ? [...origins] : made ? [(held?.origin ?? made.site).place] : [];
}

function namesOf(object: Instance | List | View): string[] {
  return placesThatMade(object).flatMap(({ birthplace }) => (birthplace ? nameOfPlace(birthplace) : []));
}

/** An instance is copied to the heap as its constructor ends. If it has been seen elsewhere by then, it has to start there. */
export function escapeEarly(ev: Evaluator, instance: Instance): void {
  const { birthplace } = instance.site.place;
  const escape = birthplace && ev.inputs.residence.escapeAt(birthplace);
  if (!escape || escape.earlyKeys) return;
  escape.earlyKeys = [...instance.fields.keys()];
  ev.restart();
}

/** For an object that registers cannot hold as the code stands. If specialising the code helps, that is faster. */
export function demandHeap(ev: Evaluator, object: Instance | List | View, message: string, hint?: string): never {
  if (ev.learned) return ev.refuse(message, hint);
  const { residence } = ev.inputs;
  const places = namesOf(object);
  if (object.kind === 'instance') escapeEarly(ev, object);
  const isUsers = placesThatMade(object).some(({ birthplace }) => !birthplace?.isInternal);
  if (isUsers && !ev.region.recursion && ev.specialize('any')) {
    residence.lastResort = [...residence.lastResort, ...places];
    ev.restart();
  }
  if (residence.force(places)) throw RELOWER;
  return ev.refuse(message, hint);
}

/** For what is made here, and cannot even start out elsewhere. */
export function demandHeapHere(ev: Evaluator): never {
  ev.inputs.residence.force([nameOfPlace(ev.birthplace)]);
  throw RELOWER;
}

/** The row of an object. If it has none, the next pass gives it one, in the pool that suits the `field`. */
export function demandRow(ev: Evaluator, object: Definite, field?: Field): { pool: Pool; row: Value } {
  const stored = object.kind === 'view' ? object.stored : object.kind === 'stored' ? object : undefined;
  if (stored && field && stored.pool.schema !== field.owner.schema) {
    ev.refuse(
      `\`${field.name}\` cannot refer to \`${stored.pool.name}\`, because they are not in one graph on the device.`,
      'Give `toDevice` one object that holds both.',
    );
  }
  if (stored) return stored;
  if (object.kind === 'error') requireInstance(ev, object);
  const source = object.kind === 'host' ? object.source : object.kind === 'view' ? hostObjectOf(object) : undefined;
  if (source) promote(ev, source);
  else if (object.kind === 'instance' || object.kind === 'list' || object.kind === 'view') {
    if (object.kind === 'instance') escapeEarly(ev, object);
    const { escapes } = ev.inputs.residence;
    const news = namesOf(object).filter((place) => !escapes.has(place));
    for (const place of news) escapes.set(place, { field });
    if (news.length > 0) ev.restart();
  }
  const what = object.kind === 'view' ? 'this view of an array' : describe(object);
  return ev.refuse(
    `${field ? `\`${field.name}\`` : 'The heap'} cannot hold ${what}${object.kind === 'closure' || object.kind === 'bound' ? ' that the kernel makes' : ''}.`,
    object.kind === 'view'
      ? 'Store a copy, from `slice`.'
      : 'Store numbers, strings, arrays, objects, or functions from outside the kernel.',
  );
}
