// Convolution and pooling of images laid out as [batch, channels, height, width]. Both read windows through a view.
import { type Expression, withGradient } from '../expression.ts';
import { stridesOf } from '../layouts.ts';
import { mismatch, showShape } from '../shapes.ts';
import { apply, asFloat, positions, requireDType, requireOneDevice, where } from './elementwise.ts';
import { pad } from './indexing.ts';
import { add, EQ } from './operations.ts';
import { matmul, type MatmulPrecision } from './products.ts';
import { extreme, indexOfExtreme, mean } from './reductions.ts';
import { permute, view, withShape } from './views.ts';

/** Along the height, and along the width. */
export type Pair = readonly [number, number];

export interface Window {
  readonly size: Pair;
  readonly stride: Pair;
  readonly padding: Pair;
  readonly dilation: Pair;
}

function requireImages(name: string, { shape }: Expression): void {
  if (shape.length !== 4)
    throw new RangeError(
      `${name} takes images as [batch, channels, height, width], not the shape ${showShape(shape)}.`,
    );
}

/** [batch, channels, output height, output width, window height, window width] */
function windows(
  name: string,
  images: Expression,
  { size, stride, padding, dilation }: Window,
  fill: number,
): Expression {
  const padded = pad(images, [[0, 0], [0, 0], ...padding.map((width): Pair => [width, width])], fill);
  const spans = size.map((length, side) => (length - 1) * dilation[side] + 1);
  const counts = spans.map((span, side) => Math.floor((padded.shape[2 + side] - span) / stride[side]) + 1);
  if (counts.some((count) => count < 1))
    mismatch(
      name,
      images.shape,
      spans,
      `the window is larger than the image with its padding of ${showShape(padding)}`,
    );
  const [batch, channel, row] = stridesOf(padded.shape);
  return view(padded, {
    shape: [...images.shape.slice(0, 2), ...counts, ...size],
    strides: [batch, channel, row * stride[0], stride[1], row * dilation[0], dilation[1]],
    offset: 0,
  });
}

/** As in PyTorch: the weights are [outputs, channels / groups, height, width], and are not flipped. */
export function conv2d(
  images: Expression,
  weights: Expression,
  bias: Expression | undefined,
  window: Omit<Window, 'size'>,
  groups: number,
  precision: MatmulPrecision | undefined,
): Expression {
  requireImages('conv2d', images);
  const [[batch, channels], [outputs, inputs, height, width]] = [images.shape, weights.shape];
  if (weights.shape.length !== 4 || inputs * groups !== channels || outputs % groups !== 0 || height * width === 0) {
    const rule = `the weights must be [outputs, ${channels / groups}, height, width]`;
    mismatch('conv2d', images.shape, weights.shape, groups > 1 ? `${rule}, for ${groups} equal groups` : rule);
  }
  if (bias && (bias.shape.length !== 1 || bias.size !== outputs))
    mismatch('conv2d', weights.shape, bias.shape, 'the bias has one element for each output');
  requireOneDevice('conv2d', [images, weights, bias ?? []].flat());

  const seen = windows('conv2d', images, { ...window, size: [height, width] }, 0);
  const [rows, columns] = seen.shape.slice(2, 4);
  const depth = inputs * height * width;
  const patches = withShape(permute(seen, [0, 1, 4, 5, 2, 3]), [batch, groups, depth, rows * columns]);
  const sums = matmul(withShape(weights, [groups, outputs / groups, depth]), patches, precision);
  const result = withShape(sums, [batch, outputs, rows, columns]);
  return bias ? add(result, withShape(bias, [outputs, 1, 1])) : result;
}

function poolingWindows(name: string, images: Expression, window: Window, fill: number): Expression {
  requireImages(name, images);
  requireDType(name, 'images', images, 'float');
  if (window.padding.some((width, side) => 2 * width > window.size[side]))
    throw new RangeError(
      `${name} may pad by half its window of ${showShape(window.size)}, not by ${showShape(window.padding)}.`,
    );
  const seen = windows(name, asFloat(images), window, fill);
  return withShape(seen, [...seen.shape.slice(0, 4), window.size[0] * window.size[1]]);
}

/** Of equal elements, the first gets the gradient. */
export function maxPool2d(images: Expression, window: Window): Expression {
  const seen = poolingWindows('maxPool2d', images, window, -Infinity);
  return withGradient(
    [seen],
    () => extreme('max', seen, -1, false),
    (gradient) => {
      const isFirst = apply(EQ, positions(seen, 4), indexOfExtreme('max', seen, -1, true));
      return [where(isFirst, gradient.alias([...gradient.shape, 1]), 0)];
    },
  );
}

/** The padding counts, as zeros. */
export function avgPool2d(images: Expression, window: Window): Expression {
  return mean(poolingWindows('avgPool2d', images, window, 0), -1, false);
}
