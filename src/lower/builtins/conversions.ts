// Number, BigInt and Boolean.
import type { Value } from '../../ir/nodes.ts';
import { operand, raising, spell } from '../../ir/recipes.ts';
import { FALSE, int } from '../../ir/values.ts';
import { callPrelude } from '../calls.ts';
import { mapOption, selectOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireThat } from '../failures.ts';
import { isFinite, isInteger, like, rounded, toBig, toNumber } from '../numbers.ts';
import { truthy } from '../operators.ts';
import { withChars } from '../strings/chars.ts';
import { integerFrom } from '../strings/prelude.ts';
import { isBig, isNumber, isString, literal, type Scalar, scalar, UNDEFINED } from '../values.ts';
import { type Call, entriesFor, type Entry, onConstants } from './builtin.ts';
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

const oneToBigInt: Call = onConstants(BigInt, (ev, [value]) => {
  if (isBig(value)) return value;
  const { b } = ev;
  const x = toNumber(ev, isString(value) ? callPrelude(ev, integerFrom, UNDEFINED, [withChars(ev, value)]) : value);
  requireThat(ev, isInteger(ev, x), 'whole number', notWhole, [x]);
  requireThat(ev, b.op('lt', b.op('abs', x), like(x, 2 ** 63)), '64-bit number', tooLarge, [x]);
  return scalar(b.convert('big', b.convert('i64', rounded(ev, 'trunc', x))));
});

const toBigInt: Call = (ev, [given = UNDEFINED]) =>
  mapOption(ev, given, (value) => oneToBigInt(ev, [value], UNDEFINED));

function wrapBig(operator: 'asIntN' | 'asUintN'): Call {
  return (ev, [width = UNDEFINED, value = UNDEFINED]) => {
    const bits = ev.demandConstant(toNumber(ev, width));
    if (bits === undefined || !Number.isInteger(bits) || bits < 0)
      return ev.refuse(`The width for \`BigInt.${operator}\` must be a whole number that is known at compile time.`);
    return scalar(ev.b.op(operator, toBig(ev, value), int(bits)));
  };
}

const toNumberCall: Call = (ev, [value = literal(0)]) =>
  mapOption(ev, value, (option) =>
    scalar(isBig(option) ? ev.b.convert('int', (option as Scalar).value) : toNumber(ev, option)),
  );

export function conversionBuiltins(): Entry[] {
  return [
    [Number, { call: toNumberCall }],
    [BigInt, { call: toBigInt }],
    [Boolean, { call: (ev, [value = UNDEFINED]) => scalar(truthy(ev, value)) }],
    ...entriesFor(Number, {
      isNaN: ofNumbers(isNaN),
      isFinite: ofNumbers(isFinite),
      isInteger: ofNumbers(isInteger),
      isSafeInteger: ofNumbers(isSafeInteger),
    }),
    ...entriesFor(globalThis, {
      isNaN: numeric(isNaN),
      isFinite: numeric(isFinite),
    }),
    ...entriesFor(BigInt, { asIntN: wrapBig('asIntN'), asUintN: wrapBig('asUintN') }),
  ];
}
