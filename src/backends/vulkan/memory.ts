// Device memory. A driver may allow only 4096 allocations, so small blocks share a chunk: one allocation with one
// buffer over it. Real addresses can pass 2^53, so the caller's are invented: the chunk's number, then the offset.

import { OutOfMemoryError } from '../../errors.ts';
import type { DeviceLimits } from '../driver.ts';
import { koffi } from '../native.ts';
import { check, handleFrom } from './api.ts';
import { VK } from './constants.ts';
import { Holes } from './holes.ts';
import type { LogicalDevice, Owned } from './logical-device.ts';
import { arrayTypes, hostTypes, isDirect } from './memory-types.ts';
import type { MemoryType } from './physical-device.ts';
import type { VulkanQueue } from './queue.ts';
import { Struct } from './struct.ts';

export const CHUNK_SPAN = 2 ** 38;
const MEBIBYTE = 2 ** 20;
/** The widest that a GPU reads at once. */
const ALIGNMENT = 256;
export const SMALLEST_CHUNK = 4 * MEBIBYTE;
const LARGEST_SHARED_CHUNK = 256 * MEBIBYTE;
const LARGEST_SHARING_BLOCK = 32 * MEBIBYTE;
/** Node 20 makes no longer view of foreign memory. */
const LARGEST_VIEW = 2 ** 32 - 1;
const USAGE =
  VK.BUFFER_USAGE_TRANSFER_SRC_BIT |
  VK.BUFFER_USAGE_TRANSFER_DST_BIT |
  VK.BUFFER_USAGE_STORAGE_BUFFER_BIT |
  VK.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

export interface Chunk {
  /** The invented address of its first byte. */
  readonly address: number;
  /** The halves of the real one. */
  readonly low: number;
  readonly high: number;
  readonly buffer: Owned;
  readonly memory: Owned;
  /** Its bytes, where the host reaches them. */
  readonly mapped: ArrayBuffer | undefined;
  readonly holes: Holes;
}

export class VulkanMemory {
  readonly #device: LogicalDevice;
  readonly #queue: VulkanQueue;
  readonly #limits: DeviceLimits;
  readonly #unified: boolean;
  /** By number. None has 0, which is the address of no array. */
  readonly #chunks: (Chunk | undefined)[] = [undefined];
  /** The chunks that arrays are taken from. */
  readonly #arrayChunks = new Set<Chunk>();
  readonly #blockBytes = new Map<number, number>();
  #reserved = 0;
  #used = 0;

  constructor(device: LogicalDevice, queue: VulkanQueue, limits: DeviceLimits, unified: boolean) {
    this.#device = device;
    this.#queue = queue;
    this.#limits = limits;
    this.#unified = unified;
  }

  chunkAt(address: number): Chunk {
    return this.#chunks[Math.floor(address / CHUNK_SPAN)]!;
  }

  /** Stores the real address in a 64-bit slot. */
  writeAddress(words: Uint32Array, slot: number, address: number): void {
    const chunk = this.#chunks[Math.floor(address / CHUNK_SPAN)];
    const low = chunk ? chunk.low + (address - chunk.address) : 0;
    words[2 * slot] = low;
    words[2 * slot + 1] = chunk ? chunk.high + Math.floor(low / 2 ** 32) : 0;
  }

  allocate(bytes: number): number {
    const { arrayBytes } = this.#limits;
    if (!(bytes <= arrayBytes)) throw this.#exhausted(bytes, `One array can have at most ${arrayBytes} bytes here.`);
    const size = Math.max(1, Math.ceil(bytes / ALIGNMENT)) * ALIGNMENT;
    try {
      const address = this.#takeFromHoles(size) ?? this.#takeFromNewChunk(size);
      this.#blockBytes.set(address, size);
      this.#used += size;
      return address;
    } catch (error) {
      throw error instanceof OutOfMemoryError ? this.#exhausted(bytes, error.message) : error;
    }
  }

  /** A block can be handed out again at once, since work on it is queued behind whatever still uses it. */
  free(address: number): void {
    const chunk = this.chunkAt(address);
    const size = this.#blockBytes.get(address)!;
    this.#blockBytes.delete(address);
    this.#used -= size;
    chunk.holes.give(address - chunk.address, size);
    if (!chunk.holes.isUnused) return;
    this.#queue.wait();
    this.#arrayChunks.delete(chunk);
    this.#chunks[chunk.address / CHUNK_SPAN] = undefined;
    this.#reserved -= chunk.holes.bytes;
    this.#device.destroy(chunk.buffer);
    this.#device.destroy(chunk.memory);
  }

