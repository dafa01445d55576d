// An opened device, the objects made on it, and its end.

import { isMainThread } from 'node:worker_threads';
import { DeviceError } from '../../errors.ts';
import { ExitHooks } from '../exit-hooks.ts';
import { handleFrom, type VulkanApi, vulkanError } from './api.ts';
import { ERRORS, VK } from './constants.ts';
import type { PhysicalDevice } from './physical-device.ts';

type Create = (device: bigint, info: DataView, allocator: null, out: BigUint64Array) => number;
type Destroy = (device: bigint, object: bigint, allocator: null) => void;

/** An object that lasts until it is destroyed, or its device is closed. */
export interface Owned {
  readonly handle: bigint;
  readonly destroy: Destroy;
}

export class LogicalDevice {
  readonly api: VulkanApi;
  readonly handle: bigint;
  readonly #owned = new Set<Owned>();
  readonly #exitHooks: ExitHooks;
  #failure: DeviceError | undefined;

  constructor(readonly physical: PhysicalDevice) {
    const { api } = physical;
    this.api = api;
    this.handle = handleFrom('open the device', (out) =>
      api.vkCreateDevice(physical.handle, physical.createInfo(), null, out),
    );
    this.#exitHooks = new ExitHooks(api.waitIdleHook, this.handle);
  }

  get failed(): boolean {
    return this.#failure !== undefined;
  }

  assertUsable(): void {
    if (this.#failure) throw this.#failure;
  }

  /** For calls whose failure loses queued work. Nothing that follows could be trusted, so it fails in the same way. */
  checkVital(status: number, action: string): void {
    if (status < VK.SUCCESS) throw (this.#failure ??= vulkanError(status, action));
  }

  create(action: string, create: Create, destroy: Destroy, info: DataView): Owned {
    return this.own(action, destroy, (out) => create(this.handle, info, null, out));
  }

  own(action: string, destroy: Destroy, create: (out: BigUint64Array) => number): Owned {
    this.assertUsable();
    const handle = handleFrom(action, (out) => {
      const status = create(out);
      if (status === ERRORS.VK_ERROR_DEVICE_LOST) this.checkVital(status, action);
      return status;
    });
    const owned = { handle, destroy };
    this.#owned.add(owned);
    return owned;
  }

  /** No queued work may be using it. */
  destroy(owned: Owned): void {
    if (this.#owned.delete(owned)) owned.destroy(this.handle, owned.handle, null);
  }

  /** The device must be idle. The main thread leaves this to the system. */
  close(): void {
    if (isMainThread) return;
    this.#failure = new DeviceError('The vulkan device is closed, because this worker is ending.');
    for (const owned of [...this.#owned].toReversed()) this.destroy(owned);
    this.#exitHooks.cancel();
    this.api.vkDestroyDevice(this.handle, null);
  }
}
