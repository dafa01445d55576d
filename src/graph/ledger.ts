// A plan's memory on one device. It is kept apart from the device's pool, so that a limit is exact and `close` frees it all.
import { OutOfMemoryError } from '../errors.ts';
import { Relay } from '../runtime/commands.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { formatBytes } from '../support/sizes.ts';

/** The rest is left to the driver and to other programs. */
const USABLE_SHARE = 0.8;

interface Spare {
  readonly address: number;
  readonly bytes: number;
  readonly round: number;
}

export class Ledger extends Relay {
  usedBytes = 0;
  /** Its user may set it back. */
  peakBytes = 0;
  #spares: Spare[] = [];
  #round = 0;
  #isClosed = false;

  constructor(
    readonly device: RuntimeDevice,
    readonly limit: number,
  ) {
    super(device.queue!.commands);
  }

  get freeBytes(): number {
    return Math.min(this.limit, USABLE_SHARE * this.device.limits.memory) - this.usedBytes;
  }

  /** Counts memory that is not allocated here. Negative bytes give it back. */
  charge(bytes: number): void {
    const needed = this.usedBytes + bytes;
    if (bytes > 0 && needed > this.limit) {
      throw new OutOfMemoryError(
        `The plan needs at least ${formatBytes(needed)} on ${this.device.id}, and its memoryLimit is ${formatBytes(this.limit)}. ` +
          'Raise the limit, or stream the arrays with a smaller `batch`.',
      );
    }
    this.usedBytes = needed;
    this.peakBytes = Math.max(this.peakBytes, needed);
  }

  override take(bytes: number): number {
    this.charge(bytes);
    const at = this.#spares.findLastIndex((spare) => spare.bytes === bytes);
    if (at >= 0) return this.#spares.splice(at, 1)[0].address;
    try {
      return this.#allocate(bytes);
    } catch (error) {
      this.charge(-bytes);
      throw error;
    }
  }

  override give(address: number, bytes: number): void {
    this.charge(-bytes);
    this.#spares.push({ address, bytes, round: this.#round });
    if (this.#isClosed) this.freeSpares();
  }

  /** Ends an execution, and frees what it has not used. */
  endRound(): void {
    const round = this.#round++;
    if (this.#spares.length > 0) this.freeSpares((spare) => spare.round < round);
  }

  /** Each is tried, although one may fail. */
  freeSpares(isUnwanted: (spare: Spare) => boolean = () => true): void {
    const unwanted = this.#spares.filter(isUnwanted);
    this.#spares = this.#spares.filter((spare) => !isUnwanted(spare));
    const errors: unknown[] = [];
    for (const { address } of unwanted) {
      try {
        this.device.queue!.driver.free(address);
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }

  close(): void {
    this.#isClosed = true;
    this.freeSpares();
  }

  #allocate(bytes: number): number {
    const { pool } = this.device.queue!;
    if (this.#spares.reduce((sum, spare) => sum + spare.bytes, this.usedBytes) > this.limit) this.freeSpares();
    try {
      return pool.allocate(bytes);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError) || this.#spares.length === 0) throw error;
      this.freeSpares();
      return pool.allocate(bytes);
    }
  }
}
