// The tensor that users hold. Each method checks what it is given, and leaves the rest to `ops/`.
import { inspect } from 'node:util';
import { type DeviceSelector, selectDevice } from '../api/devices.ts';
import { brief } from '../support/messages.ts';
import { FLAG, requireOptions, type Rule, type Rules } from '../support/rules.ts';
import { accumulateGradients, checkGradient } from './backward.ts';
import { checkDType, type DType, floatFor } from './dtypes.ts';
import { Expression, isRecordingHistory, type Variable } from './expression.ts';
import { expressionOf, replaceValue, setGradient, variableOf } from './handle.ts';
import { moveTo } from './host-data.ts';
import { checkFunction, mapped } from './map.ts';
import * as activations from './ops/activations.ts';
import {
  apply,
  cast,
  checkOperand,
  comparedWith,
  type Operand,
  plainAs,
  requireDType,
  requireOneDevice,
} from './ops/elementwise.ts';
import { gather, gatherAlong, pad } from './ops/indexing.ts';
import type { Operation } from './ops/operation.ts';
import * as operations from './ops/operations.ts';
import { dot, matmul, type MatmulPrecision } from './ops/products.ts';
import * as reductions from './ops/reductions.ts';
import type { Axes } from './ops/reductions.ts';
import * as views from './ops/views.ts';
import { ReadableHandle } from './readable.ts';
import { canBroadcast, checkAxis, checkShape, mismatch, type Shape, showShape } from './shapes.ts';

/** A plain value stands for a tensor with no axes. */
export type TensorOrNumber = Tensor | number | bigint | boolean;

export interface ReduceOptions {
  /** Leaves the axes in the shape, with length 1. */
  readonly keepDims?: boolean | undefined;
}

export interface MatmulOptions {
  /** What f32 operands may be rounded to, for the tensor cores of a GPU. Default `'full'`. */
  readonly precision?: MatmulPrecision | undefined;
}

export interface BackwardOptions {
  /** That of the tensor itself. A single number needs none. */
  readonly gradient?: Tensor | undefined;
  /** Allows another `backward()`, and so holds on to all that led to the tensor. */
  readonly keepHistory?: boolean | undefined;
}

export const A_TENSOR: Rule = ['a tensor', (value) => value instanceof Tensor];

export const MATMUL_RULES: Rules<MatmulOptions> = {
  precision: ["'full', 'tf32', 'f16' or 'bf16'", (value) => ['full', 'tf32', 'f16', 'bf16'].includes(value as string)],
};

function keepsDims(name: string, options: ReduceOptions | undefined): boolean {
  if (options !== undefined) requireOptions(options, { keepDims: FLAG }, `${name}'s`, '{ keepDims: true }');
  return options?.keepDims ?? false;
}

export function unwrap(name: string, value: unknown): Expression {
  if (value instanceof Tensor) return expressionOf(value);
  throw new TypeError(`${name} takes a tensor, not ${brief(value)}.`);
}

export const operandOf = (name: string, value: unknown): Operand =>
  value instanceof Tensor ? expressionOf(value) : checkOperand(name, value);

export let wrap: (expression: Expression, variable?: Variable) => Tensor;

/** Its operations are lazy: they are computed, fused into few kernels, when a value is needed. */
export class Tensor extends ReadableHandle {
  static {
    wrap = (expression, variable) =>
      new Tensor(expression.isTracked && !isRecordingHistory() ? expression.alias() : expression, variable);
  }

  private constructor(expression: Expression, variable?: Variable) {
    if (!(expression instanceof Expression))
      throw new TypeError('A tensor is not made with `new`. Use tensor(data, options), or a function such as zeros.');
    super(expression, variable);
  }

