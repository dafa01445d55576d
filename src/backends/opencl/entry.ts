// Launches. `arguments.ts` gives the order of a kernel's arguments.
import { type Entry, type KernelLayout, PARAMETER_BYTES } from '../driver.ts';
import { koffi, writeAddress } from '../native.ts';
import { create, openClError } from './api.ts';
import { POINTER_BYTES, slotsFit } from './arguments.ts';
import { type Block, NO_BLOCK } from './buffers.ts';
import { CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_SUCCESS } from './constants.ts';
import { type OpenClQueue, touch } from './queue.ts';

/** A kernel keeps its arguments from one launch to the next, and all its entries share them. */
export interface LoadedKernel {
  readonly handle: bigint;
  /** By slot. */
  readonly bound: (Block | undefined)[];
}

export class OpenClEntry implements Entry {
  readonly parameters: ArrayBuffer;
  readonly shape: Uint32Array = new Uint32Array(6).fill(1);
  readonly #queue: OpenClQueue;
  readonly #kernel: LoadedKernel;
  readonly #layout: KernelLayout;
  readonly #words: Uint32Array;
  readonly #slotsFit: boolean;
  readonly #arraySlots: readonly number[];
  readonly #blocks: Block[];
  /** Six size_t: all the threads along each axis, then those of a group. */
  readonly #sizes = new Uint32Array(12);
  readonly #buffer = new BigUint64Array(1);
  readonly #addressOf: Readonly<Record<'parameters' | 'globalSizes' | 'localSizes' | 'buffer', bigint>>;

  constructor(queue: OpenClQueue, kernel: LoadedKernel, layout: KernelLayout) {
    this.parameters = new ArrayBuffer(layout.slots.length * PARAMETER_BYTES);
    this.#queue = queue;
    this.#kernel = kernel;
    this.#layout = layout;
    this.#words = new Uint32Array(this.parameters);
    this.#slotsFit = slotsFit(layout);
    this.#arraySlots = layout.slots.flatMap((kind, slot) => (kind === 'array' ? slot : []));
    this.#blocks = layout.slots.map(() => NO_BLOCK);
    const { address } = koffi();
    this.#addressOf = {
      parameters: address(this.parameters),
      globalSizes: address(this.#sizes),
      localSizes: address(this.#sizes.subarray(6)),
      buffer: address(this.#buffer),
    };
  }

  setAddress(slot: number, address: number): void {
    const block = this.#queue.addresses.find(address);
    this.#blocks[slot] = block;
    writeAddress(this.#words, slot, address - block.start);
  }

  launch(): void {
    const { parameters } = this.#addressOf;
    const bytes = this.parameters.byteLength;
    if (this.#slotsFit) {
      this.#set(0, bytes, parameters);
      return this.#enqueue();
    }
    // Writing to an old buffer would have to wait for the queue. A released one lasts as long as work needs it.
    const { api, context } = this.#queue;
    const slots = create('hold the arguments of a kernel', (status) =>
      api.clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, parameters, status),
    );
    try {
      this.#setBuffer(0, slots);
      return this.#enqueue();
    } finally {
      api.clReleaseMemObject(slots);
    }
  }

  launchInBackground(): void {
    this.launch();
  }

  #enqueue(): void {
    const { shape } = this;
    const { api, selected: queue } = this.#queue;
    const { globalSizes, localSizes } = this.#addressOf;
    this.#setArrays();
    for (let axis = 0; axis < 3; axis++) {
      writeAddress(this.#sizes, axis, shape[axis] * shape[3 + axis]);
      writeAddress(this.#sizes, 3 + axis, shape[3 + axis]);
    }
    // Without the flush, a driver may hold the work back until the next wait.
    const status =
      api.clEnqueueNDRangeKernel(queue, this.#kernel.handle, 3, null, globalSizes, localSizes, 0, null, null) ||
      api.clFlush(queue);
    if (status !== CL_SUCCESS) {
      const size = `${shape.subarray(0, 3).join('×')} groups of ${shape.subarray(3).join('×')} threads`;
      throw openClError(status, `launch ${this.#layout.name} with ${size}`);
    }
  }

  #setArrays(): void {
    const { bound } = this.#kernel;
    const { sizedAtLaunch, writtenBytes } = this.#layout;
    const arraySlots = this.#arraySlots;
    for (let at = 0; at < arraySlots.length; at++) {
      const slot = arraySlots[at];
      const block = this.#blocks[slot];
      if (block.mirror) touch(block, this.#words[2 * slot] + (writtenBytes?.[slot] ?? Infinity));
      if (bound[slot] === block) continue;
      this.#setBuffer(1 + at, block.buffer);
      bound[slot] = block;
    }
    for (let at = 0; at < sizedAtLaunch.length; at++) {
      const { slot, elementBytes } = sizedAtLaunch[at];
      this.#set(1 + arraySlots.length + at, this.#words[2 * slot] * elementBytes, null);
    }
  }

  #setBuffer(index: number, buffer: bigint): void {
    this.#buffer[0] = buffer;
    this.#set(index, POINTER_BYTES, this.#addressOf.buffer);
  }

  #set(index: number, bytes: number, value: bigint | null): void {
    const status = this.#queue.api.clSetKernelArg(this.#kernel.handle, index, bytes, value);
    if (status !== CL_SUCCESS) throw openClError(status, `set argument ${index} of ${this.#layout.name}`);
  }
}
