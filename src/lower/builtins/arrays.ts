import type { Value } from '../../ir/nodes.ts';
import { int, mayOverlap } from '../../ir/values.ts';
import { TYPED_ARRAY_CLASSES, type TypedArrayName } from '../../language/arrays.ts';
import type { AnyFunction } from '../../source/reader.ts';
import { arrayOf, newArray } from '../allocation.ts';
import { callPrelude } from '../calls.ts';
import { branch, forOption, mapOption, selectOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireThat } from '../failures.ts';
import { lengthOf } from '../indexing.ts';
import { itemsOf } from '../iteration.ts';
import { asIndexable, getMember } from '../members.ts';
import { isInteger, rounded, toInteger, toNumber } from '../numbers.ts';
import { append, noteResize, requireMemory } from '../objects.ts';
import { constant } from '../../ir/values.ts';
import {
  type ArrayIterator,
  type ArrayName,
  type Definite,
  describe,
  isNumber,
  isObject,
  isUndefined,
  type JsValue,
  type List,
  literal,
  scalar,
  UNDEFINED,
} from '../values.ts';
import { asBytes, viewOfBytes } from './buffers.ts';
import { type Call, entriesFor, type Entry } from './builtin.ts';
import * as intrinsics from './intrinsics.ts';
import * as prelude from './prelude.ts';

function relativeIndex(ev: Evaluator, position: JsValue, length: Value, fallback: Value): Value {
  if (isUndefined(position)) return fallback;
  const { b } = ev;
  const whole = toInteger(ev, position);
  if (whole.kind === 'constant' && whole.value === 0) return int(0);
  return b.select(
    b.op('lt', whole, int(0)),
    b.op('max', b.op('add', length, whole), int(0)),
    b.op('min', whole, length),
  );
}

const subarray: Call = (ev, [start = UNDEFINED, end = UNDEFINED], receiver) => {
  if (receiver.kind === 'list') requireMemory(ev, receiver);
  if (receiver.kind !== 'view') return ev.refuse(`\`subarray\` is called on ${describe(receiver)}.`);
  const { b } = ev;
  const { offset, length } = receiver;
  const first = relativeIndex(ev, start, length, int(0));
  const count = b.op('max', b.op('sub', relativeIndex(ev, end, length, length), first), int(0));
  return { ...receiver, offset: b.op('add', offset, first), length: count };
};

const copyInto: Call = (ev, [target, offset, from]) => {
  const { b } = ev;
  const copy = (source: JsValue): void =>
    void callPrelude(ev, prelude.copyDisjoint, UNDEFINED, [target, offset, source]);
  forOption(ev, from, (source) => {
    if (source.kind === 'list') return copy(arrayOf(ev, 'Array', itemsOf(ev, source)));
    if (target.kind !== 'view' || source.kind !== 'view' || !mayOverlap(target.storage.array, source.storage.array))
      return copy(source);
    const sameMemory = target.storage.array === source.storage.array;
    const apart = sameMemory ? constant('bool', false) : b.op('disjoint', target.storage.array, source.storage.array);
    if (!ev.region.parallel)
      return branch(
        ev,
        apart,
        () => copy(source),
        () => copy(callPrelude(ev, prelude.methods.slice, source, [])),
      );
    if (sameMemory && target.type === source.type) {
      const forwards = b.op('le', b.op('add', target.offset, toNumber(ev, offset)), source.offset);
      return void callPrelude(ev, prelude.move, UNDEFINED, [
        target,
        offset,
        source,
        literal(0),
        scalar(source.length),
        scalar(forwards),
      ]);
    }
    requireThat(
      ev,
      apart,
      'overlap',
      () => new RangeError('In a parallel loop, `set` cannot copy between two arrays that share memory.'),
    );
    copy(source);
  });
  return UNDEFINED;
};

function from(ev: Evaluator, type: ArrayName, source: Definite, transform: JsValue = UNDEFINED): JsValue {
  const iterable = source.kind === 'range' || source.kind === 'iterator' || source.kind === 'known';
  const array = iterable ? arrayOf(ev, 'Array', itemsOf(ev, source)) : asIndexable(ev, source);
  if (array)
    return callPrelude(ev, prelude.collect, UNDEFINED, [newArray(ev, type, lengthOf(ev, array)), array, transform]);
  if (source.kind === 'host' && Symbol.iterator in (source.source.actual as object)) itemsOf(ev, source);
  const count = ev.b.op('max', toInteger(ev, getMember(ev, source, literal('length'))), int(0));
  if (isUndefined(transform))
    return type === 'Array' ? newArray(ev, type, count, true) : from(ev, type, newArray(ev, 'Array', count, true));
  return callPrelude(ev, prelude.generate, UNDEFINED, [newArray(ev, type, count), transform]);
}

