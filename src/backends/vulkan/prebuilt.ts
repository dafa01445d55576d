// Prebuilt SPIR-V. Arrays are its storage buffers, scalars its push constants, and local parameters its shared arrays
// whose length is a specialization constant.
import { DeviceError } from '../../errors.ts';
import { ELEMENT_BYTES } from '../../ir/types.ts';
import { hashOf } from '../disk-cache.ts';
import { type Entry, PARAMETER_BYTES, type Pointer } from '../driver.ts';
import { koffi, writePointer } from '../native.ts';
import {
  firstAlias,
  type LoadedPrebuilt,
  type PrebuiltCode,
  requireSeparable,
  requireSignature,
  Slots,
  slotsOf,
} from '../prebuilt.ts';
import { type Enumerant, ENUMS } from '../spirv/grammar.ts';
import { reflect, type ShaderInterface } from '../spirv/reflect.ts';
import { Bindings, createPipelineLayout } from './bindings.ts';
import type { EntryContext } from './entry.ts';
import type { PhysicalDevice } from './physical-device.ts';
import { AXES, PipelineChoice } from './pipeline-choice.ts';
import { type Pipeline, Shader } from './shader.ts';
import { Struct } from './struct.ts';

/** Those that depend on a feature, and whether it is enabled. */
function capabilitiesOf(device: PhysicalDevice): Partial<Record<Enumerant<'Capability'>, boolean>> {
  const { features, features11, features12, floatAtomics } = device;
  return {
    Float16: features12.has('shaderFloat16'),
    Float64: features.has('features.shaderFloat64'),
    Int8: features12.has('shaderInt8'),
    Int16: features.has('features.shaderInt16'),
    Int64Atomics: features12.has('shaderBufferInt64Atomics'),
    StorageBuffer8BitAccess: features12.has('storageBuffer8BitAccess'),
    StorageBuffer16BitAccess: features11.has('storageBuffer16BitAccess'),
    UniformAndStorageBuffer8BitAccess: features12.has('uniformAndStorageBuffer8BitAccess'),
    UniformAndStorageBuffer16BitAccess: features11.has('uniformAndStorageBuffer16BitAccess'),
    StoragePushConstant8: features12.has('storagePushConstant8'),
    StoragePushConstant16: features11.has('storagePushConstant16'),
    AtomicFloat32AddEXT: floatAtomics.has('shaderBufferFloat32AtomicAdd'),
    AtomicFloat64AddEXT: floatAtomics.has('shaderBufferFloat64AtomicAdd'),
  };
}

function pushBytesOf({ pushConstants }: ShaderInterface): number {
  return Math.ceil(Math.max(0, ...pushConstants.map(({ offset, scalar }) => offset + scalar.bytes!)) / 4) * 4;
}

function requireSupport(device: PhysicalDevice, { origin }: PrebuiltCode, shader: ShaderInterface): void {
  const [mostBuffers, mostPushed] = (['maxPerStageDescriptorStorageBuffers', 'maxPushConstantsSize'] as const).map(
    (limit) => device.limits.get(limit),
  );
  const lacks = [
    ...Object.entries(capabilitiesOf(device))
      .filter(([name, has]) => !has && shader.capabilities.includes(ENUMS.Capability[name as Enumerant<'Capability'>]))
      .map(([name]) => `the capability ${name}`),
    ...(shader.buffers.length > mostBuffers ? [`more than ${mostBuffers} buffers`] : []),
    ...(pushBytesOf(shader) > mostPushed ? [`more than ${mostPushed} bytes of push constants`] : []),
  ];
  if (lacks.length > 0)
    throw new DeviceError(
      `The SPIR-V in ${origin} needs ${lacks.join(' and ')}, which ${device.properties.text('deviceName')} lacks.`,
    );
}

