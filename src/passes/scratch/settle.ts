// The end of an iteration that has used scratch. One iteration leaves each element in the shared array: the last, if
// all write it, and otherwise the first to get there, which is JavaScript's answer wherever there is no race. To find
// that one, and any that needed what another wrote, the iterations leave marks in a zeroed word for each element.
import { RaceError } from '../../errors.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Access, Failure, Statement, Value } from '../../ir/nodes.ts';
import { operand, raising, spell } from '../../ir/recipes.ts';
import { i32, int } from '../../ir/values.ts';
import { describePosition } from '../../source/diagnostics.ts';
import type { Copy, Outcome } from './copies.ts';
import type { HostArrays } from './host.ts';
import { isRepeated, type Scratch } from './plan.ts';

const [NONE, WRITTEN, NEEDED, BOTH] = [0, 1, 2, 3].map((bits) => i32(bits));

const bookkeeping = new WeakSet<Statement | Value>();

/** Whether the access is one that iterations make at the same time by design, and so is no race. */
export function isBookkeeping(access: Statement): boolean {
  return bookkeeping.has(access);
}

/** Declares the access that has just been appended to be such. */
export function excuse(b: Builder): void {
  bookkeeping.add(b.current.statements.at(-1)!);
}

export function isAlwaysWritten({ array, start, end, written }: Scratch): boolean {
  return end === start + 1 && written.atEnd(array, start);
}

export function needsMarks(scratch: Scratch): boolean {
  return scratch.exposed !== undefined || (!isAlwaysWritten(scratch) && !isRepeated(scratch.outer));
}

export function writeBack(b: Builder, copy: Copy, index: Value): void {
  const { array, element } = copy.scratch;
  b.store({ array, element, index }, copy.load(element, index));
  excuse(b);
}

function raceFailure({ array, start, end, exposed }: Scratch, host: HostArrays): Failure {
  const name = host.nameOf(array, start);
  const element = end === start + 1 ? name : spell`${name.slice(0, name.lastIndexOf('['))}[${operand(0)}]`;
  const { position } = exposed!.access;
  const place = (): string => (position ? `\n  first read at ${describePosition(position)}` : '');
  const message = spell`The iterations of a parallel loop race for \`${element}\`: one writes it, and another reads it without having written it.${place}\nScratch that is shared must be written before it is read, in every iteration. Make state that lasts inside the loop.`;
  return { reason: 'other', description: 'scratch', raise: raising(RaceError, message) };
}

/** Leaves the iteration's mark on one element. */
export function settle(b: Builder, copy: Copy, outcome: Outcome, mark: Access, host: HostArrays): void {
  const { index, isWritten, isNeeded } = outcome;
  const flags = (ifWritten: Value, ifNeeded: Value): Value =>
    b.op('or', b.select(isWritten, ifWritten, NONE), b.select(isNeeded, ifNeeded, NONE));
  const lacks = (marks: Value, wanted: Value): Value => b.op('eq', b.op('and', marks, wanted), NONE);
  b.if(b.op('or', isWritten, isNeeded), () => {
    const seen = b.load(mark);
    excuse(b);
    if (!copy.scratch.exposed) {
      return b.if(lacks(seen, WRITTEN), () => {
        b.store(mark, WRITTEN);
        excuse(b);
        writeBack(b, copy, index);
      });
    }
    const own = flags(WRITTEN, NEEDED);
    // Most iterations find that they have nothing to add, and so only read the mark.
    return b.if(b.op('or', b.op('ne', seen, own), b.op('eq', own, BOTH)), () => {
      const others = b.atomic('or', mark, own);
      excuse(b);
      b.check(lacks(others, flags(NEEDED, WRITTEN)), raceFailure(copy.scratch, host), [index]);
      if (isAlwaysWritten(copy.scratch)) return;
      b.if(b.op('and', isWritten, lacks(others, WRITTEN)), () => writeBack(b, copy, index));
    });
  });
}

/** One zeroed array for the marks of a nest. Gives the mark of an element. */
export function allocateMarks(b: Builder, all: readonly Scratch[]): (scratch: Scratch, index: Value) => Access {
  const offsets = new Map<Scratch, number>();
  let length = 0;
  for (const scratch of all.filter(needsMarks)) {
    offsets.set(scratch, length - scratch.start);
    length += scratch.end - scratch.start;
  }
  const model = { space: 'global', element: 'i32', length: int(length), contents: 'zeros', name: 'marks' } as const;
  const array = length > 0 ? b.allocate(model) : undefined;
  return (scratch, index) => ({ array: array!, element: 'i32', index: b.op('add', index, int(offsets.get(scratch)!)) });
}
