import { ELEMENT_BYTES, isFloat } from '../../ir/types.ts';
import { NVIDIA_FAULTS } from '../../passes/target.ts';
import type { Backend } from '../backend.ts';
import { hasStorage } from '../storage.ts';
import { mostArrays } from './arguments.ts';
import { type OpenClDevice, TYPICAL_DEVICE } from './device.ts';
import { discoverOpenCl } from './discover.ts';
import { emitOpenCl } from './emit.ts';

export const opencl: Backend = {
  name: 'opencl',
  format: 'opencl',
  discover: discoverOpenCl,
  emit: emitOpenCl,
  show: String,
  target(device) {
    const { limits, features, exactDivision, argumentBytes, isPocl, isNvidia } =
      (device as OpenClDevice | undefined) ?? TYPICAL_DEVICE;
    return {
      ...limits,
      distribution: 'grid',
      fence: false,
      f64: features.f64,
      fma: features.fma,
      isExact: (operator, type) => operator === 'fma' || type === 'f64' || exactDivision,
      approximations: features.fma,
      refinesEstimates: isNvidia,
      optimizesLoops: true,
      parameters: 512,
      arrayParameters: mostArrays(argumentBytes),
      hasAccess: (element) => hasStorage(features, element),
      typedArrays: false,
      faults: isNvidia ? { ...NVIDIA_FAULTS, mergesZeros: true } : { conditionalBarriers: isPocl },
      hasAtomic(operator, element, space) {
        if (ELEMENT_BYTES[element] === 8 && !features.atomics64) return false;
        if (element === 'f64' && !features.f64) return false;
        if (isFloat(element)) return operator === 'add' && space === 'global' && features.floatAtomics;
        return ELEMENT_BYTES[element] >= 4;
      },
    };
  },
};
