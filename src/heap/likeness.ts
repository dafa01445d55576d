import { type TypedArrayName, typedArrayName } from '../language/arrays.ts';
import type { Key } from './keys.ts';

export type Prototype = object | null;

/** What decides whether objects belong together. */
export interface Likeness {
  readonly kind: 'record' | 'array' | TypedArrayName;
  readonly prototype: Prototype;
  /** Plain objects have only their keys to tell them apart. */
  readonly keys: string;
  /** The kernel declares the class, and `prototype` only stands for it. */
  readonly isLocal?: boolean;
}

export const ARRAYS: Likeness = { kind: 'array', prototype: Array.prototype, keys: '' };

export function recordsLike(prototype: Prototype, keys: readonly Key[]): Likeness {
  const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
  const names = isPlain ? keys.filter((key) => typeof key === 'string').toSorted() : [];
  return { kind: 'record', prototype, keys: names.join() };
}

export function likenessOf(object: object): Likeness {
  const prototype: Prototype = Object.getPrototypeOf(object);
  const kind = Array.isArray(object) ? 'array' : typedArrayName(object);
  return kind ? { kind, prototype, keys: '' } : recordsLike(prototype, Object.keys(object));
}

export function areAlike(a: Likeness, b: Likeness): boolean {
  return a.kind === b.kind && a.prototype === b.prototype && a.keys === b.keys;
}
