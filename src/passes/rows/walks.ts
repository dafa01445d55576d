// What the loops in an iteration do to memory, and whether their rounds may be dealt out among threads.
import { analyzeFold } from '../../analysis/folds.ts';
import { Expander, type Polynomial } from '../../analysis/polynomial.ts';
import type { Access, Body, For, Reduction, Statement, Value } from '../../ir/nodes.ts';
import { hostInteger, isGlobal } from '../../ir/values.ts';
import { accessesIn, carriedBy, flatten, operandsOf, writtenArrays } from '../../ir/walk.ts';
import { variesIn } from '../loops/varying.ts';

/** Elements up to so far apart count as neighbours. */
const NEAR = 4;

const isNear = ({ constant }: Polynomial): boolean => constant !== undefined && Math.abs(constant) <= NEAR;

/**
 * Of the accesses in `code`, how many more gain than lose if neighbouring threads take neighbouring rounds of `loop`,
 * and not neighbouring iterations of `rows`.
 */
export function gainAlong(code: Body, loop: For, rows: For): number {
  const expander = new Expander(() => false);
  const [byRound, byRow] = [variesIn(loop), variesIn(rows)];
  const gains = accessesIn(code)
    .filter(({ array }) => isGlobal(array))
    .map((access) => {
      const index = expander.expand(access.index);
      if (index.atoms.some((atom) => atom !== loop.index && byRound(atom))) return 0;
      const rest = index.without(loop.index);
      const alongRound = isNear(index.coefficientOf(loop.index));
      const alongRow = isNear(index.coefficientOf(rows.index)) && !rest.without(rows.index).atoms.some(byRow);
      return index.atoms.includes(loop.index) ? Number(alongRound) - Number(alongRow) : 0;
    });
  return gains.reduce((sum, gain) => sum + gain, 0);
}

/** If each round has elements of its own, the host's factors of the step between them. */
function ownStep(accesses: readonly (Statement & Access)[], loop: For): (Value | undefined)[] {
  const expander = new Expander(() => false);
  const byRound = variesIn(loop);
  const indices = accesses.map(({ index }) => expander.expand(index));
  const [step, ...others] = indices[0].coefficientOf(loop.index).terms;
  const offsets = indices.map((index) => index.minus(indices[0]).constant ?? NaN);
  const areOwn =
    step &&
    others.length === 0 &&
    accesses.every(({ element }) => element === accesses[0].element) &&
    indices[0].terms.every(({ atoms }) => atoms.filter(byRound).length === Number(atoms.includes(loop.index))) &&
    Math.max(...offsets) - Math.min(...offsets) < Math.abs(step.coefficient);
  return areOwn ? step.atoms.map(hostInteger) : [undefined];
}

/**
 * If what the rounds do to memory comes out the same in any order, the host's integers that must not be zero for that.
 * Different arrays do not overlap.
 */
export function independentSteps(loop: For): Value[] | undefined {
  const used = new Set(flatten(loop.body).flatMap(operandsOf));
  const factors = [...writtenArrays(loop.body)].flatMap((written) => {
    const accesses = accessesIn(loop.body).filter(({ array }) => array === written);
    // An update that only this iteration makes has become a load and a store, so the promise no longer covers those.
    if (loop.promised && accesses.every(({ kind }) => kind !== 'load')) return [];
    const tallies = accesses.every((each) => each.kind === 'atomic' && each.operator === 'add' && !used.has(each));
    return tallies ? [] : ownStep(accesses, loop);
  });
  return factors.every((factor) => factor !== undefined) ? factors : undefined;
}

/** The loop's own reductions, and the minima and maxima of a serial one, which are exact in any order. */
export function unorderedFolds(loop: For): readonly Reduction[] {
  if (loop.promised) return loop.reductions;
  return carriedBy(loop.body).flatMap((local) => {
    const fold = analyzeFold(loop, local);
    const operator = 'operator' in fold && fold.operator;
    // The limbs of a BigInt are no numbers of their own.
    return (operator === 'min' || operator === 'max') && local.type !== 'u64'
      ? [{ operator, accumulator: [local] }]
      : [];
  });
}
