// The parts of a transformer: norms, rotary embedding and attention.
import { RecentlyUsed } from '../../support/recently-used.ts';
import { isFloat } from '../dtypes.ts';
import { type Expression, type TensorType, withGradient } from '../expression.ts';
import { encodeElements, upload } from '../host-data.ts';
import { canBroadcast, commonShape, isSameShape, mismatch, type Shape, showShape } from '../shapes.ts';
import { apply, asFloat, positions, requireOneDevice, where } from './elementwise.ts';
import { add, LE, mul, RSQRT, sub } from './operations.ts';
import { matmul, type MatmulPrecision } from './products.ts';
import { mean, softmax } from './reductions.ts';
import { flip, swapAxes, withShape } from './views.ts';

export interface Norm {
  /** Whether the mean is taken away first, as in a layer norm. */
  readonly centres: boolean;
  readonly epsilon: number;
  readonly weight: Expression | undefined;
  readonly bias: Expression | undefined;
}

/** Along the last axis. */
export function normalize(name: string, source: Expression, { centres, epsilon, weight, bias }: Norm): Expression {
  const x = asFloat(source);
  if (x.shape.length === 0) throw new RangeError(`${name} needs an axis, which the shape [] lacks.`);
  const others = [weight ?? [], bias ?? []].flat();
  requireOneDevice(name, [x, ...others]);
  for (const { shape } of others)
    if (!isSameShape(shape, x.shape.slice(-1)))
      mismatch(name, x.shape, shape, 'a weight or bias is as long as the last axis');

  const centred = (values: Expression): Expression => (centres ? sub(values, mean(values, -1, true)) : values);
  // The gradient finds these again, in its own pass over the row, rather than have them stored.
  const standardize = (): { unit: Expression; scale: Expression } => {
    const deviations = centred(x);
    const scale = apply(RSQRT, add(mean(mul(deviations, deviations), -1, true), epsilon));
    return { unit: mul(deviations, scale), scale };
  };
  const normalized = withGradient(
    [x],
    () => standardize().unit,
    (gradient) => {
      const { unit, scale } = standardize();
      return [mul(scale, sub(centred(gradient), mul(unit, mean(mul(gradient, unit), -1, true))))];
    },
  );
  const scaled = weight ? mul(normalized, weight) : normalized;
  return bias ? add(scaled, bias) : scaled;
}

export interface Rotation {
  /** The position of the first row. */
  readonly offset: number;
  readonly base: number;
  /** Whether neighbours form the pairs, and not the two halves. */
  readonly interleaved: boolean;
}

const rotations = new RecentlyUsed<string, readonly Expression[]>(8, (tables) =>
  tables.forEach((table) => table.release()),
);

/** Cosines and signed sines, from the host: an angle in f32 would be far off at a late position. */
function rotationTables(
  { shape, dtype, device }: TensorType,
  { offset, base, interleaved }: Rotation,
): readonly Expression[] {
  const [rows, width] = shape.slice(-2);
  const table = (wave: (angle: number, isFirst: boolean) => number): Expression => {
    const elements = new Float64Array(rows * width).map((_, at) => {
      const column = at % width;
      const [pair, isFirst] = interleaved
        ? [column >> 1, column % 2 === 0]
        : [column % (width / 2), column < width / 2];
      return wave((offset + Math.floor(at / width)) * base ** ((-2 * pair) / width), isFirst);
    });
    return upload({ shape: [rows, width], dtype, device }, encodeElements(elements, dtype)).retain();
  };
  return rotations.obtain([device.id, dtype, rows, width, offset, base, interleaved].join(), () => [
    table(Math.cos),
    table((angle, isFirst) => (isFirst ? -Math.sin(angle) : Math.sin(angle))),
  ]);
}

/** Of [..., positions, features]. */
export function rotary(source: Expression, rotation: Rotation): Expression {
  const x = asFloat(source);
  const width = x.shape.at(-1)!;
  if (x.shape.length < 2 || width % 2 !== 0)
    throw new RangeError(
      `rotary takes [..., positions, features] with an even number of features, not ${showShape(x.shape)}.`,
    );
  const [cosines, sines] = rotationTables(x, rotation);
  const pairs = withShape(x, [...x.shape.slice(0, -1), ...(rotation.interleaved ? [width / 2, 2] : [2, width / 2])]);
  const partners = withShape(flip(pairs, [rotation.interleaved ? -1 : -2]), x.shape);
  return add(mul(x, cosines), mul(partners, sines));
}

export interface Attention {
  readonly causal: boolean;
  readonly mask: Expression | undefined;
  readonly scale: number | undefined;
  readonly precision: MatmulPrecision | undefined;
}

function masked(scores: Expression, mask: Expression): Expression {
  if (!canBroadcast(mask.shape, scores.shape))
    mismatch('attention', scores.shape, mask.shape, 'the mask must broadcast to the scores');
  if (isFloat(mask.dtype)) return add(scores, mask);
  if (mask.dtype !== 'bool') throw new TypeError(`attention takes a mask of bool or floats, not ${mask.dtype}.`);
  return where(mask, scores, -Infinity);
}

/** Of [..., heads, positions, features]. Keys and values may have fewer heads, each of which serves several of the queries'. */
export function attention(queries: Expression, keys: Expression, values: Expression, options: Attention): Expression {
  if (
    queries.shape.length < 2 ||
    keys.shape.length !== queries.shape.length ||
    keys.shape.at(-1) !== queries.shape.at(-1)
  )
    mismatch(
      'attention',
      queries.shape,
      keys.shape,
      'queries and keys need the same axes, and the same features in the last',
    );
  if (!isSameShape(keys.shape.slice(0, -1), values.shape.slice(0, -1)))
    mismatch('attention', keys.shape, values.shape, 'keys and values may differ only in the last axis');
  requireOneDevice('attention', [queries, keys, values, options.mask ?? []].flat());
  const [heads, rows, features] = [1, ...queries.shape].slice(-3);
  const [keyHeads, columns] = [1, ...keys.shape].slice(-3);
  const batch = commonShape(queries.shape.slice(0, -3), keys.shape.slice(0, -3));
  if (!batch || (heads !== keyHeads && heads % keyHeads !== 0))
    mismatch(
      'attention',
      queries.shape,
      keys.shape,
      "their batches must broadcast, and the keys' heads must divide the queries'",
    );
  if (options.causal && rows > columns)
    mismatch(
      'attention',
      queries.shape,
      keys.shape,
      'causal queries are the last positions of the keys, so they cannot be more',
    );

  const byHead = (...last: number[]): Shape => [...batch, heads, ...last].slice(-queries.shape.length);
  // The queries that share a head of the keys form one taller matrix.
  const byKeyHead = (source: Expression): Expression =>
    heads === keyHeads
      ? source
      : withShape(source, [...source.shape.slice(0, -3), keyHeads, (heads / keyHeads) * rows, source.shape.at(-1)!]);

  const products = withShape(
    matmul(byKeyHead(asFloat(queries)), swapAxes(keys, -1, -2), options.precision),
    byHead(rows, columns),
  );
  let scores = mul(products, options.scale ?? features ** -0.5);
  if (options.mask) scores = masked(scores, options.mask);
  if (options.causal)
    scores = masked(scores, apply(LE, positions(scores, -1), add(positions(scores, -2), columns - rows)));
  return withShape(
    matmul(byKeyHead(softmax(scores, -1)), values, options.precision),
    byHead(rows, values.shape.at(-1)!),
  );
}
