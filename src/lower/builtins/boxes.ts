// The objects that wrap one primitive, which are Dates and what `Object` makes of a number, and the tags by which
// libraries tell one sort of value from another.
import { privateKey } from '../../heap/keys.ts';
import { int } from '../../ir/values.ts';
import { mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { rounded, toNumber } from '../numbers.ts';
import { getProperty } from '../objects/members.ts';
import { newInstance, newRecord, settled } from '../objects/objects.ts';
import { instanceOf, prototypeOf } from '../objects/prototypes.ts';
import {
  type Definite,
  describe,
  type Instance,
  isNullish,
  isNumber,
  isObject,
  isString,
  type JsValue,
  literal,
  primitiveOf,
  scalar,
  typeOf,
  UNDEFINED,
} from '../values.ts';
import type { Call, Entry } from './builtin.ts';

/** The private name under which a box that the kernel makes keeps its primitive. */
const PRIMITIVE = privateKey('primitive');
const LATEST_TIME = 8.64e15;

function unbox(ev: Evaluator, box: JsValue, valueOf: () => unknown): JsValue {
  if (box.kind === 'host') return ev.inputs.computed(valueOf, [box.source], (actual) => valueOf.call(actual)).value;
  if (box.kind === 'instance') return getProperty(ev, box, PRIMITIVE);
  if (box.kind !== 'stored') return box;
  return ev.refuse(`\`${box.pool.name}\` is in the heap, which holds no Dates.`, 'Keep their times as numbers.');
}

/** The host could not make a real one again. */
export function refuseStoredBox(ev: Evaluator, instance: Instance): void {
  const Class =
    instance.fields.has(PRIMITIVE) && [Date, Number, Boolean, BigInt].find((each) => isInstance(ev, instance, each));
  if (Class)
    ev.refuse(
      `A kernel cannot return a ${Class.name} object that it makes, nor keep one in the heap.`,
      'Use its `valueOf()`.',
    );
}

const toObject: Call = (ev, [given = UNDEFINED]) =>
  mapOption(ev, given, (value) => {
    if (isObject(value)) return value;
    if (isString(value)) ev.refuse('A kernel cannot make an object of a string.', 'Use the string itself.');
    return isNullish(value)
      ? settled(ev, newRecord(ev))
      : newInstance(ev, prototypeOf(ev, value), [[PRIMITIVE, value]]);
  });

const isInstance = (ev: Evaluator, value: JsValue, Class: object): boolean =>
  primitiveOf(scalar(instanceOf(ev, value, ev.inputs.fixed(Class))))?.value === true;

function constructDate(ev: Evaluator, args: readonly JsValue[]): JsValue {
  const hint = 'Pass one number of milliseconds, or make the Date before the kernel.';
  if (args.length !== 1) ev.refuse('A kernel has no clock and no time zone.', hint);
  const { b } = ev;
  const time = mapOption(ev, args[0], (given) => {
    if (isInstance(ev, given, Date)) return unbox(ev, given, Date.prototype.valueOf);
    if (!isNumber(given)) ev.refuse(`A kernel cannot make a Date from ${describe(given)}.`, hint);
    const whole = b.op('add', rounded(ev, 'trunc', toNumber(ev, given)), int(0));
    return scalar(b.select(b.op('le', b.op('abs', whole), int(LATEST_TIME)), whole, int(NaN)));
  });
  return newInstance(ev, ev.inputs.fixed(Date.prototype), [[PRIMITIVE, time]]);
}

const dateToPrimitive: Call = (ev, [hint = UNDEFINED], date) =>
  primitiveOf(hint)?.value === 'number'
    ? unbox(ev, date, Date.prototype.valueOf)
    : ev.refuse('A kernel cannot spell out a Date.', 'Use `getTime`.');

const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

function classOf(ev: Evaluator, value: Definite): string {
  if (value.kind === 'host') return ev.inputs.question('class', [value.source], tagOf);
  if (value.kind === 'known') return tagOf(value.value);
  if (value.kind === 'view' || value.kind === 'list') return value.type;
  const custom = primitiveOf(getProperty(ev, prototypeOf(ev, value), Symbol.toStringTag, value))?.value;
  if (typeof custom === 'string') return custom;
  if (typeOf(value) !== 'object') return typeOf(value).replace(/^./, (first) => first.toUpperCase());
  return [Array, Error, Date, Number, Boolean].find((Class) => isInstance(ev, value, Class))?.name ?? 'Object';
}

export function boxBuiltins(): Entry[] {
  const { prototype: dates } = Date;
  const readers = [Number, Boolean, BigInt, String, Date].map(({ prototype }) => prototype.valueOf);
  return [
    [Object, { call: toObject, construct: (ev, args) => toObject(ev, args, UNDEFINED) }],
    [Date, { construct: constructDate }],
    [dates[Symbol.toPrimitive], { call: dateToPrimitive }],
    ...[...readers, dates.getTime].map((read): Entry => [read, { call: (ev, _args, box) => unbox(ev, box, read) }]),
    [Object.prototype.valueOf, { call: (ev, _args, receiver) => toObject(ev, [receiver], UNDEFINED) }],
    [Object.prototype.toString, { call: (ev, _args, value) => literal(`[object ${classOf(ev, value as Definite)}]`) }],
  ];
}
