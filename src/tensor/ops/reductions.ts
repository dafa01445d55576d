// Sums and extremes along axes, and what is made of them.
import { type DType, floatFor, isBig, isFloat } from '../dtypes.ts';
import { constant, Expression, type Fold, reshaped, withGradient, withoutHistory } from '../expression.ts';
import { ENOUGH_ROWS, LONG_ROW } from '../plan/fusion.ts';
import { checkAxes, checkAxis, type Shape, showShape, sizeOf } from '../shapes.ts';
import { apply, asFloat, cast, positions, where } from './elementwise.ts';
import { add, ADD, div, EXP, LOG, MAXIMUM, MINIMUM, mul, sub } from './operations.ts';
import { operation } from './operation.ts';
import { steady } from './steady.ts';
import { broadcastTo, permute, slice, withShape } from './views.ts';

/** Without any, all of them. */
export type Axes = number | readonly number[] | null | undefined;

const COMBINERS = { sum: () => ADD, min: () => MINIMUM, max: () => MAXIMUM };

/** A column has one thread, so it takes so many to fill a device, and pieces may be so short. */
const [ENOUGH_COLUMNS, SHORT_COLUMN] = [2 ** 16, 64];

export function axesOf({ shape }: Expression, axes: Axes): number[] {
  if (axes === undefined || axes === null) return [...shape.keys()];
  return checkAxes(Array.isArray(axes) ? axes : [axes as number], shape).toSorted((a, b) => a - b);
}

const lengthAlong = ({ shape }: Expression, axes: readonly number[]): number => sizeOf(axes.map((axis) => shape[axis]));

function foldLast(fold: Fold, source: Expression, isStage: boolean = false): Expression {
  const [shape, length] = [source.shape.slice(0, -1), source.shape.at(-1)!];
  if (length === 1) return source.alias(shape);
  return new Expression(reshaped(source, shape), { kind: 'reduce', fold, length, isStage }, [source]);
}

/** The pieces into which to cut rows that are too few to keep a device busy. The compiler spreads a single one itself. */
function pieceLength(rows: number, length: number, areColumns: boolean): number | undefined {
  if (rows === 1) return undefined;
  if (!areColumns) return rows < ENOUGH_ROWS && length >= LONG_ROW ? LONG_ROW / 8 : undefined;
  const piece = Math.max(2 ** Math.floor(Math.log2((rows * length) / ENOUGH_COLUMNS)), SHORT_COLUMN);
  return length >= 16 * piece ? piece : undefined;
}

function foldRows(fold: Fold, matrix: Expression, areColumns: boolean): Expression {
  const [rows, length] = matrix.shape;
  const piece = pieceLength(rows, length, areColumns);
  if (!piece) return foldLast(fold, matrix);
  const pieces = Math.floor(length / piece);
  const cut = slice(matrix, [null, [0, pieces * piece]]).alias([rows, pieces, piece]);
  // Neighbouring threads should read neighbouring elements.
  const partial = areColumns
    ? permute(foldLast(fold, permute(cut, [1, 0, 2]), true), [1, 0])
    : foldLast(fold, cut, true);
  const total = foldLast(fold, partial);
  if (pieces * piece === length) return total;
  return apply(COMBINERS[fold](), total, foldLast(fold, slice(matrix, [null, [pieces * piece]])));
}

const keeping = (shape: Shape, axes: readonly number[]): Shape =>
  shape.map((length, axis) => (axes.includes(axis) ? 1 : length));

/** Keeps the axes, with length 1. */
function foldAxes(fold: Fold, source: Expression, axes: readonly number[]): Expression {
  const shape = keeping(source.shape, axes);
  const length = lengthAlong(source, axes);
  if (length === 0 && fold !== 'sum')
    throw new RangeError(
      `${fold} has no elements to choose from along ${showShape(axes)} of the shape ${showShape(source.shape)}.`,
    );
  if (source.size === 0) return constant(reshaped(source, shape), 0);
  const others = [...shape.keys()].filter((axis) => !axes.includes(axis));
  const matrix = permute(source, [...others, ...axes]).alias([source.size / length, length]);
  const areColumns = !axes.includes(source.shape.findLastIndex((each) => each > 1));
  return foldRows(fold, matrix, areColumns).alias(shape);
}

function finish(folded: Expression, axes: readonly number[], keepDims: boolean): Expression {
  return keepDims
    ? folded
    : withShape(
        folded,
        folded.shape.filter((_, axis) => !axes.includes(axis)),
      );
}

