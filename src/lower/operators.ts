// JavaScript's unary and binary operators.
import type { BinaryOperator } from 'acorn';
import type { Value } from '../ir/nodes.ts';
import type { Comparison, Operator } from '../ir/operators.ts';
import { raising } from '../ir/recipes.ts';
import { constant, FALSE, int, TRUE } from '../ir/values.ts';
import { hostObjectOf, sameView } from './arrays/views.ts';
import { sameBuffer } from './builtins/buffers.ts';
import { call } from './calls.ts';
import { conditional, mapOption, narrowed, selectOption, whether } from './control.ts';
import type { Evaluator } from './evaluator.ts';
import { requireThat } from './failures.ts';
import { demandRow } from './heap/escapes.ts';
import { BIG_DIVISION_STATEMENTS } from './limits.ts';
import { divide, exactOp, like, numberOp, power, toBig, toInt32, toNumber } from './numbers.ts';
import { coerced } from './objects/coercion.ts';
import { requireInstance } from './objects/errors.ts';
import { hasProperty } from './objects/keys.ts';
import { getMember, getProperty } from './objects/members.ts';
import { requireCurrent, requireIdentity } from './objects/objects.ts';
import { instanceOf } from './objects/prototypes.ts';
import { isRunTimeString, newText } from './strings/chars.ts';
import { compareStrings, equalStrings, lengthOfString } from './strings/operators.ts';
import {
  type Definite,
  isBig,
  isNullish,
  isObject,
  isString,
  isUndefined,
  type JsValue,
  literal,
  mayBe,
  optionsOf,
  type Primitive,
  primitiveOf,
  scalar,
  typeOf,
} from './values.ts';

type ArithmeticOperator = '+' | '-' | '*' | '/' | '%' | '**' | '&' | '|' | '^' | '<<' | '>>' | '>>>';

const ON_CONSTANTS: Partial<Record<BinaryOperator, (a: number, b: number) => Primitive>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
  '**': (a, b) => a ** b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
  // oxlint-disable-next-line eqeqeq
  '==': (a, b) => a == b,
};

const OPERATORS: Readonly<Record<ArithmeticOperator, Operator>> = {
  '+': 'add',
  '-': 'sub',
  '*': 'mul',
  '/': 'div',
  '%': 'rem',
  '**': 'pow',
  '&': 'and',
  '|': 'or',
  '^': 'xor',
  '<<': 'shl',
  '>>': 'shr',
  '>>>': 'shr',
};

export function binary(ev: Evaluator, operator: BinaryOperator, left: JsValue, right: JsValue): JsValue {
  if (/^([=!]=|in)/.test(operator)) return combine(ev, operator, left, right);
  const hint = operator === '+' ? 'default' : 'number';
  return combine(ev, operator, coerced(ev, left, hint), coerced(ev, right, hint));
}

function combine(ev: Evaluator, operator: BinaryOperator, left: JsValue, right: JsValue): JsValue {
  const [x, y] = [primitiveOf(left), primitiveOf(right)];
  const onConstants = ON_CONSTANTS[operator];
  if (x && y && onConstants && [x, y].every(({ value }) => typeof value !== 'bigint' && typeof value !== 'symbol'))
    return literal(onConstants(x.value as number, y.value as number));
  switch (operator) {
    case '===':
      return scalar(strictlyEqual(ev, left, right));
    case '==':
      return scalar(looselyEqual(ev, left, right));
    case '!==':
    case '!=':
      return scalar(ev.b.op('not', truthy(ev, binary(ev, operator === '!=' ? '==' : '===', left, right))));
    case '<':
    case '<=':
      return scalar(compare(ev, operator === '<' ? 'lt' : 'le', left, right));
    case '>':
    case '>=':
      return scalar(compare(ev, operator === '>' ? 'lt' : 'le', right, left));
    case 'in':
      return scalar(hasProperty(ev, right, left));
    case 'instanceof':
      return scalar(testInstance(ev, left, right));
    default:
      if (operator === '+' && (mayBe(left, isString) || mayBe(right, isString))) return concatenation(ev, left, right);
      if (mayBe(left, isBig) || mayBe(right, isBig))
        return scalar(bigArithmetic(ev, operator, toBig(ev, left), toBig(ev, right)));
      return scalar(arithmetic(ev, operator, left, right));
  }
}

/** A class may have a test of its own. */
function testInstance(ev: Evaluator, value: JsValue, Class: JsValue): Value {
  const test = getMember(ev, Class, literal(Symbol.hasInstance));
  const isStandard = test.kind === 'host' && test.source.actual === Function.prototype[Symbol.hasInstance];
  return isStandard || isUndefined(test) ? instanceOf(ev, value, Class) : truthy(ev, call(ev, test, Class, [value]));
}

