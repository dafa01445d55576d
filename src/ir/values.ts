// Making and recognising values.
import type { Allocate, Constant, Index, Input, Label, Local, Operation, Value } from './nodes.ts';
import type { Operator } from './operators.ts';
import { ELEMENT_BYTES, isWide, type Literal, type ScalarType, type Space, type Type } from './types.ts';

let lastId = 0;

export function freshId(): number {
  return ++lastId;
}

export function constant(type: ScalarType, value: Literal): Constant {
  if (type === 'bool') return { kind: 'constant', type, value: Boolean(value) };
  if (type === 'big' || isWide(type)) return { kind: 'constant', type, value: BigInt(value) };
  return { kind: 'constant', type, value: type === 'f32' ? Math.fround(Number(value)) : Number(value) };
}

export const TRUE = constant('bool', true);
export const FALSE = constant('bool', false);

export function int(value: number): Constant {
  return constant('int', value);
}

export const i32 = (value: number | bigint): Constant => constant('i32', value);
export const u32 = (value: number | bigint): Constant => constant('u32', value);
export const i64 = (value: number | bigint): Constant => constant('i64', value);
export const f32 = (value: number | bigint): Constant => constant('f32', value);
export const f64 = (value: number | bigint): Constant => constant('f64', value);

export function input(type: Type, slot: number, name: string, bounds?: Input['bounds']): Input {
  return { kind: 'input', id: freshId(), type, slot, name, bounds };
}

export function newIndex(type: ScalarType): Index {
  return { kind: 'index', id: freshId(), type };
}

export function newLocal(type: Type, name: string): Local {
  return { id: freshId(), type, name };
}

export function newLabel(): Label {
  return { id: freshId() };
}

/** Equal for the same value, and for equal constants. */
export function keyOf(value: Value): string {
  if (value.kind !== 'constant') return String(value.id);
  return `${value.type}:${Object.is(value.value, -0) ? '-0' : value.value}`;
}

export function same(a: Value, b: Value): boolean {
  return (
    a === b || (a.kind === 'constant' && b.kind === 'constant' && a.type === b.type && Object.is(a.value, b.value))
  );
}

export function isConstant(value: Value, literal: number | boolean): boolean {
  if (value.kind !== 'constant') return false;
  return Object.is(typeof value.value === 'bigint' ? Number(value.value) : value.value, literal);
}

/** The value of a constant that is held as a number. */
export function numberOf(value: Value): number | undefined {
  return value.kind === 'constant' && typeof value.value === 'number' ? value.value : undefined;
}

/** The value as an operation, if it applies one of these operators. */
export function match(value: Value, ...operators: Operator[]): Operation | undefined {
  return value.kind === 'operation' && operators.includes(value.operator) ? value : undefined;
}

/** The host's `int` that an integer of device code stands for, if it is one. */
export function hostInteger(value: Value): Value | undefined {
  if (value.kind === 'constant') return int(Number(value.value));
  const source = match(value, 'convert')?.args[0];
  return source?.type === 'int' ? source : undefined;
}

export function scalarTypeOf(value: Value | Local): ScalarType {
  return value.type as ScalarType;
}

/** What an array is called in reports. */
export function arrayName(array: Value): string {
  if (array.kind === 'get') return array.local.name;
  return array.kind === 'input' || array.kind === 'allocate' ? array.name : 'array';
}

/** The size of an array, rounded up to a multiple of `alignment`. Infinite unless its length is a constant. */
export function allocatedBytes({ length, element }: Allocate, alignment: number = 1): number {
  return Math.ceil(((numberOf(length) ?? Infinity) * ELEMENT_BYTES[element]) / alignment) * alignment;
}

export const STACK_NAME = 'stack';

/** Whether the array holds the frames of recursions. */
export function isStack(array: Value): boolean {
  return array.kind === 'allocate' && array.name === STACK_NAME && array.element === 'u32';
}

export function spaceOf(array: Value): Space {
  return array.kind === 'allocate' ? array.space : 'global';
}

/** Whether the whole device can see the array. */
export function isGlobal(array: Value): boolean {
  return spaceOf(array) === 'global';
}

/** Whether two arrays might share a byte, judging by where they come from. */
export function mayOverlap(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (!isGlobal(a) || !isGlobal(b)) return false;
  return a.kind === 'get' || b.kind === 'get' || (a.kind === 'input' && b.kind === 'input');
}

/** Keeps an offset in bytes within the 32 bits that instructions have for it. */
const MAX_OFFSET = 2 ** 20;

const isSmall = (value: Value): boolean => value.kind === 'constant' && Math.abs(Number(value.value)) < MAX_OFFSET;

/** An index as a value plus a constant. This is exact because signed sums never overflow. */
export function splitConstant(index: Value): [variable: Value | undefined, offset: number] {
  if (isSmall(index)) return [undefined, Number((index as Constant).value)];
  const sum = match(index, 'add', 'sub');
  const side = sum?.args.findLastIndex(isSmall) ?? -1;
  if (!sum || side < 0 || (side === 0 && sum.operator === 'sub')) return [index, 0];
  return [sum.args[1 - side], Number((sum.args[side] as Constant).value) * (sum.operator === 'add' ? 1 : -1)];
}
