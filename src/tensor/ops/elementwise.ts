// Brings the operands of an elementwise operation to one shape, dtype and device.
import { brief } from '../../support/messages.ts';
import { type DType, floatFor, isBig, isFloat, isHalf, isInteger, limitsOf, promote } from '../dtypes.ts';
import { constant, type ElementFunction, Expression, retyped, type TensorType } from '../expression.ts';
import { broadcastShapes, checkAxis } from '../shapes.ts';
import type { Operation } from './operation.ts';
import { broadcastTo } from './views.ts';

/** A plain value takes the dtype of the tensor beside it, if it can. */
export type Operand = Expression | number | bigint | boolean;

const isExpression = (operand: Operand): operand is Expression => typeof operand === 'object';

export function requireOneDevice(name: string, [first, ...others]: readonly Expression[]): void {
  const other = others.find(({ device }) => device !== first.device);
  if (other)
    throw new TypeError(
      `${name} cannot take tensors on ${first.device.id} and ${other.device.id}. Move one with .to(device).`,
    );
}

export function requireDType(
  name: string,
  role: string,
  { dtype }: Expression,
  wanted: 'bool' | 'float' | 'integer',
): void {
  if (wanted === 'bool' ? dtype === 'bool' : wanted === 'float' ? isFloat(dtype) : isInteger(dtype)) return;
  throw new TypeError(`${name} takes ${wanted} ${role}, not ${dtype}. Convert with .cast(dtype).`);
}

export function commonDType(name: string, tensors: readonly Expression[]): DType {
  // A float holds integers that no integer type holds together, wherever it stands.
  const first = tensors.find(({ dtype }) => isFloat(dtype)) ?? tensors[0];
  return tensors.reduce((common: DType, { dtype }) => {
    const promoted = promote(common, dtype);
    if (!promoted) throw new TypeError(`${name} cannot take ${common} and ${dtype}: no dtype holds both. Cast one.`);
    return promoted;
  }, first.dtype);
}

export function fits(value: number | bigint, dtype: DType): boolean {
  if (isFloat(dtype)) return true;
  const [min, max] = dtype === 'bool' ? [0, 1] : limitsOf(dtype);
  return (typeof value === 'bigint' || Number.isInteger(value)) && value >= min && value <= max;
}

function withPlainValue(name: string, dtype: DType, value: Exclude<Operand, Expression>): DType {
  if (isFloat(dtype) || typeof value === 'boolean') return dtype;
  if (typeof value === 'number' && !Number.isInteger(value)) return 'f32';
  const counted = dtype === 'bool' ? 'i32' : dtype;
  if (fits(value, counted)) return counted;
  throw new RangeError(`${name} cannot take ${dtype} and ${value}, which is outside its range. Cast the tensor first.`);
}

/** A whole number that the dtype cannot hold compares with its elements as an infinity does, however they are rounded. */
export function comparedWith(dtype: DType, operand: Operand): Operand {
  if (isExpression(operand) || typeof operand === 'boolean' || fits(operand, dtype)) return operand;
  return typeof operand === 'bigint' || Number.isInteger(operand) ? Math.sign(Number(operand)) * Infinity : operand;
}

/** What plain values are when nothing else says. */
export function dtypeOfValues(values: readonly unknown[]): DType {
  const areAll = (kind: string): boolean => values.length > 0 && values.every((value) => typeof value === kind);
  return areAll('boolean') ? 'bool' : areAll('bigint') ? 'i64' : 'f32';
}

/** Of an operation that gives fractions, which takes integers of any kind and size. */
export const floatAmong = (operands: readonly Operand[]): 'f32' | 'f64' =>
  operands.some((operand) => isExpression(operand) && operand.dtype === 'f64') ? 'f64' : 'f32';

function dtypeFor(name: string, operands: readonly Operand[]): DType {
  const tensors = operands.filter(isExpression);
  let dtype = tensors.length > 0 ? commonDType(name, tensors) : dtypeOfValues(operands);
  for (const operand of operands) if (!isExpression(operand)) dtype = withPlainValue(name, dtype, operand);
  return dtype;
}

