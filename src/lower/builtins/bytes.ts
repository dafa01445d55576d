// DataView and Node's Buffer, which read and write numbers at any byte offset.
import { privateKey } from '../../heap/keys.ts';
import type { Value } from '../../ir/nodes.ts';
import { isFloat, isSigned, registerType } from '../../ir/types.ts';
import { constant, int } from '../../ir/values.ts';
import type { TypedArrayName } from '../../language/arrays.ts';
import { newArray } from '../arrays/allocation.ts';
import { asElementOf, elementBytes, ELEMENTS, fromTypedElement, toTypedElement } from '../arrays/elements.ts';
import type { Reference } from '../arrays/indexing.ts';
import { call } from '../calls.ts';
import { mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireHere } from '../failures.ts';
import { toInt32, toInteger } from '../numbers.ts';
import { asIndexable, getProperty, member } from '../objects/members.ts';
import { newWithHidden, requireMemory } from '../objects/objects.ts';
import { binary, truthy } from '../operators.ts';
import { describe, isNumber, type JsValue, literal, scalar, UNDEFINED, type View } from '../values.ts';
import { arrayFrom, inlined, subarray } from './arrays.ts';
import { asBytes, viewOfBytes } from './buffers.ts';
import { type Call, entriesFor, type Entry } from './builtin.ts';
import * as prelude from './prelude.ts';

/** A DataView that the kernel makes keeps a Uint8Array under this private name. */
const BYTES = privateKey('bytes');

const FORMATS: readonly [type: TypedArrayName, inDataView: string, inBuffer: string][] = [
  ['Int8Array', 'Int8', 'Int8'],
  ['Uint8Array', 'Uint8', 'UInt8'],
  ['Int16Array', 'Int16', 'Int16'],
  ['Uint16Array', 'Uint16', 'UInt16'],
  ['Int32Array', 'Int32', 'Int32'],
  ['Uint32Array', 'Uint32', 'UInt32'],
  ['Float32Array', 'Float32', 'Float'],
  ['Float64Array', 'Float64', 'Double'],
  ['BigInt64Array', 'BigInt64', 'BigInt64'],
  ['BigUint64Array', 'BigUint64', 'BigUInt64'],
];

