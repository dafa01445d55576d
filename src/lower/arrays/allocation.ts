// Arrays that the kernel makes.
import type { Value } from '../../ir/nodes.ts';
import { operand, raising, spell } from '../../ir/recipes.ts';
import { type Element, ELEMENT_BYTES, isFloat, MAX_LENGTH, registerType } from '../../ir/types.ts';
import { constant, int, numberOf } from '../../ir/values.ts';
import type { TypedArrayName } from '../../language/arrays.ts';
import { HOLE_BITS } from '../../language/plain-arrays.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Site } from '../facts.ts';
import { requireHere, requireThat } from '../failures.ts';
import { newStoredArray, newStoredTypedArray } from '../heap/arrays.ts';
import { demandHeapHere } from '../heap/escapes.ts';
import type { Escape } from '../heap/residence.ts';
import { FORCED_LENGTH, LIST_LENGTH, PRIVATE_BYTES } from '../limits.ts';
import { newList } from '../objects/objects.ts';
import {
  type ArrayName,
  HOLE,
  type JsValue,
  type List,
  literal,
  scalar,
  type Storage,
  type Stored,
  type View,
} from '../values.ts';
import { Cell } from '../variables/cells.ts';
import { asElementOf, ELEMENTS, toElement } from './elements.ts';
import { boundOf, growingView, newIdentity } from './views.ts';

type NewArray = List | View | Stored;

/** The calls of a recursion would share an array in private memory. */
const IN_RECURSION: Escape = { field: undefined };

type Contents = 'zeros' | 'holes' | 'anything';

export function newArray(ev: Evaluator, type: ArrayName, length: Value, contents: Contents = 'zeros'): NewArray {
  const { b } = ev;
  const holey = contents === 'holes';
  const message = type === 'Array' ? 'Invalid array length' : spell`Invalid typed array length: ${operand(0)}`;
  requireThat(ev, b.op('inBounds', length, int(MAX_LENGTH)), 'array length', raising(RangeError, message), [length]);
  const site = siteFor(ev, type);
  const { place } = site;
  const inHeap = (escape: Escape): NewArray =>
    type === 'Array'
      ? newStoredArray(ev, length, escape, holey && !place.filled ? 'holes' : 'anything')
      : newStoredTypedArray(ev, type, length, escape);
  const escape = ev.inputs.residence.escapeAt(place.birthplace!);
  if (escape) return inHeap(escape);
  // Outside parallel loops the heap costs little, and serves every length.
  if (place.inRegisters && length.kind !== 'constant' && !ev.region.parallel && ev.settings.strategy.prefersGeneral())
    demandHeapHere(ev);
  const isPerThread = ev.region.parallel && !ev.region.isGroupCode;
  const count = isPerThread || place.inRegisters ? ev.demandConstant(length) : numberOf(length);
  if (place.inRegisters && (count ?? Infinity) > FORCED_LENGTH) demandHeapHere(ev);
  if (count === undefined || (!place.inRegisters && (count > LIST_LENGTH || place.inMemory))) {
    if (ev.region.recursion) return inHeap(IN_RECURSION);
    return inMemory(ev, site, type, length, place.filled ? 'anything' : contents);
  }
  const zero = holey ? HOLE : asElementOf(ev, type, literal(type.startsWith('Big') ? 0n : 0));
  return newList(
    ev,
    site,
    type,
    Array.from({ length: count }, () => zero),
  );
}

export function arrayOf(ev: Evaluator, type: ArrayName, items: readonly JsValue[]): NewArray {
  const site = siteFor(ev, type);
  const isList = !site.place.inMemory || site.place.inRegisters;
  const escape =
    ev.inputs.residence.escapeAt(site.place.birthplace!) ?? (ev.region.recursion && !isList ? IN_RECURSION : undefined);
  if (escape && type === 'Array') return newStoredArray(ev, int(items.length), escape, items);
  if (isList && !escape)
    return newList(
      ev,
      site,
      type,
      items.map((item) => asElementOf(ev, type, item)),
    );
  const view = escape
    ? newStoredTypedArray(ev, type as TypedArrayName, int(items.length), escape)
    : inMemory(ev, site, type, int(items.length), items.includes(HOLE) ? 'holes' : 'anything');
  items.forEach((item, position) => {
    if (item !== HOLE)
      ev.b.store(
        {
          array: view.storage.array,
          element: ELEMENTS[type],
          index: escape ? ev.b.op('add', view.offset, int(position)) : int(position),
        },
        toElement(ev, view, item),
      );
  });
  return view;
}