const isMutable = ({ kind }: Definite): boolean =>
  kind === 'list' || kind === 'view' || kind === 'instance' || kind === 'stored';

/** Turns an object into a string at once, since it may change before the host spells the text out. */
export function spelled(ev: Evaluator, given: JsValue): JsValue {
  const value = coerced(ev, given, 'string');
  if (!mayBe(value, isMutable)) return value;
  return mapOption(ev, value, (option) =>
    isMutable(option) ? call(ev, getProperty(ev, option, 'toString'), option, []) : option,
  );
}

const notString = (option: Definite): boolean => !isString(option);

function concatenation(ev: Evaluator, left: JsValue, right: JsValue): JsValue {
  const joined = (): JsValue => newText(ev, 'concat', [spelled(ev, left), spelled(ev, right)]);
  const byPairs = (xs: JsValue, ys: JsValue): JsValue =>
    mapOption(ev, xs, (x) => mapOption(ev, ys, (y) => binary(ev, '+', x, y)));
  if (!mayBe(left, notString) || !mayBe(right, notString)) return joined();
  const options = [left, right].flatMap(optionsOf);
  if (!options.some(isRunTimeString) || options.some(isObject)) return byPairs(left, right);
  // By pairs, a recursion on `string[i] + rest` would get a longer constant from `undefined` in every pass.
  const hasString = ev.b.op('or', whether(ev, left, isString), whether(ev, right, isString));
  return conditional(ev, hasString, joined, () => byPairs(narrowed(left, notString), narrowed(right, notString)));
}

function arithmetic(ev: Evaluator, operator: ArithmeticOperator, left: JsValue, right: JsValue): Value {
  const { b } = ev;
  switch (operator) {
    case '&':
    case '|':
    case '^':
      return b.convert('int', b.op(OPERATORS[operator], toInt32(ev, left), toInt32(ev, right)));
    case '<<':
    case '>>':
    case '>>>': {
      const word = b.convert(operator === '>>>' ? 'u32' : 'i32', toInt32(ev, left));
      return b.convert('int', b.op(OPERATORS[operator], word, b.op('and', toInt32(ev, right), constant('i32', 31))));
    }
    case '/':
      return divide(ev, toNumber(ev, left), toNumber(ev, right));
    case '**':
      return power(ev, toNumber(ev, left), toNumber(ev, right));
    default:
      return numberOp(ev, OPERATORS[operator], toNumber(ev, left), toNumber(ev, right));
  }
}

function bigArithmetic(ev: Evaluator, operator: ArithmeticOperator, x: Value, y: Value): Value {
  const { b } = ev;
  const zero = like(y, 0);
  if (operator === '>>>') ev.refuse('BigInts have no `>>>`.', 'Use BigInt.asUintN(64, x) >> count.');
  if (operator === '/' || operator === '%')
    requireThat(ev, b.op('ne', y, zero), 'division by zero', raising(RangeError, 'Division by zero'));
  if (operator === '**')
    requireThat(ev, b.op('le', zero, y), 'negative exponent', raising(RangeError, 'Exponent must be non-negative'));
  const result = b.op(OPERATORS[operator], x, y);
  if ((operator === '/' || operator === '%') && result.kind !== 'constant') b.size += BIG_DIVISION_STATEMENTS;
  return result;
}

export function negate(ev: Evaluator, value: JsValue): JsValue {
  return scalar(ev.b.op('neg', mayBe(value, isBig) ? toBig(ev, value) : toNumber(ev, value)));
}

export function complement(ev: Evaluator, value: JsValue): JsValue {
  const { b } = ev;
  return scalar(
    mayBe(value, isBig) ? b.op('not', toBig(ev, value)) : b.convert('int', b.op('not', toInt32(ev, value))),
  );
}

function compare(ev: Evaluator, operator: Comparison, left: JsValue, right: JsValue): Value {
  if (!mayBe(left, isBig) && !mayBe(right, isBig)) {
    if (mayBe(left, isString) && mayBe(right, isString))
      return byOptions(ev, left, right, (x, y) =>
        isUndefined(x) || isUndefined(y)
          ? FALSE
          : isString(x) && isString(y)
            ? compareStrings(ev, operator, x, y)
            : compare(ev, operator, x, y),
      );
    return exactOp(ev, operator, toNumber(ev, left), toNumber(ev, right));
  }
  if (left.kind === 'choice' || right.kind === 'choice')
    return byOptions(ev, left, right, (x, y) => compare(ev, operator, x, y));
  if (isUndefined(left) || isUndefined(right)) return FALSE;
  const asBig = (value: JsValue): Value => {
    const known = primitiveOf(value)?.value;
    return Number.isInteger(known) || known === null ? constant('big', Number(known)) : toBig(ev, value);
  };
  return ev.b.op(operator, asBig(left), asBig(right));
}