  /** Mapped memory that lasts with the device. */
  allocateOnHost(bytes: number): Chunk {
    return this.#newChunk(bytes, hostTypes(this.#device.physical.memoryTypes), () => true);
  }

  #takeFromHoles(size: number): number | undefined {
    for (const { address, holes } of this.#arrayChunks) {
      const offset = holes.take(size);
      if (offset !== undefined) return address + offset;
    }
    return undefined;
  }

  #takeFromNewChunk(size: number): number {
    const { memory, arrayBytes } = this.#limits;
    // Drivers would go on into the host's memory, silently and many times slower.
    const room = memory - this.#reserved;
    if (size > room) throw new OutOfMemoryError('No free stretch is that long.');
    const usual = Math.min(Math.max(SMALLEST_CHUNK, this.#reserved), LARGEST_SHARED_CHUNK, arrayBytes, room);
    let chunk: Chunk | undefined;
    try {
      if (size <= LARGEST_SHARING_BLOCK && size < usual) chunk = this.#newArrayChunk(usual);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
    chunk ??= this.#newArrayChunk(size);
    return chunk.address + chunk.holes.take(size)!;
  }

  #newArrayChunk(bytes: number): Chunk {
    const types = arrayTypes(this.#device.physical.memoryTypes, this.#unified);
    const chunk = this.#newChunk(bytes, types, (type) => this.#unified && isDirect(type) && bytes <= LARGEST_VIEW);
    this.#arrayChunks.add(chunk);
    this.#reserved += bytes;
    return chunk;
  }

  #newChunk(bytes: number, types: readonly MemoryType[], maps: (type: MemoryType) => boolean): Chunk {
    const device = this.#device;
    const { api, handle } = device;
    const bufferInfo = new Struct('VkBufferCreateInfo', { size: bytes, usage: USAGE });
    const buffer = device.create('make a buffer', api.vkCreateBuffer, api.vkDestroyBuffer, bufferInfo);
    let memory: Owned | undefined;
    try {
      const needs = new Struct('VkMemoryRequirements');
      api.vkGetBufferMemoryRequirements(handle, buffer.handle, needs);
      // Vulkan promises buffers both a local type and a coherent one.
      const type = types.find(({ index }) => needs.get('memoryTypeBits') & (1 << index))!;
      const info = new Struct('VkMemoryAllocateInfo', {
        allocationSize: needs.get('size'),
        memoryTypeIndex: type.index,
      });
      info.chain(new Struct('VkMemoryAllocateFlagsInfo', { flags: VK.MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT }));
      memory = device.create('reserve memory', api.vkAllocateMemory, api.vkFreeMemory, info);
      check(api.vkBindBufferMemory(handle, buffer.handle, memory.handle, 0), 'bind memory');
      return this.#register(buffer, memory, bytes, maps(type) ? this.#map(memory, bytes) : undefined);
    } catch (error) {
      device.destroy(buffer);
      if (memory) device.destroy(memory);
      throw error;
    }
  }

  #map(memory: Owned, bytes: number): ArrayBuffer {
    const { api, handle } = this.#device;
    const pointer = handleFrom('map memory', (out) => api.vkMapMemory(handle, memory.handle, 0, bytes, 0, out));
    return koffi().view(pointer, bytes);
  }

  #register(buffer: Owned, memory: Owned, bytes: number, mapped: ArrayBuffer | undefined): Chunk {
    const { api, handle } = this.#device;
    const info = new Struct('VkBufferDeviceAddressInfo', { buffer: buffer.handle });
    const real = BigInt(api.vkGetBufferDeviceAddress(handle, info));
    const vacant = this.#chunks.indexOf(undefined, 1);
    const number = vacant < 0 ? this.#chunks.length : vacant;
    return (this.#chunks[number] = {
      address: number * CHUNK_SPAN,
      low: Number(BigInt.asUintN(32, real)),
      high: Number(real >> 32n),
      buffer,
      memory,
      mapped,
      holes: new Holes(bytes),
    });
  }

  #exhausted(bytes: number, reason: string): OutOfMemoryError {
    const { memory } = this.#limits;
    return new OutOfMemoryError(
      `The vulkan device cannot allocate ${bytes} bytes. ${reason} ` +
        `At most ${memory - this.#used} of its ${memory} bytes are free.`,
    );
  }
}
