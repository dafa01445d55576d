import { DeviceError } from '../../errors.ts';
import type { Clock } from '../driver.ts';
import { check } from './api.ts';
import { VK } from './constants.ts';
import type { LogicalDevice, Owned } from './logical-device.ts';
import type { VulkanQueue } from './queue.ts';
import { Struct } from './struct.ts';

const POOL_SIZE = 256;

export class VulkanClock implements Clock {
  readonly #device: LogicalDevice;
  readonly #queue: VulkanQueue;
  readonly #pools: Owned[] = [];
  #count = 0;

  constructor(device: LogicalDevice, queue: VulkanQueue) {
    if (device.physical.timestampBits === 0) throw new DeviceError('This Vulkan device has no clock to profile with.');
    this.#device = device;
    this.#queue = queue;
  }

  time(command: () => void): void {
    this.#queue.together(() => {
      this.#stamp();
      command();
      this.#stamp();
    });
  }

  read(): number[] {
    const { api, handle, physical } = this.#device;
    const ticks = new BigUint64Array(this.#count);
    this.#pools.forEach((pool, at) => {
      const part = ticks.subarray(at * POOL_SIZE, (at + 1) * POOL_SIZE);
      const flags = VK.QUERY_RESULT_64_BIT | VK.QUERY_RESULT_WAIT_BIT;
      check(
        api.vkGetQueryPoolResults(handle, pool.handle, 0, part.length, part.byteLength, part, 8, flags),
        'read times',
      );
    });
    const tickMs = physical.limits.bytes('timestampPeriod').readFloatLE() / 1e6;
    return Array.from(ticks, (tick) => Number(BigInt.asUintN(physical.timestampBits, tick - ticks[0])) * tickMs);
  }

  dispose(): void {
    for (const pool of this.#pools.splice(0)) this.#device.destroy(pool);
  }

  #stamp(): void {
    const device = this.#device;
    const { api } = device;
    const query = this.#count % POOL_SIZE;
    if (query === 0) {
      const info = new Struct('VkQueryPoolCreateInfo', { queryType: VK.QUERY_TYPE_TIMESTAMP, queryCount: POOL_SIZE });
      this.#pools.push(device.create('make a clock', api.vkCreateQueryPool, api.vkDestroyQueryPool, info));
    }
    const [commands, pool] = [this.#queue.next(), this.#pools.at(-1)!.handle];
    api.vkCmdResetQueryPool(commands, pool, query, 1);
    api.vkCmdWriteTimestamp(commands, VK.PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, query);
    this.#count++;
  }
}
