// Records commands in order, with barriers between them, and decides when to submit them.
//
// A submission costs as much as many recorded launches, but a launch that is held back leaves the device idle. So the
// first launches after a wait or a pause go one by one, and a quick run of them goes in batches that grow with the
// run. Whatever is left goes when the caller waits or returns to the event loop.

import { pooledWait } from '../pooled-wait.ts';
import { handleFrom } from './api.ts';
import { VK } from './constants.ts';
import type { LogicalDevice } from './logical-device.ts';
import type { Pipeline } from './shader.ts';
import { VulkanStreams } from './streams.ts';
import { Struct } from './struct.ts';
import { Timeline } from './timeline.ts';

/** A caller that is this many submissions ahead of the device blocks. */
export const MOST_BATCHES = 128;
const MOST_COMMANDS = 64;
/** At most one part in this many of a run's launches is held back. */
const HELD_SHARE = 4;
const PAUSE_MS = 0.25;
const EXIT_PATIENCE_NS = 5_000_000_000n;

const STAGES = VK.PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK.PIPELINE_STAGE_TRANSFER_BIT;
const WRITES = VK.ACCESS_SHADER_WRITE_BIT | VK.ACCESS_TRANSFER_WRITE_BIT;
const ACCESSES = WRITES | VK.ACCESS_SHADER_READ_BIT | VK.ACCESS_TRANSFER_READ_BIT;

interface Batch {
  readonly commands: bigint;
  ticket: number;
  /** They form a ring, in the order of their submission. */
  next: Batch;
}

