// Which type a number has. Integers are `int`. Under f64 everything else is `f64`. Under f32 it is `f32`,
// with two exceptions that stay `f64`: what is the same for all iterations, which the host computes, and
// a quotient of integers, which must be exact if it is rounded later.
import { integerQuotient } from '../ir/fold.ts';
import type { Value } from '../ir/nodes.ts';
import type { Operator } from '../ir/operators.ts';
import type { Float, ScalarType } from '../ir/types.ts';
import { constant, int, scalarTypeOf } from '../ir/values.ts';
import { narrowed, selectOption, whether } from './control.ts';
import type { Evaluator } from './evaluator.ts';
import { requireHere } from './failures.ts';
import { coerced } from './objects/coercion.ts';
import { withStringsRead } from './strings/operators.ts';
import {
  type Definite,
  describe,
  isBig,
  isNullish,
  isNumber,
  type JsValue,
  literal,
  mayBe,
  type Scalar,
} from './values.ts';

export function joinNumberTypes(a: ScalarType, b: ScalarType): ScalarType {
  if (a === b || b === 'int') return a;
  return a === 'int' ? b : 'f32';
}

/** The type under which a variable of a parallel loop keeps the value. */
export function storedType(ev: Evaluator, value: Value): ScalarType {
  const roundsEarly = value.type === 'f64' && ev.isUniform(value) && !integerQuotient(value);
  return roundsEarly ? ev.settings.precision : scalarTypeOf(value);
}

export function toType(ev: Evaluator, value: Value, type: ScalarType): Value {
  const { b } = ev;
  const quotient = type === 'f32' && ev.settings.precision === 'f32' && !ev.isUniform(value) && integerQuotient(value);
  return quotient ? b.op('div', b.convert(type, quotient[0]), b.convert(type, quotient[1])) : b.convert(type, value);
}

function realType(ev: Evaluator, operands: readonly Value[]): Float {
  const precise = operands.every((operand) => operand.type !== 'f32' && ev.isUniform(operand));
  return precise ? 'f64' : ev.settings.precision;
}

/** Applies an operator at the kernel's precision. */
export function realOp(ev: Evaluator, operator: Operator, ...operands: Value[]): Value {
  const type = realType(ev, operands);
  return ev.b.op(operator, ...operands.map((operand) => toType(ev, operand, type)));
}

/** Applies an operator that gives an integer when all its operands are. */
export function numberOp(ev: Evaluator, operator: Operator, ...operands: Value[]): Value {
  return operands.every(({ type }) => type === 'int')
    ? ev.b.op(operator, ...operands)
    : realOp(ev, operator, ...operands);
}

/** Applies an operator that rounds nothing, in the narrowest type that holds its operands. */
export function exactOp(ev: Evaluator, operator: Operator, ...operands: Value[]): Value {
  const type = operands.map(scalarTypeOf).reduce(joinNumberTypes);
  return ev.b.op(operator, ...operands.map((operand) => toType(ev, operand, type)));
}

export function divide(ev: Evaluator, dividend: Value, divisor: Value): Value {
  if (dividend.type !== 'int' || divisor.type !== 'int') return realOp(ev, 'div', dividend, divisor);
  return ev.b.op('div', ev.b.convert('f64', dividend), ev.b.convert('f64', divisor));
}

export function power(ev: Evaluator, base: Value, exponent: Value): Value {
  const { b } = ev;
  const count = exponent.kind === 'constant' ? exponent.value : undefined;
  if (count === 0) return int(1);
  if (count === 1) return base;
  // A cube rounds twice, which stays within the bound on `pow`.
  if (count === 2) return numberOp(ev, 'mul', base, base);
  if (count === 3) return numberOp(ev, 'mul', numberOp(ev, 'mul', base, base), base);
  if (base.type !== 'int' || exponent.type !== 'int') return realOp(ev, 'pow', base, exponent);
  const exact = b.op('pow', b.convert('f64', base), b.convert('f64', exponent));
  return typeof count === 'number' && count > 0 ? b.convert('int', exact) : exact;
}

