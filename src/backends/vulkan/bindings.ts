// The descriptor sets of a prebuilt kernel. A set may not change while queued work uses it, so they take turns.
import { check } from './api.ts';
import { VK } from './constants.ts';
import type { LogicalDevice } from './logical-device.ts';
import type { Chunk } from './memory.ts';
import { MOST_BATCHES, type VulkanQueue } from './queue.ts';
import { Struct } from './struct.ts';

const SETS = MOST_BATCHES;
const STORAGE_BUFFER = VK.DESCRIPTOR_TYPE_STORAGE_BUFFER;

export function createPipelineLayout(device: LogicalDevice, pushBytes: number, setLayout?: bigint): bigint {
  const { api } = device;
  const info = new Struct('VkPipelineLayoutCreateInfo', {
    pushConstantRangeCount: Number(pushBytes > 0),
    pPushConstantRanges: new Struct('VkPushConstantRange', {
      stageFlags: VK.SHADER_STAGE_COMPUTE_BIT,
      size: pushBytes,
    }),
    ...(setLayout !== undefined && { setLayoutCount: 1, pSetLayouts: BigUint64Array.of(setLayout) }),
  });
  return device.create('make a pipeline layout', api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout, info).handle;
}

export class Bindings {
  readonly layout: bigint;
  readonly #device: LogicalDevice;
  readonly #queue: VulkanQueue;
  readonly #sets = new BigUint64Array(SETS);
  /** Each set by itself, as the list that binding takes. */
  readonly #lists = Array.from({ length: SETS }, (_, at) => this.#sets.subarray(at, at + 1));
  readonly #tickets = new Float64Array(SETS);
  readonly #writes: Struct<'VkWriteDescriptorSet'>[];
  readonly #ranges: Struct<'VkDescriptorBufferInfo'>[];
  readonly #held: { chunk: Chunk | undefined; offset: number; bytes: number }[];
  #turn = 0;
  #hasChanged = true;

  /** There is at least one binding. */
  constructor(device: LogicalDevice, queue: VulkanQueue, numbers: readonly number[]) {
    const { api, handle } = device;
    const count = numbers.length;
    this.#device = device;
    this.#queue = queue;
    this.#held = numbers.map(() => ({ chunk: undefined, offset: 0, bytes: 0 }));
    this.#writes = Struct.array('VkWriteDescriptorSet', count);
    this.#ranges = Struct.array('VkDescriptorBufferInfo', count);
    const declared = Struct.array('VkDescriptorSetLayoutBinding', count);
    numbers.forEach((binding, at) => {
      const common = { descriptorType: STORAGE_BUFFER, descriptorCount: 1 };
      declared[at].assign({ ...common, binding, stageFlags: VK.SHADER_STAGE_COMPUTE_BIT });
      this.#writes[at].assign({ ...common, dstBinding: binding, pBufferInfo: this.#ranges[at] });
    });
    this.layout = device.create(
      'describe buffers',
      api.vkCreateDescriptorSetLayout,
      api.vkDestroyDescriptorSetLayout,
      new Struct('VkDescriptorSetLayoutCreateInfo', { bindingCount: count, pBindings: declared[0] }),
    ).handle;
    const poolInfo = new Struct('VkDescriptorPoolCreateInfo', {
      maxSets: SETS,
      poolSizeCount: 1,
      pPoolSizes: new Struct('VkDescriptorPoolSize', { type: STORAGE_BUFFER, descriptorCount: SETS * count }),
    });
    const pool = device.create(
      'reserve descriptors',
      api.vkCreateDescriptorPool,
      api.vkDestroyDescriptorPool,
      poolInfo,
    );
    const info = new Struct('VkDescriptorSetAllocateInfo', {
      descriptorPool: pool.handle,
      descriptorSetCount: SETS,
      pSetLayouts: new BigUint64Array(SETS).fill(this.layout),
    });
    check(api.vkAllocateDescriptorSets(handle, info, this.#sets), 'make descriptor sets');
  }

  set(at: number, chunk: Chunk, offset: number, bytes: number): void {
    const held = this.#held[at];
    if (held.chunk === chunk && held.offset === offset && held.bytes === bytes) return;
    held.chunk = chunk;
    held.offset = offset;
    held.bytes = bytes;
    const range = this.#ranges[at];
    range.set('buffer', chunk.buffer.handle);
    range.set('offset', offset);
    range.set('range', bytes);
    this.#hasChanged = true;
  }

  /** May wait, so it comes before the launch's command buffer is asked for. */
  update(): void {
    if (!this.#hasChanged) return;
    const { api, handle } = this.#device;
    this.#turn = (this.#turn + 1) % SETS;
    this.#queue.waitFor(this.#tickets[this.#turn]);
    for (const write of this.#writes) write.set('dstSet', this.#sets[this.#turn]);
    api.vkUpdateDescriptorSets(handle, this.#writes.length, this.#writes[0], 0, null);
    this.#hasChanged = false;
  }

  bind(pipelineLayout: bigint): void {
    this.#queue.bindSet(pipelineLayout, this.#lists[this.#turn]);
    this.#tickets[this.#turn] = this.#queue.ticket;
  }
}