class PrebuiltEntry implements Entry {
  readonly parameters: ArrayBuffer;
  readonly shape: Uint32Array = new Uint32Array(2 * AXES).fill(1);
  readonly #slots: Slots;
  readonly #slotBytes: Uint8Array;
  readonly #arraySlots: readonly number[];
  readonly #bindings: Bindings | undefined;
  readonly #pipelineLayout: bigint;
  readonly #shader: Shader;
  readonly #pushed: Uint8Array;
  readonly #pushedAddress: bigint;
  /** Pairs of a byte in the slots and its place among the push constants. */
  readonly #pushedFrom: readonly number[];
  readonly #alignment: number;
  readonly #mostBytes: number;
  readonly #choice: PipelineChoice;
  /** By slot, for the length of a launch: the addresses of the copies of arrays that are not aligned. */
  readonly #copies = new Map<number, number>();

  constructor(
    readonly context: EntryContext,
    readonly code: PrebuiltCode,
    readonly shader: ShaderInterface,
  ) {
    const { device, queue } = context;
    const { parameters } = code;
    const { buffers, pushConstants, sizedArrays, words } = shader;
    this.#slots = new Slots(parameters.length);
    this.parameters = this.#slots.buffer;
    this.#slotBytes = new Uint8Array(this.parameters);
    this.#arraySlots = slotsOf(parameters, 'array');
    const sizeSlots = [...slotsOf(parameters, 'local'), this.#slots.shared].slice(0, sizedArrays.length);
    this.#choice = new PipelineChoice(this.#slots.words, sizeSlots, (sizes) => this.#choosePipeline(sizes));
    this.#pushed = new Uint8Array(pushBytesOf(shader));
    this.#pushedAddress = koffi().address(this.#pushed);
    this.#pushedFrom = slotsOf(parameters, 'scalar').flatMap((slot, at) =>
      Array.from({ length: ELEMENT_BYTES[parameters[slot].element] }).flatMap((_, byte) => [
        slot * PARAMETER_BYTES + byte,
        pushConstants[at].offset + byte,
      ]),
    );
    this.#alignment = device.physical.limits.get('minStorageBufferOffsetAlignment');
    this.#mostBytes = device.physical.limits.get('maxStorageBufferRange');
    const numbers = buffers.map(({ binding }) => binding);
    this.#bindings = numbers.length > 0 ? new Bindings(device, queue, numbers) : undefined;
    this.#pipelineLayout = createPipelineLayout(device, this.#pushed.length, this.#bindings?.layout);
    // Its author has made no promise that sub-groups are full.
    const own = { device, queue, pipelineLayout: this.#pipelineLayout, subgroupSize: 1 };
    this.#shader = new Shader(own, words, hashOf(words));
  }

  setAddress(slot: number, pointer: Pointer): void {
    writePointer(this.#slots.words, slot, pointer);
  }

  launch(): void {
    const pipeline = this.#choice.pipelineFor(this.shape);
    const copies = this.#copies;
    try {
      for (let at = 0; at < this.#arraySlots.length; at++) this.#setArray(at);
      this.#dispatch(pipeline);
      if (copies.size > 0)
        for (const [slot, copy] of copies)
          if (this.code.parameters[slot].writes) this.#copy(slot, copy, this.#slots.read(slot));
    } finally {
      if (copies.size > 0) this.#freeCopies();
    }
    this.context.queue.launched();
  }

  launchInBackground(): void {
    this.launch();
  }

  #dispatch(pipeline: Pipeline): void {
    const { queue } = this.context;
    const from = this.#pushedFrom;
    for (let at = 0; at < from.length; at += 2) this.#pushed[from[at + 1]] = this.#slotBytes[from[at]];
    this.#bindings?.update();
    queue.next(this.#copies.size > 0);
    this.#bindings?.bind(this.#pipelineLayout);
    queue.dispatch(pipeline, this.#pipelineLayout, this.#pushedAddress, this.#pushed.length, this.shape);
  }

  #setArray(at: number): void {
    const { memory } = this.context;
    const [slots, slot] = [this.#slots, this.#arraySlots[at]];
    const bytes = slots.read(slots.lengthOf(slot));
    if (bytes > this.#mostBytes)
      throw new DeviceError(
        `The array for params[${slot}] of \`${this.code.entry}\` has ${bytes} bytes, and a storage buffer of this device at most ${this.#mostBytes}.`,
      );
    // A buffer cannot be empty, but it can be too short for any element.
    let address = bytes > 0 ? slots.read(slot) : this.context.parameterBlock();
    // The alignment is a power of two, and `%` is slow on numbers this large.
    if ((address & (this.#alignment - 1)) !== 0) {
      address = this.#copies.get(firstAlias(slots, this.#arraySlots, slot)) ?? this.#newCopy(slot, bytes);
      this.#copies.set(slot, address);
    }
    const chunk = memory.chunkAt(address);
    // A shader that reads bytes as words must reach the last one.
    const step = this.shader.buffers[at].array!.bytes ?? 1;
    this.#bindings!.set(at, chunk, address - chunk.address, Math.ceil(bytes / step) * step || 1);
  }

  #newCopy(slot: number, bytes: number): number {
    requireSeparable(this.code, this.#slots, slot, this.#alignment);
    const copy = this.context.memory.allocate(bytes);
    this.#copy(slot, this.#slots.read(slot), copy);
    return copy;
  }

  /** Alone on the device, since another stream may be handed the copy's memory next. */
  #copy(slot: number, source: number, target: number): void {
    const { device, queue, memory } = this.context;
    const [from, to] = [memory.chunkAt(source), memory.chunkAt(target)];
    const region = new Struct('VkBufferCopy', {
      srcOffset: source - from.address,
      dstOffset: target - to.address,
      size: this.#slots.read(this.#slots.lengthOf(slot)),
    });
    device.api.vkCmdCopyBuffer(queue.next(true), from.buffer.handle, to.buffer.handle, 1, region);
  }

  #freeCopies(): void {
    const copies = new Set(this.#copies.values());
    this.#copies.clear();
    for (const copy of copies) this.context.memory.free(copy);
  }

  /** An array that is given no bytes keeps the length that it was declared with. */
  #choosePipeline(sizes: Uint32Array): Pipeline {
    const { groupSize, sizedArrays, entry } = this.shader;
    const constants = new Map<number, number>();
    sizes.forEach((size, at) => {
      const { id } = groupSize[at] ?? sizedArrays[at - AXES];
      const value = at < AXES ? size : Math.ceil(size / sizedArrays[at - AXES].elementBytes);
      if (id !== undefined && value > 0) constants.set(id, value);
    });
    return this.#shader.pipeline(entry, [...constants.keys()], Uint32Array.from(constants.values()));
  }
}

export function loadPrebuiltSpirv(code: PrebuiltCode, context: EntryContext): LoadedPrebuilt {
  const { limits, device } = context;
  const shader = reflect(code);
  const locals = slotsOf(code.parameters, 'local');
  requireSignature(code, 'storage buffers', shader.buffers, slotsOf(code.parameters, 'array'));
  requireSignature(code, 'push constants', shader.pushConstants, slotsOf(code.parameters, 'scalar'));
  requireSignature(code, 'shared arrays of specialized length', shader.sizedArrays.slice(0, locals.length), locals);
  requireSupport(device.physical, code, shader);
  const unsized = shader.sizedArrays.slice(locals.length + 1);
  return {
    entry: new PrebuiltEntry(context, code, shader),
    group: {
      threads: device.physical.limits.get('maxComputeWorkGroupInvocations'),
      sizes: [0, 1, 2].map((axis) => device.physical.limits.get('maxComputeWorkGroupSize', axis)),
      fixed: shader.groupSize.map(({ size, id }) => (id === undefined ? size : undefined)),
      sharedBytes: unsized.reduce(
        (room, { length, elementBytes }) => room - length * elementBytes,
        limits.sharedMemory - shader.sharedBytes,
      ),
    },
  };
}
