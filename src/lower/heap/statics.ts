// Static fields that the kernel assigns. The class stays a function that can be called, and those fields alone get a row.
import { isPrivate, type Key } from '../../heap/keys.ts';
import { int } from '../../ir/values.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Source } from '../host/source.ts';
import { prototypeOf } from '../objects/prototypes.ts';
import type { Definite, Host, Stored } from '../values.ts';
import { type Promotion, RELOWER } from './residence.ts';

const rows = new WeakMap<Source, Stored>();

function promotionOf(ev: Evaluator, holder: Definite): Promotion | undefined {
  const isFunction = holder.kind === 'host' && typeof holder.source.actual === 'function';
  return isFunction ? ev.inputs.residence.promotionOf(holder.source.actual) : undefined;
}

/** The class, and those that it extends. Without any guard, since only those that are assigned to matter. */
function lineageOf(fn: unknown): unknown[] {
  return typeof fn === 'function' ? [fn, ...lineageOf(Object.getPrototypeOf(fn))] : [];
}

/** Whether the host's getters could miss a change that the kernel makes to the class. */
export function hasAssignedStatics(ev: Evaluator, { source }: Host): boolean {
  return lineageOf(source.actual).some((fn) => ev.inputs.residence.promotionOf(fn));
}

/** The row in which the class has or inherits the field, if the kernel assigns it. */
export function staticRow(ev: Evaluator, holder: Definite, key: Key): Stored | undefined {
  if (holder.kind !== 'host' || !hasAssignedStatics(ev, holder)) return undefined;
  const { source } = holder;
  const promotion = promotionOf(ev, holder);
  const isOwn = ev.inputs.question(`own ${String(key)}`, [source], (fn: object) => Object.hasOwn(fn, key));
  const inherited = isOwn ? undefined : staticRow(ev, prototypeOf(ev, holder), key);
  if (!promotion?.assigned.has(key)) return inherited;
  if (inherited)
    ev.refuse(
      `The kernel assigns \`${String(key)}\` both on \`${source.name}\` and on its parent.`,
      'Name the parent each time.',
    );
  if (!rows.has(source)) {
    const { pool, row } = ev.inputs.heaps.own.addRoot(source, { ...promotion, isLinked: false });
    rows.set(source, { kind: 'stored', pool: pool!, row: int(row) });
  }
  return rows.get(source);
}

/** The row for an assignment, which the next pass has if this one does not. Undefined if there can be none. */
export function demandStaticRow(ev: Evaluator, holder: Host, key: Key): Stored | undefined {
  const { actual, step } = holder.source;
  if (typeof actual !== 'function' || step === undefined || isPrivate(key)) return undefined;
  if (promotionOf(ev, holder)?.assigned.has(key)) return staticRow(ev, holder, key);
  ev.inputs.residence.promote(actual).assigned.add(key);
  throw RELOWER;
}
