import { ELEMENT_BYTES, isFloat } from '../../ir/types.ts';
import type { Backend } from '../backend.ts';
import { emitC } from '../c/emit.ts';
import { ALL_FEATURES, type FoundDevice } from '../driver.ts';
import { hasStorage } from '../storage.ts';
import { type CpuDevice, discoverCpu, hostLimits } from './discover.ts';
import type { Vectors } from './processor.ts';

function vectorsOf(device: FoundDevice | undefined): Vectors {
  const { vectorBytes, vectorRegisters } = (device as CpuDevice | undefined) ?? {
    vectorBytes: 32,
    vectorRegisters: 16,
  };
  return { vectorBytes, vectorRegisters };
}

export const cpu: Backend = {
  name: 'cpu',
  format: 'c',
  discover: discoverCpu,
  emit: (kernels, device) => emitC(kernels, vectorsOf(device).vectorBytes),
  show: String,
  target(device) {
    const { limits, features } = device ?? { limits: hostLimits(2 ** 33, 8), features: ALL_FEATURES };
    return {
      ...limits,
      // Lanes divide integers in f64.
      ...(features.f64 && vectorsOf(device)),
      distribution: 'tasks',
      fence: true,
      f64: features.f64,
      fma: features.fma,
      isExact: () => true,
      approximations: false,
      optimizesLoops: true,
      parameters: 512,
      hasAccess: (element) => hasStorage(features, element),
      typedArrays: false,
      hasAtomic(operator, element) {
        if (ELEMENT_BYTES[element] === 8 && !features.atomics64) return false;
        return hasStorage(features, element) && !isFloat(element) && operator !== 'min' && operator !== 'max';
      },
    };
  },
};