export function newBytes(ev: Evaluator, length: Value): Storage {
  if (ev.region.recursion) ev.refuse('A recursive function cannot make an ArrayBuffer.', 'Make a typed array instead.');
  const site = ev.newSite('bytes');
  site.place.inMemory = true;
  requireThat(
    ev,
    ev.b.op('inBounds', length, int(MAX_LENGTH)),
    'buffer length',
    raising(RangeError, 'Array buffer allocation failed'),
  );
  return inMemory(ev, site, 'Uint8Array', length, 'zeros').storage;
}

function siteFor(ev: Evaluator, type: ArrayName): Site {
  const element = ELEMENTS[type];
  if (type !== 'Array' && isFloat(element)) ev.madeFloats.add(element);
  const site = ev.newSite('array');
  site.place.birthplace ??= ev.birthplace;
  return site;
}

/** A growing array outside all loops has room for an element for so many bytes of `heapSize`. */
const HEAP_BYTES_PER_ELEMENT = 128;

/** The elements to set aside for an array that one iteration makes, or that grows. */
function capacityFor(ev: Evaluator, length: Value, bytes: number, growable: boolean): number {
  const { stackSize, heapSize } = ev.settings;
  const reserve = Math.floor(ev.region.loop ? stackSize / 2 / bytes : heapSize / HEAP_BYTES_PER_ELEMENT);
  const bound = ev.region.parallel ? ev.demandConstant(boundOf(ev, length)) : numberOf(length);
  const capacity = Math.max(bound ?? reserve, growable ? reserve : 0) || 0;
  if (ev.region.parallel && !ev.region.isGroupCode && capacity * bytes > PRIVATE_BYTES) {
    ev.refuse(
      `An array that is made in a parallel loop may take ${PRIVATE_BYTES} bytes, and this one takes ${capacity * bytes}.`,
      'Make one array before the loop, and give each iteration a part of it with subarray.',
    );
  }
  requireRoom(ev, length, capacity);
  return capacity;
}

export function requireRoom(ev: Evaluator, length: Value, capacity: number): void {
  const message = spell`The length of this array is only known at run time, so it has room for ${capacity} elements, but it needs ${operand(0)}. Raise the option \`stackSize\` (\`heapSize\` if it is made outside all loops), or make a typed array of the greatest length.`;
  requireHere(
    ev,
    ev.b.op('le', length, int(capacity)),
    { reason: 'other', description: 'array room', class: RangeError, message },
    [length],
  );
}

function inMemory(ev: Evaluator, site: Site, type: ArrayName, length: Value, contents: Contents): View {
  const { b } = ev;
  const element = ELEMENTS[type];
  const name = `new ${type}`;
  const { place } = site;
  const isSizedAtLaunch = ev.region.isGroupCode && !place.growable && boundOf(ev, length).kind !== 'constant';
  // In a group's code a later pass makes it shared, since not every loop that counts groups says so.
  const isPrivate = ev.region.parallel !== undefined && !isSizedAtLaunch;
  // Private memory is set aside for a whole round of the nearest loop, so that it may outlive a branch.
  const region = isPrivate ? ev.region.loop! : ev.region;
  const capacity =
    isPrivate || place.growable ? capacityFor(ev, length, ELEMENT_BYTES[element], place.growable) : undefined;
  const zeroed = capacity === undefined && !isSizedAtLaunch && contents === 'zeros';
  const array = b.within(region.body, () =>
    b.allocate({
      space: isPrivate ? 'private' : isSizedAtLaunch ? 'shared' : 'global',
      element,
      length: capacity === undefined ? length : int(capacity),
      contents: zeroed ? 'zeros' : 'undefined',
      name,
    }),
  );
  if (contents === 'holes') fill(ev, array, 'u64', length, constant('u64', HOLE_BITS));
  else if (contents === 'zeros' && !zeroed) fill(ev, array, element, length, constant(registerType(element), 0));

  if (contents === 'holes' && !place.holey) place.holey = ev.learned = true;
  const plain = type === 'Array' ? [place] : undefined;
  const bytes = b.op('mul', length, int(ELEMENT_BYTES[element]));
  const growth = place.growable && {
    length: new Cell(ev, site.child('length'), 'length', scalar(length)),
    capacity: capacity!,
  };
  // The length of a growing array is a variable, which ends with the current region.
  const made = { site, region: growth ? ev.region : region };
  const storage: Storage = { array, made, source: undefined, bytes, plain, madeAt: b.size, ...(growth && { growth }) };
  ev.made.set(site, storage);
  if (growth) return growingView(storage);
  return { kind: 'view', type, storage, offset: int(0), length, identity: newIdentity(ev), model: undefined };
}

function fill(ev: Evaluator, array: Value, element: Element, length: Value, value: Value): void {
  ev.b.for(int(0), length, (index) => ev.b.store({ array, element, index }, value), ev.region.libraryOrder);
}
