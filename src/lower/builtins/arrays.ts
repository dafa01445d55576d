import type { Value } from '../../ir/nodes.ts';
import { raising } from '../../ir/recipes.ts';
import { constant, int, mayOverlap, numberOf } from '../../ir/values.ts';
import { TYPED_ARRAY_CLASSES, type TypedArrayName } from '../../language/arrays.ts';
import { uninitialized } from '../../language/hints.ts';
import type { AnyFunction } from '../../source/reader.ts';
import { arrayOf, newArray } from '../arrays/allocation.ts';
import { distance } from '../arrays/distance.ts';
import { lengthOf, readOptionalElement } from '../arrays/indexing.ts';
import { boundOf, newIdentity, unusualModel, withBlanks } from '../arrays/views.ts';
import { callPrelude, newBound } from '../calls.ts';
import { branch, forOption, mapOption, orDefault, whether } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireThat, throwValue } from '../failures.ts';
import { CHOICE_LENGTH, SPREAD_LENGTH } from '../limits.ts';
import { isInteger, rounded, toInteger, toNumber } from '../numbers.ts';
import { asIndexable, getMember } from '../objects/members.ts';
import { requireMemory } from '../objects/objects.ts';
import { instanceOf } from '../objects/prototypes.ts';
import { spelled } from '../operators.ts';
import { newText } from '../strings/chars.ts';
import * as strings from '../strings/prelude.ts';
import { hasRunTimeLength, itemsOf } from '../syntax/iteration.ts';
import {
  type ArrayName,
  type Definite,
  describe,
  HOLE,
  isNumber,
  isObject,
  isUndefined,
  type JsValue,
  literal,
  scalar,
  UNDEFINED,
  type View,
} from '../values.ts';
import { asBytes, viewOfBytes } from './buffers.ts';
import { type Call, entriesFor, type Entry } from './builtin.ts';
import { listOf } from './collection-prelude.ts';
import * as intrinsics from './intrinsics.ts';
import { beginWalk, iteratorMethods } from './iterators.ts';
import { isPlainArray, plainMethods } from './plain-arrays.ts';
import * as prelude from './prelude.ts';

function relativeIndex(ev: Evaluator, position: JsValue, length: Value, fallback: Value): Value {
  if (position.kind === 'choice')
    return toNumber(
      ev,
      mapOption(ev, position, (option) => scalar(relativeIndex(ev, option, length, fallback))),
    );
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

export const subarray: Call = (ev, [start = UNDEFINED, end = UNDEFINED], receiver) => {
  if (receiver.kind === 'list') requireMemory(ev, receiver);
  if (receiver.kind !== 'view') return ev.refuse(`\`subarray\` is called on ${describe(receiver)}.`);
  const { b } = ev;
  const { offset, length } = receiver;
  const first = relativeIndex(ev, start, length, int(0));
  const count = sliceLength(ev, length, start, end);
  return {
    ...receiver,
    offset: b.op('add', offset, first),
    length: count,
    identity: newIdentity(ev),
    stored: undefined,
  };
};

function sliceLength(ev: Evaluator, length: Value, start: JsValue, end: JsValue): Value {
  if (isUndefined(start) && isUndefined(end)) return length;
  const { b } = ev;
  const span = b.op('sub', relativeIndex(ev, end, length, length), relativeIndex(ev, start, length, int(0)));
  const count = b.op('max', span, int(0));
  const [from, to] = [isUndefined(start) ? literal(0) : start, end].map((bound) =>
    isNumber(bound) && bound.value.type === 'int' ? bound.value : undefined,
  );
  const width = from && to && (numberOf(to) ?? 0) >= 0 ? distance(ev, from, to) : undefined;
  if (width && ev.isUniform(width)) ev.lengthBounds.set(count, width);
  else if (boundOf(ev, length) !== length || length.kind === 'constant')
    ev.lengthBounds.set(count, boundOf(ev, length));
  return count;
}

const copyInto: Call = (ev, [target, offset, given]) => {
  const { b } = ev;
  const copy = (source: JsValue): void =>
    void callPrelude(ev, prelude.copyDisjoint, UNDEFINED, [target, offset, source]);
  forOption(ev, given, (source) => {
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
      raising(RangeError, 'In a parallel loop, `set` cannot copy between two arrays that share memory.'),
    );
    copy(source);
  });
  return UNDEFINED;
};

