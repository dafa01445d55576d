// Prebuilt OpenCL C. It takes whole buffers, so an array that starts within one is passed as a sub-buffer or a copy.
import { ELEMENT_BYTES } from '../../ir/types.ts';
import { type Entry, PARAMETER_BYTES, type Pointer } from '../driver.ts';
import { koffi, writeUint64 } from '../native.ts';
import {
  firstAlias,
  type LoadedPrebuilt,
  missingEntry,
  type PrebuiltCode,
  requireSeparable,
  requireSignature,
  Slots,
  slotsOf,
} from '../prebuilt.ts';
import { check, create, query, sizesIn } from './api.ts';
import { type Block, NO_BLOCK, padded } from './buffers.ts';
import * as cl from './constants.ts';
import { Launcher } from './launcher.ts';
import type { ReflectedProgram } from './program.ts';
import type { OpenClQueue } from './queue.ts';

interface Part {
  readonly buffer: bigint;
  /** A copy has to be written back. */
  readonly isCopy: boolean;
}

class PrebuiltEntry implements Entry {
  readonly parameters: ArrayBuffer;
  readonly shape: Uint32Array = new Uint32Array(6).fill(1);
  readonly #launcher: Launcher;
  readonly #slots: Slots;
  readonly #arraySlots: readonly number[];
  readonly #addresses: readonly bigint[];
  readonly #blocks: Block[];
  /** The arguments that the kernel has kept from its last launch. */
  readonly #bound: (Block | undefined)[] = [];
  readonly #setWords: number[] = [];
  /** By slot, for the length of a launch. */
  readonly #parts = new Map<number, Part>();

  /** If the kernel `takesShared`, its last parameter is the launch's dynamic shared memory. */
  constructor(
    readonly queue: OpenClQueue,
    kernel: bigint,
    readonly code: PrebuiltCode,
    readonly takesShared: boolean,
  ) {
    const { parameters, entry } = code;
    this.#launcher = new Launcher(queue, kernel, entry);
    this.#slots = new Slots(parameters.length);
    this.parameters = this.#slots.buffer;
    this.#arraySlots = slotsOf(parameters, 'array');
    this.#addresses = parameters.map((_, slot) => koffi().address(this.parameters) + BigInt(slot * PARAMETER_BYTES));
    this.#blocks = parameters.map(() => NO_BLOCK);
  }

