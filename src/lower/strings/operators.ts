// The operators on strings that depend on the run.
import type { Value } from '../../ir/nodes.ts';
import type { Comparison } from '../../ir/operators.ts';
import { int } from '../../ir/values.ts';
import type { AnyFunction } from '../../source/reader.ts';
import { callPrelude } from '../calls.ts';
import { mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { toNumber } from '../numbers.ts';
import { truthy } from '../operators.ts';
import type { Sequence } from '../syntax/iteration.ts';
import { type Definite, type JsValue, mayBe, scalar, UNDEFINED } from '../values.ts';
import { asChars, isRunTimeString } from './chars.ts';
import * as prelude from './prelude.ts';

function onBoth(ev: Evaluator, fn: AnyFunction, x: Definite, y: Definite): JsValue {
  return callPrelude(ev, fn, UNDEFINED, [asChars(ev, x), asChars(ev, y)]);
}

export function lengthOfString(ev: Evaluator, string: Definite): Value {
  return asChars(ev, string).length;
}

export function equalStrings(ev: Evaluator, x: Definite, y: Definite): Value {
  return truthy(ev, onBoth(ev, prelude.equal, x, y));
}

export function compareStrings(ev: Evaluator, operator: Comparison, x: Definite, y: Definite): Value {
  return ev.b.op(operator, toNumber(ev, onBoth(ev, prelude.compare, x, y)), int(0));
}

/** `string[index]`. */
export function unitOfString(ev: Evaluator, string: Definite, index: Value): JsValue {
  return callPrelude(ev, prelude.element, UNDEFINED, [asChars(ev, string), scalar(index)]);
}

export function codePointsOf(ev: Evaluator, string: Definite): Sequence {
  const chars = asChars(ev, string);
  const { b } = ev;
  const at = (fn: AnyFunction, position: Value): JsValue => callPrelude(ev, fn, UNDEFINED, [chars, scalar(position)]);
  return {
    length: () => chars.length,
    has: (position) => b.op('not', truthy(ev, at(prelude.isPairAt, b.op('sub', position, int(1))))),
    item: (position) => at(prelude.codePointFrom, position),
    unroll: false,
  };
}

/** The value, with a number for any string in it that depends on the run. */
export function withStringsRead(ev: Evaluator, value: JsValue): JsValue {
  if (!mayBe(value, isRunTimeString)) return value;
  return mapOption(ev, value, (option) =>
    isRunTimeString(option) ? callPrelude(ev, prelude.numberFrom, UNDEFINED, [asChars(ev, option)]) : option,
  );
}
