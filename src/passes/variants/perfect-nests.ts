// Parallel loops with nothing but repeatable work between them can be spread as one, once that work has moved inwards.
import type { Builder } from '../../ir/builder.ts';
import type { Body, For, If, Statement, Value } from '../../ir/nodes.ts';
import { int, mayOverlap, numberOf } from '../../ir/values.ts';
import { findAll, isParallel, mapBodies, writtenArrays } from '../../ir/walk.ts';

type Test = (statement: Statement) => boolean;

/** What each iteration of an inner loop in this code could do for itself. */
export function repeatableIn(body: Body, disjoint: boolean): Test {
  const written = [...writtenArrays(body)];
  return (statement) =>
    statement.kind === 'operation' ||
    (statement.kind === 'check' && statement.failure.reason === 'bounds') ||
    (statement.kind === 'load' &&
      !written.some((array) => (disjoint ? array === statement.array : mayOverlap(array, statement.array))));
}

export function nest(loops: readonly For[], inner: Body, order: For['order']): Body {
  return loops.reduceRight<Body>((body, loop) => [{ ...loop, order, reductions: [], body }], inner);
}

export function serialized(body: Body): Body {
  return body.map((statement) =>
    mapBodies(isParallel(statement) ? { ...statement, order: 'serial', promised: true } : statement, serialized),
  );
}

/** The parallel loop that ends the body, and how to put the rest of the body around that loop's own. */
function innerLoop(body: Body, isRepeatable: Test): { loop: For; wrap(inner: Body): Body } | undefined {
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

/** The same loop with at least one round. `b` appends ahead of the nest. */
export function neverEmpty(b: Builder, loop: For): For {
  const { index, end } = loop;
  const body = b.body(() =>
    b.add<If>({ kind: 'if', condition: b.op('lt', index, end), consequent: loop.body, alternate: [] }),
  );
  return { ...loop, end: b.select(b.op('lt', int(0), end), end, int(1)), body };
}

/** The loops, outermost first, and their common body. `keepChecks` deals with a loop that takes in checks and may be empty. */
export function gatherNest(
  outermost: For,
  varying: ReadonlySet<Value>,
  isRepeatable: Test,
  keepChecks: (loop: For) => For,
): { loops: For[]; body: Body } {
  const loops = [outermost];
  for (let { body } = outermost; ;) {
    const inner = innerLoop(body, isRepeatable);
    if (!inner || varying.has(inner.loop.end) || (inner.loop.order === 'groups') !== (outermost.order === 'groups'))
      return { loops, body };
    const losesChecks = findAll(inner.wrap([]), 'check').length > 0 && !((numberOf(inner.loop.end) ?? 0) > 0);
    const loop = losesChecks ? keepChecks(inner.loop) : inner.loop;
    loops.push(loop);
    body = inner.wrap(loop.body);
  }
}
