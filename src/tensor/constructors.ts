// The ways to make a tensor from nothing, or from the host's data.
import { inspect } from 'node:util';
import { randomNormal, randomUniform } from '../algorithms/random.ts';
import { type DeviceSelector, selectDevice } from '../api/devices.ts';
import { kernel } from '../api/kernel.ts';
import { RULES } from '../api/options.ts';
import { keepOnHost } from '../language/aliases.ts';
import type { TypedArray } from '../language/arrays.ts';
import { type DeviceArray, Resident } from '../runtime/device-array.ts';
import { FLAG, requireOptions, type Rules } from '../support/rules.ts';
import { checkDType, type DType, dtypeOfArray, DTYPES, floatFor, isFloat, isHalf } from './dtypes.ts';
import { Expression, retyped, type TensorType } from './expression.ts';
import { encodeElements, flatten, type TensorData, upload } from './host-data.ts';
import { allocate } from './memory.ts';
import { apply, cast, checkOperand, dtypeOfValues, plainAs, positions } from './ops/elementwise.ts';
import { EQ, MINIMUM } from './ops/operations.ts';
import { checkShape, mismatch, type Shape, sizeOf } from './shapes.ts';
import { type Tensor, wrap } from './tensor.ts';

export interface TensorOptions {
  /** Default: that of a typed array, and otherwise `'f32'` for numbers. */
  readonly dtype?: DType | undefined;
  /** Makes `backward()` find its gradient. */
  readonly requiresGrad?: boolean | undefined;
  /** Default: the device in `DERECHO_DEVICE`, else the best. */
  readonly device?: DeviceSelector | undefined;
}

export interface RandomTensorOptions extends TensorOptions {
  /** The same seed gives the same numbers on every device. By default each call takes a new one. */
  readonly seed?: number | undefined;
}

const TENSOR_RULES: Rules<TensorOptions> = {
  dtype: [`one of ${Object.keys(DTYPES).join(', ')}`, (value) => Object.hasOwn(DTYPES, value as string)],
  requiresGrad: FLAG,
  device: RULES.device,
};

function typeOf(
  name: string,
  shape: Shape,
  options: TensorOptions,
  more: object = {},
  dtype: DType = 'f32',
): TensorType {
  const lengths = checkShape(shape);
  requireOptions(options, { ...TENSOR_RULES, ...more }, `${name}'s`, "{ dtype: 'f64' }");
  const type = {
    shape: lengths,
    dtype: checkDType(options.dtype ?? dtype),
    device: selectDevice(options.device),
  };
  if (options.requiresGrad && type.dtype !== floatFor(type.dtype))
    throw new TypeError(`Only tensors of f32 and f64 can have requiresGrad, not one of ${type.dtype}.`);
  return type;
}

const finish = (value: Expression, { requiresGrad }: TensorOptions): Tensor =>
  wrap(value, requiresGrad ? { gradient: undefined } : undefined);

function filledBy(type: TensorType, fill: (array: Resident) => unknown): Expression {
  const allocation = allocate(type.device, type.dtype, sizeOf(type.shape));
  fill(allocation.array);
  return new Expression(type, { allocation, array: allocation.array });
}

function copyInto(target: Float64Array, source: Float64Array): void {
  target.set(source);
}

/** Copies a number, nested arrays, a typed array or a device array. */
export function tensor(
  data: TensorData | DeviceArray,
  options: TensorOptions & { readonly shape?: Shape | undefined } = {},
): Tensor {
  const isOnDevice = data instanceof Resident;
  const found = isOnDevice
    ? { shape: [data.length], elements: [], dtype: dtypeOfArray(data.type) }
    : flatten(data as TensorData);
  const shapeRule = { shape: ['an array of lengths', Array.isArray] };
  const wanted = typeOf('tensor', options?.shape ?? found.shape, options, shapeRule, found.dtype);
  if (sizeOf(wanted.shape) !== sizeOf(found.shape))
    mismatch(
      'tensor',
      found.shape,
      wanted.shape,
      `the data has ${sizeOf(found.shape)} elements, not ${sizeOf(wanted.shape)}`,
    );
  if (!isOnDevice) return finish(upload(wanted, encodeElements(found.elements, wanted.dtype)), options);
  const type = { shape: wanted.shape, dtype: found.dtype, device: options.device ? wanted.device : data.device };
  const copy = kernel(copyInto, { device: type.device }) as (...arrays: unknown[]) => void;
  return finish(
    cast(
      filledBy(type, (array) => copy(array, data)),
      wanted.dtype,
    ),
    options,
  );
}

