import type { Clock } from '../driver.ts';
import { check, query } from './api.ts';
import { CL_PROFILING_COMMAND_END } from './constants.ts';
import type { OpenClQueue } from './queue.ts';

export class OpenClClock implements Clock {
  readonly #queue: OpenClQueue;
  readonly #markers: bigint[] = [];

  constructor(queue: OpenClQueue) {
    this.#queue = queue;
  }

  time(command: () => void): void {
    const { api, selected } = this.#queue;
    this.#markers.push(this.#queue.mark(selected));
    command();
    this.#markers.push(this.#queue.mark(selected));
    check(api.clFlush(selected), 'time a command');
  }

  read(): number[] {
    const { api } = this.#queue;
    const nanoseconds = this.#markers.map((marker) =>
      query('read a time', (...value) =>
        api.clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, ...value),
      ).readBigUInt64LE(),
    );
    return nanoseconds.map((time) => Number(time - nanoseconds[0]) / 1e6);
  }

  dispose(): void {
    for (const marker of this.#markers.splice(0)) this.#queue.api.clReleaseEvent(marker);
  }
}
