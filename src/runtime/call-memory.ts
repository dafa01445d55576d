// The arrays of one call. A host array goes to the device when a launch first needs it, unless that launch
// overwrites it, and comes back at the end if one wrote to it. The spans are reused from call to call.
import type { Pointer } from '../backends/driver.ts';
import { hostAddress } from '../backends/native.ts';
import { DeviceError, OutOfMemoryError } from '../errors.ts';
import type { Image } from '../heap/image.ts';
import type { Column } from '../heap/schema.ts';
import { packPlain, type PlainElements, unpackPlain } from '../language/plain-arrays.ts';
import { CallHeaps } from './call-heaps.ts';
import type { Commands, Site } from './commands.ts';
import type { Resident } from './device-array.ts';
import { bytesAt, hostBuffer } from './host-arrays.ts';
import type { Steps } from './jobs.ts';
import type { Queue } from './queue.ts';
import { disjoint, type Fill, type Region, Span } from './span.ts';
import { inSlices } from './transfer.ts';

/** Views keep their place within such a unit on the device, and so their alignment. */
export const ALIGNMENT = 16;

/** For a call that is part of something larger. */
export interface Setting {
  readonly commands: Commands;
  /** By the slots of the inputs that they stand for. A call that has them waits only for what it needs itself. */
  readonly regions?: readonly (Region | undefined)[];
}

export class CallMemory {
  readonly heaps: CallHeaps = new CallHeaps();
  readonly #queue: Queue;
  readonly #inPlace: boolean;
  #commands: Commands;
  #regions: Setting['regions'];
  /** The first `#count` are in use. */
  readonly #spans: Span[] = [];
  #count = 0;
  readonly #plainElements = new Map<Span, PlainElements>();

  constructor(queue: Queue) {
    this.#queue = queue;
    this.#inPlace = queue.driver.worksInPlace;
    this.#commands = queue.commands;
  }

  enter({ commands, regions }: Setting): void {
    this.#commands = commands;
    this.#regions = regions;
  }

  attach(array: ArrayBufferView | Resident, slot?: number): Span {
    const region = slot === undefined ? undefined : this.#regions?.[slot];
    const span = this.#newSpan().locate(region ?? array);
    span.source = array;
    span.region = region;
    span.ready = region ? !region.claim : span.origin === 'device' || this.#inPlace;
    span.address = span.start;
    return span;
  }

