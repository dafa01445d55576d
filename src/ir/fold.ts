// The identities that the builder applies to each operation as it is made. All are exact for NaN and -0.
import type { Builder } from './builder.ts';
import { implementation } from './evaluate.ts';
import type { Constant, Value } from './nodes.ts';
import type { Operator } from './operators.ts';
import { isFloat, isMachineInteger, isWide, type Literal, type ScalarType, type Type } from './types.ts';
import { constant, FALSE, int, isConstant, match, mayOverlap, numberOf, same, TRUE } from './values.ts';

/** A wider BigInt is slow to compute or beyond V8, so it waits until a call gets to it. */
const MOST_FOLDED_BITS = 2 ** 22;

export function fold(b: Builder, operator: Operator, type: ScalarType, args: readonly Value[]): Value | undefined {
  if (args.every((arg): arg is Constant => arg.kind === 'constant')) {
    if (type === 'big' && isHuge(operator, args)) return undefined;
    const value = implementation(operator, args[0].type, type)?.(...args.map((arg) => arg.value));
    // A constant cannot hold the payload of a NaN.
    if (value !== undefined && !(operator === 'bitcast' && Number.isNaN(value))) return constant(type, value);
  }
  const [x, y, z] = args;
  switch (operator) {
    case 'add':
      return isAdditiveIdentity(y, x) ? x : isAdditiveIdentity(x, y) ? y : undefined;
    case 'sub':
    case 'shl':
    case 'shr':
      return isConstant(y, 0) ? x : undefined;
    case 'mul':
      return isConstant(y, 1) ? x : isConstant(x, 1) ? y : undefined;
    case 'div':
      return isFloat(type) ? divideByPowerOfTwo(b, x, y) : isConstant(y, 1) ? x : undefined;
    case 'divFloor':
    case 'divCeil':
    case 'divTrunc':
      return isConstant(y, 1) ? x : undefined;
    case 'min':
    case 'max':
      return same(x, y) ? x : undefined;
    case 'and':
    case 'or':
    case 'xor':
      return foldLogic(operator, x, y) ?? foldLogic(operator, y, x);
    case 'not':
      return foldNot(b, x);
    case 'eq':
    case 'ne':
      return foldEquality(b, operator, x, y);
    case 'select':
      return foldSelect(b, x, y, z);
    case 'convert':
      return foldConvert(b, type, x);
    case 'wrap':
      return foldWrap(b, x);
    case 'disjoint':
      return mayOverlap(x, y) ? undefined : TRUE;
    default:
      return undefined;
  }
}

const bitsOf = (value: Literal): number => 4 * value.toString(16).length;

function isHuge(operator: Operator, args: readonly Constant[]): boolean {
  const [x, y] = args.map(({ value }) => value);
  if (typeof x !== 'bigint' || x === 0n || y === undefined) return false;
  const growth: Partial<Record<Operator, () => number>> = {
    shl: () => Number(y),
    shr: () => -Number(y),
    mul: () => bitsOf(x) + bitsOf(y),
    pow: () => (x === 1n || x === -1n ? 0 : bitsOf(x) * Number(y)),
    asUintN: () => (x < 0n ? Number(y) : 0),
  };
  return (growth[operator]?.() ?? 0) > MOST_FOLDED_BITS;
}

function isAdditiveIdentity(zero: Value, other: Value): boolean {
  if (isConstant(zero, -0)) return true;
  // -0 + 0 is 0, so adding 0 changes a number that may be -0.
  const neverNegativeZero = other.type !== 'int' && !isFloat(other.type);
  return isConstant(zero, 0) && neverNegativeZero;
}

function divideByPowerOfTwo(b: Builder, dividend: Value, divisor: Value): Value | undefined {
  const by = numberOf(divisor);
  // A quotient of integers keeps its form, for the rounding that may follow.
  if (by === undefined || asInt(dividend) !== undefined) return undefined;
  const exponent = Math.round(Math.log2(Math.abs(by)));
  if (Math.abs(exponent) > 100 || 2 ** exponent !== Math.abs(by)) return undefined;
  return b.op('mul', dividend, constant(dividend.type as ScalarType, 1 / by));
}

function foldLogic(operator: 'and' | 'or' | 'xor', x: Value, y: Value): Value | undefined {
  const isZero = isConstant(y, 0) || isConstant(y, false);
  if (operator === 'xor') return isZero ? x : undefined;
  if (same(x, y)) return x;
  if (isZero) return operator === 'and' ? y : x;
  if (isConstant(y, true) || isConstant(y, -1)) return operator === 'and' ? x : y;
  return undefined;
}