export function typeFor(name: string, operands: readonly Operand[], dtype: DType): TensorType {
  const tensors = operands.filter(isExpression);
  requireOneDevice(name, tensors);
  const shape = broadcastShapes(
    name,
    tensors.map((tensor) => tensor.shape),
  );
  return { shape, dtype, device: tensors[0].device };
}

export function conform(operand: Operand, type: TensorType): Expression {
  if (isExpression(operand)) return broadcastTo(cast(operand, type.dtype), type.shape);
  if (isFloat(type.dtype)) return constant(type, Number(operand));
  // Integers have no negative zero.
  return constant(type, isBig(type.dtype) ? BigInt(operand) : Number(operand) + 0);
}

/** A plain value in each place of a tensor, whose dtype must hold it. */
export function plainAs(name: string, value: Exclude<Operand, Expression>, type: TensorType): Expression {
  if (typeof value !== 'boolean' && !fits(value, type.dtype))
    throw new RangeError(`${name} cannot put ${value} into a tensor of ${type.dtype}.`);
  return isHalf(type.dtype) ? cast(conform(value, retyped(type, 'f32')), type.dtype) : conform(value, type);
}

export function checkOperand(name: string, value: unknown): Exclude<Operand, Expression> {
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') return value;
  throw new TypeError(`${name} takes a tensor or a number, not ${brief(value)}.`);
}

/** At least one operand is an expression. */
export function apply(operation: Operation, ...operands: Operand[]): Expression {
  const { name, gives, gradients } = operation;
  let dtype = operation.integers ? dtypeFor(name, operands) : floatAmong(operands);
  if (dtype === 'bool' && !gives) dtype = 'i32';
  const fn = isFloat(dtype) ? operation.floats : isBig(dtype) ? operation.bigints! : operation.integers!;
  const type = typeFor(name, operands, dtype);
  const inputs = operands.map((operand) => conform(operand, type));
  return new Expression(gives === 'truth' ? retyped(type, 'bool') : type, { kind: 'apply', fn }, inputs).from(
    inputs,
    (gradient, output) =>
      inputs.map((input, at) => (input.isTracked ? gradients[at](gradient, output, ...inputs) : undefined)),
  );
}

const SELECT: ElementFunction = {
  name: 'select',
  compute: (condition: number, a: number, b: number) => (condition === 0 ? b : a),
  cost: 1,
  isSteady: true,
};

export function where(condition: Expression | boolean, a: Operand, b: Operand): Expression {
  if (isExpression(condition)) requireDType('where', 'conditions', condition, 'bool');
  const type = typeFor('where', [condition, a, b], dtypeFor('where', [a, b]));
  if (!isExpression(condition)) return conform(condition ? a : b, type);
  const inputs = [broadcastTo(condition, type.shape), conform(a, type), conform(b, type)];
  return new Expression(type, { kind: 'apply', fn: SELECT }, inputs).from(inputs, (gradient) => [
    undefined,
    where(inputs[0], gradient, 0),
    where(inputs[0], 0, gradient),
  ]);
}

export function cast(source: Expression, dtype: DType): Expression {
  if (source.dtype === dtype) return source;
  return new Expression(retyped(source, dtype), { kind: 'cast' }, [source]).from([source], (gradient) => [
    cast(gradient, floatFor(source.dtype)),
  ]);
}

/** In the dtype in which its fractions are computed. */
export const asFloat = (source: Expression): Expression => cast(source, floatFor(source.dtype));

/** 0, 1, 2, ... along one axis of a shape. */
export function positions({ shape, device }: TensorType, named: number): Expression {
  const axis = checkAxis(named, shape);
  const along = shape.map((length, each) => (each === axis ? length : 1));
  return new Expression({ shape: along, dtype: shape[axis] > 2 ** 31 ? 'f64' : 'i32', device }, { kind: 'position' });
}