export function rounded(ev: Evaluator, operator: 'floor' | 'ceil' | 'trunc', value: Value): Value {
  return value.type === 'int' ? value : ev.b.convert('int', ev.b.op(operator, value));
}

/** A constant of the same type as `value`. */
export function like(value: Value, number: number): Value {
  return constant(scalarTypeOf(value), number);
}

export function isFinite(ev: Evaluator, value: Value): Value {
  return ev.b.op('lt', ev.b.op('abs', value), like(value, Infinity));
}

export function isInteger(ev: Evaluator, value: Value): Value {
  const { b } = ev;
  const finite = isFinite(ev, value);
  return value.type === 'int' ? finite : b.op('and', finite, b.op('eq', b.op('trunc', value), value));
}

const isNumeric = (value: Definite): boolean => value.kind === 'known' || (value.kind === 'scalar' && !isBig(value));

/** JavaScript's ToNumber. */
export function toNumber(ev: Evaluator, given: JsValue): Value {
  const value = withStringsRead(ev, coerced(ev, given, 'number'));
  if (value.kind !== 'choice') return definiteNumber(ev, value);
  if (mayBe(value, isNumber) && mayBe(value, (option) => !isNumeric(option))) {
    // The program has mostly tested which it is, as in `typeof v === 'number' ? v * 2 : v.x`.
    const message = (): string =>
      `A number is needed here, but this is ${describe(narrowed(value, (option) => !isNumeric(option)))}.`;
    const holds = whether(ev, value, isNumeric);
    requireHere(ev, holds, { reason: 'other', description: 'a number', class: TypeError, message });
    return toNumber(ev, narrowed(value, isNumeric));
  }
  const type = value.options.map((option) => scalarTypeOf(definiteNumber(ev, option.value))).reduce(joinNumberTypes);
  return selectOption(ev, value, (option) => toType(ev, definiteNumber(ev, option), type));
}

function definiteNumber(ev: Evaluator, value: Definite): Value {
  if (value.kind === 'known' && typeof value.value !== 'symbol') return (literal(Number(value.value)) as Scalar).value;
  if (value.kind !== 'scalar')
    return ev.refuse(
      `A number is needed here, but this is ${describe(value)}.`,
      'Name the element or field that holds the number.',
    );
  if (value.value.type === 'big')
    return ev.refuse('A BigInt cannot be mixed with numbers.', 'Convert with Number(x) or BigInt(x).');
  return value.value.type === 'bool' ? ev.b.select(value.value, int(1), int(0)) : value.value;
}

/** The value as a BigInt. A variable that may still be empty is checked as the kernel runs. */
export function toBig(ev: Evaluator, value: JsValue): Value {
  if (mayBe(value, isBig) && mayBe(value, isNullish)) {
    const message = 'A BigInt is needed here, but this is null or undefined.';
    const isThere = whether(ev, value, (option) => !isNullish(option));
    requireHere(ev, isThere, { reason: 'other', description: 'a BigInt', class: TypeError, message });
    return toBig(
      ev,
      narrowed(value, (option) => !isNullish(option)),
    );
  }
  return selectOption(ev, value, (option) =>
    option.kind === 'scalar' && option.value.type === 'big'
      ? option.value
      : ev.refuse(`A BigInt is needed here, but this is ${describe(option)}.`, 'Convert it with BigInt(x).'),
  );
}

/** JavaScript's ToInt32, as an i32. */
export function toInt32(ev: Evaluator, value: JsValue): Value {
  return ev.b.op('wrap', toNumber(ev, value));
}

/** JavaScript's ToIntegerOrInfinity. */
export function toInteger(ev: Evaluator, value: JsValue): Value {
  const { b } = ev;
  const whole = rounded(ev, 'trunc', toNumber(ev, value));
  if (whole.kind === 'input' || whole.kind === 'index') return whole;
  return b.select(b.op('eq', whole, whole), b.op('add', whole, int(0)), int(0));
}