export function full(shape: Shape, value: number | bigint | boolean, options: TensorOptions = {}): Tensor {
  const dtype = dtypeOfValues([value]);
  return finish(plainAs('full', checkOperand('full', value), typeOf('full', shape, options, {}, dtype)), options);
}

export function zeros(shape: Shape, options: TensorOptions = {}): Tensor {
  return finish(plainAs('zeros', 0, typeOf('zeros', shape, options)), options);
}

export function ones(shape: Shape, options: TensorOptions = {}): Tensor {
  return finish(plainAs('ones', 1, typeOf('ones', shape, options)), options);
}

function requireFinite(name: string, values: readonly unknown[]): void {
  if (!values.every(Number.isFinite)) throw new TypeError(`${name} takes finite numbers, not ${inspect(values)}.`);
}

function requireCount(name: string, count: number): void {
  if (!Number.isSafeInteger(count) || count < 0)
    throw new TypeError(`${name} takes a whole number from 0 up as its length, not ${inspect(count)}.`);
}

const LONGEST_SEQUENCE = 2 ** 32;

/** The host computes it, so that each element is rounded once and needs no f64 on the device. */
function sequence(name: string, count: number, at: (index: number) => number, options: TensorOptions): Tensor {
  const type = typeOf(name, [count], options);
  if (count > LONGEST_SEQUENCE) throw new RangeError(`${name} makes at most 2^32 numbers, not ${count}.`);
  const elements: TypedArray = new Float64Array(count).map((_, index) => at(index));
  return finish(upload(type, encodeElements(elements, type.dtype)), options);
}

/** From `start`, in steps, up to but not including `end`. */
export function arange(end: number, options?: TensorOptions): Tensor;
export function arange(start: number, end: number, options?: TensorOptions): Tensor;
export function arange(start: number, end: number, step: number, options?: TensorOptions): Tensor;
export function arange(...args: (number | TensorOptions | undefined)[]): Tensor {
  const hasOptions = args.length > 1 && ['object', 'undefined'].includes(typeof args.at(-1));
  const options = (hasOptions && (args.pop() as TensorOptions | undefined)) || {};
  const [start, end, step = 1] = (args.length === 1 ? [0, ...args] : args) as number[];
  requireFinite('arange', [start, end, step]);
  if (step === 0) throw new RangeError('arange cannot take steps of 0.');
  return sequence('arange', Math.max(Math.ceil((end - start) / step), 0), (index) => start + index * step, options);
}

/** `count` evenly spaced numbers from `start` to `end`, both included. */
export function linspace(start: number, end: number, count: number, options: TensorOptions = {}): Tensor {
  requireFinite('linspace', [start, end]);
  requireCount('linspace', count);
  const step = (end - start) / Math.max(count - 1, 1);
  return sequence(
    'linspace',
    count,
    (index) => (index > 0 && index === count - 1 ? end : start + index * step),
    options,
  );
}

/** The identity matrix. */
export function eye(size: number, options: TensorOptions = {}): Tensor {
  requireCount('eye', size);
  const type = typeOf('eye', [size, size], options);
  return finish(cast(apply(EQ, positions(type, 0), positions(type, 1)), type.dtype), options);
}

function random(
  name: string,
  shape: Shape,
  options: RandomTensorOptions,
  draw: (array: DeviceArray<Float32Array>) => unknown,
  limit?: (dtype: 'f16' | 'bf16') => number,
): Tensor {
  const type = typeOf(name, shape, options, { seed: RULES.seed });
  if (!isFloat(type.dtype)) throw new TypeError(`${name} makes floats, not ${type.dtype}.`);
  const drawn = filledBy(retyped(type, floatFor(type.dtype)), (array) => draw(array as DeviceArray<Float32Array>));
  const limited = limit && isHalf(type.dtype) ? apply(MINIMUM, drawn, limit(type.dtype)) : drawn;
  return finish(cast(limited, type.dtype), options);
}

export function uniform(shape: Shape, min: number, max: number, options: RandomTensorOptions): Tensor {
  return random('rand', shape, options, (array) => randomUniform(array, { min, max, seed: options.seed }));
}

/** Uniform in [0, 1). */
export function rand(shape: Shape, options: RandomTensorOptions = {}): Tensor {
  // What is nearer to 1 would round up to it.
  return random(
    'rand',
    shape,
    options,
    (array) => randomUniform(array, { seed: options.seed }),
    (dtype) => 1 - 2 ** (dtype === 'f16' ? -11 : -8),
  );
}

/** Normal, with mean 0 and variance 1. */
export function randn(shape: Shape, options: RandomTensorOptions = {}): Tensor {
  return random('randn', shape, options, (array) => randomNormal(array, { seed: options.seed }));
}

keepOnHost(tensor, zeros, ones, full, eye, arange, linspace, rand, randn);