  setAddress(slot: number, { address }: Pointer): void {
    this.#blocks[slot] = this.queue.addresses.find(address);
    writeUint64(this.#slots.words, slot, address);
  }

  launch(): void {
    const { parameters } = this.code;
    const parts = this.#parts;
    try {
      for (let slot = 0; slot < parameters.length; slot++) {
        if (parameters[slot].kind === 'array') this.#setArray(slot);
        else this.#setValue(slot);
      }
      if (this.takesShared) this.#setValue(this.#slots.shared);
      this.#launcher.enqueue(this.shape);
      if (parts.size === 0) return;
      for (const [slot, { buffer, isCopy }] of parts)
        if (isCopy && parameters[slot].writes) this.#copy(slot, buffer, 'back');
    } finally {
      if (parts.size > 0) this.#releaseParts();
    }
  }

  launchInBackground(): void {
    this.launch();
  }

  #setValue(slot: number): void {
    const { words } = this.#slots;
    if (this.#setWords[2 * slot] === words[2 * slot] && this.#setWords[2 * slot + 1] === words[2 * slot + 1]) return;
    const parameter = this.code.parameters[slot];
    // OpenCL has no empty local memory.
    if (parameter?.kind !== 'scalar') this.#launcher.set(slot, Math.max(words[2 * slot], 1), null);
    else this.#launcher.set(slot, ELEMENT_BYTES[parameter.element], this.#addresses[slot]);
    this.#setWords[2 * slot] = words[2 * slot];
    this.#setWords[2 * slot + 1] = words[2 * slot + 1];
  }

  #setArray(slot: number): void {
    const slots = this.#slots;
    const block = slots.read(slots.lengthOf(slot)) > 0 ? this.#blocks[slot] : NO_BLOCK;
    if (block === NO_BLOCK || this.#isAtStart(block)) {
      if (this.#bound[slot] !== block) this.#launcher.setBuffer(slot, block.buffer);
      this.#bound[slot] = block;
      return;
    }
    const part = this.#parts.get(firstAlias(slots, this.#arraySlots, slot)) ?? this.#newPart(slot);
    this.#parts.set(slot, part);
    this.#bound[slot] = undefined;
    this.#launcher.setBuffer(slot, part.buffer);
  }

  /** Of every array in the block: a kernel may not use a buffer together with a part of it. */
  #isAtStart(block: Block): boolean {
    const arraySlots = this.#arraySlots;
    for (let at = 0; at < arraySlots.length; at++)
      if (this.#blocks[arraySlots[at]] === block && this.#slots.read(arraySlots[at]) !== block.start) return false;
    return true;
  }

  #newPart(slot: number): Part {
    const { api, context, device } = this.queue;
    const [slots, block] = [this.#slots, this.#blocks[slot]];
    const [offset, bytes] = [slots.read(slot) - block.start, slots.read(slots.lengthOf(slot))];
    if (offset % device.baseAlignment === 0) {
      const region = BigUint64Array.of(BigInt(offset), BigInt(bytes));
      const buffer = create('take a part of an array', (status) =>
        api.clCreateSubBuffer(block.buffer, 0, cl.CL_BUFFER_CREATE_TYPE_REGION, region, status),
      );
      return { buffer, isCopy: false };
    }
    requireSeparable(this.code, slots, slot, device.baseAlignment);
    const buffer = create(`allocate ${bytes} bytes`, (status) =>
      api.clCreateBuffer(context, cl.CL_MEM_READ_WRITE, padded(bytes), null, status),
    );
    const part = { buffer, isCopy: true };
    this.#parts.set(slot, part);
    this.#copy(slot, buffer, 'out');
    return part;
  }

  #copy(slot: number, copy: bigint, way: 'out' | 'back'): void {
    const { api, selected } = this.queue;
    const [slots, { buffer, start }] = [this.#slots, this.#blocks[slot]];
    const [offset, bytes] = [slots.read(slot) - start, slots.read(slots.lengthOf(slot))];
    const status =
      way === 'out'
        ? api.clEnqueueCopyBuffer(selected, buffer, copy, offset, 0, bytes, 0, null, null)
        : api.clEnqueueCopyBuffer(selected, copy, buffer, 0, offset, bytes, 0, null, null);
    check(status, 'copy a part of an array');
  }

  /** A released buffer lasts as long as queued work needs it. */
  #releaseParts(): void {
    for (const { buffer } of new Set(this.#parts.values())) this.queue.api.clReleaseMemObject(buffer);
    this.#parts.clear();
  }
}

export function loadPrebuiltOpenCl(
  code: PrebuiltCode,
  queue: OpenClQueue,
  { program, kernels }: ReflectedProgram,
): LoadedPrebuilt {
  const { api, device } = queue;
  const { entry, parameters } = code;
  const declared = kernels.find(({ name }) => name === entry)?.parameters;
  if (!declared)
    throw missingEntry(
      code,
      kernels.map(({ name }) => name),
    );
  const takesShared = declared.length === parameters.length + 1 && declared.at(-1)!.local !== undefined;
  requireSignature(code, 'parameters', takesShared ? declared.slice(0, -1) : declared, [...parameters.keys()]);

  const kernel = create(`find the kernel ${entry}`, (status) => api.clCreateKernel(program, entry, status));
  queue.exitHooks.own(api.hooks.clReleaseKernel, kernel);
  const info = (name: number): number[] =>
    sizesIn(
      query(`describe the kernel ${entry}`, (...answer) =>
        api.clGetKernelWorkGroupInfo(kernel, device.handle, name, ...answer),
      ),
    );
  const { limits, isNvidia } = device.description;
  return {
    entry: new PrebuiltEntry(queue, kernel, code, takesShared),
    group: {
      // NVIDIA's driver answers 256 for every kernel, and launches more.
      threads: isNvidia ? limits.groupSize : info(cl.CL_KERNEL_WORK_GROUP_SIZE)[0],
      sizes: device.groupSizes,
      fixed: info(cl.CL_KERNEL_COMPILE_WORK_GROUP_SIZE).map((size) => size || undefined),
      sharedBytes: limits.sharedMemory - info(cl.CL_KERNEL_LOCAL_MEM_SIZE)[0],
    },
  };
}
