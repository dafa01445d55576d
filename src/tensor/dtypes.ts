// The types of a tensor's elements, and which of them an operation on several gives.
import { TYPED_ARRAY_CLASSES, type TypedArrayName } from '../language/arrays.ts';
import { brief } from '../support/messages.ts';

export type DType =
  | 'f32'
  | 'f64'
  | 'f16'
  | 'bf16'
  | 'i8'
  | 'u8'
  | 'i16'
  | 'u16'
  | 'i32'
  | 'u32'
  | 'i64'
  | 'u64'
  | 'bool';

interface DTypeFacts {
  /** What holds its elements. Those of `f16` and `bf16` are bits. */
  readonly array: TypedArrayName;
  readonly kind: 'float' | 'signed' | 'unsigned' | 'bool';
}

export const DTYPES: Readonly<Record<DType, DTypeFacts>> = {
  f32: { array: 'Float32Array', kind: 'float' },
  f64: { array: 'Float64Array', kind: 'float' },
  i8: { array: 'Int8Array', kind: 'signed' },
  u8: { array: 'Uint8Array', kind: 'unsigned' },
  i16: { array: 'Int16Array', kind: 'signed' },
  u16: { array: 'Uint16Array', kind: 'unsigned' },
  i32: { array: 'Int32Array', kind: 'signed' },
  u32: { array: 'Uint32Array', kind: 'unsigned' },
  i64: { array: 'BigInt64Array', kind: 'signed' },
  u64: { array: 'BigUint64Array', kind: 'unsigned' },
  f16: { array: 'Uint16Array', kind: 'float' },
  bf16: { array: 'Uint16Array', kind: 'float' },
  bool: { array: 'Uint8Array', kind: 'bool' },
};

export const isFloat = (dtype: DType): boolean => DTYPES[dtype].kind === 'float';
export const isHalf = (dtype: DType): dtype is 'f16' | 'bf16' => dtype === 'f16' || dtype === 'bf16';
export const isInteger = (dtype: DType): boolean => !isFloat(dtype) && dtype !== 'bool';
/** Whether its elements are BigInts. */
export const isBig = (dtype: DType): boolean => dtype === 'i64' || dtype === 'u64';
export const bytesOf = (dtype: DType): number => TYPED_ARRAY_CLASSES[DTYPES[dtype].array].BYTES_PER_ELEMENT;

export function checkDType(dtype: unknown): DType {
  if (typeof dtype === 'string' && Object.hasOwn(DTYPES, dtype)) return dtype as DType;
  throw new TypeError(`${brief(dtype)} is not a dtype. These are: ${Object.keys(DTYPES).join(', ')}.`);
}

export function dtypeOfArray(array: TypedArrayName): DType {
  return (Object.keys(DTYPES) as DType[]).find((dtype) => DTYPES[dtype].array === array) ?? 'u8';
}

/** The type in which fractions of such elements are computed. */
export const floatFor = (dtype: DType): 'f32' | 'f64' => (dtype === 'f64' ? 'f64' : 'f32');

/** The least and the greatest element of an integer type. */
export function limitsOf(dtype: DType): readonly [min: bigint, max: bigint] {
  const values = 1n << BigInt(8 * bytesOf(dtype));
  return DTYPES[dtype].kind === 'signed' ? [-values / 2n, values / 2n - 1n] : [0n, values - 1n];
}

/** The type that arithmetic on both has, if any. A float keeps its width beside an integer. */
export function promote(a: DType, b: DType): DType | undefined {
  if (isFloat(a) || isFloat(b)) return a === 'f64' || b === 'f64' ? 'f64' : 'f32';
  if (a === b || b === 'bool') return a;
  if (a === 'bool') return b;
  if (DTYPES[a].kind === DTYPES[b].kind) return bytesOf(a) > bytesOf(b) ? a : b;
  const [signed, unsigned] = DTYPES[a].kind === 'signed' ? [a, b] : [b, a];
  return unsigned === 'u64' ? undefined : (`i${8 * Math.max(bytesOf(signed), 2 * bytesOf(unsigned))}` as DType);
}
