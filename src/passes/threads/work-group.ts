// A work-group, as the code of one of its threads sees it.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { constant, i32, int, isConstant, numberOf, scalarTypeOf } from '../../ir/values.ts';
import { loadCell, newCells, storeCell } from './cells.ts';

/** The threads in a group unless the program asks for another number, and the most if that varies between launches. */
export const USUAL_GROUP_SIZE = 256;

export interface WorkGroup {
  /** This thread's number, an i32. */
  readonly thread: Value;
  /** The number of threads, an i32. */
  readonly size: Value;
  readonly maxSize: number;
  /** The threads among which it may shuffle. */
  readonly lanes: number;
}

const ZERO = i32(0);

export function askAxes(b: Builder, query: 'thread' | 'group' | 'groupSize' | 'groupCount'): Value[] {
  return ([0, 1, 2] as const).map((axis) => b.convert('i32', b.ask(`${query}${axis}`, 'u32')));
}

export function linearNumber(b: Builder, [x, y, z]: readonly Value[], [width, height]: readonly Value[]): Value {
  return b.op('add', x, b.op('mul', width, b.op('add', y, b.op('mul', height, z))));
}

/**
 * `threads` are the host's counts along the axes, and `total` their product if that never varies. If it does, it is a
 * multiple of the sub-group's size.
 */
export function workGroup(
  b: Builder,
  threads: readonly Value[],
  total: number | undefined,
  subgroupSize: number,
): WorkGroup {
  if (total === 1) return { thread: ZERO, size: i32(1), maxSize: 1, lanes: 1 };
  const isFlat = threads.slice(1).every((count) => isConstant(count, 1));
  const [place, sizes] = [askAxes(b, 'thread'), askAxes(b, 'groupSize')];
  return {
    thread: isFlat ? place[0] : linearNumber(b, place, sizes),
    size: total === undefined ? sizes[0] : i32(total),
    maxSize: total ?? USUAL_GROUP_SIZE,
    lanes: isFlat && (total ?? subgroupSize) % subgroupSize === 0 ? subgroupSize : 1,
  };
}

export function isLeader(b: Builder, thread: Value): Value {
  return b.op('eq', thread, ZERO);
}

/** The first thread decides, and the whole group learns the answer. */
export function decideOnce(b: Builder, thread: Value, decide: () => Value): Value {
  if (thread.kind === 'constant') return decide();
  const cell = newCells(b, 'shared', 'bool', int(1), 'decision');
  b.phase(() => b.if(isLeader(b, thread), () => storeCell(b, cell, ZERO, decide())));
  return loadCell(b, cell, ZERO, 'bool');
}

/** Visits `first, first + step, ...` below `count`, as values of the count's type. `first` is not negative. */
export function strideThrough(
  b: Builder,
  first: Value,
  step: Value,
  count: Value,
  visit: (index: Value) => void,
): void {
  // Unsigned, the last step cannot overflow.
  const type = count.type === 'i32' ? 'u32' : 'u64';
  const end = b.convert(type, b.op('max', count, constant(scalarTypeOf(count), 0)));
  const [start, stride] = [first, step].map((value) => b.convert(type, value));
  if ((numberOf(end) ?? Infinity) <= (numberOf(stride) ?? 0))
    return b.if(b.op('lt', start, end), () => visit(b.convert(scalarTypeOf(count), start)));
  const next = b.declare(type, 'index', start);
  return b.labelled('loop', (done) => {
    const index = b.get(next);
    b.breakIf(b.op('le', end, index), done);
    visit(b.convert(scalarTypeOf(count), index));
    b.set(next, b.op('add', index, stride));
  });
}
