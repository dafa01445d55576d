// The words of version 1 of the format, which docs/bundles.md describes. Bundles outlive releases, so a word here never
// changes its meaning. Where the compiler renames one, the types below fail until the reader translates it.
import { CompileError, DeviceError, OutOfMemoryError } from '../errors.ts';
import type { Query } from '../ir/nodes.ts';
import type { Operator } from '../ir/operators.ts';
import type { ErrorClass, RecipeFunction } from '../ir/recipes.ts';
import type { MachineType, ScalarType, Type } from '../ir/types.ts';

export const FORMAT = 'derecho-bundle';
export const VERSION = 1;

export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json | undefined };

export const BACKEND_NAMES = ['cuda', 'opencl', 'vulkan', 'cpu'] as const;
export const CACHE_PREFERENCES = ['none', 'shared', 'l1', 'equal'] as const;
export const ACCESSES = ['none', 'read', 'write', 'update'] as const;

export const MACHINE_TYPES = ['bool', 'i32', 'u32', 'i64', 'u64', 'f32', 'f64'] as const satisfies MachineType[];
export const SCALAR_TYPES = [...MACHINE_TYPES, 'int', 'big'] as const satisfies ScalarType[];
export const TYPES = [...SCALAR_TYPES, 'array'] as const satisfies Type[];
export const ELEMENTS = ['i8', 'u8', 'i16', 'u16', 'i32', 'u32', 'i64', 'u64', 'f32', 'f64'] as const;

/** Each with the type of its answer. */
export const QUERIES = {
  status: 'array',
  mailbox: 'array',
  programToken: 'f64',
  mayHaveFailed: 'bool',
  launchNumber: 'i32',
  seed: 'int',
} as const satisfies Partial<Record<Query, Type>>;

/** By the number of their operands. */
// oxfmt-ignore
export const OPERATORS: Readonly<Record<number, readonly Operator[]>> = {
  1: [
    'neg', 'abs', 'not', 'clz', 'sqrt', 'floor', 'ceil', 'trunc', 'roundEven', 'wrap', 'convert', 'bitcast',
    'sin', 'cos', 'tan', 'asin', 'acos', 'atan', 'sinh', 'cosh', 'tanh', 'asinh', 'acosh', 'atanh',
    'exp', 'expm1', 'log', 'log2', 'log10', 'log1p', 'cbrt',
  ],
  2: [
    'lt', 'le', 'eq', 'ne', 'add', 'sub', 'mul', 'div', 'rem', 'min', 'max', 'and', 'or', 'xor', 'shl', 'shr',
    'mulHigh', 'copySign', 'divFloor', 'divCeil', 'divTrunc', 'inBounds', 'asIntN', 'asUintN', 'disjoint',
    'atan2', 'pow', 'hypot',
  ],
  3: ['select', 'fma', 'multiplyAdd'],
};

export const FUNCTIONS = [
  'concat',
  'join',
  'toFixed',
  'toPrecision',
  'toExponential',
  'toString',
  'toNumber',
  'isInteger',
  'product',
  'unsigned',
  'signed',
] as const satisfies RecipeFunction[];

export const ERROR_CLASSES = {
  Error,
  EvalError,
  RangeError,
  ReferenceError,
  SyntaxError,
  TypeError,
  URIError,
  CompileError,
  DeviceError,
  OutOfMemoryError,
} as const satisfies Record<string, ErrorClass>;

export function keysOf<T extends object>(table: T): (keyof T & string)[] {
  return Object.keys(table) as (keyof T & string)[];
}
