// What the prelude needs beyond the language. Like the prelude, these are compiled and never run.
import { InternalError } from '../../errors.ts';
import type { HashTable } from '../../heap/hash-tables.ts';

/** Any array. The prelude moves elements without looking at them, so they are typed as numbers. */
export interface Items {
  readonly length: number;
  [index: number]: number;
}

export function compiledOnly(): never {
  throw new InternalError('An intrinsic was called as JavaScript');
}

/** A range that is parallel where that pays. */
export const anyOrder: (start: number, end: number) => Iterable<number> = () => compiledOnly();

/** A serial range that is unrolled if it is short, whatever its body. */
export const inOrder: (start: number, end: number) => Iterable<number> = () => compiledOnly();

/** A new array of the same class, whose elements are yet to be written. */
export const arrayLike: (model: Items, length: number) => Items = () => compiledOnly();

/** Undefined for an index that is outside, and for a hole. */
export const itemAt: (items: Items, index: number) => number | undefined = () => compiledOnly();

/** A position as `slice` reads it: counted from the end if negative, and kept within the array. */
export const relativeIndex: (position: number | undefined, length: number, fallback: number) => number = () =>
  compiledOnly();

/** Copies all of `source`, which may overlap the target. */
export const copyInto: (target: Items, offset: number, source: Items) => void = () => compiledOnly();

/** How many elements `slice` takes. */
export const sliceLength: (length: number, start?: number, end?: number) => number = () => compiledOnly();

/** Whether an array of this length, made here, is sure to be short. Known at compile time. */
export const isShort: (length: number) => boolean = () => compiledOnly();

/** Of a Map or Set that is read, and of one that is about to change. */
export const tableOf: (collection: unknown) => HashTable = () => compiledOnly();
export const changedTableOf: (collection: unknown) => HashTable = () => compiledOnly();

/** Ends the call. JavaScript would throw nothing here, so no `catch` or `finally` may see the error. */
export const exceedLimit: (error: Error) => never = () => compiledOnly();
