// Collects what calls spend their time on. Device work is timed by the device's own clock.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Clock, Direction } from '../backends/driver.ts';
import { type Commands, Relay, type Site } from './commands.ts';
import type { RuntimeDevice } from './devices.ts';
import { type Failed, failureOf, type Steps } from './jobs.ts';
import type { Queue } from './queue.ts';

type HostActivity = 'compile' | 'serialize' | 'host';
export type Activity = HostActivity | 'kernel' | 'clear' | 'upload' | 'download';

export interface Event {
  readonly meter: Meter;
  readonly activity: Activity;
  /** Undefined for the host's work. */
  readonly place?: { readonly device: string; readonly stream: number };
  readonly bytes?: number;
  /** Groups, then threads. */
  readonly shape?: readonly number[];
  /** On the clock of `performance.now`. */
  start: number;
  ms: number;
}

class TimedCommands extends Relay {
  constructor(
    inner: Commands,
    readonly meter: Meter,
    readonly device: RuntimeDevice,
  ) {
    super(inner);
  }

  override take(bytes: number): number {
    const address = super.take(bytes);
    this.meter.hold(bytes);
    return address;
  }

  override give(address: number, bytes: number): void {
    super.give(address, bytes);
    this.meter.hold(-bytes);
  }

  override upload(address: number, source: ArrayBufferView): void {
    this.#time({ activity: 'upload', bytes: source.byteLength }, () => super.upload(address, source));
  }

  override download(target: ArrayBufferView, address: number): void {
    this.#time({ activity: 'download', bytes: target.byteLength }, () => super.download(target, address));
  }

  override copy(direction: Direction, address: number, view: ArrayBufferView): void {
    const activity = direction === 'up' ? 'upload' : 'download';
    this.#time({ activity, bytes: view.byteLength }, () => super.copy(direction, address, view));
  }

  override clear(address: number, bytes: number): void {
    this.#time({ activity: 'clear', bytes }, () => super.clear(address, bytes));
  }

  override launch(site: Site, inBackground: boolean): void {
    this.#time({ activity: 'kernel', shape: [...site.shape] }, () => super.launch(site, inBackground));
  }

  override serialize<T>(work: () => T): T {
    return this.meter.onHost('serialize', work);
  }

  #time(details: Pick<Event, 'activity' | 'bytes' | 'shape'>, command: () => void): void {
    this.meter.profiler.timeOnDevice(this.device, { ...details, meter: this.meter }, command);
  }
}

/** The account of one task or call. */
export class Meter {
  readonly devices: Set<string> = new Set();
  peakBytes = 0;
  #heldBytes = 0;

  constructor(
    readonly profiler: Profiler,
    readonly name: string,
  ) {}

  /** Notes that so many more bytes of device memory are in use. */
  hold(bytes: number): void {
    this.#heldBytes += bytes;
    this.reach(this.#heldBytes);
  }

  reach(bytes: number): void {
    this.peakBytes = Math.max(this.peakBytes, bytes);
  }

  onHost<T>(activity: HostActivity, work: () => T): T {
    const start = performance.now();
    try {
      return work();
    } finally {
      this.note(activity, start);
    }
  }

  /** Of the host's work from `start` until now. */
  note(activity: HostActivity, start: number): void {
    this.profiler.events.push({ meter: this, activity, start, ms: performance.now() - start });
  }

  /** `load` builds code, unless it `isLoaded`. */
  compiling<T>(isLoaded: boolean, load: () => T): T {
    return isLoaded ? load() : this.onHost('compile', load);
  }

  runsOn({ id, queue }: RuntimeDevice): void {
    this.devices.add(id);
    if (queue) this.profiler.queues.add(queue);
  }

  timed(device: RuntimeDevice, commands: Commands): Commands {
    return new TimedCommands(commands, this, device);
  }
}

const context = new AsyncLocalStorage<Profiler>();
let openScopes = 0;

export class Profiler {
  readonly start: number = performance.now();
  end: number | undefined;
  readonly meters: Meter[] = [];
  readonly events: Event[] = [];
  readonly queues: Set<Queue> = new Set();
  readonly #timed = new Map<Queue, { readonly clock: Clock; readonly events: Event[] }>();
  readonly #outer = Profiler.current;

  /** The one whose scope the caller is in. */
  static get current(): Profiler | undefined {
    const profiler = openScopes > 0 ? context.getStore() : undefined;
    return profiler?.end === undefined ? profiler : undefined;
  }

  /** Makes it `current` for `work` and all that follows from it, until `closeScope`. */
  openScope<T>(work: () => T): T {
    openScopes++;
    return context.run(this, work);
  }

  /** Following a context slows every promise. */
  closeScope(): void {
    if (--openScopes === 0) context.disable();
  }

  meter(name: string): Meter {
    return this.meters[this.meters.push(new Meter(this, name)) - 1];
  }

  timeOnDevice(device: RuntimeDevice, details: Omit<Event, 'start' | 'ms'>, command: () => void): void {
    const queue = device.queue!;
    if (!this.#timed.has(queue)) this.#timed.set(queue, { clock: queue.driver.clock(), events: [] });
    const { clock, events } = this.#timed.get(queue)!;
    events.push({ ...details, place: { device: device.id, stream: queue.stream }, start: performance.now(), ms: 0 });
    this.queues.add(queue);
    // The clock's pairs must stay whole.
    let failed: Failed;
    clock.time(() => (failed = failureOf(command)));
    if (failed) throw failed.error;
  }

  /** Waits for the devices, and reads their clocks. */
  *finish(): Steps {
    try {
      for (const queue of this.queues) yield queue;
      for (const { clock, events } of this.#timed.values()) this.#read(clock.read(), events);
    } finally {
      this.end = performance.now();
      for (const { clock } of this.#timed.values()) clock.dispose();
    }
    for (const meter of this.meters) this.#outer?.meters.push(meter);
    for (const event of this.events) this.#outer?.events.push(event);
  }

  /** No command starts before it is queued, and the promptest starts about then. That sets the device's clock. */
  #read(times: readonly number[], events: readonly Event[]): void {
    const offset = events.reduce((latest, { start }, at) => Math.max(latest, start - times[2 * at]), -Infinity);
    events.forEach((event, at) => {
      event.start = times[2 * at] + offset;
      event.ms = times[2 * at + 1] - times[2 * at];
      this.events.push(event);
    });
  }
}
