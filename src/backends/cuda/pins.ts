// Page-locks the large host buffers that are copied again and again, so that the device reaches them at the bus's speed.
//
// The driver knows locked memory by its address, and goes on using the old pages if that address is freed and reused.
// So a pin holds its buffer until it is released, which happens after a short idle time. JavaScript gives no notice
// of a transfer, after which the new owner may free the memory. That is harmless here, because a pin only serves its
// own buffer, which is then empty, and all other memory goes through `Staging`, on every thread.

import { usableMemory } from '../../support/host-memory.ts';
import type { Direction } from '../driver.ts';

/** Below this, a copy's fixed costs outweigh its bytes. */
const SMALLEST_BYTES = 4 * 2 ** 20;
const MEMORY_SHARE = 1 / 4;
export const IDLE_MS = 2000;
const SWEEP_MS = 250;

export interface PageLocker {
  /** Returns how to unlock it, or undefined if the driver refuses, as it does where another thread has locked it. */
  lock(buffer: ArrayBufferLike): (() => void) | undefined;
  /** Unlocking may wait for the device. */
  isBusy(): boolean;
}

/** The bytes copied each way since the buffer was last idle. */
interface Traffic extends Record<Direction, number> {
  lastCopy: number;
}

interface Pin {
  readonly bytes: number;
  readonly unlock: () => void;
  lastCopy: number;
}

export function pinningLimit(): number {
  return usableMemory() * MEMORY_SHARE;
}

/** Resizing maps and unmaps pages in place. */
function hasFixedLength(buffer: ArrayBufferLike): boolean {
  const { resizable, growable } = buffer as { resizable?: boolean; growable?: boolean };
  return !resizable && !growable;
}

export class Pins {
  readonly #locker: PageLocker;
  readonly #traffic = new WeakMap<ArrayBufferLike, Traffic>();
  readonly #pins = new Map<ArrayBufferLike, Pin>();
  #spareBytes: number;
  #timer: NodeJS.Timeout | undefined;

  constructor(locker: PageLocker, limit: number) {
    this.#locker = locker;
    this.#spareBytes = limit;
  }

  /** Notes a copy that is about to be made, and says whether its memory is pinned. */
  admit({ buffer, byteLength }: ArrayBufferView, direction: Direction, willRecur: boolean = false): boolean {
    if (buffer.byteLength < SMALLEST_BYTES) return false;
    const now = Date.now();
    const pin = this.#pins.get(buffer);
    if (pin) pin.lastCopy = now;
    // A program that never returns to the event loop gives the timer no turn.
    this.#sweep(now);
    return pin !== undefined || ((willRecur || this.#recurs(buffer, byteLength, direction, now)) && this.#pin(buffer));
  }

  /** Pinning costs about what one staged copy of the whole buffer does, so it waits until that much has been spent. */
  #recurs(buffer: ArrayBufferLike, bytes: number, direction: Direction, now: number): boolean {
    let traffic = this.#traffic.get(buffer);
    if (!traffic || now - traffic.lastCopy > IDLE_MS)
      this.#traffic.set(buffer, (traffic = { up: 0, down: 0, lastCopy: now }));
    traffic.lastCopy = now;
    traffic[direction] += bytes;
    return traffic[direction] > buffer.byteLength;
  }

  /** At the limit, the pins in use stay: evicting them would pin every array of a cycle anew in each round. */
  #pin(buffer: ArrayBufferLike): boolean {
    const bytes = buffer.byteLength;
    this.#traffic.delete(buffer);
    const unlock = bytes <= this.#spareBytes && hasFixedLength(buffer) ? this.#locker.lock(buffer) : undefined;
    if (!unlock) return false;
    this.#pins.set(buffer, { bytes, unlock, lastCopy: Date.now() });
    this.#spareBytes -= bytes;
    this.#timer ??= setInterval(() => this.#locker.isBusy() || this.#sweep(Date.now()), SWEEP_MS).unref();
    return true;
  }

  #sweep(now: number): void {
    for (const [buffer, { bytes, unlock, lastCopy }] of this.#pins) {
      if (buffer.byteLength === bytes && Math.abs(now - lastCopy) <= IDLE_MS) continue;
      unlock();
      this.#pins.delete(buffer);
      this.#spareBytes += bytes;
    }
    if (this.#pins.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
