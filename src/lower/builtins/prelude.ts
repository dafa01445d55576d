// The methods of arrays, written in the kernel language. Lowering inlines them like the user's own helpers.
import {
  anyOrder,
  arrayLike,
  copyInto,
  exceedLimit,
  inOrder,
  isShort,
  itemAt,
  type Items,
  relativeIndex,
  sliceLength,
} from './intrinsics.ts';

type Visitor<T> = (item: number, index: number, array: Items) => T;
type Reducer = (total: unknown, item: number, index: number, array: Items) => unknown;
type Comparator = (a: number, b: number) => number;

/** Of typed and plain arrays alike. */
export const methods = {
  at(this: Items, position: number): number | undefined {
    const whole = Math.trunc(position) || 0;
    return itemAt(this, whole < 0 ? whole + this.length : whole);
  },

  fill(this: Items, value: number, start?: number, end?: number): Items {
    for (const i of anyOrder(relativeIndex(start, this.length, 0), relativeIndex(end, this.length, this.length)))
      this[i] = value;
    return this;
  },

  slice(this: Items, start?: number, end?: number): Items {
    const first = relativeIndex(start, this.length, 0);
    const copy = arrayLike(this, sliceLength(this.length, start, end));
    for (const i of anyOrder(0, copy.length)) copy[i] = this[first + i];
    return copy;
  },

  copyWithin(this: Items, target: number, start?: number, end?: number): Items {
    const [to, from] = [relativeIndex(target, this.length, 0), relativeIndex(start, this.length, 0)];
    const size = Math.min(relativeIndex(end, this.length, this.length) - from, this.length - to);
    move(this, to, this, from, size, to <= from);
    return this;
  },

  reverse(this: Items): Items {
    for (const i of anyOrder(0, Math.floor(this.length / 2))) swap(this, i, this.length - 1 - i);
    return this;
  },

  toReversed(this: Items): Items {
    return methods.reverse.call(methods.slice.call(this));
  },

  toSorted(this: Items, compare?: Comparator): Items {
    // oxlint-disable-next-line unicorn/no-array-sort
    return (methods.slice.call(this) as number[]).sort(compare);
  },

  with(this: Items, position: number, value: number): Items {
    const whole = Math.trunc(position) || 0;
    if (whole < -this.length || whole >= this.length)
      throw new RangeError(Array.isArray(this) ? `Invalid index : ${position}` : 'Invalid typed array index');
    const copy = methods.slice.call(this);
    copy[whole < 0 ? whole + this.length : whole] = value;
    return copy;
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
    for (const i of inOrder(0, this.length)) {
      const item = this[i];
      if (test.call(receiver, item, i, this)) return item;
    }
    return undefined;
  },

  findLast(this: Items, test: Visitor<unknown>, receiver?: unknown): number | undefined {
    const last = this.length - 1;
    for (const i of inOrder(0, this.length)) {
      const item = this[last - i];
      if (test.call(receiver, item, last - i, this)) return item;
    }
    return undefined;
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

  lastIndexOf(this: Items, wanted: number, ...given: number[]): number {
    const start = given.length > 0 ? given[0] : Infinity;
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
    return compare ? stableSort(this, compare) : heapSort(this);
  },

  filter(this: Items, test: Visitor<unknown>, receiver?: unknown): Items {
    const kept = arrayLike(this, this.length);
    let size = 0;
    for (const i of inOrder(0, this.length)) {
      const item = this[i];
      if (test.call(receiver, item, i, this)) kept[size++] = item;
    }
    return methods.slice.call(kept, 0, size);
  },
};

export const plainMethods = {
  filter(this: Items, test: Visitor<unknown>, receiver?: unknown): Items {
    if (!isShort(this.length)) return typedMethods.filter.call(this, test, receiver);
    const kept: number[] = [];
    for (const i of inOrder(0, this.length)) {
      const item = this[i];
      if (test.call(receiver, item, i, this)) kept.push(item);
    }
    return kept;
  },

  flatMap(this: Items, transform: Visitor<number>, receiver?: unknown): Items {
    return (methods.map.call(this, transform, receiver) as number[]).flat();
  },
};

/** Of plain arrays that change their length at run time. */
export const growingMethods = {
  pushAll(this: number[], items: Items): number {
    for (const i of inOrder(0, items.length)) this.push(items[i]);
    return this.length;
  },

  pop(this: number[]): number | undefined {
    if (this.length === 0) return undefined;
    const last = this[this.length - 1];
    this.length--;
    return last;
  },

  shift(this: number[]): number | undefined {
    if (this.length === 0) return undefined;
    const first = this[0];
    move(this, 0, this, 1, this.length - 1, true);
    this.length--;
    return first;
  },

  splice(this: number[], start: number, wanted: number, ...items: number[]): Items {
    const { length } = this;
    const first = relativeIndex(start, length, 0);
    const removed = methods.slice.call(this, first, first + Math.max(Math.trunc(wanted) || 0, 0));
    const rest = first + removed.length;
    this.push(...items);
    move(this, first + items.length, this, rest, length - rest, items.length <= removed.length);
    for (const i of inOrder(0, items.length)) this[first + i] = items[i];
    this.length -= removed.length;
    return removed;
  },
};

export const bufferMethods = {
  copy(this: Uint8Array, target: Uint8Array, to: number = 0, start: number = 0, end: number = Infinity): number {
    if (to < 0 || start < 0 || end < 0 || start > this.length)
      throw new RangeError('An offset for `copy` is out of range.');
    const source = this.subarray(start, Math.min(end, start + Math.max(target.length - to, 0)));
    copyInto(target, to, source);
    return source.length;
  },
};

export function least(items: Items): number {
  let result = Infinity;
  for (const i of anyOrder(0, items.length)) result = Math.min(result, items[i]);
  return result;
}

export function greatest(items: Items): number {
  let result = -Infinity;
  for (const i of anyOrder(0, items.length)) result = Math.max(result, items[i]);
  return result;
}

/** Each level is inlined, so there are at most `most`. */
export function flatten(target: unknown[], items: unknown[], depth: number, most: number): unknown[] {
  for (const item of items) {
    if (depth <= 0 || !Array.isArray(item)) target.push(item);
    else if (most > 0) flatten(target, item, depth - 1, most - 1);
    else exceedLimit(new RangeError('These arrays nest too deeply for `flat` in a kernel. Write it as a recursion.'));
  }
  return target;
}

export function nothing(): undefined {
  return undefined;
}

export function itself(item: unknown): unknown {
  return item;
}

/** Stands in for a comparator that turns out to be `undefined` as the kernel runs. */
export function compareStrings(a: unknown, b: unknown): number {
  if (typeof a === 'string' && typeof b === 'string') return b < a ? 1 : 0;
  return exceedLimit(new TypeError('The comparator of `sort` is undefined. In a kernel, only strings can do without.'));
}

export function errorText({ name = 'Error', message = '' }: Partial<Error>): string {
  return name === '' ? message : message === '' ? name : `${name}: ${message}`;
}

/** Fills a new array for `from(array.keys())`. */
export function count(target: Items, transform?: (item: number, index: number) => number): Items {
  for (const i of inOrder(0, target.length)) target[i] = transform ? transform(i, i) : i;
  return target;
}

export function swap(items: Items, i: number, j: number): void {
  const kept = items[i];
  items[i] = items[j];
  items[j] = kept;
}

export function copyDisjoint(target: Items, offset: number, source: Items): void {
  for (const i of anyOrder(0, source.length)) target[offset + i] = source[i];
}

export function move(target: Items, to: number, source: Items, from: number, size: number, forwards: boolean): void {
  for (const step of inOrder(0, size)) {
    const i = forwards ? step : size - 1 - step;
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
export function stableSort(items: Items, compare: Comparator): Items {
  return isShort(items.length) ? insertionSort(items, compare) : mergeSort(items, compare);
}

/** `undefined` comes last, and the comparator never sees it. */
function follows(a: number | undefined, b: number | undefined, compare: Comparator): boolean {
  return b !== undefined && (a === undefined || compare(a, b) > 0);
}

function mergeSort(items: Items, compare: Comparator): Items {
  const { length } = items;
  const runs = arrayLike(items, length);
  for (let width = 1; width < length; width *= 2) {
    for (const i of inOrder(0, length)) runs[i] = items[i];
    for (let start = 0; start < length; start += 2 * width) {
      const middle = Math.min(start + width, length);
      const end = Math.min(middle + width, length);
      for (let to = start, left = start, right = middle; to < end; to++) {
        const takesRight = left === middle || (right < end && follows(runs[left], runs[right], compare));
        items[to] = runs[takesRight ? right++ : left++];
      }
    }
  }
  return items;
}

function insertionSort(items: Items, compare: Comparator): Items {
  for (let sorted = 1; sorted < items.length; sorted++) {
    for (let i = sorted; i > 0 && follows(items[i - 1], items[i], compare); i--) swap(items, i - 1, i);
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
