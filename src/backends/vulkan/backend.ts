import { ELEMENT_BYTES, isFloat } from '../../ir/types.ts';
import type { Target } from '../../passes/pass.ts';
import type { Backend } from '../backend.ts';
import { ALL_FEATURES, type FoundDevice, PARAMETER_BYTES } from '../driver.ts';
import type { VulkanDescription } from './description.ts';
import { discoverVulkan, type VulkanDevice } from './discover.ts';
import { PARAMETER_BLOCK_BYTES } from './entry.ts';

/** A desktop GPU, for code that is emitted without a device. */
const TYPICAL_DEVICE: VulkanDescription = {
  backend: 'vulkan',
  name: 'a typical GPU',
  type: 'gpu',
  limits: {
    memory: 2 ** 33,
    arrayBytes: 2 ** 31,
    computeUnits: 32,
    groupSize: 1024,
    groupCounts: [65_535, 65_535, 65_535],
    subgroupSize: 32,
    sharedMemory: 32_768,
  },
  features: ALL_FEATURES,
  signedZeroInfNanPreserve: { f32: true, f64: true },
  denormPreserve: { f32: false, f64: false },
  roundingModeRte: { f32: true, f64: true },
  denormIndependence: 'all',
  roundingIndependence: 'all',
  shaderInt8: true,
  shaderInt16: true,
  subgroupExtendedTypes: true,
  scalarBlockLayout: true,
  sharedAtomics64: true,
  bufferAtomicAdd: { f32: true, f64: false },
  sharedAtomicAdd: { f32: true, f64: false },
  driverID: 0,
  driverVersion: 0,
  loopRounds: undefined,
  unifiedMemory: false,
};

function target(found?: FoundDevice): Target {
  const device = (found as VulkanDevice | undefined) ?? TYPICAL_DEVICE;
  const { limits, features } = device;
  return {
    ...limits,
    distribution: 'grid',
    fence: true,
    f64: features.f64,
    fma: features.fma,
    // Vulkan allows each of them an error, and may split `fma` in two.
    isExact: () => false,
    approximations: true,
    optimizesLoops: true,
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
        return operator === 'add' && features.floatAtomics && adds[element];
      }
      if (ELEMENT_BYTES[element] === 8) return features.atomics64 && (!shared || device.sharedAtomics64);
      return ELEMENT_BYTES[element] === 4;
    },
  };
}

export const vulkan: Omit<Backend, 'emit' | 'show'> = {
  name: 'vulkan',
  format: 'spirv',
  discover: discoverVulkan,
  target,
};
