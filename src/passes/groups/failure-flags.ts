// A thread that fails in a phase raises a flag in shared memory, on which its whole group gives up at the next barrier.
import type { Builder } from '../../ir/builder.ts';
import type { Label, Value } from '../../ir/nodes.ts';
import { FALSE, i32, int, TRUE } from '../../ir/values.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';
import { isLeader } from '../threads/work-group.ts';

const ZERO = i32(0);

/** Writes a phase. `votes` says that it may fail, and that the group has more to do afterwards. */
export type WritePhase = (votes: boolean, fill: () => void) => void;

/** Writes one iteration of a group, which leaves by `exit` if it fails. */
export function withFailureFlags(b: Builder, thread: Value, exit: Label, write: (phase: WritePhase) => void): void {
  const start = b.current;
  const flags: Value[] = [];
  const phase: WritePhase = (votes, fill) => {
    if (!votes) return b.phase(fill);
    const flag = b.within(start, () => newCells(b, 'shared', 'bool', int(1), 'failed'));
    flags.push(flag);
    b.phase(fill, () => storeCell(b, flag, ZERO, TRUE));
    return b.breakIf(loadCell(b, flag, ZERO, 'bool'), exit);
  };
  const code = b.body(() => write(phase));
  const lowerFlags = (): void => flags.forEach((flag) => storeCell(b, flag, ZERO, FALSE));
  if (flags.length > 0) b.phase(() => b.if(isLeader(b, thread), lowerFlags));
  b.current.statements.push(...code);
}
