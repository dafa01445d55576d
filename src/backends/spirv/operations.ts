// How SPIR-V spells the operators.
import type { Operation, Value } from '../../ir/nodes.ts';
import { isComparison, type Operator } from '../../ir/operators.ts';
import { type Float, isFloat, isSigned, isWide, type ScalarType, type Type } from '../../ir/types.ts';
import type { FunctionWriter } from './function.ts';
import { type Enumerant, ENUMS, type Opcode } from './grammar.ts';
import { type Id, missing } from './module.ts';

type Spelling = Opcode | Enumerant<'Glsl'>;
type Table = Partial<Record<Operator, Spelling>>;

const ON_BOOLEANS: Table = { and: 'LogicalAnd', or: 'LogicalOr', xor: 'LogicalNotEqual', not: 'LogicalNot' };

const ON_FLOATS: Table = {
  add: 'FAdd',
  sub: 'FSub',
  mul: 'FMul',
  div: 'FDiv',
  neg: 'FNegate',
  abs: 'FAbs',
  sqrt: 'Sqrt',
  fma: 'Fma',
  floor: 'Floor',
  ceil: 'Ceil',
  trunc: 'Trunc',
  roundEven: 'RoundEven',
  lt: 'FOrdLessThan',
  le: 'FOrdLessThanEqual',
  eq: 'FOrdEqual',
  ne: 'FUnordNotEqual',
  approxDiv: 'FDiv',
  approxSqrt: 'Sqrt',
  approxRsqrt: 'InverseSqrt',
  approxExp2: 'Exp2',
  approxLog2: 'Log2',
  approxSin: 'Sin',
  approxCos: 'Cos',
};

const ON_INTEGERS: Table = {
  add: 'IAdd',
  sub: 'ISub',
  mul: 'IMul',
  neg: 'SNegate',
  and: 'BitwiseAnd',
  or: 'BitwiseOr',
  xor: 'BitwiseXor',
  not: 'Not',
  shl: 'ShiftLeftLogical',
  eq: 'IEqual',
  ne: 'INotEqual',
};

const ON_SIGNED: Table = {
  ...ON_INTEGERS,
  div: 'SDiv',
  abs: 'SAbs',
  min: 'SMin',
  max: 'SMax',
  shr: 'ShiftRightArithmetic',
  lt: 'SLessThan',
  le: 'SLessThanEqual',
};

const ON_UNSIGNED: Table = {
  ...ON_INTEGERS,
  div: 'UDiv',
  rem: 'UMod',
  min: 'UMin',
  max: 'UMax',
  shr: 'ShiftRightLogical',
  lt: 'ULessThan',
  le: 'ULessThanEqual',
};

function tableFor(type: Type): Table {
  if (type === 'bool') return ON_BOOLEANS;
  return isFloat(type) ? ON_FLOATS : isSigned(type) ? ON_SIGNED : ON_UNSIGNED;
}

const isGlsl = (spelling: Spelling): spelling is Enumerant<'Glsl'> => spelling in ENUMS.Glsl;

export function convert(fn: FunctionWriter, to: ScalarType, from: Type, value: Id): Id {
  if (isFloat(to))
    return fn.compute(isFloat(from) ? 'FConvert' : isSigned(from) ? 'ConvertSToF' : 'ConvertUToF', to, value);
  if (isFloat(from)) return fn.compute(isSigned(to) ? 'ConvertFToS' : 'ConvertFToU', to, value);
  return isWide(to) === isWide(from) ? value : fn.compute(isSigned(from) ? 'SConvert' : 'UConvert', to, value);
}

function withSign(fn: FunctionWriter, type: Float, magnitude: Id, sign: Id): Id {
  const [bits, signBit] = type === 'f32' ? (['u32', 1n << 31n] as const) : (['u64', 1n << 63n] as const);
  const masked = (value: Id, mask: bigint): Id =>
    fn.compute('BitwiseAnd', bits, fn.compute('Bitcast', bits, value), fn.module.constant(bits, mask));
  const size = masked(magnitude, signBit - 1n);
  return fn.compute('Bitcast', type, fn.compute('BitwiseOr', bits, size, masked(sign, signBit)));
}

export function writeOperation(
  fn: FunctionWriter,
  { operator, type, args }: Pick<Operation, 'operator' | 'type' | 'args'>,
  idOf: (value: Value) => Id,
): Id {
  const { module } = fn;
  const operands = args.map(idOf);
  const [x, y] = operands;
  const source = args[0].type;
  switch (operator) {
    case 'select':
      return fn.compute('Select', type, ...operands);
    case 'convert':
      return convert(fn, type, source, x);
    case 'bitcast':
      return isFloat(type) === isFloat(source) ? x : fn.compute('Bitcast', type, x);
    case 'copySign':
      return withSign(fn, type as Float, x, y);
    case 'misalignment':
      return fn.compute('BitwiseAnd', type, convert(fn, type, 'u64', x), fn.u32(7));
    case 'clz':
      return fn.compute('ISub', type, fn.u32(31), fn.glsl('FindUMsb', type, x));
    case 'mulHigh': {
      const halves = module.derivedType('TypeStruct', module.type(type), module.type(type));
      return fn.compute('CompositeExtract', type, fn.compute('UMulExtended', halves, x, y), 1);
    }
    default:
  }
  // Vulkan leaves `SRem` undefined for negative operands.
  if (operator === 'rem' && isSigned(type))
    return fn.compute('ISub', type, x, fn.compute('IMul', type, fn.compute('SDiv', type, x, y), y));
  const spelling = tableFor(source)[operator] ?? missing(`${operator} of ${source}`);
  const result = isGlsl(spelling) ? fn.glsl(spelling, type, ...operands) : fn.compute(spelling, type, ...operands);
  const isStrict = isFloat(source) && !isComparison(operator) && !operator.startsWith('approx');
  return isStrict ? module.decorate(result, 'NoContraction') : result;
}
