// Decides which parallel loops of a launch are spread over the device. Loops that nest with nothing but
// repeatable work between them form a grid of up to three dimensions, with the index that steps through
// memory most closely innermost. The other parallel loops run in order, inside one iteration.
import { Expander } from '../analysis/polynomial.ts';
import type { Builder } from '../ir/builder.ts';
import type { Body, For, If, Launch, Remark, Statement, Value } from '../ir/nodes.ts';
import { int, isGlobal, mayOverlap } from '../ir/values.ts';
import { accessesIn, definedIn, findAll, isParallel, mapBodies, operandsOf, writtenArrays } from '../ir/walk.ts';

const DIMENSIONS = 3;

export interface Nested {
  /** Checks that are the same for every iteration, for the host to make first. */
  readonly hostChecks: Body;
  /** What the fast variant's guard must ensure: that no check has moved into a loop that is empty. */
  readonly conditions: readonly Value[];
  readonly launch: Launch;
}

/** The grid's loops, outermost first. */
export function gridLoops(body: Body): For[] {
  const loop = body.find(isParallel);
  return loop ? [loop, ...gridLoops(loop.body)] : [];
}

function nest(loops: readonly For[], inner: Body): Body {
  return loops.reduceRight<Body>((body, loop) => [{ ...loop, order: 'parallel', reductions: [], body }], inner);
}

function serialized(body: Body): Body {
  return body.map((statement) =>
    mapBodies(isParallel(statement) ? { ...statement, order: 'serial', reductions: [] } : statement, serialized),
  );
}

/** The parallel loop that ends the body, and how to put the rest of the body around that loop's own. */
function innerLoop(
  body: Body,
  isRepeatable: (statement: Statement) => boolean,
): { loop: For; wrap(inner: Body): Body } | undefined {
  const [head, last] = [body.slice(0, -1), body.at(-1)];
  if (!last || !head.every(isRepeatable)) return undefined;
  if (isParallel(last)) return { loop: last, wrap: (inner) => [...head, ...inner] };
  if (last.kind !== 'if' || (last.consequent.length > 0 && last.alternate.length > 0)) return undefined;
  const found = innerLoop([...last.consequent, ...last.alternate], isRepeatable);
  return (
    found && {
      loop: found.loop,
      wrap: (inner) => [...head, mapBodies(last, (arm) => (arm.length > 0 ? found.wrap(inner) : arm))],
    }
  );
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

/** The same loop with at least one round, for the sake of checks that move into it. */
function neverEmpty(b: Builder, loop: For): For {
  const { index, end } = loop;
  const body = b.body(() =>
    b.add<If>({ kind: 'if', condition: b.op('lt', index, end), consequent: loop.body, alternate: [] }),
  );
  return { ...loop, end: b.select(b.op('lt', int(0), end), end, int(1)), body };
}

/** `b` appends to the host's code. `disjoint` says that a guard keeps different arrays from overlapping. */
export function formNest(b: Builder, launch: Launch, disjoint: boolean): Nested {
  const outermost = launch.body.find(isParallel);
  if (!outermost)
    return { hostChecks: [], conditions: [], launch: { ...launch, remarks: [{ kind: 'grid', text: 'one thread' }] } };
  const varying = definedIn(launch.body);
  const written = [...writtenArrays(launch.body)];
  const isRepeatable = (statement: Statement): boolean =>
    statement.kind === 'operation' ||
    (statement.kind === 'check' && statement.failure.reason === 'bounds') ||
    (statement.kind === 'load' &&
      !written.some((array) => (disjoint ? array === statement.array : mayOverlap(array, statement.array))));
  const isUniformCheck = (statement: Statement): boolean =>
    statement.kind === 'check' && !operandsOf(statement).some((value) => varying.has(value));

  const loops: For[] = [outermost];
  const conditions: Value[] = [];
  const certain = outermost.body.findIndex((statement) => !isRepeatable(statement) && !isUniformCheck(statement));
  const hostChecks = outermost.body.slice(0, Math.max(certain, 0)).filter(isUniformCheck);
  let body = outermost.body.filter((statement) => !hostChecks.includes(statement)) as Body;
  for (
    let inner = innerLoop(body, isRepeatable);
    inner && !varying.has(inner.loop.end);
    inner = innerLoop(body, isRepeatable)
  ) {
    const takesChecks = findAll(inner.wrap([]), 'check').length > 0;
    if (takesChecks) conditions.push(b.op('lt', int(0), inner.loop.end));
    const loop = takesChecks && !disjoint ? neverEmpty(b, inner.loop) : inner.loop;
    loops.push(loop);
    body = inner.wrap(loop.body);
  }

  const remarks: Remark[] = [];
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
  const ordered = [...loops.filter((loop) => loop !== fastest), fastest];
  const grid = ordered.length > DIMENSIONS ? [ordered[0], ...ordered.slice(1 - DIMENSIONS)] : ordered;
  const iteration = nest(
    ordered.filter((loop) => !grid.includes(loop)),
    body,
  );
  for (const loop of findParallel(iteration)) {
    const why = loops.some(({ index }) => index === loop.index)
      ? 'a grid has three dimensions'
      : varying.has(loop.end)
        ? 'its range varies'
        : 'the loop around it does other work';
    remarks.push({
      kind: 'missed',
      text: `a parallel loop runs in order within one thread, because ${why}`,
      position: loop.position,
    });
  }

  const [top] = nest(grid, serialized(iteration)) as For[];
  const { reductions } = outermost;
  for (const { operator, accumulator } of reductions)
    remarks.push({
      kind: 'applied',
      text: `reduces \`${accumulator[0].name}\` (${operator}) in a fixed order`,
    });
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

function findParallel(body: Body): For[] {
  return findAll(body, 'for').filter(({ order }) => order === 'parallel');
}
