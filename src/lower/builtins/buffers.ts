// ArrayBuffers, through which one piece of memory is viewed as several types.
import type { Key } from '../../heap/keys.ts';
import { raising } from '../../ir/recipes.ts';
import { isFloat } from '../../ir/types.ts';
import { int } from '../../ir/values.ts';
import { isOnDevice, type TypedArray, type TypedArrayName } from '../../language/arrays.ts';
import { newBytes } from '../arrays/allocation.ts';
import { elementBytes, ELEMENTS } from '../arrays/elements.ts';
import { newIdentity } from '../arrays/views.ts';
import { orDefault, whether } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireThat } from '../failures.ts';
import type { Source } from '../host/source.ts';
import { toInteger, toNumber } from '../numbers.ts';
import { requireMemory } from '../objects/objects.ts';
import {
  type Bytes,
  type Definite,
  isUndefined,
  type JsValue,
  type List,
  scalar,
  UNDEFINED,
  type View,
} from '../values.ts';
import type { Entry } from './builtin.ts';

const bytesOfBuffer = (buffer: ArrayBuffer): Uint8Array => new Uint8Array(buffer);
const bytesOfArray = (array: TypedArray): Uint8Array | undefined => array.buffer && new Uint8Array(array.buffer);

const isArrayBuffer = (value: unknown): boolean => value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;
const shareBuffer = (x: TypedArray, y: TypedArray): boolean => x.buffer === y.buffer;

export function sameBuffer(ev: Evaluator, { storage: x }: Bytes, { storage: y }: Bytes): boolean {
  return x.source && y.source ? ev.inputs.question('same buffer', [x.source, y.source], shareBuffer) : x === y;
}

function hostBytes(ev: Evaluator, source: Source, whole: (actual: never) => unknown): Bytes {
  const { storage, length } = ev.inputs.computed('bytes', [source], whole).value as View;
  return { kind: 'bytes', storage, length };
}

export function asBytes(ev: Evaluator, value: Definite): Bytes | undefined {
  if (value.kind === 'bytes') return value;
  const isBuffer = value.kind === 'host' && ev.inputs.question('buffer', [value.source], isArrayBuffer);
  return isBuffer ? hostBytes(ev, value.source, bytesOfBuffer) : undefined;
}

/** `buffer` and `byteOffset` of a typed array. */
export function bufferMember(ev: Evaluator, array: View | List, key: Key): JsValue | undefined {
  if (key !== 'buffer' && key !== 'byteOffset') return undefined;
  if (array.kind === 'list') return requireMemory(ev, array);
  const { b } = ev;
  const { storage, offset, type } = array;
  const { source, bytes } = storage;
  if (source ? isOnDevice(source.actual) : !bytes) {
    ev.refuse(
      `\`${key}\` is not available on ${source ? 'a device array' : 'an array that is chosen at run time'}.`,
      'Pass in a view of the type that you need.',
    );
  }
  if (key === 'buffer')
    return source ? hostBytes(ev, source, bytesOfArray) : { kind: 'bytes', storage, length: bytes! };
  const base = source ? toNumber(ev, ev.inputs.property(source, 'byteOffset').value) : int(0);
  return scalar(b.op('add', base, b.op('mul', offset, int(elementBytes(type)))));
}

export function viewOfBytes(
  ev: Evaluator,
  type: TypedArrayName,
  bytes: Bytes,
  [start = UNDEFINED, count = UNDEFINED]: readonly JsValue[],
): View {
  const { b } = ev;
  const element = ELEMENTS[type];
  if (isFloat(element)) ev.madeFloats.add(element);
  const size = int(elementBytes(type));
  const byteOffset = toInteger(ev, start);
  const rest = b.op('sub', bytes.length, byteOffset);
  const fitting = b.op('divFloor', rest, size);
  const length = isUndefined(count)
    ? fitting
    : toInteger(
        ev,
        orDefault(ev, count, () => scalar(fitting)),
      );
  const used = b.op('mul', length, size);
  const conditions = [
    b.op('eq', b.op('rem', byteOffset, size), int(0)),
    b.op('le', int(0), b.op('min', byteOffset, length)),
    b.select(whether(ev, count, isUndefined), b.op('eq', used, rest), b.op('le', used, rest)),
  ];
  const misfit = raising(RangeError, `This ${type} does not fit its buffer, or is not aligned in it.`);
  for (const condition of conditions) requireThat(ev, condition, 'view', misfit);
  return {
    kind: 'view',
    type,
    storage: bytes.storage,
    offset: b.op('divFloor', byteOffset, size),
    length,
    identity: newIdentity(ev),
    model: undefined,
  };
}

function construct(ev: Evaluator, [size = UNDEFINED]: readonly JsValue[]): Bytes {
  const length = toInteger(ev, size);
  return { kind: 'bytes', storage: newBytes(ev, length), length };
}

export function bufferBuiltins(): Entry[] {
  return [
    [ArrayBuffer, { construct }],
    [SharedArrayBuffer, { construct }],
  ];
}
