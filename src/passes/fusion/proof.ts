// Joins loops into one, and finds the guard under which that one means the same:
//
// - Their ranges are equal.
// - Where one writes an array that another uses, each element belongs to one iteration, and no other array overlaps it.
// - At most one of them can fail. Otherwise a later loop's error could overtake that of an earlier one.
import type { Interval } from '../../analysis/interval.ts';
import { ownership } from '../../analysis/ownership.ts';
import { Expander } from '../../analysis/polynomial.ts';
import { Builder } from '../../ir/builder.ts';
import type { Body, Check, For, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { arrayName, int, isConstant, isGlobal, newIndex, newLabel, same } from '../../ir/values.ts';
import {
  accessesIn,
  definedIn,
  findAll,
  flatten,
  freeValues,
  holdsAny,
  isParallel,
  writtenArrays,
} from '../../ir/walk.ts';
import type { Target } from '../target.ts';
import { Speculation } from '../variants/speculation.ts';

/** Past these, a loop's registers, parameters and compilation cost more than its memory traffic. */
const MOST = { statements: 600, values: 40, arrays: 12, reductions: 6 };

export interface Fusion {
  /** The host's operations that the guard needs. */
  readonly setUp: Body;
  readonly guard: Value;
  readonly loop: For;
  readonly loopCount: number;
  /** The arrays that pass from one part to another. */
  readonly owned: ReadonlySet<Value>;
  readonly provenChecks: ReadonlySet<Check>;
}

/** The loop and those that nest in it, while nothing but reading stands between them. */
function nestOf(loop: For, varying: ReadonlySet<Value> = definedIn([loop])): For[] {
  const inner = loop.body.at(-1);
  const onlyReads = loop.body
    .slice(0, -1)
    .every(({ kind }) => kind === 'operation' || kind === 'load' || kind === 'check');
  return inner && isParallel(inner) && onlyReads && !varying.has(inner.end)
    ? [loop, ...nestOf(inner, varying)]
    : [loop];
}

/** Rows, folds and scratch arrays have passes of their own, which want them alone in their launch. */
function isElementwise(nest: readonly For[]): boolean {
  return !holdsAny(nest.at(-1)!.body, 'for', 'loop', 'allocate');
}

function mayBeEqual(a: Value, b: Value): boolean {
  const expander = new Expander(() => false);
  return !expander.expand(a).minus(expander.expand(b)).constant;
}

function isTooLarge(loops: readonly For[], { arrayParameters = Infinity, parameters }: Target): boolean {
  const values = freeValues(loops);
  // Later passes add parameters of their own.
  return (
    flatten(loops).length > MOST.statements ||
    values.length > Math.min(MOST.values, parameters / 3) ||
    values.filter(({ type }) => type === 'array').length > Math.min(MOST.arrays, arrayParameters / 2) ||
    loops.flatMap(({ reductions }) => reductions).length > MOST.reductions
  );
}

function whyApart(nests: readonly For[][], target: Target): string | undefined {
  const [first, last] = [nests[0], nests.at(-1)!];
  if (!nests.every(isElementwise)) return 'one of them holds a loop or an array of its own';
  if (last.length !== first.length || !last.every(({ end }, level) => mayBeEqual(end, first[level].end)))
    return 'their ranges differ';
  return isTooLarge(
    nests.map(([loop]) => loop),
    target,
  )
    ? 'together they are too large'
    : undefined;
}

/** One nest with the work of all, and for each of them its share of the statements. */
function join(nests: readonly For[][]): { loop: For; parts: Statement[][] } {
  const copier = new Rewriter();
  const { b } = copier;
  const parts = nests.map((): Statement[] => []);
  function level(depth: number): For {
    const loops = nests.map((nest) => nest[depth]);
    const isInnermost = depth === nests[0].length - 1;
    const index = newIndex('int');
    const body = b.body(() => {
      loops.forEach((loop, part) => {
        const start = b.current.statements.length;
        copier.values.set(loop.index, index);
        copier.inline(isInnermost ? loop.body : loop.body.slice(0, -1));
        parts[part].push(...b.current.statements.slice(start));
      });
      if (!isInnermost) b.current.statements.push(level(depth + 1));
    }, true);
    const reductions = loops.flatMap((loop) => loop.reductions);
    return { ...loops[0], label: newLabel(), index, body, order: 'parallel', reductions };
  }
  return { loop: level(0), parts };
}

/** The arrays that one part writes and another uses. */
function contestedArrays(parts: readonly Body[]): Value[] {
  const used = parts.map((part) => new Set(accessesIn(part).map(({ array }) => array)));
  return [...writtenArrays(parts.flat())].filter((array) => used.filter((arrays) => arrays.has(array)).length > 1);
}

/** For loops and the host's checks between them, of which all but the last loop are known to fuse. Or why not. */
export function proveFusion(steps: Body, target: Target, hostInterval: (value: Value) => Interval): Fusion | string {
  const nests = steps.filter((step) => step.kind === 'for').map((loop) => nestOf(loop));
  const obstacle = whyApart(nests, target);
  if (obstacle) return obstacle;

  const { loop, parts } = join(nests);
  const accesses = accessesIn([loop]);
  const owned = new Set(contestedArrays(parts));
  const b = new Builder();
  let [guard, provenChecks, unowned]: [Value, ReadonlySet<Check>, Value | undefined] = [int(0), new Set(), undefined];
  const setUp = b.body(() => {
    const speculation = new Speculation(b, [loop], hostInterval);
    for (const step of steps) if (step.kind === 'check') speculation.require(step.condition);
    for (const [level, { end }] of nests[0].entries())
      for (const nest of nests) if (!same(nest[level].end, end)) speculation.require(b.op('eq', nest[level].end, end));
    const arrays = [...new Set(accesses.map(({ array }) => array))].filter(isGlobal);
    for (const written of writtenArrays([loop]))
      for (const other of arrays) if (other !== written) speculation.require(b.op('disjoint', written, other));
    for (const array of owned) {
      const sites = accesses.filter((access) => access.array === array);
      const isOwned = ownership(speculation.bounds, sites, nestOf(loop));
      if (isConstant(isOwned, false) || sites.some(({ kind }) => kind === 'atomic')) unowned = array;
      speculation.require(isOwned);
    }
    [guard, provenChecks] = [speculation.guard(), speculation.provenChecks];
  });

  if (unowned) return `an iteration may need another one's elements of \`${arrayName(unowned)}\``;
  if (parts.filter((part) => findAll(part, 'check').some((check) => !provenChecks.has(check))).length > 1)
    return 'both may fail, and the first error must come first';
  if (isConstant(guard, false)) return 'an index leaves its array';
  return { setUp, guard, loop, loopCount: nests.length, owned, provenChecks };
}
