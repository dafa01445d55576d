// The methods of strings. On what is known now they run now, and otherwise they come from `strings/prelude.ts`.
import type { Value } from '../../ir/nodes.ts';
import { constant, int } from '../../ir/values.ts';
import type { AnyFunction } from '../../source/reader.ts';
import { constantTable } from '../arrays/indexing.ts';
import { callPrelude } from '../calls.ts';
import { conditional, mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { cellOf, storeCount } from '../heap/columns.ts';
import { toInteger, toNumber } from '../numbers.ts';
import { coerced } from '../objects/coercion.ts';
import { spelled } from '../operators.ts';
import { blankChars, generalize, newText, withChars } from '../strings/chars.ts';
import * as intrinsics from '../strings/intrinsics.ts';
import * as prelude from '../strings/prelude.ts';
import {
  type Chars,
  isObject,
  isString,
  isUndefined,
  type JsValue,
  literal,
  mayBe,
  scalar,
  type Text,
  UNDEFINED,
} from '../values.ts';
import { type Call, entriesFor, type Entry, onConstants } from './builtin.ts';

function formatter(fn: AnyFunction): Entry {
  const later: Call = (ev, args, receiver) => newText(ev, fn.name as Text['render'], [receiver, ...args]);
  return [fn, { call: onConstants(fn, later) }];
}

/** Where the methods take a string, by position. */
const STRING_PARAMETERS: Readonly<Record<string, readonly number[]>> = {
  indexOf: [0],
  lastIndexOf: [0],
  includes: [0],
  startsWith: [0],
  endsWith: [0],
  padStart: [1],
  padEnd: [1],
  replace: [0, 1],
  replaceAll: [0, 1],
  split: [0],
  parseInteger: [0],
  parseDecimal: [0],
};

/** For their string, these take `undefined` to mean none. The others spell it out. */
const OPTIONAL_STRING = /^(padStart|padEnd|split)$/;

function fromPrelude(fn: AnyFunction): Call {
  return (ev, args, receiver) => {
    const asString = (arg: JsValue): JsValue =>
      withChars(ev, mayBe(arg, (option) => !isString(option)) ? newText(ev, 'concat', [arg]) : arg);
    const converted = [...args];
    for (const position of STRING_PARAMETERS[fn.name] ?? []) {
      const arg = args[position] ?? UNDEFINED;
      if (mayBe(arg, isObject))
        ev.refuse(`In a kernel, \`${fn.name}\` takes strings, and no regular expression or function.`);
      converted[position] = OPTIONAL_STRING.test(fn.name)
        ? mapOption(ev, arg, (option) => (isUndefined(option) ? option : asString(option)))
        : asString(arg);
    }
    return callPrelude(
      ev,
      fn,
      withChars(ev, receiver),
      Array.from(converted, (arg) => arg ?? UNDEFINED),
    );
  };
}

/** A string that is known now is a table of its codes. */
const charCodeAt: Call = (ev, args, receiver) => {
  if (receiver.kind !== 'known') return fromPrelude(prelude.methods.charCodeAt)(ev, args, receiver);
  generalize(ev, receiver);
  const string = String(receiver.value);
  const codes = Array.from({ length: string.length }, (_, at) => literal(string.charCodeAt(at)));
  const index = toInteger(ev, args[0]);
  return conditional(
    ev,
    ev.b.op('inBounds', index, int(codes.length)),
    () => constantTable(ev, codes, index)!,
    () => literal(NaN),
  );
};

/** An intrinsic of a string and a position in it, which it gets as a place in the heap's text. */
function atPosition(use: (ev: Evaluator, chars: Chars, index: Value, operand: JsValue) => JsValue): Call {
  return (ev, [string, position, operand]) =>
    mapOption(ev, withChars(ev, string), (chars) =>
      use(ev, chars as Chars, ev.b.op('add', (chars as Chars).start, toInteger(ev, position)), operand),
    );
}

const INTRINSICS: Readonly<Record<keyof typeof intrinsics, Call>> = {
  codeAt: atPosition((ev, { schema }, index) =>
    scalar(ev.b.convert('int', ev.noteRead(ev.b.load(cellOf(ev, schema, schema.text, index))))),
  ),
  part: atPosition((ev, chars, start, length) => ({ ...chars, start, length: toInteger(ev, length) })),
  setCode: atPosition((ev, { schema }, index, code) => {
    storeCount(ev, schema, schema.text, index, toNumber(ev, code));
    return UNDEFINED;
  }),
  claim: atPosition((ev, { schema }, index, free) => {
    const { b } = ev;
    const expected = b.op('wrap', toNumber(ev, free));
    const found = b.atomic('compareExchange', cellOf(ev, schema, schema.text, index), expected, constant('i32', 0));
    return scalar(b.op('eq', ev.noteRead(found), expected));
  }),
  blank: (ev, [length]) => blankChars(ev, toInteger(ev, length)),
  inHeap: (ev, [string]) => withChars(ev, string),
};

const itself: Call = (_ev, _args, string) => string;

export function stringBuiltins(): Entry[] {
  const { toFixed, toPrecision, toExponential, toString } = Number.prototype;
  const methods = Object.entries(prelude.methods).map(([name, fn]): Entry => {
    const native = String.prototype[name as keyof typeof prelude.methods] as AnyFunction;
    return [native, { call: onConstants(native, name === 'charCodeAt' ? charCodeAt : fromPrelude(fn)) }];
  });
  return [
    [
      String,
      {
        call: (ev, args) =>
          newText(
            ev,
            'concat',
            args.slice(0, 1).map((arg) => spelled(ev, arg)),
          ),
      },
    ],
    ...entriesFor(String, { fromCharCode: onConstants(String.fromCharCode, fromPrelude(prelude.fromCodes)) }),
    ...entriesFor(String.prototype, { toString: itself, valueOf: itself }),
    [
      Boolean.prototype.toString,
      { call: (ev, _args, truth) => newText(ev, 'concat', [coerced(ev, truth, 'default')]) },
    ],
    ...entriesFor(globalThis, {
      parseInt: onConstants(parseInt, fromPrelude(prelude.parseInteger)),
      parseFloat: onConstants(parseFloat, fromPrelude(prelude.parseDecimal)),
    }),
    ...[toFixed, toPrecision, toExponential, toString, BigInt.prototype.toString].map(formatter),
    ...methods,
    ...entriesFor(intrinsics, INTRINSICS),
  ];
}