export class VulkanQueue {
  readonly waitAsync: () => Promise<void>;
  readonly streams: VulkanStreams = new VulkanStreams();
  readonly #device: LogicalDevice;
  readonly #timeline: Timeline;
  readonly #pool: bigint;
  readonly #begin = new Struct('VkCommandBufferBeginInfo', { flags: VK.COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT });
  readonly #between = new Struct('VkMemoryBarrier', { srcAccessMask: WRITES, dstAccessMask: ACCESSES });
  readonly #atEnd = new Struct('VkMemoryBarrier', {
    srcAccessMask: WRITES,
    dstAccessMask: ACCESSES | VK.ACCESS_HOST_READ_BIT | VK.ACCESS_HOST_WRITE_BIT,
  });
  #newest: Batch;
  #batchCount = 0;
  /** The commands in the newest batch, until it is submitted. */
  #recorded = 0;
  #boundPipeline: Pipeline | undefined;
  #boundSet: BigUint64Array | undefined;
  #runLength = 0;
  /** In a typed array, because V8 may allocate to store a fraction in a field. */
  readonly #lastLaunchTime = new Float64Array(1);
  #submitsSoon = false;
  #holdsBack = false;

  constructor(device: LogicalDevice, spins: boolean) {
    const { api } = device;
    const info = new Struct('VkCommandPoolCreateInfo', {
      flags: VK.COMMAND_POOL_CREATE_TRANSIENT_BIT | VK.COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
      queueFamilyIndex: device.physical.queueFamily,
    });
    this.#device = device;
    this.#timeline = new Timeline(device, spins);
    this.#pool = device.create('make a command pool', api.vkCreateCommandPool, api.vkDestroyCommandPool, info).handle;
    this.#newest = this.#newBatch(undefined);
    const waitOnPool = pooledWait(() => this.#timeline.waitInBackground(this.#timeline.submitted));
    this.waitAsync = async () => {
      this.submit();
      this.#runLength = 0;
      return waitOnPool();
    };
  }

  /** What to wait for in order to see all that has been recorded. */
  get ticket(): number {
    return this.#timeline.submitted + (this.#recorded > 0 ? 1 : 0);
  }

  get isIdle(): boolean {
    return this.#recorded === 0 && this.#timeline.hasReached(this.#timeline.submitted);
  }

  /** The command buffer, ready for one more command. One that `isExclusive` overlaps with no other stream's. */
  next(isExclusive: boolean = false): bigint {
    this.#device.assertUsable();
    if (this.#recorded >= MOST_COMMANDS) this.submit();
    const needsBarrier = this.streams.admit(isExclusive);
    if (this.#recorded === 0) this.#open();
    else if (needsBarrier) this.#barrier(STAGES, this.#between);
    this.#recorded++;
    return this.#newest.commands;
  }

  /** Records a launch as the command that `next` has made room for. `pushed` is the address of its push constants. */
  dispatch(pipeline: Pipeline, layout: bigint, pushed: bigint, pushedBytes: number, shape: Uint32Array): void {
    const { api } = this.#device;
    const { commands } = this.#newest;
    if (pipeline !== this.#boundPipeline)
      api.vkCmdBindPipeline(commands, VK.PIPELINE_BIND_POINT_COMPUTE, pipeline.handle);
    this.#boundPipeline = pipeline;
    if (pushedBytes > 0) api.vkCmdPushConstants(commands, layout, VK.SHADER_STAGE_COMPUTE_BIT, 0, pushedBytes, pushed);
    api.vkCmdDispatch(commands, shape[0], shape[1], shape[2]);
    pipeline.lastUse = this.ticket;
  }

  /** `set` holds one descriptor set. */
  bindSet(layout: bigint, set: BigUint64Array): void {
    if (set === this.#boundSet) return;
    const { commands } = this.#newest;
    this.#device.api.vkCmdBindDescriptorSets(commands, VK.PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, set, 0, null);
    this.#boundSet = set;
  }

  /** To be called once a launch is recorded. */
  launched(): void {
    if (this.#holdsBack) return;
    const now = performance.now();
    this.#runLength = now - this.#lastLaunchTime[0] > PAUSE_MS ? 1 : this.#runLength + 1;
    this.#lastLaunchTime[0] = now;
    if (this.#recorded * HELD_SHARE >= this.#runLength) {
      this.submit();
      this.#lastLaunchTime[0] = performance.now();
    } else if (!this.#submitsSoon) {
      this.#submitsSoon = true;
      queueMicrotask(this.#submitRest);
    }
  }

  /** Submits the launches that `record` makes as one batch, so that the host's pace does not come between them. */
  together(record: () => void): void {
    this.#holdsBack = true;
    try {
      record();
    } finally {
      this.#holdsBack = false;
    }
    this.submit();
  }

  submit(): void {
    if (this.#recorded === 0) return;
    const device = this.#device;
    const batch = this.#newest;
    device.assertUsable();
    this.#barrier(STAGES | VK.PIPELINE_STAGE_HOST_BIT, this.#atEnd);
    this.#recorded = 0;
    device.checkVital(device.api.vkEndCommandBuffer(batch.commands), 'record work');
    this.#timeline.submit(batch.commands);
    batch.ticket = this.#timeline.submitted;
  }

  waitFor(ticket: number): void {
    if (ticket > this.#timeline.submitted) this.submit();
    this.#timeline.waitFor(ticket);
  }

  wait(): void {
    this.waitFor(this.ticket);
    this.#runLength = 0;
  }

  /** Gives submitted work a while to end. Returns whether nothing uses the device any more. */
  settle(): boolean {
    const timeline = this.#timeline;
    return this.#unlessFailed(() => timeline.waitFor(timeline.submitted, EXIT_PATIENCE_NS) && !timeline.isAwaited);
  }

  readonly #submitRest = (): void => {
    this.#submitsSoon = false;
    this.#unlessFailed(() => {
      this.submit();
      return true;
    });
  };

  /** For work that has no caller to throw to. The device keeps its failure for the next one. */
  #unlessFailed(action: () => boolean): boolean {
    try {
      return action();
    } catch (error) {
      if (!this.#device.failed) throw error;
      return false;
    }
  }

  #open(): void {
    const device = this.#device;
    const oldest = this.#newest.next;
    if (this.#batchCount < MOST_BATCHES && !this.#timeline.hasReached(oldest.ticket)) {
      this.#newest.next = this.#newBatch(oldest);
    } else {
      this.#timeline.waitFor(oldest.ticket);
    }
    this.#newest = this.#newest.next;
    this.#boundPipeline = this.#boundSet = undefined;
    device.checkVital(device.api.vkBeginCommandBuffer(this.#newest.commands, this.#begin), 'record work');
  }

  #newBatch(next: Batch | undefined): Batch {
    const { api, handle } = this.#device;
    const info = new Struct('VkCommandBufferAllocateInfo', { commandPool: this.#pool, commandBufferCount: 1 });
    const commands = handleFrom('make a command buffer', (out) => api.vkAllocateCommandBuffers(handle, info, out));
    const batch: Batch = { commands, ticket: 0, next: next! };
    batch.next ??= batch;
    this.#batchCount++;
    return batch;
  }

  /** A barrier also holds back the commands of later submissions. */
  #barrier(laterStages: number, barrier: Struct<'VkMemoryBarrier'>): void {
    this.#device.api.vkCmdPipelineBarrier(this.#newest.commands, STAGES, laterStages, 0, 1, barrier, 0, 0n, 0, 0n);
  }
}
