// The primitives that JSON lacks, and the long strings that a bundle keeps once.
import type { Constant } from '../ir/nodes.ts';
import { isWide, type Literal } from '../ir/types.ts';
import { constant } from '../ir/values.ts';
import { TYPED_ARRAY_CLASSES, type TypedArray, type TypedArrayName } from '../language/arrays.ts';
import { type Json, SCALAR_TYPES } from './format.ts';
import type { Part } from './part.ts';

export type Primitive = undefined | null | boolean | number | bigint | string;

export const LITERAL_HEADS = ['undefined', 'number', 'bigint'] as const;

export function isPrimitive(value: unknown): value is Primitive {
  return value === null || !['object', 'function', 'symbol'].includes(typeof value);
}

export function writeLiteral(value: Primitive): Json {
  if (value === undefined) return ['undefined'];
  if (typeof value === 'bigint') return ['bigint', String(value)];
  if (Object.is(value, -0)) return ['number', '-0'];
  return typeof value === 'number' && !Number.isFinite(value) ? ['number', String(value)] : value;
}

export function readLiteral(part: Part): Primitive {
  if (part.isPresent && isPrimitive(part.json)) return part.json;
  switch (part.head(LITERAL_HEADS)) {
    case 'undefined':
      return undefined;
    case 'number':
      return Number(part.tuple(2)[1].oneOf(['-0', 'NaN', 'Infinity', '-Infinity']));
    case 'bigint':
      return BigInt(part.tuple(2)[1].matching(/^-?\d+$/, 'decimal digits'));
  }
}

export function readConstant(part: Part): Constant {
  const [head, given] = part.tuple(2);
  const [type, literal] = [head.oneOf(SCALAR_TYPES), readLiteral(given)];
  const wanted = type === 'bool' ? 'boolean' : type === 'big' || isWide(type) ? 'bigint' : 'number';
  return typeof literal === wanted ? constant(type, literal as Literal) : given.reject(`a ${wanted}`);
}

/** Code and tables, which the rest of a bundle names by position. */
export class Blobs {
  readonly #positions = new Map<string, number>();

  get all(): string[] {
    return [...this.#positions.keys()];
  }

  add(data: string | TypedArray): number {
    const text =
      typeof data === 'string' ? data : Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString('base64');
    if (!this.#positions.has(text)) this.#positions.set(text, this.#positions.size);
    return this.#positions.get(text)!;
  }
}

export function readElements(blob: Part, type: TypedArrayName): TypedArray {
  const Class = TYPED_ARRAY_CLASSES[type];
  const bytes = Buffer.from(blob.text(), 'base64');
  // Node passes over whatever is not base64.
  if (bytes.toString('base64') !== blob.json || bytes.length % Class.BYTES_PER_ELEMENT !== 0)
    blob.reject(`the elements of a ${type} in base64`);
  return new Class(new Uint8Array(bytes).buffer);
}