const bytesOfView = ({ buffer, byteOffset, byteLength }: DataView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

function bytesOf(ev: Evaluator, receiver: JsValue): JsValue {
  if (receiver.kind === 'host') return ev.inputs.computed('own bytes', [receiver.source], bytesOfView).value;
  return receiver.kind === 'instance' ? getProperty(ev, receiver, BYTES) : receiver;
}

/** Each byte of a number, with the count of bits below it. */
function placesOf(
  ev: Evaluator,
  type: TypedArrayName,
  receiver: JsValue,
  offset: JsValue,
  littleEndian: Value,
): [Reference, Value][] {
  const { b } = ev;
  const [bytes, first, size] = [bytesOf(ev, receiver), toInteger(ev, offset), elementBytes(type)];
  return Array.from({ length: size }, (_, position) => [
    member(ev, bytes, scalar(b.op('add', first, int(position))), 'the buffer'),
    b.select(littleEndian, constant('i32', 8 * position), constant('i32', 8 * (size - 1 - position))),
  ]);
}

const wordOf = (type: TypedArrayName): 'u32' | 'u64' => (elementBytes(type) === 8 ? 'u64' : 'u32');

function read(ev: Evaluator, type: TypedArrayName, places: readonly [Reference, Value][]): JsValue {
  const { b } = ev;
  const format = ELEMENTS[type];
  const bits = places
    .map(([byte, shift]) => b.op('shl', b.convert(wordOf(type), toInt32(ev, byte.read())), shift))
    .reduce((all, part) => b.op('or', all, part));
  if (isFloat(format)) return fromTypedElement(ev, format, b.bitcast(format, bits));
  return asElementOf(ev, type, fromTypedElement(ev, format, b.convert(registerType(format), bits)));
}

function write(ev: Evaluator, type: TypedArrayName, places: readonly [Reference, Value][], value: JsValue): void {
  const { b } = ev;
  const stored = toTypedElement(ev, type, value);
  const bits = isFloat(stored.type) ? b.bitcast(wordOf(type), stored) : b.convert(wordOf(type), stored);
  for (const [byte, shift] of places) byte.write(scalar(b.convert('int', b.convert('i32', b.op('shr', bits, shift)))));
}

function constructDataView(ev: Evaluator, [buffer = UNDEFINED, ...range]: readonly JsValue[]): JsValue {
  const whole = buffer.kind === 'choice' ? undefined : asBytes(ev, buffer);
  if (!whole)
    return ev.refuse(`A DataView needs an ArrayBuffer, and this is ${describe(buffer)}.`, 'Pass `array.buffer`.');
  const bytes = viewOfBytes(ev, 'Uint8Array', whole, range);
  return newWithHidden(ev, ev.inputs.fixed(DataView.prototype), [
    [BYTES, bytes],
    ['buffer', buffer],
    ['byteOffset', scalar(bytes.offset)],
    ['byteLength', scalar(bytes.length)],
  ]);
}

function dataViewMethods(): Record<string, Call> {
  const methods: Record<string, Call> = {};
  for (const [type, name] of FORMATS) {
    methods[`get${name}`] = (ev, [offset = UNDEFINED, little = UNDEFINED], receiver) =>
      read(ev, type, placesOf(ev, type, receiver, offset, truthy(ev, little)));
    methods[`set${name}`] = (ev, [offset = UNDEFINED, value = UNDEFINED, little = UNDEFINED], receiver) => {
      write(ev, type, placesOf(ev, type, receiver, offset, truthy(ev, little)), value);
      return UNDEFINED;
    };
  }
  return methods;
}

/** Unlike a typed array, a Buffer refuses an integer that does not fit. */
function requireFit(ev: Evaluator, type: TypedArrayName, value: JsValue): void {
  if (isFloat(ELEMENTS[type])) return;
  const bits = 8 * elementBytes(type);
  const low = isSigned(ELEMENTS[type]) ? -(1n << BigInt(bits - 1)) : 0n;
  const [min, max] = [low, low + (1n << BigInt(bits)) - 1n].map((bound) =>
    literal(bits === 64 ? bound : Number(bound)),
  );
  const outside = ev.b.op('or', truthy(ev, binary(ev, '<', value, min)), truthy(ev, binary(ev, '>', value, max)));
  const message = 'The value of "value" is out of range.';
  requireHere(ev, ev.b.op('not', outside), { reason: 'other', description: 'value range', class: RangeError, message });
}

function bufferMethods(): Record<string, Call> {
  const { fill, indexOf, lastIndexOf, includes } = prelude.methods;
  const methods: Record<string, Call> = { subarray, slice: subarray, ...inlined(prelude.bufferMethods) };
  for (const [name, method] of Object.entries(inlined({ fill, indexOf, lastIndexOf, includes }))) {
    methods[name] = (ev, [value = UNDEFINED, ...rest], receiver) => {
      if (!isNumber(value))
        ev.refuse(`In a kernel, a Buffer's \`${name}\` only takes a number.`, 'Use a loop over the bytes.');
      return method(ev, [asElementOf(ev, 'Uint8Array', value), ...rest], receiver);
    };
  }
  for (const [type, , name] of FORMATS) {
    for (const order of elementBytes(type) === 1 ? [''] : ['LE', 'BE']) {
      const little = constant('bool', order === 'LE');
      methods[`read${name}${order}`] = (ev, [offset = UNDEFINED], receiver) =>
        read(ev, type, placesOf(ev, type, receiver, offset, little));
      methods[`write${name}${order}`] = (ev, [value = UNDEFINED, offset = UNDEFINED], receiver) => {
        requireFit(ev, type, value);
        write(ev, type, placesOf(ev, type, receiver, offset, little), value);
        return scalar(ev.b.op('add', toInteger(ev, offset), int(elementBytes(type))));
      };
    }
  }
  return methods;
}

function bufferEntries(): Entry[] {
  const model = Buffer.alloc(0);
  const asBuffer = (ev: Evaluator, array: JsValue): View => {
    if (array.kind === 'list') requireMemory(ev, array);
    return { ...(array as View), model: ev.inputs.fixed(model).source };
  };
  const alloc: Call = (ev, [size = UNDEFINED, ...filling]) => {
    const buffer = asBuffer(ev, newArray(ev, 'Uint8Array', toInteger(ev, size)));
    return filling.length > 0 ? call(ev, getProperty(ev, buffer, 'fill'), buffer, filling) : buffer;
  };
  const from: Call = (ev, [given = UNDEFINED, ...range]) =>
    mapOption(ev, given, (source) => {
      const bytes = asBytes(ev, source);
      if (bytes) return asBuffer(ev, viewOfBytes(ev, 'Uint8Array', bytes, range));
      if (!asIndexable(ev, source))
        ev.refuse(`A kernel cannot make a Buffer from ${describe(source)}.`, 'Make it before the kernel.');
      return asBuffer(ev, arrayFrom(ev, 'Uint8Array', source));
    });
  return [...entriesFor(Buffer.prototype, bufferMethods()), ...entriesFor(Buffer, { alloc, allocUnsafe: alloc, from })];
}

export function byteBuiltins(): Entry[] {
  return [
    [DataView, { construct: constructDataView }],
    ...entriesFor(DataView.prototype, dataViewMethods()),
    ...(typeof Buffer === 'function' ? bufferEntries() : []),
  ];
}
