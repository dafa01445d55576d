// A task counts into bins of its own, without locking, and adds these to the array as it ends.
import type { Builder } from '../../ir/builder.ts';
import type { Access, Value } from '../../ir/nodes.ts';
import type { Element } from '../../ir/types.ts';
import { constant, int, scalarTypeOf } from '../../ir/values.ts';

/** For all the arrays of a task. Updates beyond an array's bins go straight to the array. */
const MAX_BINS = 16_384;
/** Emptying and adding up the bins must cost less than the counting. */
const ITERATIONS_PER_BIN = 2;

const i32 = (value: number): Value => constant('i32', value);
const ZERO = constant('u32', 0);

/** How many bins each of so many arrays gets, in a task of so many iterations. */
export function binCount(host: Builder, iterations: Value, arrays: number): Value {
  return host.op('min', host.op('divFloor', iterations, int(ITERATIONS_PER_BIN)), int(mostBins(arrays)));
}

const mostBins = (arrays: number): number => Math.floor(MAX_BINS / Math.max(arrays, 1));

export class TaskBins {
  readonly #bins = new Map<Value, Value>();

  /** Sets the bins aside and empties them. */
  constructor(
    readonly b: Builder,
    readonly tallies: ReadonlyMap<Value, Element>,
    readonly count: Value,
  ) {
    for (const array of tallies.keys()) {
      const length = int(mostBins(tallies.size) + 1);
      this.#bins.set(
        array,
        b.allocate({ space: 'private', element: 'u32', length, contents: 'undefined', name: 'bins' }),
      );
      b.for(i32(0), b.op('add', count, i32(1)), (index) => b.store(this.#bin(array, index), ZERO));
    }
  }

  has(array: Value): boolean {
    return this.#bins.has(array);
  }

  /**
   * Even in its own bins this is an atomic, which keeps lanes from counting into one bin at once.
   * One more bin, which is never read, takes what goes beyond, so that lanes need no mask.
   */
  add(access: Access, amount: Value): void {
    const { b } = this;
    const count = b.convert(scalarTypeOf(access.index), this.count);
    b.atomic('add', this.#bin(access.array, b.op('min', access.index, count)), b.convert('u32', amount));
    b.if(b.op('le', count, access.index), () => b.atomic('add', access, amount));
  }

  flush(): void {
    const { b } = this;
    for (const [array, element] of this.tallies)
      b.for(i32(0), this.count, (index) => {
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
