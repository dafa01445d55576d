// How each sort of value is kept in a slot. An object that outlives the slot can be kept by reference,
// as a mere tag. One that does not is copied field by field, which is right as long as nobody changes
// or compares it afterwards; `objects/objects.ts` notices if they do.
import { nameOfKey } from '../../heap/keys.ts';
import type { Value } from '../../ir/nodes.ts';
import { isGlobal } from '../../ir/values.ts';
import { elementsOf, growingView, unusualModel } from '../arrays/views.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Place, Site } from '../facts.ts';
import { demandHeap, placesThatMade } from '../heap/escapes.ts';
import { objectAt } from '../heap/fields.ts';
import { Source } from '../host/source.ts';
import { LIST_SHAPES } from '../limits.ts';
import { requireUnchangedArguments } from '../objects/errors.ts';
import {
  fitsMemory,
  moveToMemory,
  newInstance,
  newList,
  requireCurrent,
  requireIdentity,
  requireMemory,
} from '../objects/objects.ts';
import type { Region } from '../regions.ts';
import {
  type ArrayName,
  type Definite,
  describe,
  HOLE,
  type Instance,
  type JsValue,
  type List,
  type Made,
  type Scalar,
  scalar,
  type Scalarized,
  type Storage,
  type Stored,
  type View,
} from '../values.ts';
import { Cell } from './cells.ts';
import { closurePieces } from './closures.ts';
import { holdElements } from './held-arrays.ts';
import type { Assembly, Pieces, Slot } from './slots.ts';

export function takeApart(
  ev: Evaluator,
  value: Exclude<Definite, Scalar>,
  slot: Slot,
  from: Region,
  moved: Set<object>,
): Pieces {
  switch (value.kind) {
    case 'known':
      return { key: ['known', value === HOLE || value.value], parts: [], assemble: () => value };
    case 'host':
      return { key: [value.source], parts: [], assemble: () => value };
    case 'text': {
      const { render, parts, origins } = value;
      const assemble = (a: Assembly): Definite => ({ kind: 'text', render, parts: a.parts, origins: a.origins });
      return { key: [render, parts.length], parts, origins, assemble };
    }
    case 'chars': {
      const { schema } = value;
      const assemble = (a: Assembly): Definite => {
        const [start, length] = a.parts.map((part) => a.ev.b.convert('int', irOf(part)));
        return { kind: 'chars', schema, start, length };
      };
      return { key: [schema], parts: [value.start, value.length].map((part) => heapNumber(ev, part, slot)), assemble };
    }
    case 'stored':
      return rowPieces(ev, value, slot);
    case 'error': {
      requireUnchangedArguments(ev, value);
      const key = ['error', value.class.source, value.args.length];
      const assemble = ({ parts: [extras, ...args] }: Assembly): Definite => ({
        kind: 'error',
        class: value.class,
        args,
        extras,
      });
      return { key, parts: [value.extras, ...value.args], assemble };
    }
    case 'range': {
      const { order } = value;
      const assemble = ({ parts }: Assembly): Definite => {
        const [start, step, count] = parts.map(irOf);
        return { kind: 'range', order, start, step, count };
      };
      return { key: ['range', order], parts: [value.start, value.step, value.count].map(scalar), assemble };
    }
    case 'view':
      return value.stored ? rowPieces(ev, value.stored, slot) : viewPieces(ev, value, slot, from);
    case 'instance':
    case 'list':
      return objectPieces(ev, value, slot, from, moved);
    case 'closure':
    case 'bound':
      if (value.region.encloses(slot.region)) return reference(value);
      if (value.kind === 'closure') return closurePieces(ev, value, slot);
      return ev.refuseRolled(
        'A bound function that is made in a loop or under a run-time condition cannot outlive it.',
        'Define the function before the loop or condition.',
      );
    case 'bytes':
    case 'iterator':
      return ev.refuse(
        `\`${slot.name}\` would hold ${describe(value)} that is chosen at run time.`,
        'Choose between the arrays instead.',
      );
  }
}

function irOf(part: JsValue): Value {
  return (part as Scalar).value;
}

/** A recursion saves its variables, and an `int` would come back as any double. */
function heapNumber({ b }: Evaluator, number: Value, { region }: Slot): Scalar {
  return scalar(region.recursion ? b.op('wrap', number) : number);
}

function rowPieces(ev: Evaluator, { pool, row }: Pick<Stored, 'pool' | 'row'>, slot: Slot): Pieces {
  const assemble = (a: Assembly): Definite => objectAt(a.ev, pool, a.ev.b.convert('int', irOf(a.parts[0])));
  return { key: [pool], parts: [heapNumber(ev, row, slot)], assemble };
}

function reference({ site }: Made): Pieces {
  return { key: [site], parts: [], assemble: ({ ev }) => ev.made.get(site) as Definite | undefined };
}

