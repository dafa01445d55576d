// Arrays that the kernel makes.
import type { Value } from '../ir/nodes.ts';
import { type Element, ELEMENT_BYTES, isFloat, MAX_LENGTH, registerType } from '../ir/types.ts';
import { constant, int, numberOf } from '../ir/values.ts';
import { HOLE_BITS } from '../language/arrays.ts';
import { asElementOf, elementBytes, ELEMENTS, toElement } from './elements.ts';
import type { Evaluator } from './evaluator.ts';
import type { Site } from './facts.ts';
import { requireThat } from './failures.ts';
import { LIST_LENGTH, PRIVATE_BYTES } from './limits.ts';
import { newList } from './objects.ts';
import { type ArrayName, type JsValue, type List, literal, type Storage, UNDEFINED, type View } from './values.ts';

/** A new array of zeros, or for `new Array(n)` of holes. */
export function newArray(ev: Evaluator, type: ArrayName, length: Value, holey: boolean = false): List | View {
  const { b } = ev;
  const message =
    type === 'Array' ? () => 'Invalid array length' : (count: unknown) => `Invalid typed array length: ${count}`;
  requireThat(
    ev,
    b.op('inBounds', length, int(MAX_LENGTH)),
    'array length',
    ([count]) => new RangeError(message(count)),
    [length],
  );
  const site = siteFor(ev, type);
  const count = ev.region.parallel ? privateLength(ev, length, elementBytes(type)) : numberOf(length);
  if (count === undefined || count > LIST_LENGTH || site.place.inMemory)
    return inMemory(ev, site, type, length, holey ? 'holes' : 'zeros');
  const zero = holey ? UNDEFINED : asElementOf(ev, type, literal(type.startsWith('Big') ? 0n : 0));
  return newList(
    ev,
    site,
    type,
    Array.from({ length: count }, () => zero),
  );
}

export function arrayOf(ev: Evaluator, type: ArrayName, items: readonly JsValue[]): List | View {
  const site = siteFor(ev, type);
  if (!site.place.inMemory)
    return newList(
      ev,
      site,
      type,
      items.map((item) => asElementOf(ev, type, item)),
    );
  const view = inMemory(ev, site, type, int(items.length), 'anything');
  items.forEach((item, position) => {
    ev.b.store({ array: view.storage.array, element: ELEMENTS[type], index: int(position) }, toElement(ev, view, item));
  });
  return view;
}

export function newBytes(ev: Evaluator, length: Value): Storage {
  const site = ev.newSite('bytes');
  site.place.inMemory = true;
  requireThat(
    ev,
    ev.b.op('inBounds', length, int(MAX_LENGTH)),
    'buffer length',
    () => new RangeError('Array buffer allocation failed'),
  );
  return inMemory(ev, site, 'Uint8Array', length, 'zeros').storage;
}

function siteFor(ev: Evaluator, type: ArrayName): Site {
  const element = ELEMENTS[type];
  if (type !== 'Array' && isFloat(element)) ev.madeFloats.add(element);
  return ev.newSite('array');
}

function privateLength(ev: Evaluator, length: Value, bytes: number): number {
  const count = ev.demandConstant(length);
  const hint = 'Make one array before the loop, and give each iteration a part of it with subarray.';
  if (count === undefined)
    return ev.refuse(
      'The length of an array that is made in a parallel loop must follow from arguments and constants.',
      hint,
    );
  if (count * bytes > PRIVATE_BYTES)
    ev.refuse(
      `An array that is made in a parallel loop may take ${PRIVATE_BYTES} bytes, and this one takes ${count * bytes}.`,
      hint,
    );
  return count;
}

function inMemory(
  ev: Evaluator,
  site: Site,
  type: ArrayName,
  length: Value,
  contents: 'zeros' | 'holes' | 'anything',
): View {
  const { b } = ev;
  const element = ELEMENTS[type];
  const name = `new ${type}`;
  const isPrivate = ev.region.parallel !== undefined;
  // Private memory is set aside for a whole round of the nearest loop, so that it may outlive a branch.
  const region = isPrivate ? [...ev.region.chain()].find(({ kind }) => kind !== 'straight')! : ev.region;
  if (isPrivate) privateLength(ev, length, ELEMENT_BYTES[element]);
  const zeroed = !isPrivate && contents === 'zeros';
  const array = b.within(region.body, () =>
    b.allocate({
      space: isPrivate ? 'private' : 'global',
      element,
      length,
      contents: zeroed ? 'zeros' : 'undefined',
      name,
    }),
  );
  if (contents === 'holes') fill(ev, array, 'u64', length, constant('u64', HOLE_BITS));
  else if (contents === 'zeros' && !zeroed) fill(ev, array, element, length, constant(registerType(element), 0));

  const plain = type === 'Array' ? { facts: site.place, holey: contents === 'holes' } : undefined;
  const bytes = b.op('mul', length, int(ELEMENT_BYTES[element]));
  const storage: Storage = { array, made: { site, region }, source: undefined, bytes, plain };
  ev.made.set(site, storage);
  return { kind: 'view', type, storage, offset: int(0), length };
}

function fill(ev: Evaluator, array: Value, element: Element, length: Value, value: Value): void {
  ev.b.for(
    int(0),
    length,
    (index) => ev.b.store({ array, element, index }, value),
    ev.region.parallel ? 'serial' : 'optional',
  );
}