function constructTyped(
  ev: Evaluator,
  type: TypedArrayName,
  [first = UNDEFINED, ...rest]: readonly JsValue[],
): JsValue {
  return mapOption(ev, first, (given) => {
    if (!isObject(given)) return newArray(ev, type, toInteger(ev, given));
    const bytes = asBytes(ev, given);
    return bytes ? viewOfBytes(ev, type, bytes, rest) : from(ev, type, given);
  });
}

function constructPlain(ev: Evaluator, args: readonly JsValue[]): JsValue {
  const [first] = args;
  if (args.length !== 1 || !isNumber(first)) return arrayOf(ev, 'Array', args);
  requireThat(ev, isInteger(ev, first.value), 'array length', () => new RangeError('Invalid array length'));
  return newArray(ev, 'Array', rounded(ev, 'trunc', first.value), true);
}

function typeOfClass(ev: Evaluator, constructor: JsValue): ArrayName {
  const name = constructor.kind === 'host' ? (constructor.source.actual as AnyFunction).name : '';
  return name === 'Array' || name in TYPED_ARRAY_CLASSES
    ? (name as ArrayName)
    : ev.refuse('This method must be called on an array class.');
}

function resizable(ev: Evaluator, receiver: JsValue): List {
  if (receiver.kind !== 'list')
    return ev.refuse(
      'An array that is passed in, or written by a run-time index, cannot change its length.',
      'Make it at its full length.',
    );
  noteResize(ev, receiver);
  return receiver;
}

const iterator =
  (yields: ArrayIterator['yields']): Call =>
  (_ev, _args, array) => ({ kind: 'iterator', yields, array });

const isArray = (ev: Evaluator, value: JsValue, plain: boolean): JsValue =>
  scalar(
    selectOption(ev, value, (option) => {
      const array = asIndexable(ev, option);
      return constant('bool', array !== undefined && (array.kind === 'host' || array.type === 'Array') === plain);
    }),
  );

export function arrayBuiltins(): Entry[] {
  const inlined = (methods: Record<string, AnyFunction>): Record<string, Call> =>
    Object.fromEntries(
      Object.entries(methods).map(([name, fn]): [string, Call] => [
        name,
        (ev, args, receiver) => callPrelude(ev, fn, receiver, args),
      ]),
    );
  const shared = {
    ...inlined(prelude.methods),
    keys: iterator('keys'),
    values: iterator('values'),
    entries: iterator('entries'),
  };
  const statics: Record<string, Call> = {
    of: (ev, args, constructor) => arrayOf(ev, typeOfClass(ev, constructor), args),
    from: (ev, [source = UNDEFINED, transform], constructor) =>
      mapOption(ev, source, (option) => from(ev, typeOfClass(ev, constructor), option, transform)),
  };
  return [
    ...Object.entries(TYPED_ARRAY_CLASSES).map(([type, Class]): Entry => [
      Class,
      { construct: (ev, args) => constructTyped(ev, type as TypedArrayName, args) },
    ]),
    ...entriesFor(Uint8Array, statics),
    ...entriesFor(Uint8Array.prototype, { ...shared, ...inlined(prelude.typedMethods), subarray }),
    [Array, { call: constructPlain, construct: constructPlain }],
    ...entriesFor(Array, { ...statics, isArray: (ev, [value = UNDEFINED]) => isArray(ev, value, true) }),
    ...entriesFor(ArrayBuffer, { isView: (ev, [value = UNDEFINED]) => isArray(ev, value, false) }),
    ...entriesFor(Array.prototype, {
      ...shared,
      push(ev, items, receiver) {
        const list = resizable(ev, receiver);
        for (const item of items) append(ev, list, item);
        return literal(list.cells.length);
      },
      pop: (ev, _args, receiver) => resizable(ev, receiver).cells.pop()?.read() ?? UNDEFINED,
      concat: (ev, args, receiver) =>
        arrayOf(
          ev,
          'Array',
          [receiver, ...args].flatMap((part) => (asIndexable(ev, part) ? itemsOf(ev, part) : [part])),
        ),
      sort(ev, [compare = UNDEFINED], receiver) {
        if (isUndefined(compare))
          ev.refuse('Without a comparator, `sort` orders a plain array as strings.', 'Write sort((a, b) => a - b).');
        return callPrelude(ev, prelude.insertionSort, UNDEFINED, [receiver, compare]);
      },
    }),
    ...entriesFor(intrinsics, {
      copyInto,
      arrayLike: (ev, [model, length]) => newArray(ev, 'type' in model ? model.type : 'Array', toNumber(ev, length)),
      relativeIndex: (ev, [position, length, fallback]) =>
        scalar(relativeIndex(ev, position, toNumber(ev, length), toNumber(ev, fallback))),
    }),
  ];
}
