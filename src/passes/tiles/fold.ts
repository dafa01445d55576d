// Finds the folds that tiles can speed up.
//
// A fold is a serial loop, the same for all iterations of the grid, that changes nothing but a few accumulators. Its
// operands are the values that each step computes from less than the whole grid index. In a matrix product these are
// `a[i * n + k]`, which a row of iterations has in common, and `b[k * n + j]`, which a column has. A tile computes each
// once. What is left of a step is the core, which every iteration runs for every step, in the loop's own order.
import type { Body, Local, Statement, Value } from '../../ir/nodes.ts';
import { bodiesOf, carriedBy, exitsOf, findAll, holdsAny, writtenArrays } from '../../ir/walk.ts';
import { type Precheck, prechecksOf, withoutChecks } from './checks.ts';
import { inputsOf, sizeOf, slice } from './dependence.ts';
import { type Nest, onHost } from './nest.ts';
import { type Parts, promoteElements } from './promotion.ts';
import { Sharing, type Side, type Split } from './sharing.ts';

export interface Fold extends Parts {
  readonly nest: Nest;
  /** The loop's bounds, as the host's integers. */
  readonly start: Value;
  readonly end: Value;
  readonly accumulators: readonly Local[];
  /** The rows' and the columns', or the one side that all iterations share. */
  readonly sides: readonly Side[];
  /** The statements of a step that lead from the operands to the accumulators. */
  readonly core: Body;
  /** The statements of the prologue that the core needs. */
  readonly invariants: Body;
  /** Those that give the accumulators their first values. */
  readonly opening: Body;
  /** The checks that prologue and loop no longer hold. */
  readonly prechecks: readonly Precheck[];
}

function complete(sharing: Sharing): Fold | string {
  const { nest, parts: original, split } = sharing;
  const [start, end] = [original.loop.start, original.loop.end].map((bound) => onHost(bound, nest));
  if (!start || !end || original.loop.index.type !== 'i32') return 'its range varies';
  if (exitsOf([...original.prologue, ...original.loop.body]).size > 0) return 'it may be left early';
  const prechecks = prechecksOf(nest, original, { index: original.loop.index, start, end });
  if (!prechecks) return 'a check in it depends on all its indices, or on what it computes';
  const unchecked = {
    ...original,
    prologue: withoutChecks(original.prologue),
    loop: { ...original.loop, body: withoutChecks(original.loop.body) },
  };
  const before = new Sharing(nest, unchecked, split);
  const parts = promoteElements(unchecked, (statement) => before.isCommon(statement));
  if (!parts) return 'it writes to memory';

  const { prologue, loop, epilogue } = parts;
  const after = new Sharing(nest, parts, split);
  const sides = split.map((dimension) => after.side(dimension));
  const accumulators = carriedBy(loop.body);
  const core = slice(
    loop.body,
    accumulators,
    sides.flatMap(({ operands }) => operands),
  );
  const invariants = slice(
    prologue,
    inputsOf(core).filter((input) => !accumulators.includes(input as Local)),
  );
  // A tile may repeat the steps of an iteration that is another tile's to finish.
  const written = writtenArrays(epilogue);
  const readsOwn = (statement: Statement): boolean =>
    !after.isCommon(statement) && findAll([statement], 'load').some(({ array }) => written.has(array));
  if ([...invariants, ...core].some(readsOwn)) return 'it reads what the iteration writes';
  if (sides.some(({ operands }) => operands.length === 0)) return 'its iterations share no operands';
  return {
    ...parts,
    nest,
    start,
    end,
    accumulators,
    sides,
    core,
    invariants,
    opening: slice(prologue, accumulators),
    prechecks,
  };
}

/** Each try reads the whole iteration, and a tile for one of so many loops would gain little. */
const MOST_TRIES = 32;

function search(nest: Nest, splits: readonly Split[]): Fold | string | undefined {
  const { iteration } = nest;
  let reason: string | undefined;
  for (const loop of iteration.filter((statement) => statement.kind === 'for').slice(0, MOST_TRIES)) {
    const at = iteration.indexOf(loop);
    const parts = { prologue: iteration.slice(0, at), loop, epilogue: iteration.slice(at + 1) };
    for (const split of splits) {
      const sharing = new Sharing(nest, new Sharing(nest, parts, split).withEarlyReads(), split);
      const found = sharing.isPromising ? complete(sharing) : undefined;
      if (typeof found === 'object') return found;
      reason ??= found;
    }
  }
  return reason;
}

/** The code with the longer arm of each branch in the branch's place. */
function straightened(body: Body): Body {
  return body.flatMap((statement) =>
    statement.kind === 'if'
      ? straightened(bodiesOf(statement).reduce((x, y) => (sizeOf(y) > sizeOf(x) ? y : x)))
      : [statement],
  );
}

function find(nest: Nest, splits: readonly Split[]): Fold | string | undefined {
  if (!holdsAny(nest.iteration, 'for')) return undefined;
  return (
    search(nest, splits) ??
    (search({ ...nest, iteration: straightened(nest.iteration) }, splits) && 'it stands under a condition')
  );
}

/** A fold with operands for rows and for columns, or why the loop that looks like one cannot be tiled. */
export function findProduct(nest: Nest): Fold | string | undefined {
  const { dimensions } = nest;
  const pairs = dimensions.flatMap((rows, at) => dimensions.slice(at + 1).map((columns): Split => [rows, columns]));
  return find(nest, pairs.toReversed());
}

/** A fold whose operands are the same for all iterations. */
export function findWalk(nest: Nest): Fold | string | undefined {
  return find(nest, [[undefined]]);
}
