// Objects that stand for a primitive, through a `valueOf` or `Symbol.toPrimitive` of their own.
import type { Key } from '../../heap/keys.ts';
import { call } from '../calls.ts';
import { mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { type Definite, isNullish, isObject, type JsValue, literal, mayBe } from '../values.ts';
import { getProperty } from './members.ts';
import { prototypeOf } from './prototypes.ts';

type Hint = 'number' | 'string' | 'default';

const isOwn = (method: Definite): boolean =>
  !isNullish(method) && !(method.kind === 'host' && method.source.actual === Object.prototype.valueOf);

function converterOf(ev: Evaluator, value: Definite, hint: Hint): Key | undefined {
  if (value.kind !== 'instance' && value.kind !== 'host' && value.kind !== 'stored') return undefined;
  const holder = value.kind === 'stored' ? prototypeOf(ev, value) : value;
  if (holder.kind === 'known') return undefined;
  const keys = hint === 'string' ? [Symbol.toPrimitive] : [Symbol.toPrimitive, 'valueOf'];
  return keys.find((key) => mayBe(getProperty(ev, holder, key), isOwn));
}

/** JavaScript's ToPrimitive for such objects. It gives anything else back. */
export function coerced(ev: Evaluator, value: JsValue, hint: Hint): JsValue {
  if (!mayBe(value, (option) => converterOf(ev, option, hint) !== undefined)) return value;
  return mapOption(ev, value, (option) => {
    const key = converterOf(ev, option, hint);
    if (!key) return option;
    const result = call(ev, getProperty(ev, option, key), option, key === 'valueOf' ? [] : [literal(hint)]);
    if (mayBe(result, isObject))
      ev.refuse(
        'A primitive is needed here, but this object converts itself to another.',
        'Name the field that holds it.',
      );
    return result;
  });
}
