// The form in which partial results are kept.
import type { TypedArrayName } from '../language/arrays.ts';
import { roundToEven } from '../language/primitives.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { classNamed, type Combine, type ItemsClass } from './operands.ts';
import { hasGroups } from './tuning.ts';

export interface Accumulator {
  readonly Class: ItemsClass;
  /** From an element or a callback's result. Doing so twice changes nothing. */
  enter(value: number): number;
  /** To what a callback is given. */
  leave(kept: number): number;
}

const same = (value: number): number => value;

function accumulator<Kept>(
  type: TypedArrayName,
  enter: (value: never) => Kept,
  leave?: (kept: Kept) => number,
): Accumulator {
  return { Class: classNamed(type), enter, leave: leave ?? same } as Accumulator;
}

/** Each converts as a store to such an array does. */
const AS_STORED: Readonly<Record<TypedArrayName, Accumulator>> = {
  Int8Array: accumulator('Int32Array', (value: number) => (value << 24) >> 24),
  Uint8Array: accumulator('Int32Array', (value: number) => value & 0xff),
  Uint8ClampedArray: accumulator('Int32Array', (value: number) => {
    const clamped = Math.min(Math.max(value, 0), 255);
    return (Number.isInteger(clamped) ? clamped : roundToEven(clamped)) & 0xff;
  }),
  Int16Array: accumulator('Int32Array', (value: number) => (value << 16) >> 16),
  Uint16Array: accumulator('Int32Array', (value: number) => value & 0xffff),
  Int32Array: accumulator('Int32Array', (value: number) => value | 0),
  Uint32Array: accumulator('Uint32Array', (value: number) => value >>> 0),
  Float32Array: accumulator('Float32Array', same),
  Float64Array: accumulator('Float64Array', same),
  BigInt64Array: accumulator('BigInt64Array', (value: bigint) => BigInt.asIntN(64, value)),
  BigUint64Array: accumulator('BigUint64Array', (value: bigint) => BigInt.asUintN(64, value)),
};

const WHOLE_NUMBERS = accumulator(
  'BigInt64Array',
  (value: number) => BigInt(value),
  (kept) => Number(kept),
);

/** For results that are stored in an array of this type. A long run in order would lose too much in f32. */
export function accumulatorFor(type: TypedArrayName, device: RuntimeDevice): Accumulator {
  return AS_STORED[type === 'Float32Array' && !hasGroups(device) ? 'Float64Array' : type];
}

/** Among integers, an infinity stands for the least or the greatest. A store would make it 0, which `Math.max` notices. */
export function finiteFor(type: TypedArrayName, value: number): number {
  if (/^(Big|Float)/.test(type) || Math.abs(value) !== Infinity) return value;
  const count = 2 ** (8 * classNamed(type).BYTES_PER_ELEMENT);
  const least = type.startsWith('Int') ? -count / 2 : 0;
  return value < 0 ? least : least + count - 1;
}

/** For a total of such elements. As in JavaScript, that of integers is any number. */
export function totalFor(type: TypedArrayName, device: RuntimeDevice): Accumulator {
  if (/^(Big|Float)/.test(type)) return accumulatorFor(type, device);
  return device.features.f64 ? AS_STORED.Float64Array : WHOLE_NUMBERS;
}

/** The callback, for values as they are kept. */
export function keeping({ enter, leave }: Accumulator, combine: Combine): Combine {
  return (a, b) => enter(combine(leave(a), leave(b)));
}
