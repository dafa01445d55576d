import type { Clock } from '../driver.ts';
import { check, CU_EVENT_DEFAULT, type Out } from './api.ts';
import type { CudaQueue } from './queue.ts';

export class CudaClock implements Clock {
  readonly #queue: CudaQueue;
  readonly #events: bigint[] = [];

  constructor(queue: CudaQueue) {
    this.#queue = queue;
  }

  time(command: () => void): void {
    const { api, selected } = this.#queue;
    const [start, end] = [0, 1].map(() => this.#queue.newEvent(CU_EVENT_DEFAULT));
    this.#events.push(start, end);
    check(api, api.cuEventRecord(start, selected), 'record an event');
    command();
    check(api, api.cuEventRecord(end, selected), 'record an event');
  }

  read(): number[] {
    const { api } = this.#queue;
    const elapsed: Out<number> = [0];
    this.#queue.makeCurrent();
    return this.#events.map((event) => {
      check(api, api.cuEventElapsedTime(elapsed, this.#events[0], event), 'read an event');
      return elapsed[0];
    });
  }

  dispose(): void {
    for (const event of this.#events.splice(0)) this.#queue.api.cuEventDestroy(event);
  }
}
