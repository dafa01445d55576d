// How PTX spells types, constants and operators.
import { InternalError } from '../../errors.ts';
import type { Constant, Operation } from '../../ir/nodes.ts';
import type { Operator } from '../../ir/operators.ts';
import { type Element, isFloat, isSigned, isWide, type Type } from '../../ir/types.ts';
import { bitsOfFloat } from '../float-bits.ts';

const TYPES: Partial<Record<Type | Element, string>> = {
  bool: 'pred',
  i8: 's8',
  u8: 'u8',
  i16: 's16',
  u16: 'u16',
  word: 'u32',
  i32: 's32',
  u32: 'u32',
  i64: 's64',
  u64: 'u64',
  f32: 'f32',
  f64: 'f64',
  array: 'u64',
};

export function missing(what: string): never {
  throw new InternalError(`The PTX emitter met \`${what}\``);
}

export function typeName(type: Type | Element): string {
  return TYPES[type] ?? missing(type);
}

/** The type of instructions that do not care about the meaning of the bits. */
export function bitsName(type: Type): string {
  return type === 'bool' ? 'pred' : `b${typeName(type).slice(1)}`;
}

export function literal({ type, value }: Constant): string {
  if (!isFloat(type)) return String(type === 'bool' ? Number(value) : value);
  const hex = bitsOfFloat(type, value as number).toString(16);
  return type === 'f32' ? `0f${hex.padStart(8, '0')}` : `0d${hex.padStart(16, '0')}`;
}

// An explicit rounding mode keeps the assembler from fusing.
const ON_FLOATS: Partial<Record<Operator, string>> = {
  add: 'add.rn',
  sub: 'sub.rn',
  mul: 'mul.rn',
  div: 'div.rn',
  sqrt: 'sqrt.rn',
  fma: 'fma.rn',
  neg: 'neg',
  abs: 'abs',
  min: 'min.NaN',
  max: 'max.NaN',
  lt: 'setp.lt',
  le: 'setp.le',
  eq: 'setp.eq',
  ne: 'setp.neu',
  approxDiv: 'div.approx.ftz',
  approxSqrt: 'sqrt.approx.ftz',
  approxRsqrt: 'rsqrt.approx.ftz',
  approxExp2: 'ex2.approx',
  approxLog2: 'lg2.approx.ftz',
  approxSin: 'sin.approx.ftz',
  approxCos: 'cos.approx.ftz',
};

const ROUNDINGS: Partial<Record<Operator, string>> = { floor: 'rmi', ceil: 'rpi', trunc: 'rzi', roundEven: 'rni' };

const ON_INTEGERS: Partial<Record<Operator, string>> = {
  add: 'add',
  sub: 'sub',
  mul: 'mul.lo',
  mulHigh: 'mul.hi',
  div: 'div',
  rem: 'rem',
  abs: 'abs',
  min: 'min',
  max: 'max',
  shr: 'shr',
  lt: 'setp.lt',
  le: 'setp.le',
  eq: 'setp.eq',
  ne: 'setp.ne',
};

function conversion(to: Type, from: Type): string {
  if (isFloat(to)) return `cvt${to === 'f64' && from === 'f32' ? '' : '.rn'}.${to}.${typeName(from)}`;
  if (isFloat(from)) return `cvt.rzi.${typeName(to)}.${from}`;
  if (isWide(to) === isWide(from)) return `mov.${bitsName(to)}`;
  return isWide(to) ? (isSigned(from) ? 'cvt.s64.s32' : 'cvt.u64.u32') : 'cvt.u32.u64';
}

/** The instruction, and its source operands in its own order. */
export function instruction({ operator, type, args }: Operation, operands: readonly string[]): [string, ...string[]] {
  const [x, y, z] = operands;
  const source = args[0].type;
  switch (operator) {
    case 'select':
      return [`selp.${typeName(type)}`, y, z, x];
    case 'convert':
      return [conversion(type, source), x];
    case 'bitcast':
      return [`mov.${bitsName(type)}`, x];
    case 'copySign':
      return [`copysign.${type}`, y, x];
    case 'and':
    case 'or':
    case 'xor':
    case 'not':
    case 'shl':
    case 'clz':
      return [`${operator}.${bitsName(type)}`, ...operands];
    default:
  }
  if (!isFloat(source))
    return operator === 'neg'
      ? [`neg.s${typeName(type).slice(1)}`, x]
      : [`${ON_INTEGERS[operator] ?? missing(operator)}.${typeName(source)}`, ...operands];
  if (operator === 'div' && args[0].kind === 'constant' && args[0].value === 1) return [`rcp.rn.${type}`, y];
  const rounding = ROUNDINGS[operator];
  return [
    rounding ? `cvt.${rounding}.${type}.${type}` : `${ON_FLOATS[operator] ?? missing(operator)}.${source}`,
    ...operands,
  ];
}