  get #value(): Expression {
    return expressionOf(this);
  }

  /** As with any use, it throws once the tensor is disposed. */
  get #variable(): Variable | undefined {
    return this.#value.variable && variableOf(this);
  }

  to(device: DeviceSelector): Tensor {
    return wrap(moveTo(this.#value, selectDevice(device)));
  }

  /** Floats are rounded, and integers cut and wrapped as in a typed array. */
  cast(dtype: DType): Tensor {
    return wrap(cast(this.#value, checkDType(dtype)));
  }

  /** Gives this tensor new elements. All that was made from it keeps the old ones. */
  assign(value: TensorOrNumber): this {
    const [own, operand] = [this.#value, operandOf('assign', value)];
    const source = typeof operand === 'object' ? operand : plainAs('assign', operand, own);
    requireOneDevice('assign', [own, source]);
    if (!canBroadcast(source.shape, own.shape))
      mismatch('assign', own.shape, source.shape, 'the second must broadcast to the first');
    replaceValue(this, views.broadcastTo(cast(source, own.dtype), own.shape));
    return this;
  }

  /** The sum of what `backward()` has found since it was last set to `undefined`. */
  get grad(): Tensor | undefined {
    const gradient = this.#variable?.gradient;
    return gradient && wrap(gradient);
  }

  set grad(gradient: Tensor | undefined) {
    const variable = this.#variable;
    if (!variable) throw new TypeError('Only a tensor that was made with requiresGrad has a grad.');
    setGradient(
      variable,
      gradient === undefined ? undefined : checkGradient('grad', this.#value, unwrap('grad', gradient)),
    );
  }

  /** Adds its gradient to the `grad` of each tensor with `requiresGrad` that it was computed from. */
  backward(options: BackwardOptions = {}): void {
    requireOptions(options, { gradient: A_TENSOR, keepHistory: FLAG }, "backward's", '{ keepHistory: true }');
    accumulateGradients(this.#value, options.gradient && expressionOf(options.gradient));
    if (!options.keepHistory) replaceValue(this, this.#value);
  }

  /** The same elements, through which no gradient flows. */
  detach(): Tensor {
    return wrap(this.#value.alias());
  }

  /** One length may be -1, for whatever is left. */
  reshape(shape: Shape): Tensor {
    return wrap(views.reshape(this.#value, shape));
  }

  /** Swaps two axes, by default the last two. */
  transpose(first: number = -2, second: number = -1): Tensor {
    return wrap(views.swapAxes(this.#value, first, second));
  }

  permute(axes: readonly number[]): Tensor {
    return wrap(views.permute(this.#value, axes));
  }

  /** For each axis in turn: an index, which drops the axis; `[start, end, step]` as in Python; or `null` for all. */
  slice(...ranges: views.SliceRange[]): Tensor {
    return wrap(views.slice(this.#value, ranges));
  }

  broadcastTo(shape: Shape): Tensor {
    return wrap(views.broadcastTo(this.#value, checkShape(shape)));
  }

  flip(axes?: Axes): Tensor {
    return wrap(views.flip(this.#value, reductions.axesOf(this.#value, axes)));
  }

  /** Adds an axis of length 1. */
  unsqueeze(axis: number): Tensor {
    const { shape } = this;
    return this.reshape(shape.toSpliced(checkAxis(axis, shape, shape.length + 1), 0, 1));
  }

  /** Drops axes of length 1, by default all of them. */
  squeeze(axes?: Axes): Tensor {
    const { shape } = this;
    const named = reductions.axesOf(this.#value, axes);
    const long = named.find((axis) => shape[axis] !== 1);
    if (axes !== undefined && axes !== null && long !== undefined)
      throw new RangeError(`squeeze cannot drop axis ${long} of the shape ${showShape(shape)}: its length is not 1.`);
    return this.reshape(shape.filter((length, axis) => length !== 1 || !named.includes(axis)));
  }

  /** `widths` has a pair for each axis. */
  pad(widths: readonly (readonly [before: number, after: number])[], value: number | bigint = 0): Tensor {
    if (typeof value !== 'number' && typeof value !== 'bigint')
      throw new TypeError(`pad fills with a number, not ${inspect(value)}.`);
    return wrap(pad(this.#value, widths, value));
  }

  /** Picks whole slices along an axis, which gives way to the axes of `indices`. */
  gather(indices: Tensor, axis: number = 0): Tensor {
    return wrap(gather(this.#value, unwrap('gather', indices), axis));
  }

  /** Picks single elements, each from its own row. `indices` has as many axes as this tensor. */
  gatherAlong(indices: Tensor, axis: number): Tensor {
    return wrap(gatherAlong(this.#value, unwrap('gatherAlong', indices), axis));
  }

  #apply(operation: Operation, ...others: unknown[]): Tensor {
    return wrap(apply(operation, this.#value, ...others.map((other) => operandOf(operation.name, other))));
  }

  #compare(operation: Operation, other: unknown): Tensor {
    return wrap(apply(operation, this.#value, comparedWith(this.dtype, operandOf(operation.name, other))));
  }

  #logical(name: string, operation: Operation, other: Tensor | boolean): Tensor {
    const operands = typeof other === 'boolean' ? [this.#value] : [this.#value, unwrap(name, other)];
    for (const operand of operands) requireDType(name, 'tensors', operand, 'bool');
    return this.#apply(operation, other);
  }

  add(other: TensorOrNumber): Tensor {
    return this.#apply(operations.ADD, other);
  }

  sub(other: TensorOrNumber): Tensor {
    return this.#apply(operations.SUB, other);
  }

  mul(other: TensorOrNumber): Tensor {
    return this.#apply(operations.MUL, other);
  }

  /** Integers divide into `f32`. */
  div(other: TensorOrNumber): Tensor {
    return this.#apply(operations.DIV, other);
  }

  pow(exponent: TensorOrNumber): Tensor {
    if (exponent === 2 || exponent === 3) return this.#apply(exponent === 2 ? operations.SQUARE : operations.CUBE);
    return this.#apply(operations.POW, exponent);
  }

  minimum(other: TensorOrNumber): Tensor {
    return this.#apply(operations.MINIMUM, other);
  }

  maximum(other: TensorOrNumber): Tensor {
    return this.#apply(operations.MAXIMUM, other);
  }

  clamp(min: TensorOrNumber, max: TensorOrNumber): Tensor {
    return this.#apply(operations.CLAMP, min, max);
  }

  eq(other: TensorOrNumber): Tensor {
    return this.#compare(operations.EQ, other);
  }

  ne(other: TensorOrNumber): Tensor {
    return this.#compare(operations.NE, other);
  }

  lt(other: TensorOrNumber): Tensor {
    return this.#compare(operations.LT, other);
  }

  le(other: TensorOrNumber): Tensor {
    return this.#compare(operations.LE, other);
  }

  gt(other: TensorOrNumber): Tensor {
    return this.#compare(operations.GT, other);
  }

  ge(other: TensorOrNumber): Tensor {
    return this.#compare(operations.GE, other);
  }

  and(other: Tensor | boolean): Tensor {
    return this.#logical('and', operations.AND, other);
  }

  or(other: Tensor | boolean): Tensor {
    return this.#logical('or', operations.OR, other);
  }

  not(): Tensor {
    return this.#logical('not', operations.EQ, false);
  }

  neg(): Tensor {
    return this.#apply(operations.NEG);
  }

  abs(): Tensor {
    return this.#apply(operations.ABS);
  }

  sign(): Tensor {
    return this.#apply(operations.SIGN);
  }

  floor(): Tensor {
    return this.#apply(operations.FLOOR);
  }

  ceil(): Tensor {
    return this.#apply(operations.CEIL);
  }

  /** As `Math.round`, which takes halves up. */
  round(): Tensor {
    return this.#apply(operations.ROUND);
  }

  sqrt(): Tensor {
    return this.#apply(operations.SQRT);
  }

  rsqrt(): Tensor {
    return this.#apply(operations.RSQRT);
  }

  exp(): Tensor {
    return this.#apply(operations.EXP);
  }

  log(): Tensor {
    return this.#apply(operations.LOG);
  }

  sin(): Tensor {
    return this.#apply(operations.SIN);
  }

  cos(): Tensor {
    return this.#apply(operations.COS);
  }

  tanh(): Tensor {
    return this.#apply(operations.TANH);
  }

  sigmoid(): Tensor {
    return this.#apply(activations.SIGMOID);
  }

  /** Applies a plain function to each element. It is compiled, and differentiated, as it stands. */
  map(fn: (element: number) => number | boolean): Tensor {
    return mapped(checkFunction(fn), [this.#value], (result) => wrap(result));
  }

  relu(): Tensor {
    return this.#apply(activations.RELU);
  }

  elu(): Tensor {
    return this.#apply(activations.ELU);
  }

  softplus(): Tensor {
    return this.#apply(activations.SOFTPLUS);
  }

  silu(): Tensor {
    return this.#apply(activations.SILU);
  }

  /** With `approximate`, the form with a hyperbolic tangent that GPT-2 uses. */
  gelu(options: { readonly approximate?: boolean | undefined } = {}): Tensor {
    requireOptions(options, { approximate: FLAG }, "gelu's", '{ approximate: true }');
    return this.#apply(options.approximate ? activations.GELU_TANH : activations.GELU[floatFor(this.dtype)]);
  }

  leakyRelu(slope: number = 0.01): Tensor {
    if (typeof slope !== 'number') throw new TypeError(`leakyRelu takes a number as its slope, not ${inspect(slope)}.`);
    return this.#apply(activations.LEAKY_RELU, slope);
  }

  /** Without axes, of all elements. Integers and booleans sum to `i64`. */
  sum(axes?: Axes, options?: ReduceOptions): Tensor {
    return wrap(reductions.sum(this.#value, axes, keepsDims('sum', options)));
  }

  mean(axes?: Axes, options?: ReduceOptions): Tensor {
    return wrap(reductions.mean(this.#value, axes, keepsDims('mean', options)));
  }

  min(axes?: Axes, options?: ReduceOptions): Tensor {
    return wrap(reductions.extreme('min', this.#value, axes, keepsDims('min', options)));
  }

  max(axes?: Axes, options?: ReduceOptions): Tensor {
    return wrap(reductions.extreme('max', this.#value, axes, keepsDims('max', options)));
  }

  argMin(axis?: number | null, options?: ReduceOptions): Tensor {
    return wrap(reductions.indexOfExtreme('min', this.#value, axis, keepsDims('argMin', options)));
  }

  argMax(axis?: number | null, options?: ReduceOptions): Tensor {
    return wrap(reductions.indexOfExtreme('max', this.#value, axis, keepsDims('argMax', options)));
  }

  /** The mean of the squared deviations. A `correction` of 1 divides by one less, for a sample. */
  variance(axes?: Axes, options: ReduceOptions & { readonly correction?: number | undefined } = {}): Tensor {
    requireOptions(
      options,
      { keepDims: FLAG, correction: ['a number', Number.isFinite] },
      "variance's",
      '{ correction: 1 }',
    );
    return wrap(reductions.variance(this.#value, axes, options.keepDims ?? false, options.correction ?? 0));
  }

  logSumExp(axes?: Axes, options?: ReduceOptions): Tensor {
    return wrap(reductions.logSumExp(this.#value, axes, keepsDims('logSumExp', options)));
  }

  softmax(axis: number = -1): Tensor {
    return wrap(reductions.softmax(this.#value, axis));
  }

  logSoftmax(axis: number = -1): Tensor {
    return wrap(reductions.logSoftmax(this.#value, axis));
  }

  /** Of two vectors. */
  dot(other: Tensor): Tensor {
    return wrap(dot(this.#value, unwrap('dot', other)));
  }

  /** Of the last two axes. The others broadcast, and a vector counts as a row on the left and a column on the right. */
  matmul(other: Tensor, options: MatmulOptions = {}): Tensor {
    requireOptions(options, MATMUL_RULES, "matmul's", "{ precision: 'tf32' }");
    return wrap(matmul(this.#value, unwrap('matmul', other), options.precision));
  }
}
