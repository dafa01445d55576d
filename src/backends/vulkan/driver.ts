// The vulkan device, through Vulkan compute.

import { hashOf } from '../disk-cache.ts';
import type { Clock, Driver, Entry, Mailbox, Module, Streams } from '../driver.ts';
import type { LoadedPrebuilt, PrebuiltCode } from '../prebuilt.ts';
import { createPipelineLayout } from './bindings.ts';
import { VulkanClock } from './clock.ts';
import type { VulkanDescription } from './description.ts';
import { type EntryContext, PARAMETER_BLOCK_BYTES, PUSH_CONSTANT_BYTES, VulkanEntry } from './entry.ts';
import { LogicalDevice } from './logical-device.ts';
import { VulkanMemory } from './memory.ts';
import type { PhysicalDevice } from './physical-device.ts';
import { loadPrebuiltSpirv } from './prebuilt.ts';
import { MOST_BATCHES, VulkanQueue } from './queue.ts';
import { Shader } from './shader.ts';
import { Transfers } from './transfers.ts';

const opened: EntryContext[] = [];

/**
 * Vulkan's destructors take more than the one argument of a native exit hook, so JavaScript has to call them. Waiting
 * also keeps `process.exit` from unloading a driver under its own threads.
 */
function closeAll(): void {
  for (const { device, queue } of opened) if (queue.settle()) device.close();
}

function closeAtExit(context: EntryContext): void {
  if (opened.push(context) > 1) return;
  process.on('exit', closeAll);
  // The program's own listeners may still want the device.
  process.on('beforeExit', () => process.off('exit', closeAll).on('exit', closeAll));
}

export class VulkanDriver implements Driver {
  readonly worksInPlace: boolean = false;
  /** Each launch may be a submission, and the copies between them need some too. */
  readonly queueDepth: number = MOST_BATCHES / 2;
  readonly #context: EntryContext;
  readonly #transfers: Transfers;
  readonly #shaders = new Map<string, Shader>();

  constructor(physical: PhysicalDevice, { type, limits, unifiedMemory }: VulkanDescription) {
    const device = new LogicalDevice(physical);
    const queue = new VulkanQueue(device, type === 'gpu');
    const memory = new VulkanMemory(device, queue, limits, unifiedMemory);
    let block: number | undefined;
    this.#context = {
      device,
      queue,
      memory,
      limits,
      subgroupSize: limits.subgroupSize,
      pipelineLayout: createPipelineLayout(device, PUSH_CONSTANT_BYTES),
      parameterBlock: () => (block ??= memory.allocate(PARAMETER_BLOCK_BYTES)),
    };
    this.#transfers = new Transfers(device, queue, memory);
    closeAtExit(this.#context);
  }

  load(code: Uint32Array): Module {
    const hash = hashOf(code);
    const shader = this.#shaders.get(hash) ?? new Shader(this.#context, code, hash);
    this.#shaders.set(hash, shader);
    return { entry: (layout): Entry => new VulkanEntry(this.#context, shader, layout) };
  }

  loadPrebuilt(code: PrebuiltCode): LoadedPrebuilt {
    return loadPrebuiltSpirv(code, this.#context);
  }

  allocate(bytes: number): number {
    return this.#context.memory.allocate(bytes);
  }

  free(address: number): void {
    this.#context.memory.free(address);
  }

  upload(address: number, source: ArrayBufferView): void {
    this.#transfers.upload(address, source);
  }

  download(target: ArrayBufferView, address: number): void {
    this.#transfers.download(target, address);
  }

  clear(address: number, bytes: number): void {
    this.#transfers.clear(address, bytes);
  }

  mailbox(bytes: number): Mailbox {
    const { address, mapped } = this.#context.memory.allocateOnHost(bytes);
    new Uint8Array(mapped!).fill(0);
    return { address, bytes: mapped! };
  }

  wait(): void {
    this.#context.queue.wait();
  }

  waitAsync(): Promise<void> {
    return this.#context.queue.waitAsync();
  }

  get streams(): Streams {
    return this.#context.queue.streams;
  }

  clock(): Clock {
    return new VulkanClock(this.#context.device, this.#context.queue);
  }
}
