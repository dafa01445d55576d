import type { Clock } from '../driver.ts';
import type { CpuQueue } from './queue.ts';

export class CpuClock implements Clock {
  readonly #queue: CpuQueue;
  readonly #times: number[] = [];

  constructor(queue: CpuQueue) {
    this.#queue = queue;
  }

  time(command: () => void): void {
    this.#queue.wait();
    const end = this.#times.push(performance.now(), NaN) - 1;
    command();
    this.#queue.whenIdle(() => (this.#times[end] = performance.now()));
  }

  read(): number[] {
    return this.#times.map((time) => time - this.#times[0]);
  }

  dispose(): void {}
}
