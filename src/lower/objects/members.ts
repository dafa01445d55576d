// `object.key` and `object[key]`, on every sort of value.
import { isPrivate, type Key, nameOfKey } from '../../heap/keys.ts';
import { int } from '../../ir/values.ts';
import { DeferredArray, isOnDevice, typedArrayName } from '../../language/arrays.ts';
import { ES5_ADVICE } from '../../language/ranges.ts';
import type { Position } from '../../source/position.ts';
import { descriptorOf } from '../../support/descriptors.ts';
import { elementBytes } from '../arrays/elements.ts';
import { shorten } from '../arrays/growth.ts';
import { element, type Indexable, lengthOf, type Reference, type Subscript } from '../arrays/indexing.ts';
import { hostArrayOf } from '../arrays/views.ts';
import { bufferMember } from '../builtins/buffers.ts';
import { consoleMethod } from '../builtins/console.ts';
import { call } from '../calls.ts';
import { forOption, mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { failWithTypeError } from '../failures.ts';
import { isStoredArray } from '../heap/arrays.ts';
import { demandHeap, promote } from '../heap/escapes.ts';
import { withoutHole } from '../heap/fields.ts';
import { ownField, storedProperty } from '../heap/records.ts';
import { demandStaticRow, hasAssignedStatics, staticRow } from '../heap/statics.ts';
import { toInteger, toNumber } from '../numbers.ts';
import { isRunTimeString, newText } from '../strings/chars.ts';
import { lengthOfString, unitOfString } from '../strings/operators.ts';
import { requiredParameters } from '../syntax/questions.ts';
import {
  type Accessor,
  type Choice,
  type Closure,
  type Definite,
  describe,
  HOLE,
  type Host,
  type Instance,
  isNullish,
  isNumber,
  isObject,
  isString,
  isUndefined,
  type JsValue,
  type List,
  literal,
  mayBe,
  type Primitive,
  primitiveOf,
  scalar,
  type Stored,
  UNDEFINED,
  type View,
} from '../values.ts';
import { Cell } from '../variables/cells.ts';
import { errorInstance, privateMethod } from './classes.ts';
import { dictionaryEntry, strayElement } from './dictionaries.ts';
import { requireInstance, requireUnchangedArguments } from './errors.ts';
import { ownKeys, staticKey } from './keys.ts';
import { defineField, newWithHidden, noteWrite } from './objects.ts';
import { classOfArray, hostAccessor, prototypeOf } from './prototypes.ts';

const isAnyArray = (value: unknown): boolean => Array.isArray(value) || typedArrayName(value) !== undefined;

export function asIndexable(ev: Evaluator, value: JsValue): Indexable | undefined {
  if (value.kind === 'view' || value.kind === 'list' || isStoredArray(value)) return value;
  return value.kind === 'host' && ev.inputs.question('array', [value.source], isAnyArray) ? value : undefined;
}

/** The key as an index, unless it is a name. */
export function asSubscript(ev: Evaluator, key: JsValue, name: Position | string): Subscript | undefined {
  const known = primitiveOf(key)?.value;
  if (typeof known === 'string') return /^(0|[1-9]\d*)$/.test(known) ? { index: int(Number(known)), name } : undefined;
  if (!mayBe(key, isNumber) || mayBe(key, (option) => !isNumber(option) && !isNullish(option))) return undefined;
  if (key.kind !== 'choice') return { index: toNumber(ev, key), name };
  // As a number `null` is 0, but as a key it names no element.
  const options = key.options.map(({ tag, value }) => ({ tag, value: isNullish(value) ? UNDEFINED : value }));
  return { index: toNumber(ev, { ...key, options }), name };
}

/** A field that is a known string in every option. It keeps their tag, so that testing it tells them apart. */
function discriminant({ tag, options }: Choice, key: JsValue): Choice | undefined {
  const name = primitiveOf(key)?.value;
  const cells = options.map(({ value }) => (value.kind === 'instance' ? value.fields.get(name as Key) : undefined));
  if (!cells.every((cell) => cell instanceof Cell)) return undefined;
  const values = cells.map((cell) => cell.read());
  if (!values.every((value) => value.kind === 'known') || values.includes(HOLE)) return undefined;
  return { kind: 'choice', tag, options: values.map((value, position) => ({ tag: options[position].tag, value })) };
}

/**
 * A number may only hold the place of an object, as in `Array(n).fill(0)`, and an object may only share a pair with an
 * array, so neither is an error until a run gets to it.
 */
export function placeholderMember(
  ev: Evaluator,
  object: JsValue,
  option: Definite,
  key: JsValue,
): Reference | undefined {
  if (option.kind === 'stored' && mayBe(object, isStoredArray)) return strayElement(ev, option, key);
  if (!isNumber(option) || !mayBe(object, isObject)) return undefined;
  return {
    read: () => (mayBe(key, (each) => !isNumber(each)) ? getMember(ev, option, key) : UNDEFINED),
    write: () => failWithTypeError(ev, `Cannot create property '${keyForError(key)}' on a number`),
  };
}

export function member(
  ev: Evaluator,
  object: JsValue,
  key: JsValue,
  name: Position | string = 'array',
  tested: boolean = false,
): Reference {
  if (object.kind === 'choice') {
    const memberOf = (option: Definite): Reference =>
      placeholderMember(ev, object, option, key) ?? member(ev, option, key, name, tested);
    return {
      read: () => discriminant(object, key) ?? mapOption(ev, object, (option) => memberOf(option).read()),
      write: (value) => forOption(ev, object, (option) => memberOf(option).write(value)),
    };
  }
  if (object.kind === 'range') ev.refuse('A kernel can iterate over a range, but not use its members.', ES5_ADVICE);
  const subscript = asSubscript(ev, key, name);
  const array = subscript && asIndexable(ev, object);
  if (array) return element(ev, array, { ...subscript, tested });
  if (subscript && isString(object) && (object.kind !== 'known' || subscript.index.kind !== 'constant'))
    return {
      read: () => unitOfString(ev, object, subscript.index),
      write: () => ev.refuse('A string cannot be changed.'),
    };
  if (key.kind === 'choice') {
    const stray = (option: Definite): Reference | undefined =>
      mayBe(key, isString) ? strayElement(ev, object, option) : undefined;
    return {
      read: () => mapOption(ev, key, (option) => (stray(option) ?? member(ev, object, option, name, tested)).read()),
      write: (value) => forOption(ev, key, (option) => member(ev, object, option, name).write(value)),
    };
  }
  if (isNullish(object)) {
    const property = keyForError(key);
    return {
      read: () => getProperty(ev, object, property),
      write: (value) => setProperty(ev, object, property, value),
    };
  }
  if (isRunTimeString(key) || (isNumber(key) && key.value.kind !== 'constant')) return dictionaryEntry(ev, object, key);
  if (object.kind === 'stored') return storedMember(ev, object, staticKey(ev, key));
  const row = object.kind === 'host' && hasAssignedStatics(ev, object) && staticRow(ev, object, staticKey(ev, key));
  if (row) return staticField(ev, object, row, staticKey(ev, key));
  return {
    read: () => getProperty(ev, object, staticKey(ev, key)),
    write: (value) => setProperty(ev, object, staticKey(ev, key), value),
  };
}

/** A class may read its parent's field, but an assignment gives it one of its own. */
function staticField(ev: Evaluator, Class: Host, row: Stored, key: Key): Reference {
  const field = storedProperty(ev, row, key);
  return { read: field.read, write: (value) => (demandStaticRow(ev, Class, key), field.write(value)) };
}

/** One reference reads and writes, so that a compound assignment is a shared update. */
function storedMember(ev: Evaluator, object: Stored, key: Key): Reference {
  const prototype = prototypeOf(ev, object);
  const isArray = object.pool.kind === 'array';
  if (isArray && key === 'length')
    return { read: () => scalar(lengthOf(ev, object)), write: (value) => shorten(ev, object, toNumber(ev, value)) };
  if (isArray) {
    return {
      read: () => (key in Array.prototype ? getProperty(ev, prototype, key) : storedProperty(ev, object, key).read()),
      write: () => ev.refuse(`A kernel cannot set \`${nameOfKey(key)}\` on an array.`),
    };
  }
  const method = isPrivate(key) ? privateMethod(ev, object, key) : undefined;
  const accessorFor = (which: 'get' | 'set'): Accessor | undefined =>
    method && !('kind' in method) ? method : inheritedAccessor(ev, prototype, key, which);
  const field = storedProperty(ev, object, key);
  return {
    read(): JsValue {
      if (method && 'kind' in method) return method;
      const accessor = accessorFor('get');
      return accessor ? runGetter(ev, accessor, object) : field.read();
    },
    write(value: JsValue): void {
      const accessor = accessorFor('set');
      if (accessor) runSetter(ev, accessor, object, key, value);
      else field.write(value);
    },
  };
}

function keyForError(key: JsValue): string {
  const known = primitiveOf(key)?.value ?? 'an element';
  return typeof known === 'symbol' ? nameOfKey(known) : String(known);
}

export function getMember(ev: Evaluator, object: JsValue, key: JsValue): JsValue {
  return member(ev, object, key).read();
}

/** A function's own properties, made when they are first needed. */
export function staticsOf(ev: Evaluator, closure: Closure): Instance {
  if (closure.statics) return closure.statics;
  const { region } = ev;
  ev.region = closure.region;
  try {
    const prototype = newWithHidden(ev, ev.inputs.fixed(Object.prototype), [['constructor', closure]]);
    closure.statics = newWithHidden(ev, ev.inputs.fixed(Function.prototype), [['prototype', prototype]]);
  } finally {
    ev.region = region;
  }
  return closure.statics;
}

/** A property that the user has put on a host array. */
function attachedProperty(ev: Evaluator, array: View | List, key: Key): JsValue | undefined {
  if (array.kind === 'list' || key in classOfArray(array.type).prototype) return undefined;
  const source = hostArrayOf(array);
  if (source?.actual instanceof DeferredArray && key in source.actual)
    ev.refuse(
      `A kernel sees a tensor as a typed array, which has no \`${nameOfKey(key)}\`.`,
      'Use it before the call, and pass in what it gives.',
    );
  if (source) return isOnDevice(source.actual) ? undefined : ev.inputs.property(source, key).value;
  if (array.storage.array.kind !== 'get' || array.model) return undefined;
  return ev.refuse(
    `\`${nameOfKey(key)}\` cannot be read from an array that is chosen at run time.`,
    'Read it from the array itself.',
  );
}

function builtinProperty(ev: Evaluator, object: Definite, key: Key): JsValue | undefined {
  switch (object.kind) {
    case 'view':
    case 'list':
      if (key === 'length') return scalar(lengthOf(ev, object));
      if (key === 'byteLength' && object.type !== 'Array')
        return scalar(ev.b.op('mul', lengthOf(ev, object), int(elementBytes(object.type))));
      return (object.type === 'Array' ? undefined : bufferMember(ev, object, key)) ?? attachedProperty(ev, object, key);
    case 'bytes':
      return key === 'byteLength' ? scalar(object.length) : undefined;
    case 'known': {
      if (object.value == null)
        failWithTypeError(ev, `Cannot read properties of ${object.value} (reading '${nameOfKey(key)}')`);
      const found = (Object(object.value) as Record<Key, unknown>)[key];
      return typeof found === 'function' ? undefined : literal(found as Primitive);
    }
    case 'text':
    case 'chars':
      return key === 'length' ? scalar(lengthOfString(ev, object)) : undefined;
    case 'host':
      return consoleMethod(ev, object.source.actual, key);
    case 'closure':
      if (object.statics?.fields.has(key)) return undefined;
      if (key === 'name') return literal(object.name);
      if (key === 'prototype' && object.node.type === 'ArrowFunctionExpression') return UNDEFINED;
      return key === 'length' ? literal(requiredParameters(object.node)) : undefined;
    case 'bound': {
      if (key !== 'name' && key !== 'length') return undefined;
      const original = getMember(ev, object.target, literal(key));
      if (key === 'name') return newText(ev, 'concat', [literal('bound '), original]);
      return scalar(ev.b.op('max', ev.b.op('sub', toInteger(ev, original), int(object.args.length)), int(0)));
    }
    case 'error':
      if (key === 'stack') ev.refuse('An error has no `stack` until it leaves the kernel.', 'Read its `message`.');
      requireUnchangedArguments(ev, object);
      if (object.extras.kind !== 'instance' || object.extras.uncertain.size > 0) requireInstance(ev, object);
      return ownKeys(ev, object.extras).includes(key as string)
        ? getMember(ev, object.extras, literal(key))
        : getProperty(ev, errorInstance(ev, object), key);
    default:
      return undefined;
  }
}

/** Looks the key up from `holder` on, and runs a getter on `receiver`. */
export function getProperty(ev: Evaluator, holder: Definite, key: Key, receiver: Definite = holder): JsValue {
  if (holder.kind === 'stored') return storedMember(ev, holder, key).read();
  if (isPrivate(key)) return getPrivate(ev, holder, key);
  const builtin = builtinProperty(ev, holder, key);
  if (builtin) return builtin;
  if (holder.kind === 'host') {
    const row = staticRow(ev, holder, key);
    if (row) return storedProperty(ev, row, key).read();
    const isOnHost =
      holder === receiver &&
      !hasAssignedStatics(ev, holder) &&
      !ev.inputs.residence.getters.has(descriptorOf(holder.source.actual, key)?.get);
    const getter = isOnHost ? undefined : hostAccessor(ev, holder, key, 'get');
    return getter
      ? runGetter(ev, { get: getter, set: undefined }, receiver)
      : ev.inputs.property(holder.source, key).value;
  }
  const own = holder.kind === 'closure' ? staticsOf(ev, holder) : holder;
  const field = own.kind === 'instance' ? own.fields.get(key) : undefined;
  const inherited = (): JsValue => {
    const prototype = prototypeOf(ev, holder);
    return prototype.kind === 'known' ? UNDEFINED : getProperty(ev, prototype, key, receiver);
  };
  if (!field) return inherited();
  if (!(field instanceof Cell)) return runGetter(ev, field, receiver);
  const value = field.read();
  // A field that is added under a run-time condition may be missing.
  if (!mayBe(value, (option) => option === HOLE)) return value;
  const otherwise = inherited();
  if (otherwise.kind !== 'choice') return withoutHole(value, () => otherwise);
  return mapOption(ev, value, (option) => (option === HOLE ? otherwise : option));
}

function runGetter(ev: Evaluator, { get }: Accessor, receiver: JsValue): JsValue {
  return get && !isUndefined(get) ? call(ev, get, receiver, []) : UNDEFINED;
}

function getPrivate(ev: Evaluator, object: Definite, key: Key): JsValue {
  if (object.kind === 'host') return hostPrivate(ev, object, nameOfKey(key));
  const own = object.kind === 'closure' ? staticsOf(ev, object) : object;
  const field = (own.kind === 'instance' ? own.fields.get(key) : undefined) ?? privateMethod(ev, object, key);
  if (!field)
    return failWithTypeError(
      ev,
      `Cannot read private member ${nameOfKey(key)} from an object whose class did not declare it`,
    );
  return field instanceof Cell ? field.read() : 'kind' in field ? field : runGetter(ev, field, object);
}

function hostPrivate(ev: Evaluator, { source }: Host, key: string): JsValue {
  const { reader } = ev.inputs;
  const read = (object: object): unknown => {
    const found = reader.readPrivate(object, key);
    return found?.kind === 'accessor' ? Reflect.apply(found.get!, object, []) : found?.value;
  };
  return ev.inputs.heaps.noteLink(source, ev.inputs.computed(key, [source], read)).value;
}

/** The accessor that the holder has or inherits for the key, of which only one half is looked up. */
function inheritedAccessor(ev: Evaluator, holder: Definite, key: Key, which: 'get' | 'set'): Accessor | undefined {
  if (holder.kind === 'host') {
    const found = hostAccessor(ev, holder, key, which);
    return found && { get: undefined, set: undefined, [which]: found };
  }
  if (holder.kind !== 'instance') return undefined;
  const field = holder.fields.get(key);
  return field instanceof Cell ? undefined : (field ?? inheritedAccessor(ev, holder.prototype as Definite, key, which));
}

function runSetter(ev: Evaluator, { set }: Accessor, receiver: Definite, key: Key, value: JsValue): void {
  if (!set || isUndefined(set)) failWithTypeError(ev, `Cannot set property ${nameOfKey(key)}, which has only a getter`);
  call(ev, set, receiver, [value]);
}

export function setProperty(ev: Evaluator, object: Definite, key: Key, value: JsValue): void {
  if (object.kind === 'known' && object.value == null)
    failWithTypeError(ev, `Cannot set properties of ${object.value} (setting '${nameOfKey(key)}')`);
  if (object.kind === 'stored') return storedMember(ev, object, key).write(value);
  if (key === 'length' && asIndexable(ev, object)) return shorten(ev, object, toNumber(ev, value));
  if (object.kind === 'error') return member(ev, object.extras, literal(key)).write(value);
  const own = object.kind === 'closure' ? staticsOf(ev, object) : object;
  const method =
    isPrivate(key) && own.kind === 'instance' && !own.fields.has(key) ? privateMethod(ev, object, key) : undefined;
  const accessor = method && !('kind' in method) ? method : inheritedAccessor(ev, own, key, 'set');
  if (accessor) runSetter(ev, accessor, object, key, value);
  else if (own.kind === 'instance') defineField(ev, own, key, value);
  else if (own.kind === 'host') {
    const row = demandStaticRow(ev, own, key);
    if (row) return storedProperty(ev, row, key).write(value);
    promote(ev, own.source, key);
    ev.refuse(
      `A kernel cannot assign to \`${own.source.name}.${nameOfKey(key)}\`, which is private or built in.`,
      'Keep the value in an object or a typed array.',
    );
  } else ev.refuse(`A kernel cannot set \`${nameOfKey(key)}\` on ${describe(own)}.`);
}

export function deleteProperty(ev: Evaluator, object: Definite, key: Key): void {
  if (object.kind === 'stored' && object.pool.kind === 'record') return ownField(ev, object, key).write(HOLE);
  if (object.kind === 'host' && !asIndexable(ev, object)) promote(ev, object.source, key);
  const refusal = ['`delete` does not work on this object.', 'Assign `undefined` instead.'] as const;
  if (object.kind !== 'instance') return ev.refuse(...refusal);
  if (object.region !== ev.region) demandHeap(ev, object, ...refusal);
  noteWrite(ev, object);
  object.fields.delete(key);
}
