// Puts a barrier wherever the threads of a group could otherwise meet in memory, and nowhere else.
//
// Threads differ only within phases. So it is enough to know, at each point, which arrays have been read and written
// since the last barrier, and to hold the group before the first statement that conflicts with those.
import type { Body, Label, Program, Statement, Value } from '../../ir/nodes.ts';
import { isConstant, spaceOf } from '../../ir/values.ts';
import { accessesIn, bodiesOf, exitsOf, holdsAny, mapBodies, neverFinishes } from '../../ir/walk.ts';
import { mapDeviceCode, overlapIn } from '../pass.ts';

/** The arrays in use since the last barrier, each with whether it was written. */
type Pending = ReadonlyMap<Value, boolean>;

const NOTHING: Pending = new Map();

function union(...all: readonly Pending[]): Pending {
  const merged = new Map<Value, boolean>();
  for (const [array, written] of all.flatMap((pending) => [...pending]))
    merged.set(array, written || merged.get(array) === true);
  return merged;
}

function covers(known: Pending, other: Pending): boolean {
  return [...other].every(([array, written]) => known.has(array) && (known.get(array) || !written));
}

class BarrierPlacer {
  readonly #atBreaks = new Map<Label, Pending>();

  constructor(readonly overlap: (a: Value, b: Value) => boolean) {}

  place(body: Body, before: Pending): { body: Body; after: Pending } {
    let pending = before;
    const placed = body.flatMap((statement): Statement[] => {
      if (statement.kind !== 'phase' && holdsAny([statement], 'phase')) {
        const result = this.#construct(statement, pending);
        pending = result.after;
        return [result.statement];
      }
      const uses = usesOf(statement);
      const waits = this.#conflict(pending, uses);
      pending = waits ? uses : union(pending, uses);
      for (const label of exitsOf([statement])) this.#atBreaks.set(label, union(this.#breaksTo(label), pending));
      return waits ? [{ kind: 'barrier', position: statement.position }, statement] : [statement];
    });
    return { body: placed, after: neverFinishes(body) ? NOTHING : pending };
  }

  #breaksTo(label: Label): Pending {
    return this.#atBreaks.get(label) ?? NOTHING;
  }

  #construct(original: Statement, before: Pending): { statement: Statement; after: Pending } {
    for (let entry = before; ;) {
      const arms = new Map(bodiesOf(original).map((arm) => [arm, this.place(arm, entry)]));
      const end = union(...[...arms.values()].map(({ after }) => after));
      if ((original.kind === 'loop' || original.kind === 'for') && !covers(entry, end)) {
        entry = union(entry, end);
        continue;
      }
      const statement = mapBodies(original, (arm) => arms.get(arm)!.body);
      const fallthrough = original.kind === 'loop' ? NOTHING : original.kind === 'for' ? entry : end;
      return { statement, after: union(fallthrough, 'label' in original ? this.#breaksTo(original.label) : NOTHING) };
    }
  }

  #conflict(earlier: Pending, later: Pending): boolean {
    return [...later].some(([array, writes]) =>
      [...earlier].some(([other, written]) => (writes || written) && this.overlap(array, other)),
    );
  }
}

/** Outside phases, global memory is either never written or the concern of one thread alone. */
function usesOf(statement: Statement): Pending {
  const accesses = accessesIn([statement]).filter(
    ({ array }) => spaceOf(array) === 'shared' || (statement.kind === 'phase' && spaceOf(array) === 'global'),
  );
  return union(...accesses.map(({ array, kind }) => new Map([[array, kind !== 'load']])));
}

export function placeBarriers(program: Program): Program {
  return mapDeviceCode(program, (body, launch) => {
    if (launch.shape.slice(3).every((count) => isConstant(count, 1)) || !holdsAny(body, 'phase')) return body;
    return new BarrierPlacer(overlapIn(launch)).place(body, NOTHING).body;
  });
}
