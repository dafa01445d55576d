// The back ends. Each is a target for the passes, an emitter, and a way to find devices.
import type { Kernel } from '../ir/nodes.ts';
import { ELEMENT_BYTES, isFloat } from '../ir/types.ts';
import type { Target } from '../passes/pass.ts';
import { emitC } from './c/emit.ts';
import { discoverCpu } from './cpu/discover.ts';
import { discoverCuda } from './cuda/discover.ts';
import { emitPtx } from './cuda/emit.ts';
import type { BackendName, DeviceDescription, Discovery } from './driver.ts';

export type CodeFormat = 'ptx' | 'c';

export interface Backend {
  readonly name: BackendName;
  readonly format: CodeFormat;
  discover(): Discovery;
  /** Without a device, a typical one. */
  target(device?: DeviceDescription): Target;
  /** One module that holds all the kernels. */
  emit(kernels: readonly Kernel[]): string;
}

const cuda: Backend = {
  name: 'cuda',
  format: 'ptx',
  discover: discoverCuda,
  emit: emitPtx,
  target: (device) => ({
    distribution: 'grid',
    computeUnits: device?.limits.computeUnits ?? 100,
    fma: true,
    approximations: true,
    optimizesLoops: false,
    parameters: 512,
    hasAtomic: (operator, element) => (isFloat(element) ? operator === 'add' : ELEMENT_BYTES[element] >= 4),
  }),
};

const cpu: Backend = {
  name: 'cpu',
  format: 'c',
  discover: discoverCpu,
  emit: emitC,
  target: (device) => ({
    distribution: 'tasks',
    computeUnits: device?.limits.computeUnits ?? 8,
    fma: device?.features.fma ?? true,
    approximations: false,
    optimizesLoops: true,
    parameters: 512,
    hasAtomic: (operator, element) => !isFloat(element) && operator !== 'min' && operator !== 'max',
  }),
};

/** In order of preference. */
export const BACKENDS: readonly Backend[] = [cuda, cpu];
