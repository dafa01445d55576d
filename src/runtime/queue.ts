// One device's work, in call order: its memory, its pending asynchronous calls, and its one failure record.
import type { DeviceLimits, Driver, Entry } from '../backends/driver.ts';
import type { FailureSite } from '../ir/nodes.ts';
import { MAILBOX_OPERANDS, MAILBOX_SITE, MAILBOX_TOKEN, MAILBOX_WORDS, STATUS_BYTES } from '../ir/protocol.ts';
import type { Literal, ScalarType } from '../ir/types.ts';
import { MemoryPool } from './pool.ts';

/** An asynchronous call. It yields whenever it has to wait for the device. */
export type Steps<T = void> = Generator<void, T, void>;

interface Job {
  readonly steps: Steps<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
  next: Job | undefined;
}

/** A program whose launches may fail. */
export interface Fallible {
  readonly token: number;
  readonly failureSites: readonly FailureSite[];
  /** Whether the queue already knows that it has launches in flight. */
  suspected: boolean;
}

export class Queue {
  readonly pool: MemoryPool;
  readonly statusAddress: number;
  readonly mailboxAddress: number;
  readonly mailbox: { readonly f64: Float64Array; readonly i64: BigInt64Array; readonly u64: BigUint64Array };
  /** The first `#suspectCount` have launched since the last wait. */
  readonly #suspects: (Fallible | undefined)[] = [];
  #suspectCount = 0;
  #firstJob: Job | undefined;
  #lastJob: Job | undefined;
  #pumping = false;
  #stepsTaken = 0;
  #inBackground = 0;
  #launches = 0;

  constructor(
    readonly driver: Driver,
    { memory, arrayBytes }: DeviceLimits,
  ) {
    this.pool = new MemoryPool(driver, memory, arrayBytes);
    this.statusAddress = driver.allocate(STATUS_BYTES);
    driver.clear(this.statusAddress, STATUS_BYTES);
    const { address, bytes } = driver.mailbox(8 * MAILBOX_WORDS);
    this.mailboxAddress = address;
    this.mailbox = { f64: new Float64Array(bytes), i64: new BigInt64Array(bytes), u64: new BigUint64Array(bytes) };
  }

  get mayHaveFailed(): boolean {
    return this.#suspectCount > 0;
  }

  numberLaunch(): number {
    this.#launches = (this.#launches + 1) % 2 ** 29;
    return this.#launches + 2;
  }

  suspect(program: Fallible): void {
    if (program.suspected) return;
    program.suspected = true;
    this.#suspects[this.#suspectCount++] = program;
  }

  /** Returns whether the caller must now wait. */
  launchInBackground(entry: Entry): boolean {
    entry.launchInBackground();
    return ++this.#inBackground >= this.driver.queueDepth;
  }

  /** Blocks until the device is idle, and throws the error of any launch that failed. */
  wait(): void {
    this.driver.wait();
    this.#afterWait();
  }

  /** The same as a step of an asynchronous call. */
  *idle(): Steps {
    yield;
    this.#afterWait();
  }

  #afterWait(): void {
    this.#inBackground = 0;
    if (this.#suspectCount === 0) return;
    const { f64 } = this.mailbox;
    let culprit: Fallible | undefined;
    while (this.#suspectCount > 0) {
      const program = this.#suspects[--this.#suspectCount]!;
      this.#suspects[this.#suspectCount] = undefined;
      program.suspected = false;
      if (program.token === f64[MAILBOX_TOKEN]) culprit = program;
    }
    if (!culprit) return;
    const { failure, operandTypes } = culprit.failureSites[f64[MAILBOX_SITE]];
    const operands = operandTypes.map((type, position) => this.#word(type, MAILBOX_OPERANDS + position));
    this.driver.clear(this.mailboxAddress + 8 * MAILBOX_TOKEN, 8);
    this.driver.clear(this.statusAddress, STATUS_BYTES);
    throw failure.raise(operands);
  }

  /** Runs a call after all earlier ones, leaving the event loop free while the device works. */
  submit<T>(steps: Steps<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const job: Job = { steps, resolve, reject, next: undefined };
      if (this.#lastJob) this.#lastJob.next = job;
      this.#firstJob ??= job;
      this.#lastJob = job;
      if (!this.#pumping) void this.#pump();
    });
  }

  /** Finishes the asynchronous calls now. Whatever blocks has to do this first, to keep its place in the order. */
  drain(): void {
    if (!this.#firstJob) return;
    do this.driver.wait();
    while (this.#advance());
  }

  async #pump(): Promise<void> {
    this.#pumping = true;
    let failed: { error: unknown } | undefined;
    while (this.#advance(failed)) {
      failed = undefined;
      try {
        // If a blocking call has moved the jobs on in the meantime, the wait was for older work.
        for (let seen = -1; seen !== this.#stepsTaken;) {
          seen = this.#stepsTaken;
          // oxlint-disable-next-line no-await-in-loop
          await this.driver.waitAsync();
        }
      } catch (error) {
        failed = { error };
      }
    }
    this.#pumping = false;
  }

  /** Runs jobs until one has to wait, and returns whether one does. */
  #advance(failed?: { error: unknown }): boolean {
    for (let job = this.#firstJob; job; job = this.#firstJob, failed = undefined) {
      this.#stepsTaken++;
      try {
        const step = failed ? job.steps.throw(failed.error) : job.steps.next();
        if (!step.done) return true;
        job.resolve(step.value);
      } catch (error) {
        job.reject(error);
      }
      this.#firstJob = job.next;
      if (!job.next) this.#lastJob = undefined;
    }
    return false;
  }

  #word(type: ScalarType, index: number): Literal {
    if (type === 'i64' || type === 'u64') return this.mailbox[type][index];
    return type === 'bool' ? this.mailbox.f64[index] !== 0 : this.mailbox.f64[index];
  }
}
