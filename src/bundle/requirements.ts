// What a build asks of a device, in words that last. The builder describes the target that it compiled for in these,
// and the loader the device at hand.
import type { Backend } from '../backends/backend.ts';
import type { FoundDevice } from '../backends/driver.ts';
import type { VulkanDevice } from '../backends/vulkan/discover.ts';
import { floatModesOf } from '../backends/vulkan/target.ts';
import type { DriverFaults, Target } from '../passes/target.ts';
import { keysOf } from './format.ts';
import type { Part } from './part.ts';

const FEATURES: Readonly<Record<string, (target: Target) => boolean | undefined>> = {
  f64: (target) => target.f64,
  fma: (target) => target.fma,
  atomics64: (target) => target.hasAtomic('compareExchange', 'u64', 'global'),
  sharedAtomics64: (target) => target.hasAtomic('compareExchange', 'u64', 'shared'),
  atomicAdd32: (target) => target.hasAtomic('add', 'f32', 'global'),
  atomicAdd64: (target) => target.hasAtomic('add', 'f64', 'global'),
  sharedAtomicAdd32: (target) => target.hasAtomic('add', 'f32', 'shared'),
  sharedAtomicAdd64: (target) => target.hasAtomic('add', 'f64', 'shared'),
  storage8: (target) => target.hasAccess('u8', 'global'),
  storage16: (target) => target.hasAccess('u16', 'global'),
  exactFma32: (target) => target.isExact('fma', 'f32'),
  exactFma64: (target) => target.f64 && target.isExact('fma', 'f64'),
  exactDiv32: (target) => target.isExact('div', 'f32'),
  exactDiv64: (target) => target.f64 && target.isExact('div', 'f64'),
  exactSqrt32: (target) => target.isExact('sqrt', 'f32'),
  exactSqrt64: (target) => target.f64 && target.isExact('sqrt', 'f64'),
  approximations: (target) => target.approximations,
  nvidiaEstimates: (target) => target.refinesEstimates,
  nanExtremes: (target) => target.singleExtremes,
  subgroup32: (target) => target.subgroupSize === 32,
  wideVectors: ({ vectorBytes = 0 }) => vectorBytes >= 32,
};

const LIMITS = {
  groupSize: (target) => target.groupSize,
  groupsX: (target) => target.groupCounts[0],
  groupsY: (target) => target.groupCounts[1],
  groupsZ: (target) => target.groupCounts[2],
  sharedMemory: (target) => target.sharedMemory,
  arrays: (target) => target.arrayParameters ?? target.parameters,
} as const satisfies Record<string, (target: Target) => number>;

/** A fault that is found later does not belong here: no bundle of this version avoids it, so none would run. */
const FAULTS: Readonly<Record<string, (faults: DriverFaults) => unknown>> = {
  conditionalBarriers: (faults) => faults.conditionalBarriers,
  loopRounds: (faults) => faults.loopRounds,
  nesting: (faults) => faults.nesting,
  losesLoopValues: (faults) => faults.losesLoopValues,
  largeArrays: (faults) => faults.arrayBytes,
  mediumArrays: ({ arrayBytes }) => arrayBytes && arrayBytes.private <= 2048,
  flushesSingles: (faults) => faults.flushesSingles,
  foldsZeros: (faults) => faults.foldsZeros,
  misroundsDoubles: (faults) => faults.misroundsDoubles,
  miscomparesWidened: (faults) => faults.miscomparesWidened,
  misroundsTinyQuotients: (faults) => faults.misroundsTinyQuotients,
  dropsNegations: (faults) => faults.dropsNegations,
  ordersMagnitudes: (faults) => faults.ordersMagnitudes,
  mergesZeros: (faults) => faults.mergesZeros,
  widensLowBit: (faults) => faults.widensLowBit,
};

type Limits = Readonly<Record<keyof typeof LIMITS, number>>;

/** Of a device, what it has. Of a build, what it relies on and the faults that it avoids. */
export type Traits = {
  readonly features: readonly string[];
  readonly limits: Limits;
  readonly faults: readonly string[];
};

function limitsBy(limit: (name: keyof Limits) => number): Limits {
  return Object.fromEntries(keysOf(LIMITS).map((name) => [name, limit(name)])) as Limits;
}

export function traitsOf(backend: Backend, device: FoundDevice, target: Target = backend.target(device)): Traits {
  const modes = backend.name === 'vulkan' ? floatModesOf(device as VulkanDevice) : [];
  return {
    features: [...keysOf(FEATURES).filter((name) => FEATURES[name](target)), ...modes.map((mode) => mode.join(''))],
    limits: limitsBy((name) => LIMITS[name](target)),
    faults: keysOf(FAULTS).filter((name) => FAULTS[name](target.faults ?? {})),
  };
}

export function readTraits(part: Part): Traits {
  const [features, faults] = ['features', 'faults'].map((key) =>
    part
      .field(key)
      .items()
      .map((name) => name.text()),
  );
  return { features, limits: limitsBy((name) => part.field('limits').field(name).count()), faults };
}

/** Why the build cannot run on the device. Empty if it can. */
export function obstacles(build: Traits, device: Traits): string[] {
  return [
    ...build.features.filter((name) => !device.features.includes(name)).map((name) => `the device lacks ${name}`),
    ...keysOf(LIMITS)
      .filter((name) => device.limits[name] < build.limits[name])
      .map((name) => `the device's ${name} is ${device.limits[name]}, below ${build.limits[name]}`),
    ...device.faults.filter((name) => !build.faults.includes(name)).map((name) => `the driver has the fault ${name}`),
  ];
}
