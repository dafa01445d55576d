// Number, BigInt, Boolean and String.
import type { Value } from '../../ir/nodes.ts';
import { operand, raising, spell } from '../../ir/recipes.ts';
import { FALSE, int } from '../../ir/values.ts';
import { newExpression } from '../classes.ts';
import { conditional, mapOption, selectOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireThat, throwValue } from '../failures.ts';
import { constantTable } from '../indexing.ts';
import { isFinite, isInteger, like, rounded, toBig, toInteger, toNumber } from '../numbers.ts';
import { spelled, text, truthy } from '../operators.ts';
import {
  isBig,
  isNumber,
  type JsValue,
  literal,
  type Primitive,
  primitiveOf,
  type Scalar,
  scalar,
  type Text,
  UNDEFINED,
} from '../values.ts';
import { type Call, entriesFor, type Entry } from './builtin.ts';
import { numeric } from './math.ts';

function isNaN({ b }: Evaluator, x: Value): Value {
  return b.op('ne', x, x);
}

function isSafeInteger(ev: Evaluator, x: Value): Value {
  return ev.b.op('and', isInteger(ev, x), ev.b.op('lt', ev.b.op('abs', x), like(x, 2 ** 53)));
}

/** A test that is false for anything but a number. */
function ofNumbers(test: (ev: Evaluator, x: Value) => Value): Call {
  return (ev, [value = UNDEFINED]) =>
    scalar(selectOption(ev, value, (option) => (isNumber(option) ? test(ev, option.value) : FALSE)));
}

const notWhole = raising(
  RangeError,
  spell`The number ${operand(0)} cannot be converted to a BigInt because it is not an integer`,
);

const tooLarge = raising(
  RangeError,
  spell`A kernel converts numbers below 2^63 to BigInts, and ${operand(0)} is not one.`,
);

const toBigInt: Call = (ev, [given = UNDEFINED]) =>
  mapOption(ev, given, (value) => {
    if (isBig(value)) return value;
    const known = primitiveOf(value)?.value;
    if (Number.isInteger(known) || (typeof known === 'string' && /^(-?\d+|0x[\da-f]+)$/i.test(known)))
      return literal(BigInt(known as number));
    const { b } = ev;
    const x = toNumber(ev, value);
    requireThat(ev, isInteger(ev, x), 'whole number', notWhole, [x]);
    requireThat(ev, b.op('lt', b.op('abs', x), like(x, 2 ** 63)), '64-bit number', tooLarge, [x]);
    return scalar(b.convert('big', b.convert('i64', rounded(ev, 'trunc', x))));
  });

function wrapBig(operator: 'asIntN' | 'asUintN'): Call {
  return (ev, [width = UNDEFINED, value = UNDEFINED]) => {
    const bits = ev.demandConstant(toNumber(ev, width));
    if (bits === undefined || !Number.isInteger(bits) || bits < 0)
      return ev.refuse(`The width for \`BigInt.${operator}\` must be a whole number that is known at compile time.`);
    return scalar(ev.b.op(operator, toBig(ev, value), int(bits)));
  };
}

/** A function without effects, which is run now if all its operands are known. Otherwise `later` may stand in. */
function onConstants(fn: (...args: never[]) => unknown, later?: (operands: readonly JsValue[]) => JsValue): Call {
  return (ev, args, receiver) => {
    const operands = [receiver.kind === 'host' ? UNDEFINED : receiver, ...args];
    const known = operands.map(primitiveOf);
    if (!known.every((each) => each !== undefined)) {
      if (later) return later(operands);
      return ev.refuse(
        `In a kernel, \`${fn.name}\` only works on values that are known at compile time.`,
        'Pass text as a Uint8Array or Uint16Array of its codes.',
      );
    }
    const [self, ...rest] = known.map(({ value }) => value);
    try {
      return literal(Reflect.apply(fn, self, rest) as Primitive);
    } catch (error) {
      return throwValue(
        ev,
        newExpression(ev, ev.inputs.fixed((error as Error).constructor), [literal((error as Error).message)]),
      );
    }
  };
}

function formatter(fn: (...args: never[]) => string): Entry {
  const render = fn.name as Text['render'];
  return [fn, { call: onConstants(fn, (parts) => ({ kind: 'text', parts, render })) }];
}

/** A string that is known now is a table of its codes. */
const charCodeAt: Call = (ev, args, receiver) => {
  const [position = UNDEFINED] = args;
  const string = primitiveOf(receiver)?.value;
  if (typeof string !== 'string' || primitiveOf(position))
    return onConstants(String.prototype.charCodeAt)(ev, args, receiver);
  const codes = Array.from({ length: string.length }, (_, at) => literal(string.charCodeAt(at)));
  const index = toInteger(ev, position);
  return conditional(
    ev,
    ev.b.op('inBounds', index, int(codes.length)),
    () => constantTable(ev, codes, index)!,
    () => literal(NaN),
  );
};

const STRING_METHODS = [
  'at',
  'charAt',
  'codePointAt',
  'endsWith',
  'includes',
  'indexOf',
  'lastIndexOf',
  'padEnd',
  'padStart',
  'repeat',
  'slice',
  'startsWith',
  'substring',
  'toLowerCase',
  'toUpperCase',
  'trim',
] as const;

const toNumberCall: Call = (ev, [value = literal(0)]) =>
  mapOption(ev, value, (option) =>
    scalar(isBig(option) ? ev.b.convert('int', (option as Scalar).value) : toNumber(ev, option)),
  );

export function conversionBuiltins(): Entry[] {
  const { toFixed, toPrecision, toExponential, toString } = Number.prototype;
  return [
    [Number, { call: toNumberCall }],
    [BigInt, { call: toBigInt }],
    [Boolean, { call: (ev, [value = UNDEFINED]) => scalar(truthy(ev, value)) }],
    [String, { call: (ev, args) => text(args.slice(0, 1).map((arg) => spelled(ev, arg))) }],
    ...entriesFor(Number, {
      isNaN: ofNumbers(isNaN),
      isFinite: ofNumbers(isFinite),
      isInteger: ofNumbers(isInteger),
      isSafeInteger: ofNumbers(isSafeInteger),
    }),
    ...entriesFor(globalThis, {
      isNaN: numeric(isNaN),
      isFinite: numeric(isFinite),
      parseInt: onConstants(parseInt),
      parseFloat: onConstants(parseFloat),
    }),
    ...entriesFor(BigInt, { asIntN: wrapBig('asIntN'), asUintN: wrapBig('asUintN') }),
    ...[toFixed, toPrecision, toExponential, toString, BigInt.prototype.toString].map(formatter),
    [String.prototype.charCodeAt, { call: charCodeAt }],
    ...STRING_METHODS.map((name): Entry => [String.prototype[name], { call: onConstants(String.prototype[name]) }]),
  ];
}
