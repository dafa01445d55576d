// A context of one device, with its command queue and what has to be released when a worker ends.
import { promisify } from 'node:util';
import type { Direction } from '../driver.ts';
import { ExitHooks } from '../exit-hooks.ts';
import { pooledWait } from '../pooled-wait.ts';
import { check, create, type OpenClApi } from './api.ts';
import { AddressSpace, type Block } from './buffers.ts';
import { CL_CONTEXT_PLATFORM, CL_FALSE, CL_QUEUE_PROFILING_ENABLE } from './constants.ts';
import type { Probed } from './device.ts';

export class OpenClQueue {
  readonly context: bigint;
  readonly handle: bigint;
  /** The command queue for launches, clears and copies. */
  selected: bigint;
  readonly exitHooks: ExitHooks;
  readonly addresses: AddressSpace = new AddressSpace();
  readonly mailboxes: Block[] = [];
  readonly #finishInPool: () => Promise<void>;

  constructor(
    readonly api: OpenClApi,
    readonly device: Probed,
  ) {
    const properties = BigUint64Array.of(BigInt(CL_CONTEXT_PLATFORM), device.platform, 0n);
    this.context = create('open the device', (status) =>
      api.clCreateContext(properties, 1, BigUint64Array.of(device.handle), null, null, status),
    );
    this.selected = this.handle = this.#newQueue();
    this.exitHooks = new ExitHooks(api.hooks.clFinish, this.handle);
    this.exitHooks.own(api.hooks.clReleaseContext, this.context);
    this.exitHooks.own(api.hooks.clReleaseCommandQueue, this.handle);
    const finish: (queue: bigint) => Promise<number> = promisify(api.clFinish.async);
    this.#finishInPool = pooledWait(async () => check(await finish(this.handle), 'finish queued work'));
  }

  wait(): void {
    this.#fetchMail();
    check(this.api.clFinish(this.handle), 'finish queued work');
  }

  async waitAsync(): Promise<void> {
    this.#fetchMail();
    await this.#finishInPool();
  }

  copy(direction: Direction, address: number, host: ArrayBufferView, blocks: number): void {
    const block = this.addresses.find(address);
    const enqueue = direction === 'up' ? this.api.clEnqueueWriteBuffer : this.api.clEnqueueReadBuffer;
    const status = enqueue(
      this.selected,
      block.buffer,
      blocks,
      address - block.start,
      host.byteLength,
      host,
      0,
      null,
      null,
    );
    check(status, direction === 'up' ? 'copy to the device' : 'copy from the device');
    if (direction === 'up') touch(block, Infinity);
  }

  /** An event for the present end of a command queue. The caller releases it. */
  mark(queue: bigint): bigint {
    const event = new BigUint64Array(1);
    check(this.api.clEnqueueMarkerWithWaitList(queue, 0, null, event), 'mark a queue');
    return event[0];
  }

  newSide(): bigint {
    const side = this.#newQueue();
    this.exitHooks.own(this.api.hooks.clReleaseCommandQueue, side);
    this.exitHooks.drainToo(side);
    return side;
  }

  /** Profiling cannot be switched on later. It concerns only commands that have events. */
  #newQueue(): bigint {
    return create('make a queue', (status) =>
      this.api.clCreateCommandQueue(this.context, this.device.handle, CL_QUEUE_PROFILING_ENABLE, status),
    );
  }

  /** OpenCL 1.2 has no memory that a kernel and the host may use together, so what may have changed is copied. */
  #fetchMail(): void {
    for (let at = 0; at < this.mailboxes.length; at++) {
      const { buffer, mirror } = this.mailboxes[at];
      if (!mirror?.stale) continue;
      const { stale, host } = mirror;
      check(this.api.clEnqueueReadBuffer(this.handle, buffer, CL_FALSE, 0, stale, host, 0, null, null), 'read results');
      mirror.stale = 0;
    }
  }
}

/** Notes that queued work may change a block up to that offset. */
export function touch({ mirror, bytes }: Block, end: number): void {
  if (mirror) mirror.stale = Math.max(mirror.stale, Math.min(end, bytes));
}
