// Decides which parallel loops of a launch are spread over the device. Loops that nest with nothing but
// repeatable work between them form a grid of up to three dimensions, with the index that steps through
// memory most closely innermost. The other parallel loops run in order, inside one iteration.
// In a launch of `groups`, the thread loops nest in the same way, and the user's order stands.
import { Expander } from '../../analysis/polynomial.ts';
import { Builder } from '../../ir/builder.ts';
import type { Body, For, Launch, Remark, Statement, Value } from '../../ir/nodes.ts';
import { int, isGlobal } from '../../ir/values.ts';
import { accessesIn, definedIn, findAll, isParallel, mapBodies, operandsOf } from '../../ir/walk.ts';
import { isThreadLoop } from '../groups/thread-loops.ts';
import type { Target } from '../target.ts';
import { mostGroups } from '../threads/distribution.ts';
import { gatherNest, nest, neverEmpty, repeatableIn, serialized } from './perfect-nests.ts';

const DIMENSIONS = 3;

interface Nested {
  /** Checks that are the same for every iteration, for the host to make first. */
  readonly hostChecks: Body;
  /** What the fast variant's guard must ensure: that no check has moved into a loop that is empty. */
  readonly conditions: readonly Value[];
  readonly launch: Launch;
}

/** The grid's loops, outermost first. */
export function gridLoops(body: Body): For[] {
  const loop = body.find(
    (statement) => statement.kind === 'for' && (statement.order === 'parallel' || statement.order === 'groups'),
  );
  return loop?.kind === 'for' ? [loop, ...gridLoops(loop.body)] : [];
}

/** The grid of a fast launch in 32-bit indices, if its threads are still the compiler's to arrange. */
export function freeGrid({ body, variant, shape }: Launch): For[] | undefined {
  const grid = gridLoops(body);
  const isPlain = grid.every(({ order, index }) => order === 'parallel' && index.type === 'i32');
  return variant === 'fast' && shape.length === 0 && grid.length > 0 && isPlain ? grid : undefined;
}

/** How much the accesses gain if neighbouring threads differ in this index. */
function locality(index: Value, body: Body, expander: Expander): number {
  const gains = accessesIn(body)
    .filter(({ array }) => isGlobal(array))
    .map((access) => {
      const stride = Math.abs(expander.expand(access.index).coefficientOf(index).constant ?? Infinity);
      return (access.kind === 'load' ? 2 : 3) / Math.max(stride, 1);
    });
  return gains.reduce((sum, gain) => sum + gain, 0);
}

/** The loops in their new order, so that neighbouring threads step through memory. */
function byLocality(loops: readonly For[], body: Body, varying: ReadonlySet<Value>, remarks: Remark[]): For[] {
  const expander = new Expander((value) => varying.has(value));
  const fastest = loops.reduce((best, loop) =>
    locality(loop.index, body, expander) >= locality(best.index, body, expander) ? loop : best,
  );
  if (fastest !== loops.at(-1))
    remarks.push({
      kind: 'applied',
      text: 'made the loop that steps through memory the fastest dimension',
      position: fastest.position,
    });
  return [...loops.filter((loop) => loop !== fastest), fastest];
}

/** Gathers each of a group's thread loops with those that nest in it. Its other loops run in order. */
function withThreadNests(body: Body, disjoint: boolean, remarks: Remark[]): Body {
  return body.flatMap((statement) => {
    if (!isThreadLoop(statement)) {
      const kept = isParallel(statement) ? ({ ...statement, order: 'serial', reductions: [] } as const) : statement;
      return [mapBodies(kept, (inner) => withThreadNests(inner, disjoint, remarks))];
    }
    const b = new Builder();
    const varying = definedIn([statement]);
    return b.body(() => {
      const { loops, body: iteration } = gatherNest(
        statement,
        varying,
        repeatableIn(statement.body, disjoint),
        (loop) => neverEmpty(b, loop),
      );
      remarks.push(...leftInOrder(iteration, 'threads', 'thread', (loop) => whyApart(loop, varying)));
      b.current.statements.push({
        ...(nest(loops, serialized(iteration), statement.order)[0] as For),
        reductions: statement.reductions,
      });
    });
  });
}

function whyApart({ end }: For, varying: ReadonlySet<Value>): string {
  return varying.has(end) ? 'its range varies' : 'the loop around it does other work';
}

function leftInOrder(body: Body, order: For['order'], within: string, why: (loop: For) => string): Remark[] {
  return findAll(body, 'for')
    .filter((loop) => loop.order === order)
    .map((loop) => ({
      kind: 'missed',
      text: `a parallel loop runs in order within one ${within}, because ${why(loop)}`,
      position: loop.position,
    }));
}

/** `b` appends to the host's code. `disjoint` says that a guard keeps different arrays from overlapping. */
export function formNest(b: Builder, launch: Launch, target: Target, disjoint: boolean): Nested {
  const outermost = launch.body.find(isParallel);
  if (!outermost)
    return { hostChecks: [], conditions: [], launch: { ...launch, remarks: [{ kind: 'grid', text: 'one thread' }] } };
  const { reductions } = outermost;
  const order = outermost.order === 'groups' ? 'groups' : 'parallel';
  const varying = definedIn(launch.body);
  const isRepeatable = repeatableIn(launch.body, disjoint);
  const isUniformCheck = (statement: Statement): boolean =>
    statement.kind === 'check' && !operandsOf(statement).some((value) => varying.has(value));

  const conditions: Value[] = [];
  const certain = outermost.body.findIndex((statement) => !isRepeatable(statement) && !isUniformCheck(statement));
  const hostChecks = outermost.body.slice(0, Math.max(certain, 0)).filter(isUniformCheck);
  const rest = { ...outermost, body: outermost.body.filter((statement) => !hostChecks.includes(statement)) };
  const { loops, body } = gatherNest(rest, varying, isRepeatable, (loop) => {
    conditions.push(b.op('lt', int(0), loop.end));
    return disjoint ? loop : neverEmpty(b, loop);
  });

  const remarks: Remark[] = [...launch.remarks];
  const ordered = order === 'groups' ? loops : byLocality(loops, body, varying, remarks);
  const grid = ordered.length > DIMENSIONS ? [ordered[0], ...ordered.slice(1 - DIMENSIONS)] : ordered;
  const iteration = nest(
    ordered.filter((loop) => !grid.includes(loop)),
    body,
    order,
  );
  remarks.push(
    ...leftInOrder(iteration, order, order === 'groups' ? 'group' : 'thread', (loop) =>
      loops.some(({ index }) => index === loop.index) ? 'a grid has three dimensions' : whyApart(loop, varying),
    ),
  );
  const hasThreads = order === 'groups' && target.distribution === 'grid';
  if (hasThreads && reductions.length === 0)
    conditions.push(...grid.toReversed().map(({ end }, axis) => b.op('le', end, int(mostGroups(target, axis)))));

  const [top] = nest(
    grid,
    hasThreads ? withThreadNests(iteration, disjoint, remarks) : serialized(iteration),
    order,
  ) as For[];
  for (const { operator, accumulator } of reductions)
    remarks.push({ kind: 'applied', text: `reduces \`${accumulator[0].name}\` (${operator}) in a fixed order` });
  return {
    hostChecks,
    conditions,
    launch: {
      ...launch,
      remarks,
      extents: grid.map(({ end }) => end),
      body: launch.body.map((statement) => (statement === outermost ? { ...top, reductions } : statement)),
    },
  };
}
