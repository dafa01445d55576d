// Tensors that are put together from others: joined, padded, or picked by indices.
import { inspect } from 'node:util';
import { isBig } from '../dtypes.ts';
import { constant, type ElementFunction, Expression, reshaped, retyped } from '../expression.ts';
import { stridesOf } from '../layouts.ts';
import { broadcastShapes, checkAxis, checkShape, isSameShape, mismatch, showShape } from '../shapes.ts';
import { cast, commonDType, plainAs, requireDType, requireOneDevice } from './elementwise.ts';
import { broadcastTo, scatter, view, withShape } from './views.ts';

export function concat(name: string, sources: readonly Expression[], along: number): Expression {
  const [first] = sources;
  const axis = checkAxis(along, first.shape);
  requireOneDevice(name, sources);
  for (const { shape } of sources) {
    if (shape.length !== first.shape.length || !isSameShape(shape.with(axis, 0), first.shape.with(axis, 0)))
      mismatch(name, first.shape, shape, `they may differ only along axis ${axis}`);
  }
  const dtype = sources.every((source) => source.dtype === first.dtype) ? first.dtype : commonDType(name, sources);
  const shape = first.shape.with(
    axis,
    sources.reduce((length, source) => length + source.shape[axis], 0),
  );
  const strides = stridesOf(shape);
  let start = 0;
  const placements = sources.map((source) => {
    const layout = { shape: source.shape, strides, offset: start * strides[axis] };
    start += source.shape[axis];
    return { values: cast(source, dtype), layout, adds: false };
  });
  return scatter({ shape, dtype, device: first.device }, placements);
}

export function stack(sources: readonly Expression[], along: number): Expression {
  const { shape } = sources[0];
  const axis = checkAxis(along, shape, shape.length + 1);
  for (const source of sources)
    if (!isSameShape(source.shape, shape)) mismatch('stack', shape, source.shape, 'they must be equal');
  const widened = checkShape(shape.toSpliced(axis, 0, 1));
  return concat(
    'stack',
    sources.map((source) => withShape(source, widened)),
    axis,
  );
}

type Padding = readonly (readonly [before: number, after: number])[];

const isPair = (pair: unknown): boolean =>
  Array.isArray(pair) && pair.length === 2 && pair.every((width) => Number.isInteger(width) && width >= 0);

export function pad(source: Expression, widths: Padding, value: number | bigint): Expression {
  if (!Array.isArray(widths) || widths.length !== source.shape.length || !widths.every(isPair))
    throw new TypeError(
      `pad takes [before, after] for each axis of the shape ${showShape(source.shape)}, not ${inspect(widths)}.`,
    );
  const shape = source.shape.map((length, axis) => widths[axis][0] + length + widths[axis][1]);
  if (isSameShape(shape, source.shape)) return source;
  const strides = stridesOf(shape);
  const offset = strides.reduce((sum, stride, axis) => sum + stride * widths[axis][0], 0);
  const placement = { values: source, layout: { shape: source.shape, strides, offset }, adds: false };
  const type = reshaped(source, shape);
  return scatter(type, [placement], plainAs('pad', value, type));
}

function requireIndex(index: number, length: number): number {
  if (index < 0 || index >= length) throw new RangeError(`The index ${index} is outside an axis of length ${length}.`);
  return index;
}

function requireBigIndex(index: bigint, length: number): number {
  if (index < 0n || index >= BigInt(length))
    throw new RangeError(`The index ${index} is outside an axis of length ${length}.`);
  return Number(BigInt.asUintN(32, index));
}

const IN_RANGE: ElementFunction = { name: 'inRange', compute: requireIndex, cost: 1 };
const BIG_IN_RANGE: ElementFunction = { name: 'inRangeBig', compute: requireBigIndex, cost: 1 };

/** Indices from the host are checked now, and others by the kernel that uses them. */
export function checkedIndices(name: string, indices: Expression, length: number): Expression {
  requireDType(name, 'indices', indices, 'integer');
  if (indices.size > 0 && length === 0) throw new RangeError(`${name} cannot pick from an axis of length 0.`);
  const { storage } = indices.origin;
  const bounds = indices.size > 0 ? storage?.bounds : undefined;
  if (bounds && bounds[0] >= 0 && bounds[1] < length)
    return cast(indices, isBig(indices.dtype) ? 'u32' : indices.dtype);
  // The bounds of a slice are those of its whole.
  if (bounds && storage!.array.length === storage!.allocation.array.length)
    for (const bound of bounds) requireIndex(bound, length);
  const type = retyped(indices, 'u32');
  const fn = isBig(indices.dtype) ? BIG_IN_RANGE : IN_RANGE;
  return new Expression(type, { kind: 'apply', fn }, [indices, constant(type, length)]);
}

/** The axis gives way to those of the indices. */
export function gather(source: Expression, indices: Expression, along: number): Expression {
  const axis = checkAxis(along, source.shape);
  requireOneDevice('gather', [source, indices]);
  const strides = stridesOf(source.shape);
  const shape = checkShape(source.shape.toSpliced(axis, 1, ...indices.shape));
  const pick = { length: source.shape[axis], stride: strides[axis] };
  const aligned = checkedIndices('gather', indices, pick.length).alias([
    ...indices.shape,
    ...source.shape.slice(axis + 1).fill(1),
  ]);
  const layout = { shape, strides: strides.toSpliced(axis, 1, ...indices.shape.map(() => 0)), offset: 0, pick };
  return view(source, layout, broadcastTo(aligned, shape));
}

/** Each index picks within its own row. Along the other axes the two broadcast. */
export function gatherAlong(source: Expression, indices: Expression, along: number): Expression {
  const axis = checkAxis(along, source.shape);
  requireOneDevice('gatherAlong', [source, indices]);
  const differs = (length: number, each: number): boolean =>
    each !== axis && length !== 1 && ![1, length].includes(source.shape[each]);
  if (indices.shape.length !== source.shape.length || indices.shape.some(differs))
    mismatch(
      'gatherAlong',
      source.shape,
      indices.shape,
      `they need the same axes, which must broadcast but for axis ${axis}`,
    );
  const shape = broadcastShapes('gatherAlong', [source.shape.with(axis, 1), indices.shape]);
  const own = stridesOf(source.shape);
  const pick = { length: source.shape[axis], stride: own[axis] };
  const strides = own.map((stride, each) => (each === axis || source.shape[each] === 1 ? 0 : stride));
  return view(
    source,
    { shape, strides, offset: 0, pick },
    broadcastTo(checkedIndices('gatherAlong', indices, pick.length), shape),
  );
}
