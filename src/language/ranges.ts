export const START_RULE = 'The start of a range must be a whole number';
export const STEP_RULE = 'The step of a range must be a whole number above zero';
export const LOOP_ADVICE = 'Write `for (const i of parallel(n))`, where `n` is a number.';
export const ES5_ADVICE: string = `${LOOP_ADVICE} If you have, your compiler's target is ES5: set it to ES2015 or later.`;

/** The whole numbers `start, start + step, ...` below `end`. */
class Range implements IterableIterator<number> {
  #next: number;
  readonly #end: number;
  readonly #step: number;

  constructor(start: number, end: number, step: number) {
    if (!Number.isInteger(start)) throw new RangeError(`${START_RULE}, not ${String(start)}.`);
    if (!Number.isInteger(step) || step <= 0) throw new RangeError(`${STEP_RULE}, not ${String(step)}.`);
    if (typeof end !== 'number') throw new TypeError(`The end of a range must be a number, not ${typeof end}.`);
    // Adding zero turns -0 into 0.
    this.#next = start + 0;
    this.#end = end;
    this.#step = step;
  }

  next(): IteratorResult<number, undefined> {
    const value = this.#next;
    if (!(value < this.#end)) return { done: true, value: undefined };
    this.#next = value + this.#step;
    return { done: false, value };
  }

  /** Without this, a loop that was compiled to ES5 would silently run no iteration. */
  get length(): never {
    throw new TypeError(`A range has no length. ${ES5_ADVICE}`);
  }

  /** Each loop starts afresh, as it does in a kernel. */
  [Symbol.iterator](): Range {
    return new Range(this.#next, this.#end, this.#step);
  }
}

/** `(end)`, `(start, end)` or `(start, end, step)`. */
export interface RangeFunction {
  (end: number): Iterable<number>;
  (start: number, end: number, step?: number): Iterable<number>;
}

function range(first: number, end?: number, step: number = 1): Iterable<number> {
  return end === undefined ? new Range(0, first, step) : new Range(first, end, step);
}

/**
 * A range of integers whose iterations may run in any order: `for (const i of parallel(n))`.
 * In plain JavaScript it counts upwards; in a kernel its iterations spread over the device.
 */
export const parallel: RangeFunction = (first: number, end?: number, step?: number) => range(first, end, step);

/** A parallel range with a work-group for each iteration. The arrays that its body makes are the group's shared memory. */
export const groups: RangeFunction = (first: number, end?: number, step?: number) => range(first, end, step);

/** A parallel range over the threads of the enclosing `groups` iteration. They all finish before the next statement. */
export const threads: RangeFunction = (first: number, end?: number, step?: number) => range(first, end, step);
