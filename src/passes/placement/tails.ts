// The tail of a reduction is the short code after it that stores its result, as in `out[0] = Math.sqrt(sum)`.
// The thread that finishes the reduction can run it, which saves the launches that would pass the result on.
import type { Body, For, Local, Statement, Value } from '../../ir/nodes.ts';
import { accessesIn, contains, localsIn, operandsOf, writtenArrays } from '../../ir/walk.ts';

const PLAIN: ReadonlySet<Statement['kind']> = new Set(['operation', 'declare', 'get', 'set', 'load', 'store', 'if']);

/** What the host can do before the loop, and the rest. An index that is out of bounds may be reported early. */
export function divideTail(loop: For, tail: Body): { onHost: Body; onDevice: Body } {
  const unknown = new Set<Value | Local>(localsIn([loop], 'set'));
  const onHost = tail.filter((statement) => {
    const { kind } = statement;
    const isMovable = kind === 'operation' || (kind === 'check' && statement.failure.reason === 'bounds');
    const isKnown =
      kind === 'get'
        ? !unknown.has(statement.local)
        : isMovable && !operandsOf(statement).some((operand) => unknown.has(operand));
    if (!isKnown)
      for (const changed of [statement as Value, ...localsIn([statement], 'set', 'declare')]) unknown.add(changed);
    return isKnown;
  });
  return { onHost, onDevice: tail.filter((statement) => !onHost.includes(statement)) };
}

export function isTail(loop: For, run: Body, later: Body): boolean {
  // A loop that only reads leaves nothing that the last thread would have to see.
  if (loop.order !== 'parallel' || writtenArrays(loop.body).size > 0) return false;
  const { onDevice } = divideTail(loop, run);
  const stored = writtenArrays(run);
  const [declared, readLater] = [localsIn(run, 'declare'), localsIn(later, 'get', 'set')];
  return (
    !contains(onDevice, ({ kind }) => !PLAIN.has(kind)) &&
    !accessesIn(loop.body).some(({ array }) => stored.has(array)) &&
    ![...declared].some((local) => readLater.has(local))
  );
}
