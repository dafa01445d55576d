// Between the host's values and a tensor's elements.
import { DeferredArray, TYPED_ARRAY_CLASSES, type TypedArray, typedArrayName } from '../language/arrays.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { requireAttached } from '../runtime/host-arrays.ts';
import { brief } from '../support/messages.ts';
import { type DType, dtypeOfArray, DTYPES, isBig, isHalf, isInteger } from './dtypes.ts';
import { evaluate } from './evaluate.ts';
import { Expression, type TensorType } from './expression.ts';
import { HALVES } from './halves.ts';
import { allocate } from './memory.ts';
import { dtypeOfValues, fits } from './ops/elementwise.ts';
import { MAX_RANK, type Shape, showShape, sizeOf } from './shapes.ts';

export type Element = number | bigint | boolean;
/** An element, a typed array, or arrays of these, nested to any depth. */
export type TensorData = Element | TypedArray | readonly TensorData[];

const isRow = (data: unknown): data is ArrayLike<TensorData> =>
  Array.isArray(data) || (ArrayBuffer.isView(data) && typedArrayName(data) !== undefined);

interface Flattened {
  readonly shape: Shape;
  readonly elements: ArrayLike<Element>;
  /** What the data suggests. */
  readonly dtype: DType;
}

/** Plain arrays end a little past this length, and an array that holds one row many times can be far larger than it looks. */
const MOST_NESTED = 2 ** 26;

export function requireNestable(shape: Shape, advice: string): void {
  if (shape.some((_, axis) => sizeOf(shape.slice(0, axis + 1)) > MOST_NESTED))
    throw new RangeError(`The shape ${showShape(shape)} is too large for plain arrays. ${advice}`);
}

export function flatten(data: TensorData): Flattened {
  const type = ArrayBuffer.isView(data) && typedArrayName(data);
  if (type) {
    requireAttached(data, 'The array');
    return { shape: [data.length], elements: data, dtype: dtypeOfArray(type) };
  }
  const shape: number[] = [];
  let firstRow: unknown;
  for (let first: unknown = data; isRow(first); first = first[0]) {
    if (shape.push(first.length) > MAX_RANK) throw new RangeError(`A tensor has at most ${MAX_RANK} axes.`);
    firstRow = first;
  }
  requireNestable(shape, 'Give a typed array and the option `shape`.');
  const elements: Element[] = [];
  const path: number[] = [];
  (function visit(item: TensorData): void {
    const length = shape[path.length];
    const isElement = typeof item === 'number' || typeof item === 'bigint' || typeof item === 'boolean';
    if (length === undefined && isElement) return void elements.push(item);
    if (!isRow(item) || item.length !== length) {
      const found = isRow(item) ? `an array of ${item.length}` : brief(item);
      const wanted = length === undefined ? 'a number' : `an array of ${length}, for the shape ${showShape(shape)}`;
      const advice = item instanceof DeferredArray && path.length > 0 ? ' To join tensors, use stack.' : '';
      throw new TypeError(
        `data${path.map((at) => `[${at}]`).join('')} is ${found}, where a tensor needs ${wanted}.${advice}`,
      );
    }
    for (let at = 0; at < length; at++) {
      path.push(at);
      visit(item[at]);
      path.pop();
    }
  })(data);
  const rowType = typedArrayName(firstRow);
  return {
    shape,
    elements,
    dtype: rowType ? dtypeOfArray(rowType) : dtypeOfValues(elements),
  };
}

/** As a tensor of this dtype stores them. Floats are rounded, and what an integer type cannot hold is refused. */
export function encodeElements(elements: ArrayLike<Element>, dtype: DType): TypedArray {
  const { array } = DTYPES[dtype];
  const given = typedArrayName(elements);
  if (given && dtypeOfArray(given) === dtype) return elements as TypedArray;
  const encoded = new TYPED_ARRAY_CLASSES[array](elements.length);
  const encode: (element: Element) => number | bigint = isHalf(dtype)
    ? (element) => HALVES[dtype].encode(Number(element))
    : dtype === 'bool'
      ? (element) => Number(Number(element) !== 0)
      : isBig(dtype)
        ? BigInt
        : Number;
  for (let at = 0, isChecked = isInteger(dtype); at < elements.length; at++) {
    const element = elements[at];
    if (isChecked && typeof element !== 'boolean' && !fits(element, dtype))
      throw new RangeError(`Element ${at} is ${element}, which ${dtype} cannot hold. To round or wrap, use .cast().`);
    encoded[at] = encode(element);
  }
  return encoded;
}

function boundsOf(elements: TypedArray): readonly [min: number, max: number] {
  let [min, max] = [Infinity, -Infinity];
  for (let at = 0; at < elements.length; at++) {
    min = Math.min(min, Number(elements[at]));
    max = Math.max(max, Number(elements[at]));
  }
  return [min, max];
}

/** Longer integers are seldom indices, and not worth a look. */
const BOUNDED_LENGTH = 2 ** 20;

/** `elements` are in the form in which the dtype is stored. */
export function upload(type: TensorType, elements: TypedArray): Expression {
  const allocation = allocate(type.device, type.dtype, elements.length);
  allocation.array.write(elements);
  const bounds = isInteger(type.dtype) && elements.length <= BOUNDED_LENGTH ? boundsOf(elements) : undefined;
  return new Expression(type, { allocation, array: allocation.array, bounds });
}

/** Of an expression that is held, in the form in which its dtype is stored. */
export function download(expression: Expression): TypedArray {
  evaluate([expression]);
  return expression.storage!.array.read();
}

/** Copies an expression that is held, through the host. */
export function moveTo(source: Expression, device: RuntimeDevice): Expression {
  if (source.device === device) return source;
  const moved = upload({ shape: source.shape, dtype: source.dtype, device }, download(source));
  return moved.from([source], (gradient) => [moveTo(gradient, source.device)]);
}

/** The numbers that the bits of f16 and bf16 stand for. */
export function decodeElements(stored: TypedArray, dtype: DType): TypedArray {
  return isHalf(dtype) ? Float32Array.from(stored as Uint16Array, HALVES[dtype].decode) : stored;
}

export function nest<T>(elements: readonly T[], shape: Shape, start: number = 0): unknown {
  if (shape.length === 0) return elements[start];
  const inner = shape.slice(1);
  return Array.from({ length: shape[0] }, (_, at) => nest(elements, inner, start * shape[0] + at));
}
