// A driver's place in the thread pool. It holds at most one background launch, which everything else waits for.

import { DeviceError, OutOfMemoryError } from '../../errors.ts';
import { type Entry, PARAMETER_BYTES, type Pointer } from '../driver.ts';
import { koffi, writePointer } from '../native.ts';
import { pooledWait } from '../pooled-wait.ts';
import type { ThreadPool } from './thread-pool.ts';

export class CpuQueue {
  readonly handle: bigint;
  readonly #pool: ThreadPool;
  readonly #waitOnPoolThread: () => Promise<void>;
  #mayBeBusy = false;
  #onIdle: (() => void) | undefined;

  constructor(pool: ThreadPool, threads: number) {
    const handle = pool.open(threads);
    if (!handle) throw new OutOfMemoryError('There is no memory left to start the cpu device.');
    this.handle = handle;
    this.#pool = pool;
    this.#waitOnPoolThread = pooledWait(() => pool.waitAsync(handle));
  }

  launch(launch: bigint): void {
    this.wait();
    this.#pool.launch(launch);
  }

  launchInBackground(launch: bigint): void {
    this.wait();
    this.#mayBeBusy = this.#pool.launchInBackground(launch);
    if (!this.#mayBeBusy) throw new DeviceError('The system refused a thread for an asynchronous call.');
  }

  wait(): void {
    if (!this.#mayBeBusy) return;
    this.#pool.wait(this.handle);
    this.#mayBeBusy = false;
    this.#onIdle?.();
    this.#onIdle = undefined;
  }

  /** Calls back at once, or else from the next wait. */
  whenIdle(callback: () => void): void {
    if (this.#mayBeBusy) this.#onIdle = callback;
    else callback();
  }

  waitAsync(): Promise<void> {
    // Even when idle: a settled promise would not let the event loop turn between the slices of a copy.
    const onIdle = this.#onIdle;
    const idle = this.#waitOnPoolThread();
    return onIdle ? idle.then(() => (onIdle === this.#onIdle ? this.wait() : undefined)) : idle;
  }
}

/** The thread pool's `Launch`: four 64-bit fields, the shape, and one more that is the pool's own. */
const SHAPE_OFFSET = 32;
const LAUNCH_BYTES = SHAPE_OFFSET + 32;

export class CpuEntry implements Entry {
  readonly parameters: ArrayBuffer;
  readonly shape: Uint32Array;
  readonly #words: Uint32Array;
  readonly #queue: CpuQueue;
  readonly #launch: bigint;

  constructor(queue: CpuQueue, kernel: bigint, parameterCount: number) {
    const launch = new ArrayBuffer(LAUNCH_BYTES);
    this.parameters = new ArrayBuffer(parameterCount * PARAMETER_BYTES);
    this.shape = new Uint32Array(launch, SHAPE_OFFSET, 6).fill(1);
    this.#words = new Uint32Array(this.parameters);
    this.#queue = queue;
    this.#launch = koffi().address(launch);
    const fields = [queue.handle, kernel, koffi().address(this.parameters), BigInt(this.parameters.byteLength)];
    new BigUint64Array(launch).set(fields);
  }

  setAddress(slot: number, pointer: Pointer): void {
    writePointer(this.#words, slot, pointer);
  }

  launch(): void {
    this.#queue.launch(this.#launch);
  }

  launchInBackground(): void {
    this.#queue.launchInBackground(this.#launch);
  }
}
