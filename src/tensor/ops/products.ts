// Products of vectors and of stacks of matrices.
import { type DType, floatFor, isFloat, isHalf } from '../dtypes.ts';
import { Expression, type Matrices, withoutHistory } from '../expression.ts';
import { Index, type Loop } from '../plan/indices.ts';
import { commonShape, mismatch, type Shape, sizeOf } from '../shapes.ts';
import { cast, commonDType, requireOneDevice } from './elementwise.ts';
import { mul } from './operations.ts';
import { sum } from './reductions.ts';
import { broadcastTo, swapAxes, withShape } from './views.ts';

/** What an f32 product may round its operands to, for a GPU's tensor cores. Sums stay f32. */
export type MatmulPrecision = 'full' | 'tf32' | 'f16' | 'bf16';

export function dot(a: Expression, b: Expression): Expression {
  if (a.shape.length !== 1 || b.shape.length !== 1 || a.size !== b.size)
    mismatch('dot', a.shape, b.shape, 'they must be vectors of one length (matmul takes matrices)');
  requireOneDevice('dot', [a, b]);
  return sumOfProducts('dot', a, b, 0);
}

function sumOfProducts(name: string, a: Expression, b: Expression, axis: number): Expression {
  const dtype = commonDType(name, [a, b]);
  const wide = isFloat(dtype) || dtype === 'u64' ? dtype : 'i64';
  return sum(mul(cast(a, wide), cast(b, wide)), axis, false);
}

/** Looks through views for as long as what they show is a stack of plain or transposed matrices. */
function locate(operand: Expression, [batches, rows, columns]: Shape): { base: Expression; matrices: Matrices } {
  const loops = [batches, rows, columns].map((extent, at): Loop => ({
    kind: 'loop',
    key: `${at}`,
    extent,
    split() {},
  }));
  let base = operand.origin;
  let index: Index | undefined;
  let found = { base, matrices: { offset: 0, batchStride: rows * columns, rowStride: columns, columnStride: 1 } };
  while (base.formula?.kind === 'view' && !base.formula.layout.pick) {
    index = (index ?? Index.through(batches === 1 ? loops.slice(1) : loops)).within(base.formula.layout);
    base = base.operands[0];
    const { terms, offset } = index;
    const [batchStride, rowStride, columnStride] = loops.map(
      (loop) => terms.find(({ atom }) => atom === loop)?.factor ?? 0,
    );
    const isDense = (columnStride === 1 && rowStride >= columns) || (rowStride === 1 && columnStride >= rows);
    if (isDense && batchStride >= 0 && terms.every(({ atom }) => atom.kind === 'loop'))
      found = { base, matrices: { offset, batchStride, rowStride, columnStride } };
  }
  return found;
}

/** A conversion is made below the views, so that a transposed or broadcast operand is not copied as such. */
function operandOf(source: Expression, stack: Shape, dtype: DType): ReturnType<typeof locate> {
  const located = locate(source, stack);
  const isWorthIt = located.base.size <= source.size;
  if (source.dtype !== dtype && !isWorthIt) return locate(cast(source, dtype), stack);
  return { base: cast(located.base, dtype), matrices: located.matrices };
}

const asGradientOf = (gradient: Expression, like: Expression): Expression => cast(gradient, floatFor(like.dtype));

/** Both have the same leading axes. */
function product(a: Expression, b: Expression, precision: MatmulPrecision): Expression {
  const [rows, depth, columns] = [a.shape.at(-2)!, a.shape.at(-1)!, b.shape.at(-1)!];
  const leading = a.shape.slice(0, -2);
  const dtype = commonDType('matmul', [a, b]);
  const isRounded = dtype === 'f32' && (precision === 'f16' || precision === 'bf16');
  const stored = isRounded ? precision : a.dtype === b.dtype && isHalf(a.dtype) ? a.dtype : dtype;

  // A product with a vector is bound by memory, and gains more from fusing than from tiles.
  if (Math.min(rows, columns, depth) <= 1 || !isFloat(dtype) || sizeOf(leading) === 0) {
    const left = withShape(isRounded ? cast(a, stored) : a, [...leading, rows, depth, 1]);
    const right = withShape(isRounded ? cast(b, stored) : b, [...leading, 1, depth, columns]);
    return sumOfProducts('matmul', left, right, -2);
  }
  const value = withoutHistory(() => {
    const batches = sizeOf(leading);
    const [left, right] = [
      operandOf(a, [batches, rows, depth], stored),
      operandOf(b, [batches, depth, columns], stored),
    ];
    const type = { shape: [...leading, rows, columns], dtype: floatFor(dtype), device: a.device };
    const tf32 = precision === 'tf32';
    const formula = {
      kind: 'product',
      batches,
      rows,
      columns,
      depth,
      a: left.matrices,
      b: right.matrices,
      tf32,
    } as const;
    return new Expression(type, formula, [left.base, right.base]);
  });
  return value.from([a, b], (gradient) => [
    a.isTracked ? asGradientOf(product(gradient, swapAxes(b, -1, -2), precision), a) : undefined,
    b.isTracked ? asGradientOf(product(swapAxes(a, -1, -2), gradient, precision), b) : undefined,
  ]);
}

/** As in NumPy: a vector is a row on the left and a column on the right, and leading axes broadcast. */
export function matmul(a: Expression, b: Expression, precision: MatmulPrecision = 'full'): Expression {
  if (a.shape.length === 0 || b.shape.length === 0)
    mismatch('matmul', a.shape, b.shape, 'each needs an axis (mul takes scalars)');
  const left = a.shape.length === 1 ? [1, a.size] : a.shape;
  const right = b.shape.length === 1 ? [b.size, 1] : b.shape;
  const [[rows, depth], [inner, columns]] = [left.slice(-2), right.slice(-2)];
  if (depth !== inner)
    mismatch('matmul', a.shape, b.shape, `the first has ${depth} columns and the second ${inner} rows`);
  const leading =
    commonShape(left.slice(0, -2), right.slice(0, -2)) ??
    mismatch('matmul', a.shape, b.shape, 'their leading axes must broadcast');
  requireOneDevice('matmul', [a, b]);

  const shape = [...leading, ...(a.shape.length > 1 ? [rows] : []), ...(b.shape.length > 1 ? [columns] : [])];
  // With one matrix on the right, the stack on the left is one tall matrix.
  const operands =
    sizeOf(right.slice(0, -2)) === 1
      ? [withShape(a, [sizeOf(leading) * rows, depth]), withShape(b, [depth, columns])]
      : [broadcastTo(withShape(a, left), [...leading, rows, depth]), broadcastTo(b, [...leading, depth, columns])];
  return withShape(product(operands[0], operands[1], precision), shape);
}