type Test = (x: Definite, y: Definite) => Value;

/** With a branch for each pair of options, for a test that reads memory. */
function byOptions(ev: Evaluator, left: JsValue, right: JsValue, test: Test): Value {
  return truthy(
    ev,
    mapOption(ev, left, (x) => mapOption(ev, right, (y) => scalar(test(x, y)))),
  );
}

export function bothOptions(ev: Evaluator, left: JsValue, right: JsValue, test: Test): Value {
  const hasText = mayBe(left, isRunTimeString) || mayBe(right, isRunTimeString);
  if (hasText && mayBe(left, isString) && mayBe(right, isString)) return byOptions(ev, left, right, test);
  return selectOption(ev, left, (x) => selectOption(ev, right, (y) => test(x, y)));
}

export function strictlyEqual(ev: Evaluator, left: JsValue, right: JsValue): Value {
  return bothOptions(ev, left, right, (x, y) => {
    if (typeOf(x) !== typeOf(y)) return FALSE;
    if (isRunTimeString(x) || isRunTimeString(y)) return equalStrings(ev, x, y);
    if (x.kind === 'scalar' && y.kind === 'scalar') return exactOp(ev, 'eq', x.value, y.value);
    if (x.kind === 'known' || y.kind === 'known')
      return constant('bool', x.kind === 'known' && y.kind === 'known' && x.value === y.value);
    if (isStored(x) || isStored(y)) return sameRow(ev, x, y);
    if (x.kind === 'view' && y.kind === 'view') return sameView(ev, x, y);
    return constant('bool', identical(ev, x, y));
  });
}

const isStored = (value: Definite): boolean =>
  value.kind === 'stored' || (value.kind === 'view' && value.stored !== undefined);

/** One of the host's objects may be in the heap too. One that the kernel has made elsewhere is not. */
function sameRow(ev: Evaluator, x: Definite, y: Definite): Value {
  const [first, second] = [x, y].map((object) => {
    if (object.kind === 'instance') requireCurrent(ev, object);
    const isHosts =
      object.kind === 'host' ? object.source.step !== undefined : object.kind === 'view' && hostObjectOf(object);
    return isStored(object) || isHosts ? demandRow(ev, object) : undefined;
  });
  return first && first.pool === second?.pool ? ev.b.op('eq', first.row, second.row) : FALSE;
}

function identical(ev: Evaluator, x: Definite, y: Definite): boolean {
  for (const object of [x, y])
    if ('copied' in object && object.copied && x.kind === y.kind) requireIdentity(ev, object);
  if (x === y) return true;
  if (x.kind === 'host' && y.kind === 'host') return ev.inputs.question('identical', [x.source, y.source], Object.is);
  if (x.kind === 'closure' && y.kind === 'closure' && x.node === y.node && (x.isCopy || y.isCopy))
    ev.refuse('Functions that are made under a run-time condition cannot be compared.', 'Define them before it.');
  if (x.kind === 'bytes' && y.kind === 'bytes') return sameBuffer(ev, x, y);
  if (x.kind === 'error' && y.kind === 'error') requireInstance(ev, x);
  return false;
}

function looselyEqual(ev: Evaluator, left: JsValue, right: JsValue): Value {
  return bothOptions(ev, left, right, (x, y) => {
    if (isNullish(x) || isNullish(y)) return constant('bool', isNullish(x) && isNullish(y));
    if (typeOf(x) === typeOf(y) || (isObject(x) && isObject(y))) return strictlyEqual(ev, x, y);
    if (isObject(x) || isObject(y))
      ev.refuse('A kernel cannot compare an object with a primitive by `==`.', 'Convert it first, or use `===`.');
    return compare(ev, 'eq', x, y);
  });
}

export function nullish(ev: Evaluator, value: JsValue): Value {
  return whether(ev, value, isNullish);
}

/** JavaScript's ToBoolean. */
export function truthy(ev: Evaluator, value: JsValue): Value {
  const { b } = ev;
  return selectOption(ev, value, (option) => {
    if (option.kind === 'known') return constant('bool', Boolean(option.value));
    if (isRunTimeString(option)) return b.op('ne', lengthOfString(ev, option), int(0));
    if (option.kind !== 'scalar') return TRUE;
    const x = option.value;
    if (x.type === 'bool') return x;
    const nonZero = b.op('ne', x, like(x, 0));
    return x.type === 'big' ? nonZero : b.op('and', nonZero, b.op('eq', x, x));
  });
}

export function typeofValue(value: JsValue): JsValue {
  if (value.kind !== 'choice') return literal(typeOf(value));
  return {
    ...value,
    options: value.options.map(({ tag, value: option }) => ({ tag, value: literal(typeOf(option)) })),
  };
}
