// The methods of arrays, written in the kernel language. Lowering inlines them like the user's own helpers.
import { anyOrder, arrayLike, copyInto, inOrder, type Items, relativeIndex } from './intrinsics.ts';

type Visitor<T> = (item: number, index: number, array: Items) => T;
type Reducer = (total: unknown, item: number, index: number, array: Items) => unknown;
type Comparator = (a: number, b: number) => number;

/** Of typed and plain arrays alike. */
export const methods = {
  at(this: Items, position: number): number | undefined {
    const whole = Math.trunc(position) || 0;
    return this[whole < 0 ? whole + this.length : whole] ?? undefined;
  },

  fill(this: Items, value: number, start?: number, end?: number): Items {
    for (const i of anyOrder(relativeIndex(start, this.length, 0), relativeIndex(end, this.length, this.length)))
      this[i] = value;
    return this;
  },

  slice(this: Items, start?: number, end?: number): Items {
    const first = relativeIndex(start, this.length, 0);
    const whole = start === undefined && end === undefined;
    const copy = arrayLike(
      this,
      whole ? this.length : Math.max(relativeIndex(end, this.length, this.length) - first, 0),
    );
    for (const i of anyOrder(0, copy.length)) copy[i] = this[first + i];
    return copy;
  },

  copyWithin(this: Items, target: number, start?: number, end?: number): Items {
    const [to, from] = [relativeIndex(target, this.length, 0), relativeIndex(start, this.length, 0)];
    const count = Math.min(relativeIndex(end, this.length, this.length) - from, this.length - to);
    move(this, to, this, from, count, to <= from);
    return this;
  },

  reverse(this: Items): Items {
    for (const i of anyOrder(0, Math.floor(this.length / 2))) swap(this, i, this.length - 1 - i);
    return this;
  },

  forEach(this: Items, visit: Visitor<unknown>, receiver?: unknown): void {
    for (const i of inOrder(0, this.length)) visit.call(receiver, this[i], i, this);
  },

  map(this: Items, transform: Visitor<number>, receiver?: unknown): Items {
    const mapped = arrayLike(this, this.length);
    for (const i of inOrder(0, this.length)) mapped[i] = transform.call(receiver, this[i], i, this);
    return mapped;
  },

  reduce(this: Items, combine: Reducer, ...initial: unknown[]): unknown {
    if (initial.length === 0 && this.length === 0) throw new TypeError('Reduce of empty array with no initial value');
    let total = initial.length === 0 ? this[0] : initial[0];
    for (const i of inOrder(initial.length === 0 ? 1 : 0, this.length)) total = combine(total, this[i], i, this);
    return total;
  },

  reduceRight(this: Items, combine: Reducer, ...initial: unknown[]): unknown {
    if (initial.length === 0 && this.length === 0) throw new TypeError('Reduce of empty array with no initial value');
    const last = this.length - 1;
    let total = initial.length === 0 ? this[last] : initial[0];
    for (const i of inOrder(initial.length === 0 ? 1 : 0, this.length))
      total = combine(total, this[last - i], last - i, this);
    return total;
  },

  findIndex(this: Items, test: Visitor<unknown>, receiver?: unknown): number {
    for (const i of inOrder(0, this.length)) if (test.call(receiver, this[i], i, this)) return i;
    return -1;
  },

  findLastIndex(this: Items, test: Visitor<unknown>, receiver?: unknown): number {
    const last = this.length - 1;
    for (const i of inOrder(0, this.length)) if (test.call(receiver, this[last - i], last - i, this)) return last - i;
    return -1;
  },

  find(this: Items, test: Visitor<unknown>, receiver?: unknown): number | undefined {
    return this[methods.findIndex.call(this, test, receiver)] ?? undefined;
  },

  findLast(this: Items, test: Visitor<unknown>, receiver?: unknown): number | undefined {
    return this[methods.findLastIndex.call(this, test, receiver)] ?? undefined;
  },

  some(this: Items, test: Visitor<unknown>, receiver?: unknown): boolean {
    return methods.findIndex.call(this, test, receiver) >= 0;
  },

  every(this: Items, test: Visitor<unknown>, receiver?: unknown): boolean {
    return methods.findIndex.call(this, (item, i) => !test.call(receiver, item, i, this)) < 0;
  },

  indexOf(this: Items, wanted: number, start?: number): number {
    for (const i of inOrder(relativeIndex(start, this.length, 0), this.length)) if (this[i] === wanted) return i;
    return -1;
  },

  lastIndexOf(this: Items, wanted: number, start: number = Infinity): number {
    const last = start < 0 ? this.length + Math.trunc(start) : Math.trunc(start) || 0;
    return methods.findLastIndex.call(this, (item, i) => i <= last && item === wanted);
  },

  includes(this: Items, wanted: number, start?: number): boolean {
    for (const i of inOrder(relativeIndex(start, this.length, 0), this.length))
      if (this[i] === wanted || Object.is(this[i], wanted)) return true;
    return false;
  },
};

export const typedMethods = {
  set(this: Items, source: Items, offset: number = 0): void {
    const first = Math.trunc(offset) || 0;
    if (first < 0 || first + source.length > this.length) throw new RangeError('offset is out of bounds');
    copyInto(this, first, source);
  },

  sort(this: Items, compare?: Comparator): Items {
    return compare ? insertionSort(this, compare) : heapSort(this);
  },
};

export function swap(items: Items, i: number, j: number): void {
  const kept = items[i];
  items[i] = items[j];
  items[j] = kept;
}

export function copyDisjoint(target: Items, offset: number, source: Items): void {
  for (const i of anyOrder(0, source.length)) target[offset + i] = source[i];
}

export function move(target: Items, to: number, source: Items, from: number, count: number, forwards: boolean): void {
  for (const step of inOrder(0, count)) {
    const i = forwards ? step : count - 1 - step;
    target[to + i] = source[from + i];
  }
}

/** Fills a new array for `from`. */
export function collect(target: Items, source: Items, transform?: (item: number, index: number) => number): Items {
  if (transform) for (const i of inOrder(0, target.length)) target[i] = transform(source[i], i);
  else copyDisjoint(target, 0, source);
  return target;
}

/** Fills a new array for `from({ length }, make)`. */
export function generate(target: Items, make: (item: undefined, index: number) => number): Items {
  for (const i of inOrder(0, target.length)) target[i] = make(undefined, i);
  return target;
}

/** Stable, as a sort with a comparator has to be. */
export function insertionSort(items: Items, compare: Comparator): Items {
  for (let sorted = 1; sorted < items.length; sorted++) {
    for (let i = sorted; i > 0 && compare(items[i - 1], items[i]) > 0; i--) swap(items, i - 1, i);
  }
  return items;
}

/** The order of typed arrays: -0 before 0, and NaN last. */
function precedes(a: number, b: number): boolean {
  return a < b || (Number.isNaN(b) && !Number.isNaN(a)) || (Object.is(a, -0) && Object.is(b, 0));
}

function heapSort(items: Items): Items {
  let end = items.length;
  let start = Math.floor(end / 2);
  while (end > 1) {
    if (start > 0) start--;
    else swap(items, 0, --end);
    for (let root = start, child = 2 * root + 1; child < end; root = child, child = 2 * root + 1) {
      if (child + 1 < end && precedes(items[child], items[child + 1])) child++;
      if (!precedes(items[root], items[child])) break;
      swap(items, root, child);
    }
  }
  return items;
}