export function arrayFrom(ev: Evaluator, type: ArrayName, source: Definite, transform: JsValue = UNDEFINED): JsValue {
  if (source.kind === 'iterator' && source.yields !== 'entries' && source.array.kind === 'view') {
    beginWalk(ev, source);
    if (source.yields === 'values') return arrayFrom(ev, type, source.array, transform);
    return callPrelude(ev, prelude.count, UNDEFINED, [newArray(ev, type, source.array.length), transform]);
  }
  if (hasRunTimeLength(ev, source) && !asIndexable(ev, source)) {
    if (type === 'Array') return callPrelude(ev, listOf, UNDEFINED, [source, transform]);
    return mapOption(ev, callPrelude(ev, listOf, UNDEFINED, [source]), (list) => arrayFrom(ev, type, list, transform));
  }
  const iterable = source.kind === 'range' || source.kind === 'iterator' || source.kind === 'known';
  const array = iterable ? arrayOf(ev, 'Array', itemsOf(ev, source)) : asIndexable(ev, source);
  if (array)
    return callPrelude(ev, prelude.collect, UNDEFINED, [
      newArray(ev, type, lengthOf(ev, array)),
      array.kind === 'view' ? withBlanks(array) : array,
      transform,
    ]);
  const count = ev.b.op('max', toInteger(ev, getMember(ev, source, literal('length'))), int(0));
  if (hasElements(ev, source))
    return callPrelude(ev, prelude.collect, UNDEFINED, [newArray(ev, type, count), source, transform]);
  if (isUndefined(transform))
    return type === 'Array'
      ? blanks(ev, count)
      : callPrelude(ev, prelude.generate, UNDEFINED, [newArray(ev, type, count), ev.inputs.fixed(prelude.nothing)]);
  return callPrelude(ev, prelude.generate, UNDEFINED, [newArray(ev, type, count), transform]);
}

const hasIndex = (keys: readonly PropertyKey[]): boolean => keys.some((key) => /^\d+$/.test(String(key)));

/** Whether an object with a `length` is more than a request for so many items. */
function hasElements(ev: Evaluator, source: Definite): boolean {
  if (source.kind === 'host')
    return ev.inputs.question('elements', [source.source], (object: object) => hasIndex(Object.keys(object)));
  return source.kind === 'instance' && hasIndex([...source.fields.keys()]);
}

/** Unlike holes, these elements are visited by `map`. */
function blanks(ev: Evaluator, count: Value): JsValue {
  const array = newArray(ev, 'Array', count, 'holes');
  if (array.kind === 'list') for (const cell of array.cells) cell.write(UNDEFINED);
  else if (array.kind === 'stored') callPrelude(ev, prelude.methods.fill, array, [UNDEFINED]);
  else array.storage.made!.site.place.blank = true;
  return array;
}

function arrayLike(ev: Evaluator, original: JsValue, length: Value): JsValue {
  const array = newArray(ev, 'type' in original ? original.type : 'Array', length);
  const model = original.kind === 'view' && !ev.region.parallel ? unusualModel(ev, original) : undefined;
  if (!model) return array;
  return array.kind === 'list' ? requireMemory(ev, array) : { ...(array as View), model };
}

function constructTyped(
  ev: Evaluator,
  type: TypedArrayName,
  [first = UNDEFINED, ...rest]: readonly JsValue[],
): JsValue {
  return mapOption(ev, first, (given) => {
    if (!isObject(given)) return newArray(ev, type, toInteger(ev, given));
    const bytes = asBytes(ev, given);
    return bytes ? viewOfBytes(ev, type, bytes, rest) : arrayFrom(ev, type, given);
  });
}

function constructPlain(ev: Evaluator, args: readonly JsValue[]): JsValue {
  if (args.length !== 1) return arrayOf(ev, 'Array', args);
  return mapOption(ev, args[0], (only) => {
    if (!isNumber(only)) return arrayOf(ev, 'Array', [only]);
    requireThat(ev, isInteger(ev, only.value), 'array length', raising(RangeError, 'Invalid array length'));
    return newArray(ev, 'Array', rounded(ev, 'trunc', only.value), 'holes');
  });
}

function typeOfClass(ev: Evaluator, constructor: JsValue): ArrayName {
  const name = constructor.kind === 'host' ? (constructor.source.actual as AnyFunction).name : '';
  return name === 'Array' || name in TYPED_ARRAY_CLASSES
    ? (name as ArrayName)
    : ev.refuse('This method must be called on an array class.');
}

const SKIPS_HOLES = /^(forEach|map|flatMap|filter|reduce|reduceRight|some|every|indexOf|lastIndexOf|sort)$/;

