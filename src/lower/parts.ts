// How each sort of value is kept in a slot. An object that outlives the slot can be kept by reference,
// as a mere tag. One that does not is copied field by field, which is right as long as nobody changes
// or compares it afterwards; `objects.ts` notices if they do.
import type { Value } from '../ir/nodes.ts';
import { isGlobal } from '../ir/values.ts';
import { Cell } from './cells.ts';
import type { Evaluator } from './evaluator.ts';
import type { Place, Site } from './facts.ts';
import { newInstance, newList, requireIdentity, requireMemory } from './objects.ts';
import type { Region } from './regions.ts';
import type { Assembly, Pieces, Slot } from './slots.ts';
import {
  type Definite,
  describe,
  type Instance,
  type JsValue,
  type List,
  type Made,
  type Scalar,
  scalar,
  type Scalarized,
  type Storage,
  type View,
} from './values.ts';

export function takeApart(
  ev: Evaluator,
  value: Exclude<Definite, Scalar>,
  slot: Slot,
  from: Region,
  moved: Set<object>,
): Pieces {
  switch (value.kind) {
    case 'known':
      return { key: ['known', value.value], parts: [], assemble: () => value };
    case 'host':
      return { key: [value.source], parts: [], assemble: () => value };
    case 'text': {
      const { render, parts } = value;
      return { key: [render, parts.length], parts, assemble: (a) => ({ kind: 'text', render, parts: a.parts }) };
    }
    case 'error': {
      const key = ['error', value.class.source, value.args.length];
      return { key, parts: value.args, assemble: ({ parts }) => ({ kind: 'error', class: value.class, args: parts }) };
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
      return viewPieces(ev, value, slot, from);
    case 'instance':
    case 'list':
      return objectPieces(ev, value, slot, from, moved);
    case 'closure':
    case 'bound':
      if (value.region.encloses(slot.region)) return reference(value);
      return ev.refuse(
        'A function that is made under a run-time condition cannot outlive it.',
        'Define the function before the condition.',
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

function reference({ site }: Made): Pieces {
  return { key: [site], parts: [], assemble: ({ ev }) => ev.made.get(site) as Definite | undefined };
}

function viewPieces(ev: Evaluator, { type, storage, offset, length }: View, slot: Slot, from: Region): Pieces {
  const shared = { parts: [scalar(offset), scalar(length)], names: ['.offset', '.length'] };
  const view = (held: Storage | undefined, { parts }: Assembly): View | undefined =>
    held && { kind: 'view', type, storage: held, offset: irOf(parts[0]), length: irOf(parts[1]) };

  if (!slot.region.parallel && from.parallel) {
    ev.refuse(
      `\`${slot.name}\` is given an array inside a parallel loop, and used outside it.`,
      'Declare the variable inside the loop.',
    );
  }
  // The host can point a variable at any array; device code chooses among arrays by branching.
  if (!slot.region.parallel && !storage.plain && isGlobal(storage.array)) {
    return { ...shared, key: ['view', type], array: storage.array, assemble: (a) => view(variableStorage(a), a) };
  }
  if (!storage.made) return { ...shared, key: ['view', type, storage], assemble: (a) => view(storage, a) };
  const { site, region } = storage.made;
  if (!region.encloses(slot.region)) {
    ev.refuse(
      `\`${slot.name}\` keeps an array beyond the round of the loop that made it.`,
      'Make the array before the loop, and overwrite it.',
    );
  }
  return { ...shared, key: ['view', type, site], assemble: (a) => view(a.ev.made.get(site) as Storage | undefined, a) };
}

function variableStorage({ ev, array }: Assembly): Storage {
  const site = ev.newSite('array variable');
  const made = { site, region: ev.region.parallel?.parent ?? ev.region };
  const storage = { array: array(), made, source: undefined, bytes: undefined, plain: undefined };
  ev.made.set(site, storage);
  return storage;
}

function objectPieces(ev: Evaluator, object: Instance | List, slot: Slot, from: Region, moved: Set<object>): Pieces {
  // A write earlier in the same loop comes after this copy in the next round.
  if (object.lastWrite > (from.loopBeyond(object.region)?.start ?? Infinity)) requireIdentity(ev, object);
  if (hasIdentity(object.origins)) {
    if (object.region.encloses(slot.region)) return reference(object);
    if (slot.use !== 'once' || moved.has(object)) {
      if (object.kind === 'list' && object.type !== 'Array' && !slot.region.parallel) requireMemory(ev, object);
      ev.refuse(
        `\`${slot.name}\` holds ${describe(object)} that is made under a run-time condition or in a loop, and changed or compared later.`,
        'Make it once, before the condition or loop, and assign to its parts; or replace it whole instead of changing it.',
      );
    }
    moved.add(object);
  }
  object.copied = true;
  return { ...(object.kind === 'list' ? listPieces(object) : instancePieces(ev, object)), origins: object.origins };
}

function hasIdentity(origins: ReadonlySet<Place>): boolean {
  return [...origins].some((origin) => origin.hasIdentity);
}

function asCopy<T extends Scalarized>(object: T, { origins, readOnce }: Assembly): T {
  // If every original moved here, this is the only one left.
  if (readOnce && [...origins].every((origin) => origin.hasIdentity)) return object;
  for (const origin of origins) (object.origins as Set<Place>).add(origin);
  object.copied = true;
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

function instancePieces(ev: Evaluator, { prototype, fields }: Instance): Pieces {
  const keys = [...fields.keys()];
  const parts = [...fields.values()].map((field) =>
    field instanceof Cell
      ? field.read()
      : ev.refuse('An object with a getter or setter of its own cannot be chosen at run time.', 'Use a class.'),
  );
  const prototypeSite: Site | undefined = prototype.kind === 'instance' ? prototype.site : undefined;
  const assemble = (a: Assembly): Definite | undefined => {
    const parent = prototypeSite ? (a.ev.made.get(prototypeSite) as JsValue | undefined) : prototype;
    const entries = keys.map((key, position) => [key, a.parts[position]] as const);
    return parent && asCopy(newInstance(a.ev, parent, entries), a);
  };
  const key = ['instance', prototypeSite ?? (prototype.kind === 'host' ? prototype.source : null), ...keys];
  return { key, parts, names: keys.map((name) => `.${String(name)}`), assemble };
}
