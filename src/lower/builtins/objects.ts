// Object, Function and the other reflective corners that helpers and tools' output use.
import type { Key } from '../../heap/keys.ts';
import type { Value } from '../../ir/nodes.ts';
import { STANDARD_ERRORS } from '../../ir/origin.ts';
import { isConstant } from '../../ir/values.ts';
import { arrayOf } from '../arrays/allocation.ts';
import { apply, call, callPrelude, newBound } from '../calls.ts';
import { branch, conditional, mapOption, narrowed } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { failWithTypeError } from '../failures.ts';
import { exactOp, like } from '../numbers.ts';
import { defineAccessor, newExpression } from '../objects/classes.ts';
import { hasProperty, ownKeys, staticKey } from '../objects/keys.ts';
import { getMember, member } from '../objects/members.ts';
import { defineField, newInstance, newRecord, settled } from '../objects/objects.ts';
import { prototypeOf } from '../objects/prototypes.ts';
import { bothOptions, nullish, strictlyEqual, truthy } from '../operators.ts';
import { itemsOf } from '../syntax/iteration.ts';
import {
  type Definite,
  describe,
  isNullish,
  isNumber,
  isObject,
  isUndefined,
  type JsValue,
  literal,
  scalar,
  UNDEFINED,
} from '../values.ts';
import { type Call, entriesFor, type Entry } from './builtin.ts';
import { errorText } from './prelude.ts';

function sameValue(ev: Evaluator, x: Definite, y: Definite): Value {
  if (!isNumber(x) || !isNumber(y)) return strictlyEqual(ev, x, y);
  const { b } = ev;
  const signOf = (value: Value): Value => {
    const real = value.type === 'int' ? b.convert('f64', value) : value;
    return b.op('lt', b.op('copySign', like(real, 1), real), like(real, 0));
  };
  const bothNaN = b.op('and', b.op('ne', x.value, x.value), b.op('ne', y.value, y.value));
  return b.op(
    'or',
    bothNaN,
    b.op('and', exactOp(ev, 'eq', x.value, y.value), b.op('eq', signOf(x.value), signOf(y.value))),
  );
}

const defineProperty: Call = (ev, [object = UNDEFINED, name = UNDEFINED, descriptor = UNDEFINED]) => {
  const key = staticKey(ev, name);
  // A function's name only shows in messages.
  if (object.kind === 'closure' && key === 'name') return object;
  if (object.kind !== 'instance')
    return ev.refuse(`A kernel cannot define a property on ${describe(object)} from outside it.`);
  const enumerable = getMember(ev, descriptor, literal('enumerable'));
  if (isConstant(truthy(ev, enumerable), true)) object.hidden.delete(key);
  else if (!isUndefined(enumerable) || !object.fields.has(key)) object.hidden.add(key);
  const accessors = (['get', 'set'] as const).filter((kind) => !isUndefined(getMember(ev, descriptor, literal(kind))));
  for (const kind of accessors) defineAccessor(object, key, kind, getMember(ev, descriptor, literal(kind)));
  const keepsValue = object.fields.has(key) && isConstant(hasProperty(ev, descriptor, literal('value')), false);
  if (accessors.length === 0 && !keepsValue) defineField(ev, object, key, getMember(ev, descriptor, literal('value')));
  return object;
};

function overKeys(item: (ev: Evaluator, object: JsValue, key: JsValue) => JsValue): Call {
  return (ev, [object = UNDEFINED]) => {
    branch(ev, nullish(ev, object), () => failWithTypeError(ev, 'Cannot convert undefined or null to object'));
    return arrayOf(
      ev,
      'Array',
      ownKeys(ev, object).map((key) => item(ev, object, literal(key))),
    );
  };
}

function hasOwn(ev: Evaluator, object: JsValue, key: JsValue): JsValue {
  return mapOption(ev, object, (option) =>
    isObject(option)
      ? scalar(hasProperty(ev, option, key, 'own'))
      : literal(ownKeys(ev, option).includes(staticKey(ev, key) as string)),
  );
}

export function objectBuiltins(): Entry[] {
  return [
    ...entriesFor(Object, {
      is: (ev, [x = UNDEFINED, y = UNDEFINED]) =>
        scalar(bothOptions(ev, x, y, (first, second) => sameValue(ev, first, second))),
      keys: overKeys((_ev, _object, key) => key),
      values: overKeys(getMember),
      entries: overKeys((ev, object, key) => arrayOf(ev, 'Array', [key, getMember(ev, object, key)])),
      assign(ev, [target = UNDEFINED, ...sources]) {
        for (const source of sources)
          for (const key of ownKeys(ev, source).map(literal)) member(ev, target, key).write(getMember(ev, source, key));
        return target;
      },
      create(ev, [prototype = UNDEFINED, descriptors = UNDEFINED]) {
        const object = mapOption(ev, prototype, (parent) => settled(ev, newInstance(ev, parent)));
        for (const key of ownKeys(ev, descriptors).map(literal))
          defineProperty(ev, [object, key, getMember(ev, descriptors, key)], UNDEFINED);
        return object;
      },
      fromEntries(ev, [entries = UNDEFINED]) {
        const fields = itemsOf(ev, entries).map((entry): [Key, JsValue] => [
          staticKey(ev, getMember(ev, entry, literal(0))),
          getMember(ev, entry, literal(1)),
        ]);
        return settled(ev, newRecord(ev, fields));
      },
      getPrototypeOf: (ev, [object = UNDEFINED]) => mapOption(ev, object, (option) => prototypeOf(ev, option)),
      freeze(ev, [object = UNDEFINED]) {
        if ('copied' in object) ev.frozen.add(object);
        return object;
      },
      hasOwn: (ev, [object = UNDEFINED, key = UNDEFINED]) => hasOwn(ev, object, key),
      defineProperty,
    }),
    [Object.prototype.hasOwnProperty, { call: (ev, [key = UNDEFINED], object) => hasOwn(ev, object, key) }],
    ...entriesFor(Function.prototype, {
      call: (ev, [receiver = UNDEFINED, ...args], fn) => call(ev, fn, receiver, args),
      apply: (ev, [receiver = UNDEFINED, args = UNDEFINED], fn) =>
        conditional(
          ev,
          nullish(ev, args),
          () => call(ev, fn, receiver, []),
          () =>
            apply(
              ev,
              fn,
              receiver,
              narrowed(args, (option) => !isNullish(option)),
            ),
        ),
      bind: (ev, [receiver = UNDEFINED, ...args], target) => newBound(ev, { target, receiver, args }),
    }),
    ...STANDARD_ERRORS.map((Class): Entry => [
      Class,
      { call: (ev, args) => newExpression(ev, ev.inputs.fixed(Class), args) },
    ]),
    [Error.prototype.toString, { call: (ev, _args, error) => callPrelude(ev, errorText, UNDEFINED, [error]) }],
    ...entriesFor(Error, { captureStackTrace: () => UNDEFINED }),
  ];
}
