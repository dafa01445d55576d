// Holds back the launches of tasks until something has to wait for them, and then deals them out to streams.
// Tasks that share no memory that either writes may overlap. Held-back launches can also be kept, and replayed.
import { OutOfMemoryError } from '../errors.ts';
import { type Commands, Relay, type Site } from '../runtime/commands.ts';
import type { Fallible, Queue } from '../runtime/queue.ts';

export const TASK_STREAMS = 4;
/** Well below the depth at which a driver starts to block. */
const MOST_COMMANDS = 512;

export interface Footprint {
  /** The address of the allocation that it lies in. */
  readonly allocation: number;
  readonly start: number;
  readonly end: number;
  readonly isWritten: boolean;
}

/** The commands of one task, which keep their order. */
export interface Parcel {
  readonly footprints: readonly Footprint[];
  readonly commands: (() => void)[];
  /** Gives back the scratch memory that they use. */
  readonly releases: (() => void)[];
  fallible: Fallible | undefined;
  reports: boolean;
}

/** A failure stops the launches that follow it, and all threads of a launch must agree on whether there is one. */
function conflict(a: Parcel, b: Parcel, sharesAllocations: boolean): boolean {
  if (a.fallible || b.fallible || (a.reports && b.reports)) return true;
  return a.footprints.some((x) =>
    b.footprints.some(
      (y) =>
        (x.isWritten || y.isWritten) &&
        x.allocation === y.allocation &&
        (!sharesAllocations || (x.start < y.end && y.start < x.end)),
    ),
  );
}

export interface Route {
  readonly stream: number;
  /** The other streams that it waits for. */
  readonly after: readonly number[];
}

/** A task goes on where the latest that it depends on ended a stream, and otherwise on the stream longest idle. */
export function routesOf(parcels: readonly Parcel[], sharesAllocations: boolean): Route[] {
  const routes: Route[] = [];
  const ends = Array.from({ length: TASK_STREAMS }, () => -1);
  parcels.forEach((parcel, at) => {
    const needs = [...parcels.slice(0, at).keys()].filter((each) => conflict(parcels[each], parcel, sharesAllocations));
    const stream = ends.indexOf(needs.findLast((each) => ends.includes(each)) ?? Math.min(...ends));
    ends[stream] = at;
    const after = new Set(needs.map((each) => routes[each].stream).filter((other) => other !== stream));
    routes.push({ stream, after: [...after] });
  });
  return routes;
}

/** All of it comes after the work on stream 0 so far, and before any later work there. */
export function issue(queue: Queue, parcels: readonly Parcel[], routes: readonly Route[]): void {
  const streams = queue.driver.streams!;
  const sides = new Set(routes.map(({ stream }) => stream).filter((stream) => stream > 0));
  for (const side of sides) streams.order(side, 0);
  try {
    parcels.forEach(({ commands }, at) => {
      const { stream, after } = routes[at];
      for (const other of after) streams.order(stream, other);
      queue.stream = stream;
      for (const command of commands) command();
    });
  } finally {
    queue.stream = 0;
    for (const side of sides) streams.order(0, side);
  }
}

export class Backlog extends Relay {
  /** Counts what keeps a task from being replayed: flushes and copies. */
  interruptions = 0;
  /** All that has been taken through it. */
  scratchBytes = 0;
  #parcels: Parcel[] = [];
  #footprints: readonly Footprint[] = [];
  #open: Parcel | undefined;
  #commandCount = 0;

  constructor(readonly queue: Queue) {
    super(queue.commands);
  }

  get isHalfFull(): boolean {
    return this.#commandCount >= MOST_COMMANDS / 2;
  }

  /** What follows belongs to a task that uses this memory, besides scratch of its own. */
  begin(inner: Commands, footprints: readonly Footprint[]): this {
    this.inner = inner;
    this.#footprints = footprints;
    this.#open = undefined;
    return this;
  }

  override take(bytes: number): number {
    this.scratchBytes += bytes;
    try {
      return super.take(bytes);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError) || this.#parcels.length === 0) throw error;
      this.flush();
      return super.take(bytes);
    }
  }

  override give(address: number, bytes: number): void {
    const { inner } = this;
    if (this.#open) this.#open.releases.push(() => inner.give(address, bytes));
    else inner.give(address, bytes);
  }

  /** It fills memory that nothing held back uses, so it may go ahead. */
  override upload(address: number, source: ArrayBufferView): void {
    this.interruptions++;
    super.upload(address, source);
  }

  override clear(address: number, bytes: number): void {
    const { inner } = this;
    this.#add(() => inner.clear(address, bytes));
  }

  override launch(site: Site, inBackground: boolean): void {
    const [{ inner }, copy] = [this, site.copy()];
    const parcel = this.#add(() => inner.launch(copy, inBackground));
    parcel.fallible ??= site.fallible;
    parcel.reports ||= site.reports;
    if (this.#commandCount >= MOST_COMMANDS) this.flush();
  }

  override flush(): void {
    this.interruptions++;
    if (this.#parcels.length === 0) return;
    const parcels = this.handOver();
    try {
      issue(this.queue, parcels, routesOf(parcels, this.queue.driver.streams!.sharesAllocations));
    } finally {
      for (const { releases } of parcels) for (const release of releases) release();
    }
  }

  handOver(): Parcel[] {
    const parcels = this.#parcels;
    [this.#parcels, this.#open, this.#commandCount] = [[], undefined, 0];
    return parcels;
  }

  #add(command: () => void): Parcel {
    if (!this.#open) {
      this.#open = { footprints: this.#footprints, commands: [], releases: [], fallible: undefined, reports: false };
      this.#parcels.push(this.#open);
    }
    this.#open.commands.push(command);
    this.#commandCount++;
    return this.#open;
  }
}
