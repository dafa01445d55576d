// The back ends. Each is a target for the passes, an emitter, and a way to find devices.
import type { Kernel } from '../ir/nodes.ts';
import type { Target } from '../passes/target.ts';
import { cpu } from './cpu/backend.ts';
import { cuda } from './cuda/backend.ts';
import type { BackendName, Code, Discovery, FoundDevice } from './driver.ts';
import { opencl } from './opencl/backend.ts';
import { vulkan } from './vulkan/backend.ts';

export type CodeFormat = 'ptx' | 'opencl' | 'spirv' | 'c';

export interface Backend {
  readonly name: BackendName;
  readonly format: CodeFormat;
  discover(): Discovery;
  /** Without a device, a typical one. */
  target(device?: FoundDevice): Target;
  /** One module that holds all the kernels. */
  emit(kernels: readonly Kernel[], device?: FoundDevice): Code;
  /** Its code, for people to read. */
  show(code: Code): string;
}

/** In order of preference. */
export const BACKENDS: readonly Backend[] = [cuda, opencl, vulkan, cpu];
