import { ELEMENT_BYTES, isFloat } from '../../ir/types.ts';
import type { Backend } from '../backend.ts';
import { emitC } from '../c/emit.ts';
import { ALL_FEATURES } from '../driver.ts';
import { hasStorage } from '../storage.ts';
import { discoverCpu, hostLimits } from './discover.ts';

export const cpu: Backend = {
  name: 'cpu',
  format: 'c',
  discover: discoverCpu,
  emit: emitC,
  show: String,
  target(device) {
    const { limits, features } = device ?? { limits: hostLimits(2 ** 33, 8), features: ALL_FEATURES };
    return {
      ...limits,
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
