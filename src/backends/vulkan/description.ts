// A device in Derecho's terms.

import { availableParallelism } from 'node:os';
import type { Float } from '../../ir/types.ts';
import type { DeviceDescription, DeviceLimits } from '../driver.ts';
import { VK } from './constants.ts';
import { CHUNK_SPAN, SMALLEST_CHUNK } from './memory.ts';
import { arrayTypes } from './memory-types.ts';
import type { PhysicalDevice } from './physical-device.ts';

/** Which widths may have a mode of their own: `'32-bit only'` ties f16 to f64, and `'none'` ties all three. */
export type Independence = 'all' | '32-bit only' | 'none';

/** Each optional feature that is true here is enabled. */
export interface VulkanDescription extends DeviceDescription {
  /** The execution modes that a module may declare. */
  readonly signedZeroInfNanPreserve: Readonly<Record<Float, boolean>>;
  readonly denormPreserve: Readonly<Record<Float, boolean>>;
  readonly roundingModeRte: Readonly<Record<Float, boolean>>;
  readonly denormIndependence: Independence;
  readonly roundingIndependence: Independence;
  /** `features.atomics64` says the same of buffers. */
  readonly sharedAtomics64: boolean;
  readonly bufferAtomicAdd: Readonly<Record<Float, boolean>>;
  readonly sharedAtomicAdd: Readonly<Record<Float, boolean>>;
  /** A VkDriverId. */
  readonly driverID: number;
  /** The loop iterations of one thread after which the driver silently ends its loops, if it does. */
  readonly loopRounds: number | undefined;
  /** Whether the device computes in the host's memory, so that copies need no staging. */
  readonly unifiedMemory: boolean;
}

const INDEPENDENCES: Readonly<Record<number, Independence>> = {
  [VK.SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY]: '32-bit only',
  [VK.SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL]: 'all',
  [VK.SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE]: 'none',
};

export const LLVMPIPE_LOOP_ROUNDS = 65_535;
/** Only NVIDIA's and AMD's extensions tell the count. It sizes grids, so a rough one will do. */
const TYPICAL_COMPUTE_UNITS = 32;
const SHUFFLES = VK.SUBGROUP_FEATURE_BASIC_BIT | VK.SUBGROUP_FEATURE_SHUFFLE_BIT;

export function describeDevice(device: PhysicalDevice): VulkanDescription {
  const { properties, properties12, features, features11, features12, floatAtomics } = device;
  const deviceType = properties.get('deviceType');
  const type = deviceType === VK.PHYSICAL_DEVICE_TYPE_CPU ? 'cpu' : 'gpu';
  const driverID = properties12.get('driverID');
  const control = (
    mode: 'SignedZeroInfNanPreserve' | 'DenormPreserve' | 'RoundingModeRTE',
  ): Record<Float, boolean> => ({
    f32: properties12.has(`shader${mode}Float32`),
    f64: properties12.has(`shader${mode}Float64`),
  });
  const atomicAdd = (space: 'Buffer' | 'Shared'): Record<Float, boolean> => ({
    f32: floatAtomics.has(`shader${space}Float32AtomicAdd`),
    f64: floatAtomics.has(`shader${space}Float64AtomicAdd`),
  });
  return {
    backend: 'vulkan',
    name: properties.text('deviceName'),
    type,
    limits: limitsOf(device, type),
    features: {
      f64: features.has('features.shaderFloat64'),
      // Vulkan does not say. GPUs have the instruction; drivers for processors multiply, then add.
      fma: type === 'gpu',
      atomics64: features12.has('shaderBufferInt64Atomics'),
      floatAtomics: atomicAdd('Buffer').f32,
      storage8: features12.has('storageBuffer8BitAccess'),
      storage16: features11.has('storageBuffer16BitAccess'),
    },
    signedZeroInfNanPreserve: control('SignedZeroInfNanPreserve'),
    denormPreserve: control('DenormPreserve'),
    roundingModeRte: control('RoundingModeRTE'),
    denormIndependence: INDEPENDENCES[properties12.get('denormBehaviorIndependence')],
    roundingIndependence: INDEPENDENCES[properties12.get('roundingModeIndependence')],
    sharedAtomics64: features12.has('shaderSharedInt64Atomics'),
    bufferAtomicAdd: atomicAdd('Buffer'),
    sharedAtomicAdd: atomicAdd('Shared'),
    driverID,
    loopRounds: driverID === VK.DRIVER_ID_MESA_LLVMPIPE ? LLVMPIPE_LOOP_ROUNDS : undefined,
    unifiedMemory: type === 'cpu' || deviceType === VK.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
  };
}

function limitsOf(device: PhysicalDevice, type: 'gpu' | 'cpu'): DeviceLimits {
  const { limits, properties11, bufferSizes, subgroupSizes } = device;
  const memory = arrayTypes(device.memoryTypes, false)[0].heapBytes;
  const largest = Math.min(
    // The runtime's own few words take one chunk.
    memory - SMALLEST_CHUNK,
    CHUNK_SPAN / 2,
    properties11.get('maxMemoryAllocationSize'),
    bufferSizes.get('maxBufferSize') || Infinity,
  );
  // The runtime's pool rounds large sizes up to seven significant bits, which must not take them past the limit.
  const step = 2 ** (Math.floor(Math.log2(largest)) - 6);
  const subgroupSize = guaranteedSubgroupSize(device);
  const mustAskForSize = subgroupSize > 1 && device.subgroupSizeVaries;
  const count = (axis: number): number => Math.min(limits.get('maxComputeWorkGroupCount', axis), 2 ** 31 - 1);
  return {
    memory,
    arrayBytes: largest - (largest % step),
    computeUnits: type === 'cpu' ? availableParallelism() : gpuCores(device),
    groupSize: Math.min(
      limits.get('maxComputeWorkGroupInvocations'),
      limits.get('maxComputeWorkGroupSize', 0),
      limits.get('maxComputeWorkGroupSize', 1),
      mustAskForSize ? subgroupSizes.get('maxComputeWorkgroupSubgroups') * subgroupSize : Infinity,
    ),
    groupCounts: [count(0), count(1), count(2)],
    subgroupSize,
    sharedMemory: limits.get('maxComputeSharedMemorySize'),
  };
}

/** The size of sub-groups that can shuffle and are sure to be full, or 1. */
function guaranteedSubgroupSize(device: PhysicalDevice): number {
  const { properties11, subgroupSizes, subgroupControl } = device;
  const shuffles =
    (properties11.get('subgroupSupportedStages') & VK.SHADER_STAGE_COMPUTE_BIT) !== 0 &&
    (properties11.get('subgroupSupportedOperations') & SHUFFLES) === SHUFFLES;
  const controlled =
    subgroupControl.has('subgroupSizeControl') &&
    subgroupControl.has('computeFullSubgroups') &&
    (subgroupSizes.get('requiredSubgroupSizeStages') & VK.SHADER_STAGE_COMPUTE_BIT) !== 0;
  return shuffles && (controlled || !device.subgroupSizeVaries) ? properties11.get('subgroupSize') : 1;
}

function gpuCores({ nvidiaCores, amdCores }: PhysicalDevice): number {
  const amdArrays = amdCores.get('shaderEngineCount') * amdCores.get('shaderArraysPerEngineCount');
  return (
    nvidiaCores.get('shaderSMCount') || amdArrays * amdCores.get('computeUnitsPerShaderArray') || TYPICAL_COMPUTE_UNITS
  );
}
