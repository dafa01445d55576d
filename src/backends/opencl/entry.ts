// Launches. `arguments.ts` gives the order of a kernel's arguments.
import { type Entry, type KernelLayout, PARAMETER_BYTES, type Pointer } from '../driver.ts';
import { koffi, writeUint64 } from '../native.ts';
import { create } from './api.ts';
import { slotsFit } from './arguments.ts';
import { type Block, NO_BLOCK } from './buffers.ts';
import { CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY } from './constants.ts';
import { Launcher } from './launcher.ts';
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
  readonly #launcher: Launcher;
  readonly #parametersAddress: bigint;

  constructor(queue: OpenClQueue, kernel: LoadedKernel, layout: KernelLayout) {
    this.parameters = new ArrayBuffer(layout.slots.length * PARAMETER_BYTES);
    this.#queue = queue;
    this.#kernel = kernel;
    this.#layout = layout;
    this.#words = new Uint32Array(this.parameters);
    this.#slotsFit = slotsFit(layout);
    this.#arraySlots = layout.slots.flatMap((kind, slot) => (kind === 'array' ? slot : []));
    this.#blocks = layout.slots.map(() => NO_BLOCK);
    this.#launcher = new Launcher(queue, kernel.handle, layout.name);
    this.#parametersAddress = koffi().address(this.parameters);
  }

  setAddress(slot: number, { address }: Pointer): void {
    const block = this.#queue.addresses.find(address);
    this.#blocks[slot] = block;
    writeUint64(this.#words, slot, address - block.start);
  }

  launch(): void {
    const parameters = this.#parametersAddress;
    const bytes = this.parameters.byteLength;
    if (this.#slotsFit) {
      this.#launcher.set(0, bytes, parameters);
      return this.#enqueue();
    }
    // Writing to an old buffer would have to wait for the queue. A released one lasts as long as work needs it.
    const { api, context } = this.#queue;
    const slots = create('hold the arguments of a kernel', (status) =>
      api.clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, parameters, status),
    );
    try {
      this.#launcher.setBuffer(0, slots);
      return this.#enqueue();
    } finally {
      api.clReleaseMemObject(slots);
    }
  }

  launchInBackground(): void {
    this.launch();
  }

  #enqueue(): void {
    this.#setArrays();
    this.#launcher.enqueue(this.shape);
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
      this.#launcher.setBuffer(1 + at, block.buffer);
      bound[slot] = block;
    }
    for (let at = 0; at < sizedAtLaunch.length; at++) {
      const { slot, elementBytes } = sizedAtLaunch[at];
      this.#launcher.set(1 + arraySlots.length + at, this.#words[2 * slot] * elementBytes, null);
    }
  }
}
