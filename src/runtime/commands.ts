// What calls ask of a device. A profiler, a memory limit and a plan's backlog each relay these with something added.
import type { Direction, Driver, Entry, Pointer } from '../backends/driver.ts';
import type { RuntimeDevice } from './devices.ts';
import type { MemoryPool } from './pool.ts';
import type { Fallible } from './queue.ts';

/** A kernel with a launch's arguments. It holds these itself, so that other launches of the kernel may come first. */
export class Site {
  readonly parameters: ArrayBuffer;
  readonly shape: Uint32Array = new Uint32Array(6);
  readonly #words: Uint32Array;
  readonly #entryWords: Uint32Array;
  /** By slot. */
  #pointers: { address: number }[] = [];

  constructor(
    readonly entry: Entry,
    /** Its program, if the kernel may fail. */
    readonly fallible: Fallible | undefined,
    /** Whether it writes the device's one status record or mailbox. */
    readonly reports: boolean,
  ) {
    this.#entryWords = new Uint32Array(entry.parameters);
    this.#words = new Uint32Array(this.#entryWords.length);
    this.parameters = this.#words.buffer as ArrayBuffer;
  }

  setAddress(slot: number, { address }: Pointer): void {
    (this.#pointers[slot] ??= { address }).address = address;
  }

  /** With the present arguments, for later. */
  copy(): Site {
    const copy = new Site(this.entry, this.fallible, this.reports);
    copy.#words.set(this.#words);
    copy.shape.set(this.shape);
    copy.#pointers = this.#pointers.map(({ address }) => ({ address }));
    return copy;
  }

  launch(inBackground: boolean): void {
    const { entry } = this;
    this.#entryWords.set(this.#words);
    entry.shape.set(this.shape);
    this.#pointers.forEach((pointer, slot) => entry.setAddress(slot, pointer));
    if (inBackground) entry.launchInBackground();
    else entry.launch();
  }
}

export interface Commands {
  /** Uninitialised memory. */
  take(bytes: number): number;
  give(address: number, bytes: number): void;
  upload(address: number, source: ArrayBufferView): void;
  download(target: ArrayBufferView, address: number): void;
  /** The copy of `Streams`. */
  copy(direction: Direction, address: number, view: ArrayBufferView): void;
  clear(address: number, bytes: number): void;
  launch(site: Site, inBackground: boolean): void;
  /** Converts between the host's values and the device's. */
  serialize<T>(work: () => T): T;
  /** Hands the device all that is held back. It precedes each wait. */
  flush(): void;
}

export class DirectCommands implements Commands {
  constructor(
    readonly driver: Driver,
    readonly pool: MemoryPool,
  ) {}

  take(bytes: number): number {
    return this.pool.take(bytes);
  }

  give(address: number, bytes: number): void {
    this.pool.give(address, bytes);
  }

  upload(address: number, source: ArrayBufferView): void {
    this.driver.upload(address, source);
  }

  download(target: ArrayBufferView, address: number): void {
    this.driver.download(target, address);
  }

  copy(direction: Direction, address: number, view: ArrayBufferView): void {
    this.driver.streams!.copy(direction, address, view);
  }

  clear(address: number, bytes: number): void {
    this.driver.clear(address, bytes);
  }

  launch(site: Site, inBackground: boolean): void {
    site.launch(inBackground);
  }

  serialize<T>(work: () => T): T {
    return work();
  }

  flush(): void {}
}

/** Passes on whatever a subclass does not override. */
export abstract class Relay implements Commands {
  constructor(public inner: Commands) {}

  take(bytes: number): number {
    return this.inner.take(bytes);
  }

  give(address: number, bytes: number): void {
    this.inner.give(address, bytes);
  }

  upload(address: number, source: ArrayBufferView): void {
    this.inner.upload(address, source);
  }

  download(target: ArrayBufferView, address: number): void {
    this.inner.download(target, address);
  }

  copy(direction: Direction, address: number, view: ArrayBufferView): void {
    this.inner.copy(direction, address, view);
  }

  clear(address: number, bytes: number): void {
    this.inner.clear(address, bytes);
  }

  launch(site: Site, inBackground: boolean): void {
    this.inner.launch(site, inBackground);
  }

  serialize<T>(work: () => T): T {
    return this.inner.serialize(work);
  }

  flush(): void {
    this.inner.flush();
  }
}

/** On whose behalf work is done. */
export interface Caller {
  /** Otherwise nothing may hold up the event loop. */
  readonly blocks: boolean;
  commandsFor(device: RuntimeDevice): Commands;
}

export const BLOCKING: Caller = { blocks: true, commandsFor: (device) => device.queue!.commands };
export const SUSPENDING: Caller = { ...BLOCKING, blocks: false };
