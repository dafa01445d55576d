// A plan's share of one device: its memory, its backlog, and its copies that run beside the launches.
import type { Direction } from '../backends/driver.ts';
import type { Caller } from '../runtime/commands.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { Steps } from '../runtime/jobs.ts';
import type { Queue } from '../runtime/queue.ts';
import { download, upload } from '../runtime/transfer.ts';
import { Backlog, TASK_STREAMS } from './backlog.ts';
import { Ledger } from './ledger.ts';

const STREAMS = { main: 0, up: TASK_STREAMS, down: TASK_STREAMS + 1 };

export class Station {
  readonly queue: Queue;
  readonly ledger: Ledger;
  /** Undefined where the device has no streams. */
  readonly backlog: Backlog | undefined;
  /** Whether copies that use the host's memory have been queued since the last `join`. */
  #isCopying = false;

  constructor(
    readonly device: RuntimeDevice,
    memoryLimit: number,
  ) {
    this.queue = device.queue!;
    this.ledger = new Ledger(device, memoryLimit);
    this.backlog = this.queue.driver.streams && new Backlog(this.queue);
  }

  /** Holds back one stream's further work until another's present work is done. */
  order(later: keyof typeof STREAMS, earlier: keyof typeof STREAMS): void {
    this.queue.driver.streams?.order(STREAMS[later], STREAMS[earlier]);
  }

  /** Copies on the direction's own stream if the device can, and otherwise in order. `recurs` is as for `reaches`. */
  *copy(direction: Direction, address: number, view: ArrayBufferView, caller: Caller, recurs: boolean): Steps {
    const { queue, device } = this;
    if (view.byteLength === 0) return;
    if (!queue.driver.streams?.reaches(view, direction, recurs)) {
      this.join();
      return yield* direction === 'up'
        ? upload(device, caller, address, view)
        : download(device, caller, view, address);
    }
    this.#isCopying = true;
    queue.stream = STREAMS[direction];
    try {
      caller.commandsFor(device).copy(direction, address, view);
    } finally {
      queue.stream = STREAMS.main;
    }
  }

  /** Puts all its work into the main stream's order, so that a wait covers it. */
  join(): void {
    try {
      this.backlog?.flush();
    } finally {
      if (this.#isCopying) for (const side of ['up', 'down'] as const) this.order('main', side);
      this.#isCopying = false;
    }
  }

  /** Waits for all its work, and throws the error of any launch that failed. */
  *idle(): Steps {
    try {
      this.join();
    } finally {
      yield* this.queue.idle();
    }
  }
}

export class Stations {
  /** In order of first use. */
  readonly all: Station[] = [];

  constructor(readonly memoryLimit: number) {}

  on(device: RuntimeDevice): Station {
    for (const station of this.all) if (station.device === device) return station;
    return this.all[this.all.push(new Station(device, this.memoryLimit)) - 1];
  }

  flush(): void {
    for (const { backlog } of this.all) backlog?.flush();
  }
}