  attachPlain(array: unknown[], elements: PlainElements): Span {
    const span = this.attach(this.#commands.serialize(() => packPlain(array)));
    span.origin = 'plain';
    span.source = array;
    this.#plainElements.set(span, elements);
    return span;
  }

  /** Only the rows in use travel. */
  attachColumn(array: ArrayBufferView | Resident, slot: number, image: Image, column: Column): Span {
    const span = this.attach(array, slot);
    span.isCounters = column === image.schema.counters;
    if (span.view && !span.isCounters) span.usedBytes = () => image.usedBytes(column);
    return span;
  }

  /** An array that only passes through the call. */
  carry(array: unknown): Span {
    const span = this.#newSpan();
    span.origin = 'plain';
    span.source = array;
    return span;
  }

  /** Host arrays that overlap have to do so on the device too. To be called once all are attached. */
  joinOverlaps(): void {
    if (this.#inPlace) return;
    for (let first = 1; first < this.#count; first++) {
      for (let second = 0; second < first; second++) {
        const a = this.#spans[first];
        if (a.origin === 'host' && !disjoint(a, this.#spans[second])) return this.#makeParents();
      }
    }
  }

  allocate(bytes: number, zeroed: boolean, mayBeReturned: boolean): Span {
    const span = this.#newSpan();
    span.origin = 'made';
    span.bytes = bytes;
    span.zeroed = zeroed;
    if (mayBeReturned && this.#inPlace) {
      span.view = new DataView(hostBuffer(bytes));
      span.address = hostAddress(span.view);
      span.ready = true;
    }
    return span;
  }

  /** Frees the arrays that the kernel has made and can no longer reach, so that a loop does not pile them up. */
  keepOnly(reachable: readonly (Span | undefined)[]): void {
    for (let position = this.#count - 1; position >= 0; position--) {
      const span = this.#spans[position];
      if (span.origin !== 'made' || reachable.includes(span)) continue;
      this.#free(span);
      this.#spans[position] = this.#spans[--this.#count];
      this.#spans[this.#count] = span;
    }
  }

  /** The memory for a launch that overwrites so many of the array's first bytes. */
  use(span: Span, writes: boolean, overwrites: number): Pointer {
    if (writes) span.written = true;
    const missing = span.ready ? undefined : this.#place(span, overwrites);
    if (missing) this.#commands.upload(missing.address, missing.view!);
    return span;
  }

  /** Does the copying of `use` ahead of it, without blocking. */
  *prepare(span: Span, overwrites: number): Steps {
    const missing = span.ready ? undefined : this.#place(span, overwrites);
    if (!missing) return;
    this.#commands.flush();
    yield* inSlices(this.#queue, missing.view!, (slice, offset) =>
      this.#commands.upload(missing.address + offset, slice),
    );
  }

  launch(site: Site, inBackground: boolean): void {
    this.#commands.launch(site, inBackground);
  }

  wait(): void {
    this.#commands.flush();
    this.#queue.wait();
  }

  *idle(): Steps {
    this.#commands.flush();
    yield* this.#queue.idle();
  }

  /** Asks for the array to be on the host when the call ends. A variable may hold none. */
  export(span: Span | undefined): void {
    if (span?.origin === 'made') span.view ??= new DataView(hostBuffer(span.bytes));
  }

  /** The host's object for an exported array. */
  exported(span: Span | undefined): unknown {
    return span?.origin === 'made' ? span.view!.buffer : span?.source;
  }

  finish(): void {
    if (this.#onlyEnqueues()) return;
    this.wait();
    for (let position = 0; position < this.#count; position++) {
      const span = this.#spans[position];
      if (this.#mustDownload(span) && !span.usedBytes) this.#commands.download(span.view!, span.address);
    }
    this.#unpack();
  }

  /** The error for the caller, in a call that has heaps. The device is idle. */
  explain(error: unknown): unknown {
    if (error instanceof DeviceError && !(error instanceof OutOfMemoryError)) return error;
    return this.heaps.explain(error, () => {
      for (const span of this.#spans.slice(0, this.#count))
        if (this.#mustDownload(span) && span.isCounters) this.#commands.download(span.view!, span.address);
      this.#downloadColumns();
    });
  }

  *finishInSteps(): Steps {
    if (this.#regions && this.#onlyEnqueues()) return;
    yield* this.idle();
    for (const span of this.#spans.slice(0, this.#count)) {
      if (this.#mustDownload(span) && !span.usedBytes)
        yield* inSlices(this.#queue, span.view!, (slice, offset) =>
          this.#commands.download(slice, span.address + offset),
        );
    }
    this.#unpack();
  }

  release(): void {
    while (this.#count > 0) this.#free(this.#spans[--this.#count]);
    if (this.#plainElements.size > 0) this.#plainElements.clear();
    if (!this.heaps.isEmpty) this.heaps.release();
    this.#commands = this.#queue.commands;
    this.#regions = undefined;
  }

  /** A call that writes nothing at all is made for its result or its error. */
  #onlyEnqueues(): boolean {
    let leavesResults = false;
    for (let position = 0; position < this.#count; position++) {
      const { written, origin, view } = this.#spans[position];
      if (written && view !== undefined) return false;
      leavesResults ||= written && origin === 'device';
    }
    return leavesResults && (this.heaps.isEmpty || !this.heaps.mayReport);
  }

  #newSpan(): Span {
    return (this.#spans[this.#count++] ??= new Span());
  }

  #free(span: Span): void {
    if (span.pooled) this.#commands.give(span.address, span.bytes);
    span.reset();
  }

  #mustDownload({ written, view, pooled, parent }: Span): boolean {
    return written && view !== undefined && (pooled || parent !== undefined);
  }

  /** The counters, which tell how much of each is in use, are back by now. */
  #downloadColumns(): void {
    for (const span of this.#spans.slice(0, this.#count)) {
      const used = this.#mustDownload(span) ? span.usedBytes?.() : 0;
      if (used) this.#commands.download(bytesAt(span.view!, 0, used), span.address);
    }
  }

  #concludeHeaps(): void {
    this.#downloadColumns();
    this.#commands.serialize(() => this.heaps.conclude());
  }

  #unpack(): void {
    if (!this.heaps.isEmpty) this.#concludeHeaps();
    if (this.#plainElements.size === 0) return;
    for (const [span, elements] of this.#plainElements)
      if (span.written)
        this.#commands.serialize(() => unpackPlain(span.view as Float64Array, elements, span.source as unknown[]));
  }

  /** Gives the span an address. Returns what must be uploaded for it, if anything. */
  #place(span: Span, overwrites: number): Fill | undefined {
    const { parent, bytes, region } = span;
    if (region) {
      const fill = region.claim!(overwrites);
      span.ready = true;
      if (fill && !fill.view) this.#commands.clear(fill.address, fill.bytes);
      return fill?.view && fill;
    }
    const missing = parent && !parent.ready ? this.#place(parent, 0) : undefined;
    span.address = parent ? parent.address + (span.start - parent.start) : this.#commands.take(bytes);
    span.pooled = parent === undefined;
    span.ready = true;
    if (parent || overwrites >= bytes) return missing;
    if (span.zeroed) this.#commands.clear(span.address, bytes);
    if (span.origin === 'made') return undefined;
    const used = span.usedBytes?.();
    if (used === undefined) return span;
    return used > 0 ? { address: span.address, bytes: used, view: bytesAt(span.view!, 0, used) } : undefined;
  }

  #makeParents(): void {
    const spans = this.#spans.slice(0, this.#count).filter(({ origin, bytes }) => origin === 'host' && bytes > 0);
    const groups: { members: Span[]; end: number }[] = [];
    for (const span of spans.toSorted((a, b) => a.start - b.start)) {
      if (span.start >= (groups.at(-1)?.end ?? 0)) groups.push({ members: [], end: 0 });
      const group = groups.at(-1)!;
      group.members.push(span);
      group.end = Math.max(group.end, span.start + span.bytes);
    }
    for (const { members, end } of groups.filter((group) => group.members.length > 1)) {
      const [{ view, start }] = members;
      const lead = view!.byteOffset % ALIGNMENT;
      const parent = this.#newSpan().locate(new DataView(view!.buffer, view!.byteOffset - lead, end - start + lead));
      for (const member of members) member.parent = parent;
    }
  }
}
