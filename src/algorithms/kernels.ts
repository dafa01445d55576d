// The device on which an algorithm runs, and its kernels for that device.
import { bestDevice, deviceOfArrays, type DeviceSelector, isAutomatic, selectDevice } from '../api/devices.ts';
import { kernel } from '../api/kernel.ts';
import { type KernelOptions, RULES } from '../api/options.ts';
import { MissingFeatureError } from '../errors.ts';
import { typedArrayName } from '../language/arrays.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { Rules } from '../support/rules.ts';
import type { Items } from './operands.ts';

export interface AlgorithmOptions {
  /** Default: the device of the device arrays, else the one in `DERECHO_DEVICE`, else the best. */
  readonly device?: DeviceSelector | undefined;
}

/** The options as an algorithm meets them, whichever overload its caller saw. */
export type WithOut<Options> = Options & { readonly out?: unknown };

/** `output` tests `out`, with more to say. */
export const COMMON_RULES: Rules<WithOut<AlgorithmOptions>> = { out: ['an array', () => true], device: RULES.device };

/** The choice that a kernel makes. It comes first here, since the kind of device decides how the work is divided. */
export function deviceFor(arrays: readonly (Items | undefined)[], selector: DeviceSelector | undefined): RuntimeDevice {
  const followed = selector === undefined || isAutomatic(selector) ? deviceOfArrays(arrays) : undefined;
  if (followed) return followed;
  if (!isAutomatic(selector)) return selectDevice(selector);
  return bestDevice(({ features }) => features.f64 || arrays.every((each) => typedArrayName(each) !== 'Float64Array'));
}

/** For kernels that choose and do not compute: a choice should be JavaScript's, wherever the device can make it so. */
export const highestPrecision = ({ features }: RuntimeDevice): KernelOptions => ({
  precision: features.f64 ? 'f64' : 'auto',
});

/** The refusal of f64 advises an option of `kernel`, which the callers of algorithms and tensors cannot pass. */
export function withLibraryAdvice(error: unknown): unknown {
  if (!(error instanceof MissingFeatureError)) return error;
  return new MissingFeatureError(
    error.message.replace("Pass the option `precision: 'f32'`", 'Use arrays or tensors of f32'),
  );
}

/** The function's kernel for any device. */
export function kernels<Args extends readonly unknown[], Result>(
  fn: (...args: Args) => Result,
  options: KernelOptions = {},
  optionsFor?: (device: RuntimeDevice) => KernelOptions,
): (device: RuntimeDevice) => (...args: Args) => Result {
  const made = new WeakMap<RuntimeDevice, unknown>();
  return (device) =>
    (...args) => {
      if (!made.has(device)) made.set(device, kernel(fn, { ...options, ...optionsFor?.(device), device }));
      try {
        return (made.get(device) as typeof fn)(...args);
      } catch (error) {
        throw withLibraryAdvice(error);
      }
    };
}
