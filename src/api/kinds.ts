// The kinds of argument that a kernel may be built for ahead of time.
import type { TypedArrayName } from '../language/arrays.ts';

export const ARRAY_KINDS = {
  'i8[]': 'Int8Array',
  'u8[]': 'Uint8Array',
  'u8clamped[]': 'Uint8ClampedArray',
  'i16[]': 'Int16Array',
  'u16[]': 'Uint16Array',
  'i32[]': 'Int32Array',
  'u32[]': 'Uint32Array',
  'i64[]': 'BigInt64Array',
  'u64[]': 'BigUint64Array',
  'f32[]': 'Float32Array',
  'f64[]': 'Float64Array',
} as const satisfies Record<string, TypedArrayName>;

export type ArrayKind = keyof typeof ARRAY_KINDS;
export type ScalarKind = 'integer' | 'number' | 'boolean' | 'u64';

/**
 * A typed array; an `'integer'`, which is a whole number; any `'number'`; a `'boolean'`; a `'u64'`, which is a BigInt
 * from 0 to 2^64 - 1; or one `{ value }`, which becomes a constant.
 */
export type ArgumentKind = ArrayKind | ScalarKind | { readonly value: number | boolean | string };

export const KIND_NAMES: readonly (ArrayKind | ScalarKind)[] = [
  ...(Object.keys(ARRAY_KINDS) as ArrayKind[]),
  'integer',
  'number',
  'boolean',
  'u64',
];

export function isArrayKind(kind: ArgumentKind): kind is ArrayKind {
  return typeof kind === 'string' && Object.hasOwn(ARRAY_KINDS, kind);
}

export function arrayKindOf(type: TypedArrayName): ArrayKind {
  return (Object.keys(ARRAY_KINDS) as ArrayKind[]).find((kind) => ARRAY_KINDS[kind] === type)!;
}

export function isArgumentKind(kind: unknown): kind is ArgumentKind {
  if (typeof kind !== 'object' || kind === null) return KIND_NAMES.includes(kind as ScalarKind);
  return 'value' in kind && ['number', 'boolean', 'string'].includes(typeof kind.value);
}

/** For example `(f32[], number, "sum")`. */
export function describeKinds(kinds: readonly ArgumentKind[]): string {
  const names = kinds.map((kind) => {
    if (typeof kind === 'string') return kind;
    return typeof kind.value === 'string' ? JSON.stringify(kind.value) : String(kind.value);
  });
  return `(${names.join(', ')})`;
}