/** A sum of narrow integers would wrap. */
const sumType = (dtype: DType): DType => (isFloat(dtype) ? floatFor(dtype) : isBig(dtype) ? dtype : 'i64');

export function sum(source: Expression, along: Axes, keepDims: boolean): Expression {
  const [axes, terms] = [axesOf(source, along), cast(source, sumType(source.dtype))];
  const total = withGradient(
    [terms],
    () => foldAxes('sum', terms, axes),
    (gradient) => [broadcastTo(gradient, terms.shape)],
  );
  return finish(total, axes, keepDims);
}

export function mean(source: Expression, along: Axes, keepDims: boolean): Expression {
  return div(sum(asFloat(source), along, keepDims), lengthAlong(source, axesOf(source, along)));
}

/** An extreme is NaN if any element is. */
const ATTAINS = operation('attains', (x, best) => (x === best || Number.isNaN(x) ? 1 : 0), {
  gives: 'truth',
  bigints: (x, best) => (x === best ? 1 : 0),
});

/** Which elements are the extreme. It finds that afresh, among the very values that it compares. */
function attainers(fold: 'min' | 'max', source: Expression, axes: readonly number[]): Expression {
  const terms = steady(source);
  return apply(ATTAINS, terms, extreme(fold, terms, axes, true));
}

/** Elements that tie share the gradient. */
export function extreme(fold: 'min' | 'max', source: Expression, along: Axes, keepDims: boolean): Expression {
  const [axes, terms] = [axesOf(source, along), isFloat(source.dtype) ? asFloat(source) : source];
  const best = withGradient(
    [terms],
    () => foldAxes(fold, terms, axes),
    (gradient) => {
      const attains = attainers(fold, terms, axes);
      return [where(attains, div(gradient, sum(cast(attains, gradient.dtype), axes, true)), 0)];
    },
  );
  return finish(best, axes, keepDims);
}

/** The first index at which the extreme stands. Without an axis it counts all elements in order. */
export function indexOfExtreme(
  fold: 'min' | 'max',
  source: Expression,
  along: number | null | undefined,
  keepDims: boolean,
): Expression {
  if (along === undefined || along === null)
    return indexOfExtreme(fold, source.alias([source.size]), 0, true).alias(keepDims ? source.shape.map(() => 1) : []);
  const axis = checkAxis(along, source.shape);
  return withoutHistory(() => {
    const attains = attainers(fold, source, [axis]);
    return extreme('min', where(attains, positions(source, axis), source.shape[axis] - 1), axis, keepDims);
  });
}

export function variance(source: Expression, along: Axes, keepDims: boolean, correction: number): Expression {
  const deviation = sub(source, mean(source, along, true));
  const count = lengthAlong(source, axesOf(source, along));
  return div(sum(mul(deviation, deviation), along, keepDims), Math.max(count - correction, 0));
}

const FINITE_OR_ZERO = operation('finiteOrZero', (x) => (Math.abs(x) < Infinity ? x : 0));

/** What to subtract so that no exponential overflows. */
function shiftFor(x: Expression, axes: readonly number[]): Expression | number {
  return x.size === 0 ? 0 : apply(FINITE_OR_ZERO, extreme('max', x, axes, true));
}

export function softmax(source: Expression, axis: number): Expression {
  const [x, axes] = [asFloat(source), axesOf(source, axis)];
  const value = (): Expression => {
    const powers = apply(EXP, sub(x, shiftFor(x, axes)));
    return div(powers, sum(powers, axes, true));
  };
  return withGradient([x], value, (gradient, y) => [mul(y, sub(gradient, sum(mul(gradient, y), axes, true)))]);
}

export function logSoftmax(source: Expression, axis: number): Expression {
  const [x, axes] = [asFloat(source), axesOf(source, axis)];
  const value = (): Expression => {
    const shifted = sub(x, shiftFor(x, axes));
    return sub(shifted, apply(LOG, sum(apply(EXP, shifted), axes, true)));
  };
  return withGradient([x], value, (gradient, y) => [sub(gradient, mul(apply(EXP, y), sum(gradient, axes, true)))]);
}

export function logSumExp(source: Expression, along: Axes, keepDims: boolean): Expression {
  const [x, axes] = [asFloat(source), axesOf(source, along)];
  const value = (): Expression => {
    const shift = shiftFor(x, axes);
    return add(apply(LOG, sum(apply(EXP, sub(x, shift)), axes, true)), shift);
  };
  return finish(
    withGradient([x], value, (gradient, y) => [mul(gradient, apply(EXP, sub(x, y)))]),
    axes,
    keepDims,
  );
}
