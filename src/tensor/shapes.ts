// Shapes and axes, and the errors that name them.
import { inspect } from 'node:util';
import { brief } from '../support/messages.ts';

export type Shape = readonly number[];

export const MAX_RANK = 32;
const MAX_SIZE = 2 ** 48;

export const showShape = (shape: Shape): string => `[${shape.join(', ')}]`;

export function sizeOf(shape: Shape): number {
  let size = 1;
  for (const length of shape) size *= length;
  return size;
}

export const isSameShape = (a: Shape, b: Shape): boolean =>
  a.length === b.length && a.every((length, axis) => length === b[axis]);

/** The number of its elements, which indices must be able to count. */
export function checkSize(shape: Shape): number {
  if (shape.length > MAX_RANK) throw new RangeError(`A tensor has at most ${MAX_RANK} axes, not ${shape.length}.`);
  const size = sizeOf(shape);
  if (size <= MAX_SIZE) return size;
  throw new RangeError(`The shape ${showShape(shape)} is too large: a tensor has at most 2^48 elements.`);
}

/** A copy of a shape that comes from a user. */
export function checkShape(shape: unknown): Shape {
  if (!Array.isArray(shape) || !Array.from(shape).every((length) => Number.isSafeInteger(length) && length >= 0))
    throw new TypeError(`A shape is an array of whole numbers from 0 up, not ${inspect(shape)}.`);
  checkSize(shape);
  return [...shape];
}

/** A negative axis counts from the end. `rank` is one more than the shape's where an axis is to be added. */
export function checkAxis(axis: number, shape: Shape, rank: number = shape.length): number {
  if (!Number.isInteger(axis)) throw new TypeError(`An axis is a whole number, not ${brief(axis)}.`);
  if (axis < -rank || axis >= rank) throw new RangeError(`The shape ${showShape(shape)} has no axis ${axis}.`);
  return axis < 0 ? axis + rank : axis;
}

export function checkAxes(axes: readonly number[], shape: Shape): number[] {
  const checked = axes.map((axis) => checkAxis(axis, shape));
  if (new Set(checked).size < checked.length) throw new RangeError(`The axes ${showShape(axes)} name one axis twice.`);
  return checked;
}

/** NumPy's rule. Undefined if the shapes do not fit. */
export function commonShape(a: Shape, b: Shape): Shape | undefined {
  if (isSameShape(a, b)) return a;
  const [longer, shorter] = a.length >= b.length ? [a, b] : [b, a];
  const common = [...longer];
  for (let axis = 0, at = longer.length - shorter.length; axis < shorter.length; axis++, at++) {
    if (common[at] === 1) common[at] = shorter[axis];
    else if (shorter[axis] !== 1 && shorter[axis] !== common[at]) return undefined;
  }
  return common;
}

export const canBroadcast = (shape: Shape, to: Shape): boolean => isSameShape(commonShape(shape, to) ?? shape, to);

/** `rule` says what the operation wants of them. */
export function mismatch(operation: string, a: Shape, b: Shape, rule: string): never {
  throw new RangeError(`${operation} cannot take the shapes ${showShape(a)} and ${showShape(b)}: ${rule}.`);
}

export function broadcastShapes(operation: string, shapes: readonly Shape[]): Shape {
  return shapes.reduce(
    (common, shape) =>
      commonShape(common, shape) ??
      mismatch(
        operation,
        shapes.find((other) => !commonShape(other, shape))!,
        shape,
        'from the last axis on, lengths must be equal or 1',
      ),
  );
}
