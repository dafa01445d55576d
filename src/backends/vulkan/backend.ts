import type { Backend } from '../backend.ts';
import { ALL_FEATURES } from '../driver.ts';
import { emitSpirv } from '../spirv/emit.ts';
import { showSpirv } from '../spirv/show.ts';
import type { VulkanDescription } from './description.ts';
import { discoverVulkan, type VulkanDevice } from './discover.ts';
import { floatModesOf, targetOf } from './target.ts';

/** A desktop GPU, for code that is emitted without a device. */
export const TYPICAL_DEVICE: VulkanDescription = {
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
  sharedAtomics64: true,
  bufferAtomicAdd: { f32: true, f64: false },
  sharedAtomicAdd: { f32: true, f64: false },
  driverID: 0,
  loopRounds: undefined,
  unifiedMemory: false,
};

export const vulkan: Backend = {
  name: 'vulkan',
  format: 'spirv',
  discover: discoverVulkan,
  target: (device) => targetOf((device as VulkanDevice | undefined) ?? TYPICAL_DEVICE),
  emit: (kernels, device) => emitSpirv(kernels, floatModesOf((device as VulkanDevice | undefined) ?? TYPICAL_DEVICE)),
  show: (code) => showSpirv(code as Uint32Array),
};
