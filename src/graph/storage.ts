// A stretch of the host's memory that a graph mentions, and what stands for it on the devices.
import { hostAddress } from '../backends/native.ts';
import { Block, fromPool, type Memory } from '../runtime/block.ts';
import { ALIGNMENT } from '../runtime/call-memory.ts';
import type { Caller } from '../runtime/commands.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { clearOnHost } from '../runtime/host-arrays.ts';
import type { Steps } from '../runtime/jobs.ts';
import type { Fill } from '../runtime/span.ts';
import type { Stations } from './station.ts';

/**
 * A `temporary` starts each execution as zeros, and any other as the host's elements when it is first needed. The
 * device's elements of a `lasting` one matter between executions. Those of a `mirrored` one then equal the host's, so a
 * device that shares the host's memory works in place.
 */
export type Role = 'temporary' | 'lasting' | 'mirrored' | 'copied';

export class Storage {
  readonly block: Block;
  /** The arrays whose `'first'` transfer has been made. */
  readonly snapshots: WeakSet<ArrayBufferView> = new WeakSet();
  /** For a temporary: its place in a device's arena, if it has one there. */
  findInArena: ((device: RuntimeDevice) => Memory | undefined) | undefined;
  #inPlaceOn: RuntimeDevice | undefined;

  constructor(
    readonly host: DataView,
    readonly role: Role,
    stations: Stations,
  ) {
    this.block = new Block(host.byteLength, (device, bytes) => this.#allocate(device, bytes, stations));
  }

  /** Its first byte stands so far past an aligned address. */
  get lead(): number {
    return this.host.byteOffset % ALIGNMENT;
  }

  offsetOf(view: ArrayBufferView): number {
    return view.byteOffset - this.host.byteOffset;
  }

  holds({ buffer, byteOffset, byteLength }: ArrayBufferView): boolean {
    const offset = byteOffset - this.host.byteOffset;
    return buffer === this.host.buffer && offset >= 0 && offset + byteLength <= this.block.bytes;
  }

  /** Whether that device's copy is the host's memory itself. */
  isInPlaceOn(device: RuntimeDevice): boolean {
    this.block.memoryOn(device);
    return device === this.#inPlaceOn;
  }

  /** What a blank block needs on a device with a driver, where it then counts as up to date. */
  claim(device: RuntimeDevice, isOverwritten: boolean): Fill | undefined {
    const { block } = this;
    if (!block.isBlank) return undefined;
    block.confirm(device);
    if (isOverwritten || this.isInPlaceOn(device)) return undefined;
    const view = this.role === 'temporary' ? undefined : this.host;
    return { address: block.memoryOn(device).address, bytes: block.bytes, view };
  }

  /** Gives the device its elements, from another device or from the start. */
  *provide(device: RuntimeDevice, caller: Caller): Steps {
    const { block } = this;
    if (!block.isBlank) return yield* block.bring(device, caller);
    if (this.role !== 'temporary') yield* this.send(device, this.host, caller);
    else if (device.queue) caller.commandsFor(device).clear(block.memoryOn(device).address, block.bytes);
    else clearOnHost(block.hostView(device));
    block.confirm(device);
  }

  *send(device: RuntimeDevice, view: ArrayBufferView, caller: Caller): Steps {
    if (!this.isInPlaceOn(device)) yield* this.block.write(device, this.offsetOf(view), view, caller);
  }

  /** While it is blank, the host's elements are the only ones. */
  *fetch(view: ArrayBufferView, caller: Caller): Steps {
    const { holder } = this.block;
    if (holder && !this.isInPlaceOn(holder)) yield* this.block.read(view, this.offsetOf(view), caller);
    else if (holder?.queue) yield* holder.queue.idle();
  }

  #allocate(device: RuntimeDevice, bytes: number, stations: Stations): Memory {
    const { host, lead } = this;
    const isInPlace =
      this.role === 'mirrored' && !this.#inPlaceOn && (!device.queue || device.queue.driver.worksInPlace);
    if (!device.queue) {
      if (!isInPlace) return { ...fromPool(device, lead + bytes), address: lead };
      this.#inPlaceOn = device;
      return { address: host.byteOffset, buffer: host.buffer, release: () => undefined };
    }
    const { ledger } = stations.on(device);
    if (isInPlace) {
      // A limit means the same on every device.
      ledger.charge(bytes);
      this.#inPlaceOn = device;
      return { address: hostAddress(host), release: () => ledger.charge(-bytes) };
    }
    const place = this.findInArena?.(device);
    if (place) return { ...place, address: place.address + lead };
    const allocation = ledger.take(lead + bytes);
    return { address: allocation + lead, release: () => ledger.give(allocation, lead + bytes) };
  }
}
