import type { Body, Local, Value } from '../../ir/nodes.ts';
import { same } from '../../ir/values.ts';
import { findAll, localsIn } from '../../ir/walk.ts';

const MAX_DEPTH = 8;

function followsFromInputs(value: Value, depth: number = 0): boolean {
  if (value.kind !== 'operation') return value.kind === 'constant' || value.kind === 'input';
  return depth < MAX_DEPTH && value.args.every((arg) => followsFromInputs(arg, depth + 1));
}

/**
 * The locals that only ever get one value, which follows from the inputs, even if they pass it among
 * themselves: the lengths of two arrays that are swapped, or a tag whose other cases are dead.
 */
export function singleSources(body: Body): Map<Local, Value> {
  const sets = findAll(body, 'set');
  const declared = localsIn(body, 'declare');
  const outer = [...localsIn(body, 'get', 'set')].filter((local) => !declared.has(local));
  const sources = new Map<Local, Value | 'several'>(outer.map((local) => [local, 'several']));
  for (let changed = true; changed;) {
    changed = false;
    for (const { local, value } of sets) {
      const given = value.kind === 'get' ? sources.get(value.local) : followsFromInputs(value) ? value : 'several';
      const held = sources.get(local);
      if (given === undefined || held === 'several' || (held && given !== 'several' && same(held, given))) continue;
      sources.set(local, held ? 'several' : given);
      changed = true;
    }
  }
  return new Map([...sources].filter((entry): entry is [Local, Value] => entry[1] !== 'several'));
}
