// The operations of networks that have options of their own.
import { COUNT, FLAG } from '../../support/rules.ts';
import { expressionOf } from '../handle.ts';
import type { Expression } from '../expression.ts';
import * as transformer from '../ops/transformer.ts';
import * as windows from '../ops/windows.ts';
import { A_TENSOR, MATMUL_RULES, type MatmulOptions, type Tensor, unwrap, wrap } from '../tensor.ts';
import {
  AMOUNT,
  checkArgument,
  checkOptions,
  pairOf,
  POSITION,
  type Size2d,
  SIZE_2D,
  stepsOf,
  WINDOW_RULES,
  type WindowOptions,
} from './options.ts';

export interface ConvolutionOptions extends WindowOptions, MatmulOptions {
  readonly bias?: Tensor | undefined;
  /** Splits the channels and the outputs into so many, which are convolved apart. Default 1. */
  readonly groups?: number | undefined;
}

export interface NormOptions {
  readonly weight?: Tensor | undefined;
  readonly bias?: Tensor | undefined;
  /** Added to the mean square. Default 1e-5. */
  readonly epsilon?: number | undefined;
}

export interface RotaryOptions {
  /** The position of the first row. Default 0. */
  readonly offset?: number | undefined;
  /** Default 10,000. */
  readonly base?: number | undefined;
  /** Pairs each feature with its neighbour, and not with its match in the other half. */
  readonly interleaved?: boolean | undefined;
}

export interface AttentionOptions extends MatmulOptions {
  /** Hides later keys. The queries are the last of the keys' positions. */
  readonly causal?: boolean | undefined;
  /** Booleans that tell which keys a query sees, or floats to add to its scores. */
  readonly mask?: Tensor | undefined;
  /** Default: one over the root of the number of features. */
  readonly scale?: number | undefined;
}

const optional = (tensor: Tensor | undefined): Expression | undefined => tensor && expressionOf(tensor);

/** `images` are [batch, channels, height, width], and `weights` [outputs, channels / groups, height, width]. */
export function conv2d(images: Tensor, weights: Tensor, options: ConvolutionOptions = {}): Tensor {
  checkOptions('conv2d', options, { ...WINDOW_RULES, ...MATMUL_RULES, bias: A_TENSOR, groups: COUNT });
  const { bias, groups = 1, precision } = options;
  return wrap(
    windows.conv2d(
      unwrap('conv2d', images),
      unwrap('conv2d', weights),
      optional(bias),
      stepsOf(options, 1),
      groups,
      precision,
    ),
  );
}

function pool(name: 'maxPool2d' | 'avgPool2d', images: Tensor, size: Size2d, options: WindowOptions): Tensor {
  checkArgument(name, 'size', size, SIZE_2D);
  checkOptions(name, options, WINDOW_RULES);
  return wrap(windows[name](unwrap(name, images), { size: pairOf(size), ...stepsOf(options, size) }));
}

/** The stride is the size, unless it is given. */
export function maxPool2d(images: Tensor, size: Size2d, options: WindowOptions = {}): Tensor {
  return pool('maxPool2d', images, size, options);
}

export function avgPool2d(images: Tensor, size: Size2d, options: WindowOptions = {}): Tensor {
  return pool('avgPool2d', images, size, options);
}

function norm(name: 'layerNorm' | 'rmsNorm', x: Tensor, options: NormOptions): Tensor {
  checkOptions(name, options, { weight: A_TENSOR, bias: A_TENSOR, epsilon: AMOUNT });
  const { weight, bias, epsilon = 1e-5 } = options;
  const centres = name === 'layerNorm';
  return wrap(
    transformer.normalize(name, unwrap(name, x), { centres, epsilon, weight: optional(weight), bias: optional(bias) }),
  );
}

/** Gives each row along the last axis the mean 0 and the variance 1. */
export function layerNorm(x: Tensor, options: NormOptions = {}): Tensor {
  return norm('layerNorm', x, options);
}

/** Gives each row along the last axis the mean square 1. */
export function rmsNorm(x: Tensor, options: NormOptions = {}): Tensor {
  return norm('rmsNorm', x, options);
}

/** Turns pairs of the features of [..., positions, features] by angles that grow with the position. */
export function rotary(x: Tensor, options: RotaryOptions = {}): Tensor {
  checkOptions('rotary', options, {
    offset: POSITION,
    base: ['a number from 1 up', (value) => AMOUNT[1](value) && (value as number) >= 1],
    interleaved: FLAG,
  });
  const { offset = 0, base = 10_000, interleaved = false } = options;
  return wrap(transformer.rotary(unwrap('rotary', x), { offset, base, interleaved }));
}

/** Scaled dot-product attention on [..., heads, positions, features]. Keys and values may have fewer heads. */
export function attention(queries: Tensor, keys: Tensor, values: Tensor, options: AttentionOptions = {}): Tensor {
  checkOptions('attention', options, {
    causal: FLAG,
    mask: A_TENSOR,
    scale: ['a number', Number.isFinite],
    ...MATMUL_RULES,
  });
  const [q, k, v] = [queries, keys, values].map((each) => unwrap('attention', each));
  const { causal = false, mask, scale, precision } = options;
  return wrap(transformer.attention(q, k, v, { causal, mask: optional(mask), scale, precision }));
}
