// Refuses the races that are certain as soon as a parallel loop has two iterations.
import { Expander } from '../analysis/polynomial.ts';
import type { Body, For, Load, Program, Statement, Store, Value } from '../ir/nodes.ts';
import { arrayName, numberOf } from '../ir/values.ts';
import { definedIn, exitsOf, findAll, flatten, isPromised, sourcesOf, updatedLoad, writtenArrays } from '../ir/walk.ts';
import { compileError } from '../source/diagnostics.ts';

/** The accesses that every iteration makes, if any does. */
function certainAccesses(body: Body, mayDiffer: ReadonlySet<unknown>): (Load | Store)[] {
  const end = body.findIndex((statement) => exitsOf([statement]).size > 0);
  return body.slice(0, end < 0 ? undefined : end).flatMap((statement) => {
    if (statement.kind === 'for')
      return mayDiffer.has(statement.index) ? [] : certainAccesses(statement.body, mayDiffer);
    return statement.kind === 'load' || statement.kind === 'store' ? [statement] : [];
  });
}

/** The values that are computed from the loop's index, or with `mayDiffer` those that are not sure to be free of it. */
function dependents(loop: For, mayDiffer: boolean): Set<unknown> {
  const found = new Set<unknown>([loop.index]);
  const written = writtenArrays(loop.body);
  const isOpaque = (statement: Statement): boolean =>
    statement.kind === 'get' ||
    statement.kind === 'atomic' ||
    (statement.kind === 'load' && written.has(statement.array));
  for (const statement of flatten(loop.body)) {
    if (!sourcesOf(statement).some((input) => found.has(input)) && !(mayDiffer && isOpaque(statement))) continue;
    found.add(statement.kind === 'for' ? statement.index : statement.kind === 'set' ? statement.local : statement);
  }
  return found;
}

function checkLoop(loop: For): void {
  const inside = definedIn([loop]);
  const [differs, mayDiffer] = [dependents(loop, false), dependents(loop, true)];
  const accesses = certainAccesses(loop.body, mayDiffer).filter(({ array }) => !inside.has(array));
  const stores = accesses.filter((access) => access.kind === 'store');
  const updated = new Set(stores.map(updatedLoad));
  const expander = new Expander((value: Value) => inside.has(value));

  for (const store of stores) {
    const name = arrayName(store.array);
    if (!updatedLoad(store) && !mayDiffer.has(store.index) && differs.has(store.value)) {
      throw compileError(
        `The iterations of a parallel loop race to store different values in the same element of \`${name}\`.`,
        store.position,
        'Give each iteration its own element, combine the values with an update such as `+=`, or make a scratch array inside the loop.',
      );
    }
    const target = expander.expand(store.index);
    const stride = target.coefficientOf(loop.index);
    const isAffine = target.atoms.every((atom) => atom === loop.index || !mayDiffer.has(atom));
    const neighbour = accesses.find((load) => {
      if (load.kind !== 'load' || load.array !== store.array || load.element !== store.element) return false;
      const distance = expander.expand(load.index).minus(target);
      return (
        !(updated.has(load) && updatedLoad(store)) &&
        (distance.key === stride.key || distance.key === stride.times(-1).key)
      );
    });
    if (neighbour && isAffine && stride.constant !== 0) {
      throw compileError(
        `The iterations of a parallel loop race: each reads the element of \`${name}\` that its neighbour writes.`,
        neighbour.position,
        'Write to a second array, or make this an ordinary loop.',
      );
    }
  }
}

export function refuseRaces(program: Program): Program {
  for (const loop of findAll(program.body, 'for'))
    if (isPromised(loop.order) && (numberOf(loop.end) ?? 2) > 1) checkLoop(loop);
  return program;
}
