// A task counts into bins of its own, without locking, and adds these to the array as it ends.
import type { Builder } from '../../ir/builder.ts';
import type { Access, Atomic, Launch, Value } from '../../ir/nodes.ts';
import type { Element } from '../../ir/types.ts';
import { i32, int, numberOf, scalarTypeOf, u32 } from '../../ir/values.ts';
import { arraysIn, findAll } from '../../ir/walk.ts';
import { findTallies } from '../threads/bins.ts';

/** For all the arrays of a task. Updates beyond an array's bins go straight to the array. */
const MAX_BINS = 16_384;
/** Emptying and adding up the bins must cost less than the counting. */
const STATEMENTS_PER_BIN = 8;
/** So many cost next to nothing. Where no index can pass them, none has to be tested. */
const FEW_BINS = 1024;
const MAX_DEPTH = 6;

const ZERO = u32(0);

/** The most that an integer can be, if it is plainly small and not negative. Otherwise NaN. */
function greatest(value: Value, launch: Launch, depth: number = 0): number {
  if (value.kind === 'constant') return Number(value.value) >= 0 ? Number(value.value) : NaN;
  if (value.kind === 'load') return value.element === 'u8' ? 255 : NaN;
  if (value.kind === 'index') {
    // The loop may be the host's.
    const loop = findAll(launch.body, 'for').find(({ index }) => index === value);
    return loop && numberOf(loop.start)! >= 0 ? (numberOf(loop.end) ?? NaN) - 1 : NaN;
  }
  if (value.kind !== 'operation' || depth === MAX_DEPTH) return NaN;
  const [x, y] = value.args.map((arg) => greatest(arg, launch, depth + 1));
  const shifted = x >> (numberOf(value.args[1] ?? int(0)) ?? 0);
  const results: Partial<Record<string, number>> = {
    add: x + y,
    mul: x * y,
    convert: x,
    and: y >= 0 ? y : x,
    shr: x >= 0 ? shifted : NaN,
  };
  const result = results[value.operator] ?? NaN;
  return result < 2 ** 31 ? result : NaN;
}

interface Tally {
  readonly element: Element;
  /** The host's number of bins, and the most that it can be. */
  readonly count: Value;
  readonly room: number;
  readonly coversAll: boolean;
}

/** `work` is the number of statements that one task runs. */
export function planBins(host: Builder, launch: Launch, work: Value): Map<Value, Tally> {
  const tallies = [...findTallies(launch)];
  // The bins count against the room that a thread has for its own arrays.
  const hasArrays = arraysIn(launch.body, 'private').length > 0;
  const room = hasArrays ? FEW_BINS : Math.floor(MAX_BINS / tallies.length);
  return new Map(
    tallies.map(([array, element]): [Value, Tally] => {
      const updates = findAll(launch.body, 'atomic').filter((update) => update.array === array);
      const needed = Math.max(...updates.map(({ index }) => greatest(index, launch))) + 1;
      if (needed > 0 && needed <= FEW_BINS)
        return [array, { element, count: int(needed), room: needed, coversAll: true }];
      const count = host.op('min', host.op('divFloor', work, int(STATEMENTS_PER_BIN)), int(room));
      return [array, { element, count, room, coversAll: false }];
    }),
  );
}

export class TaskBins {
  readonly #bins = new Map<Value, Value>();

  /** Sets the bins aside and empties them. */
  constructor(
    readonly b: Builder,
    readonly tallies: ReadonlyMap<Value, Tally>,
  ) {
    for (const [array, { room, count }] of tallies) {
      this.#bins.set(
        array,
        b.allocate({ space: 'private', element: 'u32', length: int(room), contents: 'undefined', name: 'bins' }),
      );
      b.for(i32(0), b.convert('i32', count), (index) => b.store(this.#bin(array, index), ZERO));
    }
  }

  has({ array }: Atomic): boolean {
    return this.#bins.has(array);
  }

  /** Even in its own bins this is an atomic, which keeps lanes from counting into one bin at once. */
  add(access: Access, amount: Value): void {
    const { b } = this;
    const { count, coversAll } = this.tallies.get(access.array)!;
    const addToBin = (): void => void b.atomic('add', this.#bin(access.array, access.index), b.convert('u32', amount));
    if (coversAll) return addToBin();
    return b.if(
      b.op('le', b.convert(scalarTypeOf(access.index), count), access.index),
      () => b.atomic('add', access, amount),
      addToBin,
    );
  }

  flush(): void {
    const { b } = this;
    for (const [array, { element, count }] of this.tallies)
      b.for(i32(0), b.convert('i32', count), (index) => {
        const counted = b.load(this.#bin(array, index));
        // The bins past the array's end are among the empty ones.
        b.if(b.op('ne', counted, ZERO), () =>
          b.atomic('add', { array, element, index }, b.convert(element as 'i32', counted)),
        );
      });
  }

  #bin(array: Value, index: Value): Access {
    return { array: this.#bins.get(array)!, element: 'u32', index };
  }
}
