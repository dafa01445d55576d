// The getters of an object from outside run on the host, before the kernel. Where they could miss a change that the
// kernel makes, they run in it instead.
import type { Key } from '../../heap/keys.ts';
import type { Body } from '../../ir/nodes.ts';
import { writtenArrays } from '../../ir/walk.ts';
import type { AnyFunction, SourceReader } from '../../source/reader.ts';
import { descriptorOf } from '../../support/descriptors.ts';
import type { Evaluator } from '../evaluator.ts';
import { RELOWER } from '../heap/residence.ts';
import { namesIn } from '../syntax/questions.ts';
import type { Source } from './source.ts';

/** How far into an object its arrays are sought. */
const DEPTH = 3;

/** Those that have been run on the host, and look into their object. Others, as those of a module, only hand out a value. */
export function gettersOf({ actual, properties }: Source): unknown[] {
  return [...properties.keys()]
    .map((key) => descriptorOf(actual, key as Key)?.get)
    .filter((get) => get && /\b(this|super)\b/.test(String(get)));
}

function reaches(value: unknown, arrays: ReadonlySet<unknown>, depth: number): boolean {
  if (arrays.has(value)) return true;
  if (typeof value !== 'object' || value === null || depth === 0 || Array.isArray(value) || ArrayBuffer.isView(value))
    return false;
  return Object.values(Object.getOwnPropertyDescriptors(value)).some((field) =>
    reaches(field.value, arrays, depth - 1),
  );
}

function capturesOf(reader: SourceReader, get: unknown): unknown[] {
  const facts = reader.read(get as AnyFunction);
  if (facts.kind !== 'closure') return [];
  return [...namesIn(facts.code.node)].map((name) => facts.scopes.find((scope) => Object.hasOwn(scope, name))?.[name]);
}

/** Lowers again if a getter that has run on the host, or its object, holds an array which the kernel writes. */
export function watchGetters({ inputs, settings }: Evaluator, body: Body): void {
  const { outsiders, residence } = inputs;
  const owners = outsiders.filter(
    (source) => source.value.kind === 'host' && gettersOf(source).some((get) => !residence.getters.has(get)),
  );
  if (owners.length === 0) return;
  const written = writtenArrays(body);
  const throughVariable = [...written].some(({ kind }) => kind === 'get');
  const arrays = outsiders.filter(
    ({ value }) => value.kind === 'view' && (throughVariable || written.has(value.storage.array)),
  );
  const changed = new Set(arrays.map(({ actual }) => actual));
  if (changed.size === 0) return;
  const holdings = (owner: Source): unknown[] => [
    owner.actual,
    ...gettersOf(owner).flatMap((get) => capturesOf(inputs.reader, get)),
  ];
  // An array in a private field shows only as something that was read from its holder.
  const stale = owners.filter(
    (owner) =>
      holdings(owner).some((held) => reaches(held, changed, DEPTH)) || arrays.some(({ holder }) => holder === owner),
  );
  if (stale.length === 0 || !settings.strategy.prefersGeneral()) return;
  for (const get of stale.flatMap(gettersOf)) residence.getters.add(get);
  throw RELOWER;
}
