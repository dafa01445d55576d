// Rearrangements of a tensor's elements. None copies: each is a layout through which a later kernel reads.
import { inspect } from 'node:util';
import { constant, Expression, type Part, reshaped, type TensorType } from '../expression.ts';
import {
  axesByStride,
  coalesce,
  inOrder,
  isContiguous,
  type Layout,
  mayOverlap,
  overlapsAlong,
  stridesOf,
} from '../layouts.ts';
import {
  canBroadcast,
  checkAxes,
  checkAxis,
  checkShape,
  isSameShape,
  mismatch,
  type Shape,
  showShape,
  sizeOf,
} from '../shapes.ts';
import { sum } from './reductions.ts';

function read(source: Expression, layout: Layout, indices: Expression | undefined): Expression {
  const { origin } = source;
  const type = reshaped(source, layout.shape);
  const size = sizeOf(layout.shape);
  const compact = coalesce(layout);
  if (origin.formula?.kind === 'constant' && !indices) return constant(type, origin.formula.value);
  if (size > 0 && isContiguous(compact)) {
    if (size === source.size) return source.alias(layout.shape);
    // Batches of one data set then differ only in their address, and share a plan.
    const { storage } = origin;
    if (storage) {
      const array = storage.array.subarray(layout.offset, layout.offset + size);
      return new Expression(type, { allocation: storage.allocation, array, bounds: storage.bounds });
    }
  }
  return new Expression(type, { kind: 'view', layout: compact }, indices ? [source, indices] : [source]);
}

/** The layout must lie within the source. `indices`, for a `pick`, has its shape. */
export function view(source: Expression, layout: Layout, indices?: Expression): Expression {
  return read(source, layout, indices).from(indices ? [source, indices] : [source], (gradient) => [
    gatherBack(gradient, source.shape, layout, indices),
  ]);
}

/** Past this, overlapping windows are added atomically, in any order. */
const MOST_SHEETS = 64;

/** Cuts overlapping windows along their shortest axes into sheets, within each of which no two elements meet. */
function sheetsOf(values: Expression, layout: Layout, allowed: number = MOST_SHEETS): Placement[] {
  const { shape, strides, offset } = layout;
  const cuttable = [...shape.keys()].filter((axis) => shape[axis] > 1 && shape[axis] <= allowed);
  const [axis] = cuttable.filter((each) => overlapsAlong(layout, each)).toSorted((a, b) => shape[a] - shape[b]);
  if (axis === undefined) return [{ values, layout, adds: true }];
  return Array.from({ length: shape[axis] }, (_, at) => {
    const sheet = { shape: shape.with(axis, 1), strides, offset: offset + at * strides[axis] };
    return sheetsOf(sliceAxis(values, axis, [at, at + 1]), sheet, allowed / shape[axis]);
  }).flat();
}

/** The transpose of `view`: each element of the source gets the sum of those that read it. */
function gatherBack(values: Expression, shape: Shape, layout: Layout, indices: Expression | undefined): Expression {
  const type = reshaped(values, shape);
  const zeros = constant(type, 0);
  if (values.size === 0) return zeros;
  if (indices) return scatter(type, [{ values, layout, indices, adds: true }], zeros);

  const repeated: number[] = [];
  const mirrored: number[] = [];
  layout.strides.forEach((stride, axis) => stride <= 0 && (stride === 0 ? repeated : mirrored).push(axis));
  const summed = repeated.length > 0 ? sum(values, repeated, true) : values;
  const distinct = { shape: summed.shape, strides: layout.strides, offset: layout.offset };
  if (mayOverlap(distinct)) return scatter(type, sheetsOf(summed, distinct), zeros);
  if (summed.size < zeros.size) return scatter(type, [{ values: summed, layout: distinct, adds: false }], zeros);
  // It met each element once, so it only mirrored and reordered axes.
  return permute(mirrored.length > 0 ? flip(summed, mirrored) : summed, axesByStride(distinct)).alias(shape);
}

export interface Placement extends Part {
  readonly values: Expression;
  readonly indices?: Expression;
}

/** The compiler takes a store whose place does not depend on the loop for a race, even if that runs once. */
const withAnAxis = (layout: Layout): Layout =>
  layout.shape.length > 0 ? layout : { ...layout, shape: [1], strides: [1] };

/** Writes each placement in turn. Where they may leave gaps, `fill` comes first. */
export function scatter(type: TensorType, placements: readonly Placement[], fill?: Expression): Expression {
  const background: Placement[] = fill ? [{ values: fill, layout: inOrder(fill.size), adds: false }] : [];
  const all = [...background, ...placements.filter(({ values }) => values.size > 0)];
  const parts = all.map(({ layout, adds }) => ({ layout: withAnAxis(coalesce(layout)), adds }));
  const operands = all.flatMap(({ values, indices }) => (indices ? [values, indices] : values));
  const inputs = placements.map(({ values }) => values);
  return new Expression(type, { kind: 'scatter', parts }, operands).from(inputs, (gradient) =>
    placements.map(({ values, layout, indices }) => (values.isTracked ? view(gradient, layout, indices) : undefined)),
  );
}

