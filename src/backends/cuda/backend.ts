import { ELEMENT_BYTES, isFloat } from '../../ir/types.ts';
import { NVIDIA_FAULTS } from '../../passes/target.ts';
import type { Backend } from '../backend.ts';
import { ALL_FEATURES } from '../driver.ts';
import { hasStorage } from '../storage.ts';
import { COMMON_LIMITS, discoverCuda, type FoundCudaDevice } from './discover.ts';
import { emitPtx } from './emit.ts';

export const cuda: Backend = {
  name: 'cuda',
  format: 'ptx',
  discover: discoverCuda,
  emit: emitPtx,
  show: String,
  target(device) {
    const { limits, features } = device ?? { limits: COMMON_LIMITS, features: ALL_FEATURES };
    return {
      ...limits,
      distribution: 'grid',
      fence: true,
      f64: features.f64,
      fma: features.fma,
      isExact: () => true,
      approximations: true,
      singleExtremes: ((device as FoundCudaDevice | undefined)?.generation ?? 0) >= 8,
      refinesEstimates: true,
      optimizesLoops: false,
      parameters: 512,
      hasAccess: (element) => hasStorage(features, element),
      typedArrays: false,
      faults: NVIDIA_FAULTS,
      hasAtomic(operator, element) {
        if (ELEMENT_BYTES[element] === 8 && !features.atomics64) return false;
        if (element === 'f64' && !features.f64) return false;
        return isFloat(element) ? operator === 'add' && features.floatAtomics : ELEMENT_BYTES[element] >= 4;
      },
    };
  },
};