/** Calls of the prelude's functions as methods. */
export function inlined(methods: Record<string, AnyFunction>): Record<string, Call> {
  const entries = Object.entries(methods).map(([name, fn]): [string, Call] => [
    name,
    (ev, args, receiver) => {
      if (receiver.kind === 'list' && SKIPS_HOLES.test(name) && receiver.cells.some((cell) => cell.read() === HOLE))
        ev.refuse(`\`${name}\` passes over the holes of this array.`, 'Fill it first: new Array(n).fill(0).');
      return callPrelude(ev, fn, receiver, args);
    },
  ]);
  return Object.fromEntries(entries);
}

const join: Call = (ev, [given = UNDEFINED], receiver) => {
  const separator = orDefault(ev, given, () => literal(','));
  const isSpreadable = (bound: Value): boolean =>
    ev.isUniform(bound) && (ev.demandConstant(bound) ?? Infinity) <= SPREAD_LENGTH;
  const isLong =
    receiver.kind === 'stored' ||
    (receiver.kind === 'view' && (receiver.storage.growth || !isSpreadable(boundOf(ev, receiver.length))));
  if (isLong) return callPrelude(ev, strings.join, UNDEFINED, [receiver, separator]);
  return newText(ev, 'join', [separator, ...itemsOf(ev, receiver).map((item) => spelled(ev, item))]);
};

const isArray: Call = (ev, [value = UNDEFINED]) => scalar(whether(ev, value, (option) => isPlainArray(ev, option)));

const isView: Call = (ev, [value = UNDEFINED]) => {
  const isTyped = whether(ev, value, (option) => asIndexable(ev, option) !== undefined && !isPlainArray(ev, option));
  return scalar(ev.b.op('or', isTyped, instanceOf(ev, value, ev.inputs.fixed(DataView))));
};

export function arrayBuiltins(): Entry[] {
  const shared: Record<string, Call> = {
    ...inlined(prelude.methods),
    join,
    toString: (ev: Evaluator, _args: unknown, receiver: JsValue) => join(ev, [], receiver),
    ...iteratorMethods(),
  };
  const statics: Record<string, Call> = {
    of: (ev, args, constructor) => arrayOf(ev, typeOfClass(ev, constructor), args),
    from(ev, [source = UNDEFINED, given = UNDEFINED, receiver], constructor) {
      const target = isUndefined(given) ? given : orDefault(ev, given, () => ev.inputs.fixed(prelude.itself));
      const transform = receiver && !isUndefined(given) ? newBound(ev, { target, receiver, args: [] }) : target;
      return mapOption(ev, source, (option) => arrayFrom(ev, typeOfClass(ev, constructor), option, transform));
    },
  };
  return [
    ...Object.entries(TYPED_ARRAY_CLASSES).map(([type, Class]): Entry => [
      Class,
      { construct: (ev, args) => constructTyped(ev, type as TypedArrayName, args) },
    ]),
    ...entriesFor(Uint8Array, statics),
    ...entriesFor(Uint8Array.prototype, { ...shared, ...inlined(prelude.typedMethods), subarray }),
    [Array, { call: constructPlain, construct: constructPlain }],
    ...entriesFor(Array, { ...statics, isArray }),
    ...entriesFor(ArrayBuffer, { isView }),
    ...entriesFor(Array.prototype, {
      ...shared,
      ...plainMethods(),
    }),
    [Array.prototype.push, { call: plainMethods().push, ofArray: prelude.growingMethods.pushAll }],
    [
      uninitialized,
      { call: (ev, [Class, length]) => newArray(ev, typeOfClass(ev, Class), toInteger(ev, length), 'anything') },
    ],
    ...entriesFor(intrinsics, {
      copyInto,
      exceedLimit: (ev, [error]) => ev.with('handlers', [], () => throwValue(ev, error)),
      itemAt(ev, [items, index]) {
        const array = asIndexable(ev, items) ?? ev.refuse(`A method of arrays is called on ${describe(items)}.`);
        return readOptionalElement(ev, array, { index: toNumber(ev, index), name: 'the array' });
      },
      sliceLength: (ev, [length, start, end]) => scalar(sliceLength(ev, toNumber(ev, length), start, end)),
      isShort: (ev, [length]) =>
        literal(ev.region.parallel !== undefined || (numberOf(toNumber(ev, length)) ?? Infinity) <= CHOICE_LENGTH),
      arrayLike: (ev, [model, length]) => arrayLike(ev, model, toNumber(ev, length)),
      relativeIndex: (ev, [position, length, fallback]) =>
        scalar(relativeIndex(ev, position, toNumber(ev, length), toNumber(ev, fallback))),
    }),
  ];
}