function viewPieces(ev: Evaluator, value: View, slot: Slot, from: Region): Pieces {
  const { type, storage } = value;
  if (!slot.region.parallel && from.parallel) {
    ev.refuse(
      `\`${slot.name}\` is given an array inside a parallel loop, and used outside it.`,
      'Declare the variable inside the loop.',
    );
  }
  const model = unusualModel(ev, value);
  const numbers = storage.growth ? [] : [value.offset, value.length, value.identity];
  const shared = { parts: numbers.map(scalar), names: ['.offset', '.length', '.identity'] };
  const view = (held: Storage | undefined, { parts }: Assembly): View | undefined => {
    if (held?.growth) return growingView(held);
    const [offset, length, identity] = parts.map(irOf);
    return held && { kind: 'view', type, storage: held, offset, length, identity, model };
  };

  // The host can point a variable at any array; device code chooses among arrays by branching.
  if (!slot.region.parallel && !from.recursion && !storage.growth && !storage.isHeap && isGlobal(storage.array)) {
    const key = ['view', type, model, storage.plain && elementsOf(storage.plain) === 'bool'];
    const assemble = (a: Assembly): View | undefined => view(variableStorage(a, type), a);
    return {
      ...shared,
      key,
      array: storage.array,
      contents: storage.plain ?? storage.sources ?? (storage.source ? [storage.source] : []),
      origins: new Set(placesThatMade(value)),
      assemble,
    };
  }
  if (!storage.made) return { ...shared, key: ['view', type, model, storage], assemble: (a) => view(storage, a) };
  const { site, region } = storage.made;
  if (!region.encloses(slot.region)) {
    const held = holdElements(ev, value, slot, from);
    if (held) return { ...shared, key: ['held', type, model, held.origin], assemble: (a) => view(held.storage(a), a) };
    demandHeap(
      ev,
      value,
      `\`${slot.name}\` keeps an array beyond the loop round or condition that made it.`,
      'Make the array before the loop or condition, and overwrite it.',
    );
  }
  return {
    ...shared,
    key: ['view', type, model, site],
    assemble: (a) => view(a.ev.made.get(site) as Storage | undefined, a),
  };
}

function variableStorage({ ev, array, contents, origins }: Assembly, type: ArrayName): Storage {
  const site = ev.newSite('array variable');
  const made = { site, region: ev.region.parallel?.parent ?? ev.region };
  const plain = type === 'Array' ? [...contents] : undefined;
  const sources = [...contents].filter((each) => each instanceof Source);
  const storage = { array: array(), made, source: undefined, sources, bytes: undefined, plain, origins };
  ev.made.set(site, storage);
  return storage;
}

function objectPieces(ev: Evaluator, object: Instance | List, slot: Slot, from: Region, moved: Set<object>): Pieces {
  requireCurrent(ev, object);
  // Beside an array in memory, a list would make each later access a branch.
  if (
    object.kind === 'list' &&
    !from.parallel &&
    slot.holdsView(object.type) &&
    fitsMemory(object) &&
    ![...object.origins].every(({ inMemory }) => inMemory)
  )
    moveToMemory(ev, object);
  // A list that gains or loses an element at each level of a recursion would take a variant for every length.
  if (
    object.kind === 'list' &&
    slot.region.kind === 'recursion' &&
    new Set([...slot.listLengths, object.cells.length]).size > LIST_SHAPES
  )
    demandHeap(ev, object, `\`${slot.name}\` holds arrays of ever new lengths.`);
  // A write earlier in the same loop comes after this copy in the next round.
  if (object.lastWrite > (from.loopBeyond(object.region)?.start ?? Infinity)) requireIdentity(ev, object);
  if (hasIdentity(object.origins)) {
    if (object.region.encloses(slot.region)) return reference(object);
    if (slot.use !== 'once' || moved.has(object)) {
      if (object.kind === 'list' && slot.region.parallel === from.parallel && fitsMemory(object))
        requireMemory(ev, object);
      demandHeap(
        ev,
        object,
        `\`${slot.name}\` holds ${describe(object)} that is made under a run-time condition or in a loop, and changed or compared later.`,
        'Make it once, before the condition or loop, and assign to its parts; or replace it whole instead of changing it.',
      );
    }
    moved.add(object);
  }
  object.copied = true;
  return {
    ...(object.kind === 'list' ? listPieces(object) : instancePieces(ev, object)),
    origins: object.origins,
    predecessors: object.predecessors,
  };
}

function hasIdentity(origins: ReadonlySet<Place>): boolean {
  return [...origins].some((origin) => origin.hasIdentity);
}

function asCopy<T extends Scalarized>(object: T, { origins, predecessors, readOnce, writeBack }: Assembly): T {
  for (const place of [...origins, ...predecessors]) object.predecessors.add(place);
  // If every original moved here, this is the only one left.
  if (readOnce && [...origins].every((origin) => origin.hasIdentity)) return object;
  for (const origin of origins) (object.origins as Set<Place>).add(origin);
  object.copied = true;
  object.writeBack = writeBack;
  return object;
}

function listPieces({ type, cells }: List): Pieces {
  return {
    key: ['list', type, cells.length],
    parts: cells.map((cell) => cell.read()),
    names: cells.map((_, position) => `[${position}]`),
    assemble: (a) => asCopy(newList(a.ev, a.ev.newSite('copy'), type, a.parts), a),
  };
}

function instancePieces(ev: Evaluator, { prototype, fields, uncertain, hidden }: Instance): Pieces {
  const keys = [...fields.keys()];
  const [doubtful, unlisted] = [[...uncertain], [...hidden]];
  const parts = [...fields.values()].map((field) =>
    field instanceof Cell
      ? field.read()
      : ev.refuse('An object with a getter or setter of its own cannot be chosen at run time.', 'Use a class.'),
  );
  const prototypeSite: Site | undefined = prototype.kind === 'instance' ? prototype.site : undefined;
  const assemble = (a: Assembly): Definite | undefined => {
    const parent = prototypeSite ? (a.ev.made.get(prototypeSite) as JsValue | undefined) : prototype;
    const entries = keys.map((key, position) => [key, a.parts[position]] as const);
    const copy = parent && newInstance(a.ev, parent, entries);
    for (const name of doubtful) copy?.uncertain.add(name);
    for (const name of unlisted) copy?.hidden.add(name);
    return copy && asCopy(copy, a);
  };
  const key = [
    'instance',
    prototypeSite ?? (prototype.kind === 'host' ? prototype.source : null),
    ...keys,
    doubtful.length,
    ...doubtful,
    ...unlisted,
  ];
  return { key, parts, names: keys.map((name) => `.${nameOfKey(name)}`), assemble };
}
