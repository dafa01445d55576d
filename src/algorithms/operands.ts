// The arrays and callbacks that the algorithms take.
import {
  DeferredArray,
  holdsBits,
  resolveArray,
  TYPED_ARRAY_CLASSES,
  type TypedArray,
  type TypedArrayName,
  typedArrayName,
} from '../language/arrays.ts';
import { type DeviceArray, Resident } from '../runtime/device-array.ts';
import { requireAttached } from '../runtime/host-arrays.ts';
import { brief } from '../support/messages.ts';

/** A typed array, a device array, or a tensor. */
export type AlgorithmArray<T extends TypedArray = TypedArray> = T | DeviceArray<T> | DeferredArray;

/** What its callbacks are given: `number` or `bigint`. */
export type ElementOf<Array> = Array extends { readonly [index: number]: infer Element } ? Element : number;

type Fresh<T extends TypedArray> = InstanceType<(typeof TYPED_ARRAY_CLASSES)[T[typeof Symbol.toStringTag]]>;

/** A new array of the same elements, in the same kind of memory. */
export type ResultArray<Array> = Array extends TypedArray
  ? Fresh<Array>
  : Array extends DeviceArray
    ? Array
    : DeviceArray;

/** Any array, as a kernel sees it. BigInts are typed as numbers too, and only a callback computes with them. */
export interface Items {
  readonly length: number;
  readonly BYTES_PER_ELEMENT: number;
  [index: number]: number;
  set(source: Items): void;
  subarray(start: number, end: number): Items;
}

export interface ItemsClass {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): Items;
}

export type Combine = (a: number, b: number) => number;

/** Positions and counts are kept in 32 bits. */
const MAX_COUNT = 2 ** 32 - 1;

export const typeOf = (array: Items): TypedArrayName => typedArrayName(array)!;

export const classNamed = (type: TypedArrayName): ItemsClass => TYPED_ARRAY_CLASSES[type] as unknown as ItemsClass;

export const classOf = (array: Items): ItemsClass => classNamed(typeOf(array));

export const holdsBigInts = (array: Items): boolean => typeOf(array).startsWith('Big');

/** `role` names it in errors, as in "The array to sort". */
export function operand(value: unknown, role: string, isWritten: boolean = false): Items {
  if (value instanceof DeferredArray && value[holdsBits])
    throw new TypeError(`${role} has a type that is only for storage. Convert it with cast('f32').`);
  const array = value instanceof DeferredArray ? value[resolveArray](isWritten) : value;
  if (!typedArrayName(array))
    throw new TypeError(`${role} must be a typed array or a device array, not ${brief(value)}.`);
  if (array instanceof Resident) array.requireAlive(role);
  else requireAttached(array as TypedArray, role);
  return array as Items;
}

/**
 * The option `out`, if it is given. `type` and `length` are what it must have, where that is known. Take it before the
 * inputs, since a tensor that is written may move to other memory.
 */
export function output(
  value: unknown,
  type?: TypedArrayName,
  length?: number,
  role: string = '`out`',
): Items | undefined {
  if (value === undefined) return undefined;
  const out = operand(value, role, true);
  if (type && typeOf(out) !== type) throw new TypeError(`${role} must be of the type ${type}, not ${typeOf(out)}.`);
  if (length !== undefined && out.length !== length)
    throw new RangeError(`${role} must have the length ${length}, not ${out.length}.`);
  return out;
}

export function requireCallback(value: unknown, role: string): void {
  if (typeof value !== 'function') throw new TypeError(`${role} must be a function, not ${brief(value)}.`);
}

export function requireCountable({ length }: Items, role: string): void {
  if (length > MAX_COUNT) throw new RangeError(`${role} may have ${MAX_COUNT} elements, and has ${length}.`);
}

/** Options may take the place of the optional argument that stands before them. */
export function argumentAndOptions<Options>(argument: unknown, options: Options | undefined): [unknown, Options] {
  if (options !== undefined) return [argument, options];
  return argument?.constructor === Object ? [undefined, argument as Options] : [argument, {} as Options];
}
