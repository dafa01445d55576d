// Bounds BigInt variables that only grow by addition, which intervals alone would widen without end.
//
// A variable's cycle is the set of locals and values through which its value returns to it by copies, selects,
// additions and subtractions. If no addition joins two members, whatever the cycle holds is one value that
// entered it, plus one term for each addition that ran.
import type { Body, Local, Statement, Value } from '../ir/nodes.ts';
import { findAll } from '../ir/walk.ts';
import { type BigInterval, join, span, transfer, UNBOUNDED } from './big-interval.ts';

/** No call lives to make so many additions to one variable, and this many 64-bit terms still fit two limbs. */
const ADDITIONS = span(0n, 1n << 62n);

type Carrier = Value | Local;

/** `operands` gives the intervals of a statement's operands, unless it never runs. */
export function sumBounds(
  body: Body,
  locals: readonly Local[],
  operands: (statement: Statement) => readonly BigInterval[] | undefined,
): Map<Local, BigInterval> {
  const sets = findAll(body, 'set').filter(({ local }) => local.type === 'big');

  function sourcesOf(carrier: Carrier): readonly Carrier[] {
    if (!('kind' in carrier)) return sets.filter(({ local }) => local === carrier).map(({ value }) => value);
    if (carrier.kind === 'get') return [carrier.local];
    if (carrier.kind !== 'operation') return [];
    const { operator, args } = carrier;
    return operator === 'add' ? args : operator === 'sub' ? [args[0]] : operator === 'select' ? args.slice(1) : [];
  }

  function cycleOf(local: Local): Set<Carrier> {
    const users = new Map<Carrier, Carrier[]>([[local, []]]);
    for (const carrier of users.keys())
      for (const source of sourcesOf(carrier)) users.set(source, [...(users.get(source) ?? []), carrier]);
    const cycle = new Set<Carrier>([local]);
    for (const member of cycle) for (const user of users.get(member)!) cycle.add(user);
    return cycle;
  }

  function boundOf(cycle: ReadonlySet<Carrier>): BigInterval {
    let [entries, terms] = [span(0n), span(0n)];
    for (const set of sets)
      if (cycle.has(set.local) && !cycle.has(set.value)) entries = join(entries, operands(set)?.[0] ?? entries);
    for (const member of cycle) {
      if (!('kind' in member) || member.kind !== 'operation') continue;
      const { operator, args } = member;
      const outside = operands(member)?.filter((_, at) => args[at].type === 'big' && !cycle.has(args[at]));
      if (!outside) continue;
      if (operator === 'select') entries = outside.reduce(join, entries);
      else if (outside.length === 0) return UNBOUNDED;
      else terms = join(terms, operator === 'sub' ? transfer('neg', outside[0]) : outside[0]);
    }
    return transfer('add', entries, transfer('mul', terms, ADDITIONS));
  }

  return new Map(locals.map((local) => [local, boundOf(cycleOf(local))]));
}
