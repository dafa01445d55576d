// `object.key` and `object[key]`, on every sort of value.
import { int } from '../ir/values.ts';
import { typedArrayName } from '../language/arrays.ts';
import type { Position } from '../source/position.ts';
import { bufferMember } from './builtins/buffers.ts';
import { call } from './calls.ts';
import { Cell } from './cells.ts';
import { errorInstance, privateMethod } from './classes.ts';
import { forOption, mapOption } from './control.ts';
import { elementBytes } from './elements.ts';
import type { Evaluator } from './evaluator.ts';
import { failWithTypeError } from './failures.ts';
import { element, type Indexable, lengthOf, type Reference, type Subscript } from './indexing.ts';
import { toNumber } from './numbers.ts';
import { defineField, newInstance, newRecord, noteResize } from './objects.ts';
import { isNullish, mayBe } from './operators.ts';
import { hostAccessor, prototypeOf, staticKey } from './prototypes.ts';
import {
  type Accessor,
  type Closure,
  type Definite,
  describe,
  type Host,
  type Instance,
  isNumber,
  isUndefined,
  type JsValue,
  type Key,
  literal,
  type Primitive,
  primitiveOf,
  scalar,
  UNDEFINED,
} from './values.ts';

export function asIndexable(ev: Evaluator, value: JsValue): Indexable | undefined {
  if (value.kind === 'view' || value.kind === 'list') return value;
  if (value.kind !== 'host') return undefined;
  const { source } = value;
  return typedArrayName(source.actual) ||
    (Array.isArray(source.actual) && ev.inputs.question('array', [source], Array.isArray))
    ? value
    : undefined;
}

/** The key as an index, unless it is a name. */
export function asSubscript(ev: Evaluator, key: JsValue, name: Position | string): Subscript | undefined {
  const known = primitiveOf(key)?.value;
  if (typeof known === 'string') return /^(0|[1-9]\d*)$/.test(known) ? { index: int(Number(known)), name } : undefined;
  const numeric = mayBe(key, isNumber) && !mayBe(key, (option) => !isNumber(option) && !isUndefined(option));
  return numeric ? { index: toNumber(ev, key), name } : undefined;
}

export function member(ev: Evaluator, object: JsValue, key: JsValue, name: Position | string = 'array'): Reference {
  if (object.kind === 'choice') {
    return {
      read: () => mapOption(ev, object, (option) => member(ev, option, key, name).read()),
      write: (value) => forOption(ev, object, (option) => member(ev, option, key, name).write(value)),
    };
  }
  const array = asIndexable(ev, object);
  const subscript = array && asSubscript(ev, key, name);
  if (subscript) return element(ev, array, subscript);
  if (!array && isNumber(key) && key.value.kind !== 'constant' && !isNullish(object)) {
    ev.refuse(
      `Only an array can be indexed at run time, and this is ${describe(object)}.`,
      'Pass a typed array or an array of numbers.',
    );
  }
  return {
    read: () =>
      mapOption(ev, key, (option) =>
        getProperty(ev, object, isNullish(object) ? keyForError(option) : staticKey(ev, option)),
      ),
    write: (value) =>
      forOption(ev, key, (option) =>
        setProperty(ev, object, object.kind === 'known' ? keyForError(option) : staticKey(ev, option), value),
      ),
  };
}

function keyForError(key: JsValue): string {
  return String(primitiveOf(key)?.value ?? 'an element');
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
    closure.statics = newInstance(ev, ev.inputs.fixed(Function.prototype), [['prototype', newRecord(ev)]]);
  } finally {
    ev.region = region;
  }
  return closure.statics;
}

function builtinProperty(ev: Evaluator, object: Definite, key: Key): JsValue | undefined {
  switch (object.kind) {
    case 'view':
    case 'list':
      if (key === 'length') return scalar(lengthOf(ev, object));
      if (key === 'byteLength' && object.type !== 'Array')
        return scalar(ev.b.op('mul', lengthOf(ev, object), int(elementBytes(object.type))));
      return object.type === 'Array' ? undefined : bufferMember(ev, object, key);
    case 'bytes':
      return key === 'byteLength' ? scalar(object.length) : undefined;
    case 'known': {
      if (object.value == null)
        failWithTypeError(ev, `Cannot read properties of ${object.value} (reading '${String(key)}')`);
      const found = (Object(object.value) as Record<Key, unknown>)[key];
      return typeof found === 'function' ? undefined : literal(found as Primitive);
    }
    case 'text':
      return ev.refuse('A string that is built at run time can only be thrown or returned.');
    case 'closure':
      return key === 'name' ? literal(object.name) : undefined;
    case 'error':
      return getProperty(ev, errorInstance(ev, object), key);
    default:
      return undefined;
  }
}