function foldNot(b: Builder, x: Value): Value | undefined {
  if (x.kind !== 'operation') return undefined;
  if (x.operator === 'not') return x.args[0];
  if (x.operator === 'eq' || x.operator === 'ne') return b.op(x.operator === 'eq' ? 'ne' : 'eq', ...x.args);
  return undefined;
}

function foldEquality(b: Builder, operator: 'eq' | 'ne', x: Value, y: Value): Value | undefined {
  if (x.type === 'bool') return operator === 'ne' ? b.op('xor', x, y) : b.op('not', b.op('xor', x, y));
  if (same(x, y) && x.type !== 'int' && !isFloat(x.type)) return constant('bool', operator === 'eq');
  const choice = match(x, 'select');
  if (choice === undefined || y.kind !== 'constant') return undefined;
  const [condition, first, second] = choice.args;
  if (first.kind !== 'constant' || second.kind !== 'constant') return undefined;
  return b.select(condition, b.op(operator, first, y), b.op(operator, second, y));
}

function foldSelect(b: Builder, condition: Value, x: Value, y: Value): Value | undefined {
  if (condition.kind === 'constant') return condition.value ? x : y;
  if (same(x, y)) return x;
  const negated = match(condition, 'not');
  if (negated) return b.select(negated.args[0], y, x);
  if (x.type !== 'bool') return undefined;
  if (same(x, TRUE) || x === condition) return b.op('or', condition, y);
  if (same(y, FALSE) || y === condition) return b.op('and', condition, x);
  if (same(x, FALSE)) return b.op('and', b.op('not', condition), y);
  if (same(y, TRUE)) return b.op('or', b.op('not', condition), x);
  return undefined;
}

const HOLDS: Partial<Record<Type, readonly Type[]>> = {
  f64: ['f32', 'int', 'i32', 'u32'],
  int: ['f32', 'f64', 'i32', 'u32'],
  i64: ['i32', 'u32'],
  big: ['i32', 'u32', 'i64', 'u64'],
};

function foldConvert(b: Builder, type: ScalarType, x: Value): Value | undefined {
  if (x.type === type) return x;
  const [condition, ...arms] = match(x, 'select')?.args ?? [];
  if (isFloat(type) && condition && arms.every(({ kind }) => kind === 'constant')) {
    return b.select(condition, b.convert(type, arms[0]), b.convert(type, arms[1]));
  }
  if (type === 'int') {
    const rounded = match(x, 'floor', 'ceil', 'trunc');
    const quotient = rounded && integerQuotient(rounded.args[0]);
    const operator = rounded?.operator === 'floor' ? 'divFloor' : rounded?.operator === 'ceil' ? 'divCeil' : 'divTrunc';
    if (quotient) return b.op(operator, ...quotient);
  }
  const source = match(x, 'convert')?.args[0];
  if (source === undefined) return undefined;
  // Range analysis and the rule above find integers by their conversion from `int`.
  if (x.type === 'int' && type === 'f64' && !isFloat(source.type)) return undefined;
  const keptValue = HOLDS[x.type]?.includes(source.type) ?? false;
  const keptLowBits = [source.type, x.type, type].every(isMachineInteger) && (isWide(x.type) || !isWide(type));
  return keptValue || keptLowBits ? b.convert(type, source) : undefined;
}

function foldWrap(b: Builder, x: Value): Value | undefined {
  if (isMachineInteger(x.type)) return b.convert('i32', x);
  const quotient = integerQuotient(x);
  if (quotient) return b.op('wrap', b.op('divTrunc', ...quotient));
  const source = match(x, 'convert')?.args[0];
  return source && HOLDS[x.type]?.includes(source.type) ? b.op('wrap', source) : undefined;
}

function asInt(value: Value): Value | undefined {
  if (value.type !== 'f64') return undefined;
  const literal = numberOf(value);
  if (literal !== undefined) return Number.isInteger(literal) ? int(literal) : undefined;
  const source = match(value, 'convert')?.args[0];
  return source?.type === 'int' ? source : undefined;
}

/** The operands of an f64 division of two `int`s. */
export function integerQuotient(value: Value): [dividend: Value, divisor: Value] | undefined {
  const [dividend, divisor] = match(value, 'div')?.args.map(asInt) ?? [];
  return dividend && divisor ? [dividend, divisor] : undefined;
}
