// Layers, which own parameters. Their weights are laid out, named and drawn as PyTorch's are.
import type { DeviceSelector } from '../../api/devices.ts';
import { RULES } from '../../api/options.ts';
import { COUNT, FLAG, type Rules } from '../../support/rules.ts';
import { randn, uniform } from '../constructors.ts';
import { requireDType, requireOneDevice } from '../ops/elementwise.ts';
import { scope } from '../scope.ts';
import { mismatch, type Shape, sizeOf } from '../shapes.ts';
import { type Tensor, unwrap } from '../tensor.ts';
import { conv2d } from './functions.ts';
import {
  checkArgument,
  checkOptions,
  pairOf,
  type Size2d,
  SIZE_2D,
  WINDOW_RULES,
  type WindowOptions,
} from './options.ts';

export interface LayerOptions {
  readonly dtype?: 'f32' | 'f64' | undefined;
  readonly device?: DeviceSelector | undefined;
  /** Gives the same first weights at every run. Give each layer another. */
  readonly seed?: number | undefined;
}

export interface DenseOptions extends LayerOptions {
  /** Default true. */
  readonly bias?: boolean | undefined;
}

export interface Conv2dOptions extends DenseOptions, WindowOptions {
  readonly groups?: number | undefined;
}

const LAYER_RULES: Rules<LayerOptions> = {
  dtype: ["'f32' or 'f64'", (value) => value === 'f32' || value === 'f64'],
  device: RULES.device,
  seed: RULES.seed,
};

function weightAndBias(shape: Shape, { bias = true, dtype, device, seed }: DenseOptions): [Tensor, Tensor | undefined] {
  const bound = sizeOf(shape.slice(1)) ** -0.5;
  const draw = (own: Shape, ownSeed: number | undefined): Tensor =>
    uniform(own, -bound, bound, { dtype, device, seed: ownSeed, requiresGrad: true });
  return [draw(shape, seed), bias ? draw([shape[0]], seed === undefined ? seed : ~seed) : undefined];
}

/** Maps the last axis from `inputs` to `outputs` features. */
export class Dense {
  /** [outputs, inputs] */
  readonly weight: Tensor;
  readonly bias: Tensor | undefined;

  constructor(inputs: number, outputs: number, options: DenseOptions = {}) {
    checkArgument('Dense', 'inputs', inputs, COUNT);
    checkArgument('Dense', 'outputs', outputs, COUNT);
    checkOptions('Dense', options, { bias: FLAG, ...LAYER_RULES });
    [this.weight, this.bias] = weightAndBias([outputs, inputs], options);
  }

  forward(x: Tensor): Tensor {
    const { weight, bias } = this;
    requireOneDevice('Dense', [unwrap('Dense', x), unwrap('Dense', weight)]);
    const { shape } = x;
    if (shape.at(-1) !== weight.shape[1])
      mismatch('Dense', shape, weight.shape, 'the input and the weight must end in the same length');
    return scope(() => {
      const product = x.matmul(weight.transpose());
      return bias ? product.add(bias) : product;
    });
  }
}

/** Convolves [batch, inputs, height, width] into `outputs` channels. */
export class Conv2d {
  /** [outputs, inputs / groups, height, width] */
  readonly weight: Tensor;
  readonly bias: Tensor | undefined;
  readonly #options: WindowOptions & { readonly groups: number };

  constructor(inputs: number, outputs: number, size: Size2d, options: Conv2dOptions = {}) {
    checkArgument('Conv2d', 'inputs', inputs, COUNT);
    checkArgument('Conv2d', 'outputs', outputs, COUNT);
    checkArgument('Conv2d', 'size', size, SIZE_2D);
    checkOptions('Conv2d', options, { ...WINDOW_RULES, groups: COUNT, bias: FLAG, ...LAYER_RULES });
    const { stride, padding, dilation, groups = 1 } = options;
    if (inputs % groups !== 0 || outputs % groups !== 0)
      throw new RangeError(`Conv2d cannot split ${inputs} inputs and ${outputs} outputs into ${groups} equal groups.`);
    this.#options = { stride, padding, dilation, groups };
    [this.weight, this.bias] = weightAndBias([outputs, inputs / groups, ...pairOf(size)], options);
  }

  forward(images: Tensor): Tensor {
    return conv2d(images, this.weight, { ...this.#options, bias: this.bias });
  }
}

/** A table with a row of `features` for each of `count` integers. */
export class Embedding {
  /** [count, features] */
  readonly weight: Tensor;

  constructor(count: number, features: number, options: LayerOptions = {}) {
    checkArgument('Embedding', 'count', count, COUNT);
    checkArgument('Embedding', 'features', features, COUNT);
    checkOptions('Embedding', options, LAYER_RULES);
    this.weight = randn([count, features], { ...options, requiresGrad: true });
  }

  forward(indices: Tensor): Tensor {
    requireDType('Embedding', 'indices', unwrap('Embedding', indices), 'integer');
    return this.weight.gather(indices);
  }
}
