// Pinned host memory, and the copies between it and the device.

import type { ExitHooks } from '../exit-hooks.ts';
import { koffi } from '../native.ts';
import {
  check,
  CU_EVENT_DISABLE_TIMING,
  CU_MEMHOSTALLOC_DEVICEMAP,
  CU_MEMHOSTREGISTER_PORTABLE,
  CUDA_ERROR_NOT_READY,
  CUDA_SUCCESS,
  type Out,
} from './api.ts';
import type { PageLocker } from './pins.ts';
import type { CudaQueue } from './queue.ts';
import type { Bus, Marker } from './staging.ts';

export class CudaBus implements Bus, PageLocker {
  readonly #queue: CudaQueue;
  readonly #exitHooks: ExitHooks;

  constructor(queue: CudaQueue, exitHooks: ExitHooks) {
    this.#queue = queue;
    this.#exitHooks = exitHooks;
  }

  /** It lasts with the driver, and kernels can address it. */
  allocate(bytes: number): ArrayBuffer {
    const { api } = this.#queue;
    const pointer: Out<bigint> = [0n];
    this.#queue.makeCurrent();
    const status = api.cuMemHostAlloc(pointer, Math.max(bytes, 1), CU_MEMHOSTALLOC_DEVICEMAP);
    check(api, status, `pin ${bytes} bytes of host memory`);
    this.#exitHooks.own(api.hooks.freeHost, pointer[0]);
    return koffi().view(pointer[0], bytes);
  }

  marker(): Marker {
    const { api, stream } = this.#queue;
    const event = this.#queue.newEvent(CU_EVENT_DISABLE_TIMING);
    this.#exitHooks.own(api.hooks.destroyEvent, event);
    return {
      place: () => check(api, api.cuEventRecord(event, stream), 'record an event'),
      wait: () => check(api, api.cuEventSynchronize(event), 'finish queued work'),
    };
  }

  send(address: number, source: ArrayBufferView): void {
    const { api, selected } = this.#queue;
    this.#queue.enter();
    check(api, api.cuMemcpyHtoDAsync(address, source, source.byteLength, selected), 'copy to the device');
  }

  fetch(target: ArrayBufferView, address: number): void {
    const { api, selected } = this.#queue;
    this.#queue.enter();
    check(api, api.cuMemcpyDtoHAsync(target, address, target.byteLength, selected), 'copy from the device');
  }

  lock(buffer: ArrayBufferLike): (() => void) | undefined {
    const { api } = this.#queue;
    const pointer = koffi().address(new DataView(buffer));
    this.#queue.makeCurrent();
    // Known to all contexts, so that none of them can lock the same addresses a second time.
    const status = api.cuMemHostRegister(pointer, buffer.byteLength, CU_MEMHOSTREGISTER_PORTABLE);
    if (status !== CUDA_SUCCESS) return undefined;
    this.#exitHooks.own(api.hooks.unregister, pointer);
    return () => {
      this.#queue.makeCurrent();
      this.#exitHooks.disown(api.hooks.unregister, pointer);
      // This may run from a timer, where nobody could catch an error. A broken device says so at the next call.
      for (const stream of this.#queue.streams) api.cuStreamSynchronize(stream);
      api.cuMemHostUnregister(pointer);
    };
  }

  isBusy(): boolean {
    const { api, streams } = this.#queue;
    return streams.some((stream) => api.cuStreamQuery(stream) === CUDA_ERROR_NOT_READY);
  }
}