export function withShape(source: Expression, shape: Shape): Expression {
  if (isSameShape(source.shape, shape)) return source;
  return source.alias(shape).from([source], (gradient) => [gradient.alias(source.shape)]);
}

/** One length may be -1, for whatever is left. */
export function reshape(source: Expression, lengths: Shape): Expression {
  const open = Array.isArray(lengths) ? lengths.indexOf(-1) : -1;
  if (open >= 0 && lengths.some((length, axis) => axis !== open && !(Number.isInteger(length) && length >= 0)))
    throw new TypeError(`reshape takes whole numbers from 0 up, and at most one -1, not ${inspect(lengths)}.`);
  const given = checkShape(open < 0 ? lengths : lengths.with(open, 1));
  const shape = open < 0 ? given : given.with(open, source.size / sizeOf(given));
  if (sizeOf(shape) !== source.size || !shape.every(Number.isInteger))
    mismatch('reshape', source.shape, lengths, `the second must have a place for each of the ${source.size} elements`);
  return withShape(source, shape);
}

export function permute(source: Expression, order: readonly number[]): Expression {
  if (!Array.isArray(order) || order.length !== source.shape.length)
    throw new RangeError(
      `permute needs each axis of the shape ${showShape(source.shape)} once, not ${inspect(order)}.`,
    );
  const [axes, strides] = [checkAxes(order, source.shape), stridesOf(source.shape)];
  return view(source, {
    shape: axes.map((axis) => source.shape[axis]),
    strides: axes.map((axis) => strides[axis]),
    offset: 0,
  });
}

export function swapAxes(source: Expression, first: number, second: number): Expression {
  const [a, b] = [checkAxis(first, source.shape), checkAxis(second, source.shape)];
  return permute(source, [...source.shape.keys()].with(a, b).with(b, a));
}

export function broadcastTo(source: Expression, shape: Shape): Expression {
  if (isSameShape(source.shape, shape)) return source;
  if (!canBroadcast(source.shape, shape))
    mismatch('broadcastTo', source.shape, shape, 'only axes of length 1 can grow, and new ones come first');
  const own = stridesOf(source.shape).map((stride, axis) => (source.shape[axis] === 1 ? 0 : stride));
  return view(source, { shape, strides: [...shape.slice(own.length).fill(0), ...own], offset: 0 });
}

export function flip(source: Expression, axes: readonly number[]): Expression {
  const strides = stridesOf(source.shape);
  let offset = 0;
  for (const axis of checkAxes(axes, source.shape)) {
    offset += (source.shape[axis] - 1) * strides[axis];
    strides[axis] *= -1;
  }
  return view(source, { shape: source.shape, strides, offset });
}

/** An index, which drops its axis; `[start, end, step]` as in Python; or `null` for all. */
export type SliceRange =
  | number
  | readonly [start?: number | null, end?: number | null, step?: number | null]
  | null
  | undefined;

const isBound = (part: unknown): boolean => Number.isInteger(part ?? 0) || part === Infinity || part === -Infinity;
const isStep = (part: unknown): boolean => Number.isInteger(part) && part !== 0;

function bounds(range: SliceRange, length: number): { start: number; count: number; step: number } {
  const parts = range ?? [];
  if (!Array.isArray(parts) || parts.length > 3 || !parts.every(isBound) || !isStep(parts[2] ?? 1))
    throw new TypeError(`slice takes an index, [start, end, step] or null for each axis, not ${inspect(range)}.`);
  const step: number = parts[2] ?? 1;
  const [first, last] = step > 0 ? [0, length] : [length - 1, -1];
  const clamp = (at: number): number =>
    Math.min(Math.max(at < 0 ? at + length : at, Math.min(first, last)), Math.max(first, last));
  const [start, end] = [first, last].map((fallback, side) =>
    typeof parts[side] === 'number' ? clamp(parts[side]) : fallback,
  );
  return { start, count: Math.max(Math.ceil((end - start) / step), 0), step };
}

export function slice(source: Expression, ranges: readonly SliceRange[]): Expression {
  if (ranges.length > source.shape.length)
    throw new RangeError(`slice got ${ranges.length} ranges for the shape ${showShape(source.shape)}.`);
  const layout = { shape: [] as number[], strides: [] as number[], offset: 0 };
  stridesOf(source.shape).forEach((stride, axis) => {
    const [range, length] = [ranges[axis], source.shape[axis]];
    if (typeof range === 'number') {
      if (!Number.isInteger(range) || range < -length || range >= length)
        throw new RangeError(`Axis ${axis} of the shape ${showShape(source.shape)} has no index ${range}.`);
      layout.offset += (range < 0 ? range + length : range) * stride;
      return;
    }
    const { start, count, step } = bounds(range, length);
    layout.shape.push(count);
    layout.strides.push(step * stride);
    layout.offset += start * stride;
  });
  return view(source, layout);
}

export function sliceAxis(source: Expression, axis: number, range: SliceRange): Expression {
  return slice(source, [...Array.from({ length: axis }, () => null), range]);
}
