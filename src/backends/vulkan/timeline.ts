// Numbers a queue's submissions from 1, and waits for them. A timeline semaphore is never reset, so a pool thread and
// the JavaScript thread can wait on it together.

import { promisify } from 'node:util';
import { writeUint64 } from '../native.ts';
import { ERRORS, VK } from './constants.ts';
import type { LogicalDevice } from './logical-device.ts';
import { Struct } from './struct.ts';

const FOREVER = 2n ** 64n - 1n;
/** Waking from a driver's sleep takes longer than a short kernel does. */
const SPIN_MS = 2;
const FINISH = 'finish queued work';

export class Timeline {
  /** The number of the latest submission. */
  submitted: number = 0;
  /** Whether a pool thread may be using the semaphore. */
  isAwaited: boolean = false;
  readonly #device: LogicalDevice;
  readonly #spins: boolean;
  readonly #queue: bigint;
  readonly #semaphore: bigint;
  readonly #value = new Uint32Array(2);
  readonly #commands = new BigUint64Array(1);
  readonly #submitInfo: Struct<'VkSubmitInfo'>;
  readonly #waitInfo: Struct<'VkSemaphoreWaitInfo'>;
  readonly #backgroundValue = new Uint32Array(2);
  readonly #backgroundInfo: Struct<'VkSemaphoreWaitInfo'>;
  readonly #waitOnPool: (device: bigint, info: DataView, nanoseconds: bigint) => Promise<number>;
  #completed = 0;

  /** Spinning would take a core from a device that is the processor. */
  constructor(device: LogicalDevice, spins: boolean) {
    const { api } = device;
    const queue = new BigUint64Array(1);
    api.vkGetDeviceQueue(device.handle, device.physical.queueFamily, 0, queue);
    const info = new Struct('VkSemaphoreCreateInfo').chain(
      new Struct('VkSemaphoreTypeCreateInfo', { semaphoreType: VK.SEMAPHORE_TYPE_TIMELINE }),
    );
    this.#device = device;
    this.#spins = spins;
    this.#queue = queue[0];
    this.#semaphore = device.create('make a semaphore', api.vkCreateSemaphore, api.vkDestroySemaphore, info).handle;
    this.#waitInfo = this.#waitInfoFor(this.#value);
    this.#backgroundInfo = this.#waitInfoFor(this.#backgroundValue);
    this.#waitOnPool = promisify(api.vkWaitSemaphores.async);
    this.#submitInfo = new Struct('VkSubmitInfo', {
      commandBufferCount: 1,
      pCommandBuffers: this.#commands,
      signalSemaphoreCount: 1,
      pSignalSemaphores: BigUint64Array.of(this.#semaphore),
    }).chain(
      new Struct('VkTimelineSemaphoreSubmitInfo', {
        signalSemaphoreValueCount: 1,
        pSignalSemaphoreValues: this.#value,
      }),
    );
  }

  submit(commands: bigint): void {
    const device = this.#device;
    this.#commands[0] = commands;
    writeUint64(this.#value, 0, this.submitted + 1);
    device.checkVital(device.api.vkQueueSubmit(this.#queue, 1, this.#submitInfo, 0n), 'submit work');
    this.submitted++;
  }

  hasReached(ticket: number): boolean {
    const device = this.#device;
    device.assertUsable();
    if (ticket <= this.#completed) return true;
    device.checkVital(device.api.vkGetSemaphoreCounterValue(device.handle, this.#semaphore, this.#value), FINISH);
    const value = this.#value[0] + this.#value[1] * 2 ** 32;
    // Some drivers wake waiters on a lost device by signalling the largest value.
    if (value > this.submitted) device.checkVital(ERRORS.VK_ERROR_DEVICE_LOST, FINISH);
    this.#completed = value;
    return ticket <= value;
  }

  /** Returns false only if the time runs out. */
  waitFor(ticket: number, nanoseconds: bigint = FOREVER): boolean {
    if (this.hasReached(ticket)) return true;
    if (this.#spins) {
      for (const end = performance.now() + SPIN_MS; performance.now() < end;) if (this.hasReached(ticket)) return true;
    }
    const device = this.#device;
    writeUint64(this.#value, 0, ticket);
    device.checkVital(device.api.vkWaitSemaphores(device.handle, this.#waitInfo, nanoseconds), FINISH);
    return this.hasReached(ticket);
  }

  /** One at a time. */
  async waitInBackground(ticket: number): Promise<void> {
    const device = this.#device;
    device.assertUsable();
    writeUint64(this.#backgroundValue, 0, ticket);
    this.isAwaited = true;
    try {
      device.checkVital(await this.#waitOnPool(device.handle, this.#backgroundInfo, FOREVER), FINISH);
    } finally {
      this.isAwaited = false;
    }
    this.hasReached(ticket);
  }

  #waitInfoFor(value: Uint32Array): Struct<'VkSemaphoreWaitInfo'> {
    return new Struct('VkSemaphoreWaitInfo', {
      semaphoreCount: 1,
      pSemaphores: BigUint64Array.of(this.#semaphore),
      pValues: value,
    });
  }
}
