// What the compiler may ask of a Vulkan device. Vulkan promises little about floats, so the rest is known by driver.
import { ELEMENT_BYTES, type Float, isFloat } from '../../ir/types.ts';
import { NVIDIA_FAULTS, type Target } from '../../passes/target.ts';
import { PARAMETER_BYTES } from '../driver.ts';
import type { FloatMode, FloatModes } from '../spirv/function.ts';
import { VK } from './constants.ts';
import type { Independence, VulkanDescription } from './description.ts';
import { PARAMETER_BLOCK_BYTES } from './entry.ts';

interface Habits extends Pick<Target, 'approximations' | 'refinesEstimates' | 'optimizesLoops' | 'faults'> {
  /** The operators that round correctly. */
  readonly exact: readonly `${Parameters<Target['isExact']>[0]} ${Float}`[];
}

/** Well within what NVIDIA's compiler takes. */
const ARRAY_BYTES = { private: 8192, constant: 4096 };

const UNKNOWN_DRIVER: Habits = { exact: [], approximations: false, optimizesLoops: true };

const DRIVERS: Partial<Record<number, Habits>> = {
  // Its f32 division rounds correctly under the execution modes that Derecho sets. Its f32 square root does not.
  [VK.DRIVER_ID_NVIDIA_PROPRIETARY]: {
    exact: ['fma f32', 'fma f64', 'div f32', 'div f64', 'sqrt f64'],
    approximations: true,
    refinesEstimates: true,
    optimizesLoops: false,
    faults: { ...NVIDIA_FAULTS, misroundsTinyQuotients: true, widensLowBit: true },
  },
  // It divides and takes roots with the processor's instructions, and splits `fma` in two.
  [VK.DRIVER_ID_MESA_LLVMPIPE]: {
    ...UNKNOWN_DRIVER,
    exact: ['div f32', 'div f64', 'sqrt f32', 'sqrt f64'],
    // It has room for 80 levels, of which its own optimiser takes some.
    faults: {
      nesting: 48,
      losesLoopValues: true,
      arrayBytes: { private: 2048, constant: 256 },
      flushesSingles: false,
      foldsZeros: true,
      misroundsDoubles: true,
      miscomparesWidened: true,
    },
  },
};

export function targetOf(device: VulkanDescription): Target {
  const { limits, features, loopRounds } = device;
  const { exact, approximations, refinesEstimates, optimizesLoops, faults } =
    DRIVERS[device.driverID] ?? UNKNOWN_DRIVER;
  return {
    ...limits,
    distribution: 'grid',
    fence: false,
    f64: features.f64,
    fma: features.fma,
    isExact: (operator, type) => exact.includes(`${operator} ${type}`),
    approximations,
    refinesEstimates: refinesEstimates ?? false,
    optimizesLoops,
    parameters: PARAMETER_BLOCK_BYTES / PARAMETER_BYTES,
    hasAccess(element, space) {
      const bytes = ELEMENT_BYTES[element];
      return bytes >= 4 || (space === 'global' && (bytes === 1 ? features.storage8 : features.storage16));
    },
    typedArrays: true,
    hasAtomic(operator, element, space) {
      const shared = space === 'shared';
      if (isFloat(element)) {
        const adds = shared ? device.sharedAtomicAdd : device.bufferAtomicAdd;
        const fits = element === 'f32' || (features.f64 && features.atomics64);
        return operator === 'add' && features.floatAtomics && adds[element] && fits;
      }
      if (ELEMENT_BYTES[element] === 8) return features.atomics64 && (!shared || device.sharedAtomics64);
      return ELEMENT_BYTES[element] === 4;
    },
    nearBreaksOnly: true,
    faults: { arrayBytes: ARRAY_BYTES, flushesSingles: !device.denormPreserve.f32, ...faults, loopRounds },
  };
}

/** Every mode that brings the device's floats nearer to JavaScript's. */
export function floatModesOf(device: VulkanDescription): FloatModes {
  const types: readonly Float[] = device.features.f64 ? ['f32', 'f64'] : ['f32'];
  const modes = (mode: FloatMode, offers: Record<Float, boolean>, independence: Independence): FloatModes => {
    const offered = types.filter((type) => offers[type]);
    const isAllowed = independence !== 'none' || offered.length === types.length;
    return isAllowed ? offered.map((type) => [mode, type === 'f32' ? 32 : 64]) : [];
  };
  return [
    ...modes('SignedZeroInfNanPreserve', device.signedZeroInfNanPreserve, 'all'),
    ...modes('DenormPreserve', device.denormPreserve, device.denormIndependence),
    ...modes('RoundingModeRTE', device.roundingModeRte, device.roundingIndependence),
  ];
}