/** Looks the key up from `holder` on, and runs a getter on `receiver`. */
export function getProperty(ev: Evaluator, holder: Definite, key: Key, receiver: Definite = holder): JsValue {
  if (isPrivate(key)) return getPrivate(ev, holder, key);
  const builtin = builtinProperty(ev, holder, key);
  if (builtin) return builtin;
  if (holder.kind === 'host') {
    const getter = holder === receiver ? undefined : hostAccessor(ev, holder, key, 'get');
    return getter
      ? runGetter(ev, { get: getter, set: undefined }, receiver)
      : ev.inputs.property(holder.source, key).value;
  }
  const own = holder.kind === 'closure' ? staticsOf(ev, holder) : holder;
  const field = own.kind === 'instance' ? own.fields.get(key) : undefined;
  if (field) return field instanceof Cell ? field.read() : runGetter(ev, field, receiver);
  const prototype = prototypeOf(ev, holder);
  return prototype.kind === 'known' ? UNDEFINED : getProperty(ev, prototype, key, receiver);
}

function runGetter(ev: Evaluator, { get }: Accessor, receiver: JsValue): JsValue {
  return get && !isUndefined(get) ? call(ev, get, receiver, []) : UNDEFINED;
}

function isPrivate(key: Key): key is `#${string}` {
  return typeof key === 'string' && key.startsWith('#');
}

function getPrivate(ev: Evaluator, object: Definite, key: `#${string}`): JsValue {
  if (object.kind === 'host') return hostPrivate(ev, object, key);
  const own = object.kind === 'closure' ? staticsOf(ev, object) : object;
  const field = (own.kind === 'instance' ? own.fields.get(key) : undefined) ?? privateMethod(ev, object, key);
  if (!field)
    return failWithTypeError(ev, `Cannot read private member ${key} from an object whose class did not declare it`);
  return field instanceof Cell ? field.read() : 'kind' in field ? field : runGetter(ev, field, object);
}

function hostPrivate(ev: Evaluator, { source }: Host, key: string): JsValue {
  const { reader } = ev.inputs;
  const read = (object: object): unknown => {
    const found = reader.readPrivate(object, key);
    return found?.kind === 'accessor' ? Reflect.apply(found.get!, object, []) : found?.value;
  };
  return ev.inputs.computed(key, [source], read).value;
}

function setterFor(ev: Evaluator, holder: Definite, key: Key): Accessor | undefined {
  if (holder.kind === 'host') {
    const set = hostAccessor(ev, holder, key, 'set');
    return set && { get: undefined, set };
  }
  if (holder.kind !== 'instance') return undefined;
  const field = holder.fields.get(key);
  return field instanceof Cell ? undefined : (field ?? setterFor(ev, holder.prototype as Definite, key));
}

export function setProperty(ev: Evaluator, object: Definite, key: Key, value: JsValue): void {
  if (object.kind === 'known' && object.value == null)
    failWithTypeError(ev, `Cannot set properties of ${object.value} (setting '${String(key)}')`);
  if (object.kind === 'list' && key === 'length' && isNumber(value)) {
    const count = ev.demandConstant(value.value) ?? Infinity;
    if (count <= object.cells.length) {
      noteResize(ev, object);
      object.cells.length = count;
      return;
    }
  }
  const own = object.kind === 'closure' ? staticsOf(ev, object) : object;
  const method =
    isPrivate(key) && own.kind === 'instance' && !own.fields.has(key) ? privateMethod(ev, object, key) : undefined;
  const accessor = method && !('kind' in method) ? method : setterFor(ev, own, key);
  if (accessor) {
    if (!accessor.set || isUndefined(accessor.set))
      failWithTypeError(ev, `Cannot set property ${String(key)}, which has only a getter`);
    call(ev, accessor.set, object, [value]);
  } else if (own.kind === 'instance') defineField(ev, own, key, value);
  else if (own.kind === 'host') {
    ev.refuse(
      `A kernel cannot assign to \`${own.source.name}.${String(key)}\`, a field of an object from outside it.`,
      'Return the value, or keep it in a typed array.',
    );
  } else ev.refuse(`A kernel cannot set \`${String(key)}\` on ${describe(own)}.`);
}
