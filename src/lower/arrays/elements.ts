// Converting between JavaScript's values and the elements of arrays.
import type { Value } from '../../ir/nodes.ts';
import { type Element, ELEMENT_BYTES, isSigned, registerType } from '../../ir/types.ts';
import { constant } from '../../ir/values.ts';
import type { TypedArrayName } from '../../language/arrays.ts';
import { HOLE_BITS, type PlainElements } from '../../language/plain-arrays.ts';
import { narrowed, whether } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { Place } from '../facts.ts';
import { requireHere } from '../failures.ts';
import { demandHeap, promote } from '../heap/escapes.ts';
import { like, toBig, toInt32, toNumber, toType } from '../numbers.ts';
import {
  type ArrayName,
  type Definite,
  describe,
  isUndefined,
  type JsValue,
  mayBe,
  type Scalar,
  scalar,
  typeOf,
  type View,
} from '../values.ts';
import { elementsOf, hostObjectOf } from './views.ts';

export const ELEMENTS: Readonly<Record<ArrayName, Element>> = {
  Int8Array: 'i8',
  Uint8Array: 'u8',
  Uint8ClampedArray: 'u8',
  Int16Array: 'i16',
  Uint16Array: 'u16',
  Int32Array: 'i32',
  Uint32Array: 'u32',
  Float32Array: 'f32',
  Float64Array: 'f64',
  BigInt64Array: 'i64',
  BigUint64Array: 'u64',
  Array: 'f64',
};

export function elementBytes(type: ArrayName): number {
  return ELEMENT_BYTES[ELEMENTS[type]];
}

export function toTypedElement(ev: Evaluator, type: TypedArrayName, value: JsValue): Value {
  const { b } = ev;
  const element = ELEMENTS[type];
  if (element === 'f32' || element === 'f64') return toType(ev, toNumber(ev, value), element);
  if (element === 'i64' || element === 'u64') return b.convert(element, toBig(ev, value));
  if (type !== 'Uint8ClampedArray') return b.convert(registerType(element), toInt32(ev, value));
  const x = toNumber(ev, value);
  const [low, high] = [like(x, 0), like(x, 255)];
  const clamped = b.select(b.op('lt', low, x), b.select(b.op('lt', x, high), x, high), low);
  return b.convert('i32', x.type === 'int' ? clamped : b.op('roundEven', clamped));
}

export function fromTypedElement(ev: Evaluator, element: Element, loaded: Value): Scalar {
  if (element === 'f32' || element === 'f64') return scalar(ev.b.convert(ev.settings.precision, loaded));
  return scalar(ev.b.convert(element === 'i64' || element === 'u64' ? 'big' : 'int', loaded));
}

/** What reading the element would give after storing the value in it. */
export function asElementOf(ev: Evaluator, type: ArrayName, value: JsValue): JsValue {
  if (type === 'Array') return value;
  const { b } = ev;
  const element = ELEMENTS[type];
  let stored = toTypedElement(ev, type, value);
  const unusedBits = 32 - 8 * ELEMENT_BYTES[element];
  if (unusedBits > 0 && isSigned(element)) {
    const count = constant('i32', unusedBits);
    stored = b.op('shr', b.op('shl', stored, count), count);
  } else if (unusedBits > 0) stored = b.op('and', stored, constant('i32', -1 >>> unusedBits));
  return fromTypedElement(ev, element, stored);
}

export function toElement(ev: Evaluator, view: View, value: JsValue): Value {
  const { type, storage } = view;
  if (type !== 'Array') return toTypedElement(ev, type, value);
  if (!mayBe(value, isUndefined)) return toPlainElement(ev, view, value);
  const { b } = ev;
  const missing = whether(ev, value, isUndefined);
  if (storage.plain!.every((facts) => facts instanceof Place)) {
    for (const facts of storage.plain!) if (!facts.blank) facts.blank = facts.holey = ev.learned = true;
  } else {
    const message = 'A kernel cannot store `undefined` in an array of numbers or booleans from outside it.';
    requireHere(ev, b.op('not', missing), {
      reason: 'other',
      description: 'undefined element',
      class: TypeError,
      message,
    });
  }
  const hole = b.bitcast('f64', constant('u64', HOLE_BITS));
  if (value.kind !== 'choice' || value.options.every((option) => isUndefined(option.value))) return hole;
  return b.select(
    missing,
    hole,
    toPlainElement(
      ev,
      view,
      narrowed(value, (option) => !isUndefined(option)),
    ),
  );
}

function toPlainElement(ev: Evaluator, view: View, value: JsValue): Value {
  const { storage } = view;
  const plain = storage.plain!;
  const isBoolean = mayBe(value, (option) => typeOf(option) === 'boolean');
  const before = elementsOf(plain);
  const misfits = (option: Definite): boolean => typeOf(option) !== (isBoolean ? 'boolean' : 'number');
  if ((before !== undefined && (before === 'bool') !== isBoolean) || mayBe(value, misfits)) {
    const place = storage.bytes && storage.made?.site.place;
    if (place && !place.inRegisters && !ev.learned) {
      place.inRegisters = true;
      ev.restart();
    }
    const source = hostObjectOf(view);
    if (source) promote(ev, source);
    demandHeap(
      ev,
      view,
      `This array can hold only numbers or only booleans, and this is ${describe(value)}.`,
      'Use one typed array for each field.',
    );
  }
  const number = toNumber(ev, value);
  const held: PlainElements = isBoolean ? 'bool' : number.type === 'int' ? 'int' : 'real';
  for (const facts of plain) {
    if (facts.elements === held || facts.elements === 'real') continue;
    facts.elements = held;
    ev.learned = true;
  }
  return ev.b.convert('f64', number);
}

export function fromElement(ev: Evaluator, { type, storage }: View, loaded: Value): Scalar {
  const { b } = ev;
  const held = storage.plain && elementsOf(storage.plain);
  for (const facts of held ? [] : (storage.plain ?? []))
    if (facts instanceof Place) ev.inputs.residence.readEmpty.add(facts);
  if (type !== 'Array' || held === 'real') return fromTypedElement(ev, ELEMENTS[type], loaded);
  return scalar(held === 'bool' ? b.op('ne', loaded, like(loaded, 0)) : b.convert('int', loaded));
}
