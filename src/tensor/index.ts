import '../support/node-version.ts';

export {
  arange,
  eye,
  full,
  linspace,
  ones,
  rand,
  randn,
  type RandomTensorOptions,
  tensor,
  type TensorOptions,
  zeros,
} from './constructors.ts';
export type { DType } from './dtypes.ts';
export {
  loadNpy,
  type LoadOptions,
  loadSafetensors,
  loadSafetensorsMetadata,
  type LoadSafetensorsOptions,
  saveNpy,
  saveSafetensors,
  type SaveSafetensorsOptions,
} from './files/index.ts';
export {
  concat,
  type CustomOperation,
  customOperation,
  evaluate,
  explain,
  grad,
  map,
  noGrad,
  stack,
  where,
} from './functions.ts';
export type { TensorData } from './host-data.ts';
export { memory } from './memory.ts';
export {
  attention,
  type AttentionOptions,
  avgPool2d,
  conv2d,
  type ConvolutionOptions,
  layerNorm,
  maxPool2d,
  type NormOptions,
  rmsNorm,
  rotary,
  type RotaryOptions,
} from './nn/functions.ts';
export { Conv2d, type Conv2dOptions, Dense, type DenseOptions, Embedding, type LayerOptions } from './nn/layers.ts';
export { crossEntropy, type LossOptions, squaredError } from './nn/losses.ts';
export {
  AdaGrad,
  type AdaGradOptions,
  Adam,
  type AdamOptions,
  AMSGrad,
  type Optimizer,
  type OptimizerOptions,
  RMSProp,
  type RmsPropOptions,
  SGD,
  type SgdOptions,
} from './nn/optimizers.ts';
export type { Size2d, WindowOptions } from './nn/options.ts';
export { assignParameters, namedParameters, parameters } from './nn/parameters.ts';
export type { MatmulPrecision } from './ops/products.ts';
export type { Axes } from './ops/reductions.ts';
export type { SliceRange } from './ops/views.ts';
export { scope } from './scope.ts';
export type { Shape } from './shapes.ts';
export { type BackwardOptions, type MatmulOptions, type ReduceOptions, Tensor, type TensorOrNumber } from './tensor.ts';
