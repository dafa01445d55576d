// Further command queues, ordered by markers.
import type { Direction, Streams } from '../driver.ts';
import { check } from './api.ts';
import { CL_FALSE } from './constants.ts';
import type { OpenClQueue } from './queue.ts';

export class OpenClStreams implements Streams {
  /** OpenCL leaves it undefined what one queue sees of a buffer while another changes it. */
  readonly sharesAllocations: boolean = false;
  readonly #queue: OpenClQueue;
  readonly #handles: bigint[];

  constructor(queue: OpenClQueue) {
    this.#queue = queue;
    this.#handles = [queue.handle];
  }

  select(stream: number): void {
    this.#queue.selected = this.#handle(stream);
  }

  order(later: number, earlier: number): void {
    const { api } = this.#queue;
    const [waiting, awaited] = [later, earlier].map((stream) => this.#handle(stream));
    const marker = this.#queue.mark(awaited);
    // One queue may wait only for what the other has flushed.
    const status =
      api.clFlush(awaited) || api.clEnqueueBarrierWithWaitList(waiting, 1, BigUint64Array.of(marker), null);
    api.clReleaseEvent(marker);
    check(status, 'order two queues');
  }

  reaches(): boolean {
    return true;
  }

  copy(direction: Direction, address: number, view: ArrayBufferView): void {
    const { api, selected } = this.#queue;
    this.#queue.copy(direction, address, view, CL_FALSE);
    check(api.clFlush(selected), 'start a copy');
  }

  #handle(stream: number): bigint {
    return (this.#handles[stream] ??= this.#queue.newSide());
  }
}
