// Keeps freed device memory for reuse, because a driver's own allocation is slow and its free waits for the queue.
// A block is handed out again at once: work on it is queued behind whatever still uses it.

import type { Driver } from '../backends/driver.ts';
import { OutOfMemoryError } from '../errors.ts';

const SMALLEST_BLOCK = 256;
const MEBIBYTE = 2 ** 20;
const HUGE_BLOCK = 64 * MEBIBYTE;
/** Every class's size is a multiple of this. */
const GRANULE = SMALLEST_BLOCK / 8;
const IDLE_SHARE = 1 / 4;

interface SizeClass {
  readonly size: number;
  /** The first `count` are idle. Popping would let V8 shrink the array, and allocate to grow it again. */
  readonly addresses: number[];
  count: number;
  lastGiven: number;
}

export class MemoryPool {
  readonly #driver: Driver;
  readonly #idleLimit: number;
  readonly #arrayBytes: number;
  /** By size in granules, which V8 holds as a small integer. */
  readonly #classes = new Map<number, SizeClass>();
  #idleBytes = 0;
  #gives = 0;

  constructor(driver: Driver, deviceMemory: number, arrayBytes: number = deviceMemory) {
    this.#arrayBytes = arrayBytes;
    this.#driver = driver;
    this.#idleLimit = deviceMemory * IDLE_SHARE;
  }

  /** Uninitialised memory of at least `bytes`, which may be 0. */
  take(bytes: number): number {
    const size = this.#blockSize(bytes);
    const sizeClass = this.#classes.get(size / GRANULE);
    if (sizeClass !== undefined && sizeClass.count > 0) return this.#pop(sizeClass);
    return this.allocate(size);
  }

  /** A block of the driver's own, for which idle ones make room. */
  allocate(bytes: number): number {
    try {
      return this.#driver.allocate(bytes);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError) || this.#idleBytes === 0) throw error;
      this.#shrinkTo(0);
      return this.#driver.allocate(bytes);
    }
  }

  /** Like `give`, but only a small block is kept. */
  discard(address: number, bytes: number): void {
    if (bytes < MEBIBYTE) this.give(address, bytes);
    else this.#driver.free(address);
  }

  /** Returns a block, with the `bytes` that it was taken with. Queued work may still be using it. */
  give(address: number, bytes: number): void {
    const size = this.#blockSize(bytes);
    if (size > this.#idleLimit) {
      this.#driver.free(address);
      return;
    }
    if (this.#idleBytes + size > this.#idleLimit) this.#shrinkTo(this.#idleLimit - size);
    let sizeClass = this.#classes.get(size / GRANULE);
    if (sizeClass === undefined) {
      sizeClass = { size, addresses: [], count: 0, lastGiven: 0 };
      this.#classes.set(size / GRANULE, sizeClass);
    }
    sizeClass.addresses[sizeClass.count++] = address;
    sizeClass.lastGiven = ++this.#gives;
    this.#idleBytes += size;
  }

  /** Sizes come in 8 steps to each doubling, and huge ones in 64. */
  #blockSize(bytes: number): number {
    if (bytes <= SMALLEST_BLOCK) return SMALLEST_BLOCK;
    // A block too large to keep gains nothing from rounding, and might no longer fit.
    if (!(bytes <= Math.max(this.#idleLimit, HUGE_BLOCK))) return bytes;
    const size = bytes <= HUGE_BLOCK ? roundUp(bytes, 3) : roundUp(Math.ceil(bytes / MEBIBYTE), 6) * MEBIBYTE;
    // Nor may rounding take an array past the most that the device allows.
    return Math.max(Math.min(size, this.#arrayBytes), bytes);
  }

  #pop(sizeClass: SizeClass): number {
    this.#idleBytes -= sizeClass.size;
    return sizeClass.addresses[--sizeClass.count];
  }

  /** Frees idle blocks, starting with the sizes that have gone unused the longest. */
  #shrinkTo(idleBytes: number): void {
    for (const sizeClass of [...this.#classes.values()].toSorted((a, b) => a.lastGiven - b.lastGiven)) {
      while (sizeClass.count > 0 && this.#idleBytes > idleBytes) this.#driver.free(this.#pop(sizeClass));
    }
  }
}

/** Rounds up to a number that has `bits` significant bits after its leading one. */
function roundUp(value: number, bits: number): number {
  const mask = (1 << (31 - Math.clz32(value - 1) - bits)) - 1;
  return (value + mask) & ~mask;
}
