// Copies and clears. Memory that the host cannot reach, or that queued work may be using, is copied through a ring
// of mapped slices, so that the device moves one while the host fills or empties another.

import type { LogicalDevice } from './logical-device.ts';
import type { Chunk, VulkanMemory } from './memory.ts';
import type { VulkanQueue } from './queue.ts';
import { Struct } from './struct.ts';

const SLICE_BYTES = 2 * 2 ** 20;
const SLICES = 8;
const STAGING_ALIGNMENT = 64;
/** vkCmdFillBuffer works on whole words. */
const WORD = 4;
const ZEROS = new Uint8Array(WORD);

function bytesOf(view: ArrayBufferView, start: number, length: number): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset + start, length);
}

export class Transfers {
  readonly #device: LogicalDevice;
  readonly #queue: VulkanQueue;
  readonly #memory: VulkanMemory;
  readonly #region = new Struct('VkBufferCopy');
  #staging: Chunk | undefined;
  /** For each slice, the last work that uses it. */
  readonly #tickets = new Float64Array(SLICES);
  #slice = 0;
  #filled = 0;

  constructor(device: LogicalDevice, queue: VulkanQueue, memory: VulkanMemory) {
    this.#device = device;
    this.#queue = queue;
    this.#memory = memory;
  }

  upload(address: number, source: ArrayBufferView): void {
    const { byteLength } = source;
    if (byteLength === 0) return;
    const chunk = this.#memory.chunkAt(address);
    const offset = address - chunk.address;
    // A long copy would have to wait for staging room anyway.
    if (chunk.mapped && byteLength > SLICES * SLICE_BYTES) this.#queue.wait();
    if (chunk.mapped && this.#queue.isIdle) {
      new Uint8Array(chunk.mapped, offset, byteLength).set(bytesOf(source, 0, byteLength));
      return;
    }
    for (let done = 0; done < byteLength; done += SLICE_BYTES) {
      const length = Math.min(SLICE_BYTES, byteLength - done);
      const staged = this.#reserve(length);
      new Uint8Array(this.#staging!.mapped!, staged, length).set(bytesOf(source, done, length));
      this.#copy(this.#staging!, staged, chunk, offset + done, length);
      if (length === SLICE_BYTES) this.#queue.submit();
    }
  }

  download(target: ArrayBufferView, address: number): void {
    const { byteLength } = target;
    if (byteLength === 0) return;
    const chunk = this.#memory.chunkAt(address);
    const offset = address - chunk.address;
    if (chunk.mapped) {
      this.#queue.wait();
      bytesOf(target, 0, byteLength).set(new Uint8Array(chunk.mapped, offset, byteLength));
      return;
    }
    let asked = 0;
    const ask = (): { staged: number; length: number; ticket: number } => {
      const length = Math.min(SLICE_BYTES, byteLength - asked);
      const staged = this.#reserve(length);
      this.#copy(chunk, offset + asked, this.#staging!, staged, length);
      this.#queue.submit();
      asked += length;
      return { staged, length, ticket: this.#queue.ticket };
    };
    const pieces = [ask()];
    for (let done = 0; done < byteLength; done += SLICE_BYTES) {
      if (asked < byteLength) pieces.push(ask());
      const { staged, length, ticket } = pieces.shift()!;
      this.#queue.waitFor(ticket);
      bytesOf(target, done, length).set(new Uint8Array(this.#staging!.mapped!, staged, length));
    }
    this.#queue.wait();
  }

  clear(address: number, bytes: number): void {
    const head = Math.min(bytes, (WORD - (address % WORD)) % WORD);
    const tail = (bytes - head) % WORD;
    if (head > 0) this.upload(address, ZEROS.subarray(0, head));
    if (tail > 0) this.upload(address + bytes - tail, ZEROS.subarray(0, tail));
    if (head + tail === bytes) return;
    const chunk = this.#memory.chunkAt(address);
    const offset = address - chunk.address + head;
    this.#device.api.vkCmdFillBuffer(this.#queue.next(), chunk.buffer.handle, offset, bytes - head - tail, 0);
  }

  /** The offset of staging memory that no queued work uses. */
  #reserve(bytes: number): number {
    this.#staging ??= this.#memory.allocateOnHost(SLICES * SLICE_BYTES);
    this.#device.assertUsable();
    if (this.#filled + bytes > SLICE_BYTES) {
      this.#slice = (this.#slice + 1) % SLICES;
      this.#filled = 0;
      this.#queue.waitFor(this.#tickets[this.#slice]);
    }
    const offset = this.#slice * SLICE_BYTES + this.#filled;
    this.#filled += Math.ceil(bytes / STAGING_ALIGNMENT) * STAGING_ALIGNMENT;
    return offset;
  }

  /** One side is what was last reserved. */
  #copy(source: Chunk, sourceOffset: number, target: Chunk, targetOffset: number, bytes: number): void {
    const region = this.#region;
    region.set('srcOffset', sourceOffset);
    region.set('dstOffset', targetOffset);
    region.set('size', bytes);
    this.#device.api.vkCmdCopyBuffer(this.#queue.next(), source.buffer.handle, target.buffer.handle, 1, region);
    this.#tickets[this.#slice] = this.#queue.ticket;
  }
}
