// The devices that a bundle is built for. They are described and never found, so any machine builds the same bytes.
import type { Backend } from '../backends/backend.ts';
import { cpu } from '../backends/cpu/backend.ts';
import { type CpuDevice, hostLimits } from '../backends/cpu/discover.ts';
import { cuda } from '../backends/cuda/backend.ts';
import { COMMON_LIMITS, type FoundCudaDevice } from '../backends/cuda/discover.ts';
import { ALL_FEATURES, type DeviceDescription, type DeviceFeatures, type FoundDevice } from '../backends/driver.ts';
import { opencl } from '../backends/opencl/backend.ts';
import { NVIDIA_LOCAL_BYTES, type OpenClDevice, TYPICAL_DEVICE as OPENCL_DEVICE } from '../backends/opencl/device.ts';
import { TYPICAL_DEVICE as VULKAN_DEVICE, vulkan } from '../backends/vulkan/backend.ts';
import { VK } from '../backends/vulkan/constants.ts';
import { LLVMPIPE_LOOP_ROUNDS, type VulkanDescription } from '../backends/vulkan/description.ts';
import type { DriverFaults, Target } from '../passes/target.ts';

export interface DescribedDevice {
  readonly backend: Backend;
  /** It cannot be opened. */
  readonly device: FoundDevice;
  readonly target: Target;
}

/** A class of devices, which gets one build: for the first of these on which the kernel compiles. */
export type Tier = readonly DescribedDevice[];

function described(backend: Backend, description: DeviceDescription, faults?: DriverFaults): DescribedDevice {
  const device = description as FoundDevice;
  const target = backend.target(device);
  return { backend, device, target: faults ? { ...target, faults } : target };
}

/** The work-arounds for all these drivers at once. Where two have a limit, the later one's is the lower. */
function faultsOf(backend: Backend, ...descriptions: readonly DeviceDescription[]): DriverFaults {
  const all = descriptions.flatMap((each) => Object.entries(described(backend, each).target.faults ?? {}));
  return Object.fromEntries(all.filter(([, fault]) => fault));
}

const NO_FEATURES: DeviceFeatures = {
  f64: false,
  fma: false,
  atomics64: false,
  floatAtomics: false,
  storage8: false,
  storage16: false,
};

/** A last resort takes no more than the kernel cannot do without. */
const LEAST_FEATURES: readonly DeviceFeatures[] = [
  NO_FEATURES,
  { ...NO_FEATURES, f64: true },
  { ...NO_FEATURES, atomics64: true },
  { ...NO_FEATURES, f64: true, atomics64: true },
];

const COMMON_FEATURES: DeviceFeatures = { ...ALL_FEATURES, floatAtomics: false };
const INTEGRATED_FEATURES: DeviceFeatures = { ...COMMON_FEATURES, f64: false, atomics64: false };

const BOTH = { f32: true, f64: true };
const NEITHER = { f32: false, f64: false };

function cudaTiers(): Tier[] {
  return [8, 6].map((generation) => {
    const device: Omit<FoundCudaDevice, 'open'> = {
      backend: 'cuda',
      name: `a GPU of compute capability ${generation}.0`,
      type: 'gpu',
      limits: COMMON_LIMITS,
      features: ALL_FEATURES,
      generation,
    };
    return [described(cuda, device)];
  });
}

function openClTiers(): Tier[] {
  type Description = Omit<OpenClDevice, 'open'>;
  // Every device takes so many bytes of arguments.
  const common: Description = { ...OPENCL_DEVICE, argumentBytes: 1024 };
  const nvidia: Description = {
    ...common,
    name: "NVIDIA's driver",
    limits: { ...COMMON_LIMITS, subgroupSize: 1, sharedMemory: COMMON_LIMITS.sharedMemory - NVIDIA_LOCAL_BYTES },
    features: ALL_FEATURES,
    isNvidia: true,
  };
  const small: Description = {
    ...common,
    name: 'a GPU without f64',
    features: INTEGRATED_FEATURES,
    exactDivision: false,
  };
  const pocl: Description = { ...common, name: 'PoCL', isPocl: true };
  const limits = {
    ...common.limits,
    groupSize: 128,
    groupCounts: VULKAN_DEVICE.limits.groupCounts,
    sharedMemory: 16_384,
  };
  const least = LEAST_FEATURES.map((features): Description => ({ ...small, name: 'any device', limits, features }));
  return [
    ...[nvidia, common, small, pocl].map((device) => [described(opencl, device)]),
    least.map((device) => described(opencl, device, faultsOf(opencl, nvidia, pocl))),
  ];
}

function vulkanTiers(): Tier[] {
  const nvidia: VulkanDescription = {
    ...VULKAN_DEVICE,
    name: "NVIDIA's driver",
    limits: COMMON_LIMITS,
    bufferAtomicAdd: BOTH,
    driverID: VK.DRIVER_ID_NVIDIA_PROPRIETARY,
  };
  const common: VulkanDescription = {
    ...VULKAN_DEVICE,
    limits: { ...VULKAN_DEVICE.limits, groupSize: 256, subgroupSize: 1 },
    features: COMMON_FEATURES,
    denormPreserve: BOTH,
  };
  const small: VulkanDescription = {
    ...common,
    name: 'a GPU without f64',
    features: INTEGRATED_FEATURES,
    denormPreserve: NEITHER,
  };
  const lavapipe: VulkanDescription = {
    ...common,
    name: 'lavapipe',
    features: { ...COMMON_FEATURES, fma: false },
    denormPreserve: NEITHER,
    driverID: VK.DRIVER_ID_MESA_LLVMPIPE,
    loopRounds: LLVMPIPE_LOOP_ROUNDS,
  };
  const limits = { ...common.limits, groupSize: 128, sharedMemory: 16_384 };
  const least = LEAST_FEATURES.map((features): VulkanDescription => ({
    ...small,
    name: 'any device',
    limits,
    features,
  }));
  return [
    ...[nvidia, common, small, lavapipe].map((device) => [described(vulkan, device)]),
    least.map((device) => described(vulkan, device, faultsOf(vulkan, nvidia, lavapipe))),
  ];
}

/** Only speed depends on the numbers of cores and registers. */
function cpuTiers(): Tier[] {
  return [32, 16].map((vectorBytes) => {
    const device: Omit<CpuDevice, 'open'> = {
      backend: 'cpu',
      name: `a processor with vectors of ${vectorBytes} bytes`,
      type: 'cpu',
      limits: hostLimits(2 ** 33, 16),
      features: { ...COMMON_FEATURES, fma: vectorBytes > 16 },
      vectorBytes,
      vectorRegisters: 16,
    };
    return [described(cpu, device)];
  });
}

/** For each back end, from the build that asks most of a device to the one that asks least. */
export function allTiers(): Tier[] {
  return [...cudaTiers(), ...openClTiers(), ...vulkanTiers(), ...cpuTiers()];
}
