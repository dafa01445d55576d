import type { Body, Local, Value } from '../ir/nodes.ts';
import { isFloat } from '../ir/types.ts';
import { match } from '../ir/values.ts';
import { flatten, localsIn } from '../ir/walk.ts';
import type { Ranges } from './ranges.ts';

/** The `int` values and locals that may be -0 where it shows. Indices, comparisons and bitwise operators do not see it. */
export function signedZeros(body: Body, ranges: Ranges): Set<Value | Local> {
  const statements = flatten(body);
  const declared = localsIn(body, 'declare');
  const sources = new Map<Value | Local, Value[]>([...declared].map((local) => [local, []]));
  const pending: (Value | Local)[] = [];
  for (const statement of statements) {
    if (statement.kind === 'for') sources.set(statement.index, [statement.start]);
    if (statement.kind === 'check' && statement.failure.reason === 'throw') pending.push(...statement.operands);
    if (statement.kind === 'set' && !declared.has(statement.local)) pending.push(statement.value);
    else if (statement.kind === 'set') sources.get(statement.local)!.push(statement.value);
    if (statement.kind !== 'operation') continue;
    if (statement.operator === 'convert' && isFloat(statement.type)) pending.push(statement.args[0]);
    if (match(statement, 'divFloor', 'divCeil', 'divTrunc')) pending.push(statement.args[1]);
  }

  const found = new Set<Value | Local>();
  for (let next = pending.pop(); next; next = pending.pop()) {
    if (
      next.type !== 'int' ||
      found.has(next) ||
      !('kind' in next ? ranges.of(next) : ranges.ofLocal(next)).negativeZero
    )
      continue;
    found.add(next);
    if ('kind' in next && next.kind === 'get') pending.push(next.local);
    for (const source of 'kind' in next && next.kind === 'operation' ? next.args : (sources.get(next) ?? []))
      pending.push(source);
  }
  return found;
}
