// Sets a kernel's arguments, and queues it.
import { describeShape } from '../driver.ts';
import { koffi, writeUint64 } from '../native.ts';
import { openClError } from './api.ts';
import { POINTER_BYTES } from './arguments.ts';
import { CL_SUCCESS } from './constants.ts';
import type { OpenClQueue } from './queue.ts';

export class Launcher {
  /** Six size_t: all the threads along each axis, then those of a group. */
  readonly #sizes = new Uint32Array(12);
  readonly #buffer = new BigUint64Array(1);
  readonly #globalSizes: bigint = koffi().address(this.#sizes);
  readonly #localSizes: bigint = koffi().address(this.#sizes.subarray(6));
  readonly #bufferAddress: bigint = koffi().address(this.#buffer);

  constructor(
    readonly queue: OpenClQueue,
    readonly kernel: bigint,
    readonly name: string,
  ) {}

  set(index: number, bytes: number, value: bigint | null): void {
    const status = this.queue.api.clSetKernelArg(this.kernel, index, bytes, value);
    if (status !== CL_SUCCESS) throw openClError(status, `set argument ${index} of ${this.name}`);
  }

  setBuffer(index: number, buffer: bigint): void {
    this.#buffer[0] = buffer;
    this.set(index, POINTER_BYTES, this.#bufferAddress);
  }

  enqueue(shape: Uint32Array): void {
    const { api, selected: queue } = this.queue;
    for (let axis = 0; axis < 3; axis++) {
      writeUint64(this.#sizes, axis, shape[axis] * shape[3 + axis]);
      writeUint64(this.#sizes, 3 + axis, shape[3 + axis]);
    }
    // Without the flush, a driver may hold the work back until the next wait.
    const status =
      api.clEnqueueNDRangeKernel(queue, this.kernel, 3, null, this.#globalSizes, this.#localSizes, 0, null, null) ||
      api.clFlush(queue);
    if (status !== CL_SUCCESS) throw openClError(status, `launch ${this.name} with ${describeShape(shape)}`);
  }
}
