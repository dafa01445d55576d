// A kernel's launches. Vulkan checks no limit by itself, so each is checked here.

import { DeviceError } from '../../errors.ts';
import { SHARED_ALIGNMENT } from '../../ir/types.ts';
import {
  describeShape,
  type DeviceLimits,
  type Entry,
  type KernelLayout,
  PARAMETER_BYTES,
  type Pointer,
} from '../driver.ts';
import { koffi } from '../native.ts';
import type { VulkanMemory } from './memory.ts';
import { AXES, PipelineChoice } from './pipeline-choice.ts';
import type { Pipeline, Shader, ShaderContext } from './shader.ts';

/** What every device has. */
export const PUSH_CONSTANT_BYTES = 128;
/** The most that vkCmdUpdateBuffer writes. */
export const PARAMETER_BLOCK_BYTES = 65_536;
const SMALLEST_SHARED_LENGTH = 64;

export interface EntryContext extends ShaderContext {
  readonly memory: VulkanMemory;
  readonly limits: DeviceLimits;
  /** The device memory that holds parameters too many to push. Each launch refills it, in the queue's order. */
  parameterBlock(): number;
}

/** Two steps to each doubling. */
function roundLength(length: number): number {
  if (length <= SMALLEST_SHARED_LENGTH) return SMALLEST_SHARED_LENGTH;
  const step = 2 ** (30 - Math.clz32(length));
  return Math.ceil(length / step) * step;
}

export class VulkanEntry implements Entry {
  readonly parameters: ArrayBuffer;
  readonly shape: Uint32Array = new Uint32Array(2 * AXES).fill(1);
  readonly #context: EntryContext;
  readonly #shader: Shader;
  readonly #layout: KernelLayout;
  readonly #words: Uint32Array;
  readonly #block: number | undefined;
  readonly #pushed: Uint32Array;
  readonly #pushedAddress: bigint;
  readonly #choice: PipelineChoice;

  constructor(context: EntryContext, shader: Shader, layout: KernelLayout) {
    if (!shader.has(layout.name)) throw new DeviceError(`The SPIR-V has no kernel named ${layout.name}.`);
    this.parameters = new ArrayBuffer(layout.slots.length * PARAMETER_BYTES);
    this.#context = context;
    this.#shader = shader;
    this.#layout = layout;
    this.#pushed = this.#words = new Uint32Array(this.parameters);
    if (this.parameters.byteLength > PUSH_CONSTANT_BYTES) {
      this.#block = context.parameterBlock();
      this.#pushed = new Uint32Array(2);
      context.memory.writeAddress(this.#pushed, 0, this.#block);
    }
    this.#pushedAddress = koffi().address(this.#pushed);
    const sizeSlots = layout.sizedAtLaunch.map(({ slot }) => slot);
    this.#choice = new PipelineChoice(this.#words, sizeSlots, (sizes) => this.#choosePipeline(sizes));
  }

  setAddress(slot: number, { address }: Pointer): void {
    this.#context.memory.writeAddress(this.#words, slot, address);
  }

  launch(): void {
    const { shape } = this;
    const { queue, pipelineLayout, limits } = this.#context;
    const { groupCounts } = limits;
    if (shape[0] > groupCounts[0] || shape[1] > groupCounts[1] || shape[2] > groupCounts[2])
      throw this.#refusal(`a launch has at most ${groupCounts.join('×')} groups`);
    const pipeline = this.#choice.pipelineFor(shape);
    if (this.#block !== undefined) this.#fillBlock(this.#block);
    queue.next(this.#block !== undefined);
    queue.dispatch(pipeline, pipelineLayout, this.#pushedAddress, this.#pushed.byteLength, shape);
    queue.launched();
  }

  launchInBackground(): void {
    this.launch();
  }

  #fillBlock(block: number): void {
    const { device, queue, memory } = this.#context;
    const { buffer, address } = memory.chunkAt(block);
    device.api.vkCmdUpdateBuffer(queue.next(true), buffer.handle, block - address, this.#words.byteLength, this.#words);
  }

  #choosePipeline([x, y, z, ...lengths]: Uint32Array): Pipeline {
    const { device, limits } = this.#context;
    const deepest = device.physical.limits.get('maxComputeWorkGroupSize', 2);
    if (x * y * z > limits.groupSize) throw this.#refusal(`a group has at most ${limits.groupSize} threads`);
    if (z > deepest) throw this.#refusal(`a group has at most ${deepest} threads along z`);
    const ids = [0, 1, 2, ...this.#layout.sizedAtLaunch.map(({ slot }) => AXES + slot)];
    return this.#shader.pipeline(this.#layout.name, ids, Uint32Array.of(x, y, z, ...this.#declaredLengths(lengths)));
  }

  /** Rounded up as far as there is room, so that launches of about one size share a pipeline. */
  #declaredLengths(lengths: readonly number[]): number[] {
    const { sharedBytes, sizedAtLaunch } = this.#layout;
    const { sharedMemory } = this.#context.limits;
    const sizes = sizedAtLaunch.map(({ elementBytes }) => elementBytes);
    // SPIR-V has no empty arrays.
    const exact = lengths.map((length) => Math.max(length, 1));
    const need = exact.reduce((sum, length, at) => sum + length * sizes[at], sharedBytes);
    if (need > sharedMemory)
      throw this.#refusal(`it needs ${need} bytes of shared memory, and a group has ${sharedMemory}`);
    // The driver may pad between arrays.
    let room = Math.max(0, sharedMemory - need - SHARED_ALIGNMENT * (exact.length - 1));
    return exact.map((length, at) => {
      const added = Math.min(roundLength(length) - length, Math.floor(room / sizes[at]));
      room -= added * sizes[at];
      return length + added;
    });
  }

  #refusal(reason: string): DeviceError {
    return new DeviceError(`Vulkan cannot launch ${this.#layout.name} with ${describeShape(this.shape)}: ${reason}.`);
  }
}
