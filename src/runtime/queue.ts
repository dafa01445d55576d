// One device's work, in call order: its memory, its pending asynchronous calls, and its one failure record.
import type { DeviceLimits, Driver } from '../backends/driver.ts';
import type { FailureSite } from '../ir/nodes.ts';
import { MAILBOX_OPERANDS, MAILBOX_SITE, MAILBOX_TOKEN, MAILBOX_WORDS, STATUS_BYTES } from '../ir/protocol.ts';
import type { Literal, ScalarType } from '../ir/types.ts';
import { type Commands, DirectCommands } from './commands.ts';
import { finishJobs, Line, type Steps } from './jobs.ts';
import { MemoryPool } from './pool.ts';

/** A program whose launches may fail. */
export interface Fallible {
  readonly token: number;
  readonly failureSites: readonly FailureSite[];
  /** Whether the queue already knows that it has launches in flight. */
  suspected: boolean;
}

export class Queue {
  readonly pool: MemoryPool;
  readonly commands: Commands;
  readonly line: Line = new Line();
  readonly statusAddress: number;
  readonly mailboxAddress: number;
  readonly mailbox: { readonly f64: Float64Array; readonly i64: BigInt64Array; readonly u64: BigUint64Array };
  /** The first `#suspectCount` have launched since the last wait. */
  readonly #suspects: (Fallible | undefined)[] = [];
  #suspectCount = 0;
  #inBackground = 0;
  #launches = 0;
  #stream = 0;

  constructor(
    readonly driver: Driver,
    { memory, arrayBytes }: DeviceLimits,
  ) {
    this.pool = new MemoryPool(driver, memory, arrayBytes);
    this.commands = new DirectCommands(driver, this.pool);
    this.statusAddress = driver.allocate(STATUS_BYTES);
    driver.clear(this.statusAddress, STATUS_BYTES);
    const { address, bytes } = driver.mailbox(8 * MAILBOX_WORDS);
    this.mailboxAddress = address;
    this.mailbox = { f64: new Float64Array(bytes), i64: new BigInt64Array(bytes), u64: new BigUint64Array(bytes) };
  }

  get mayHaveFailed(): boolean {
    return this.#suspectCount > 0;
  }

  /** The selected one of the driver's `streams`. */
  get stream(): number {
    return this.#stream;
  }

  set stream(stream: number) {
    if (stream !== this.#stream) this.driver.streams!.select(stream);
    this.#stream = stream;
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

  /** Notes a launch in the background, and returns whether the caller must now wait. */
  countLaunch(): boolean {
    return ++this.#inBackground >= this.driver.queueDepth;
  }

  /** Blocks until the device is idle, and throws the error of any launch that failed. */
  wait(): void {
    this.driver.wait();
    this.#afterWait();
  }

  /** The same as a step of an asynchronous call. */
  *idle(): Steps {
    yield this;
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

  /** Finishes the asynchronous calls now. Whatever blocks has to do this first, to keep its place in the order. */
  drain(): void {
    if (this.line.head) finishJobs(this);
  }

  #word(type: ScalarType, index: number): Literal {
    if (type === 'i64' || type === 'u64') return this.mailbox[type][index];
    return type === 'bool' ? this.mailbox.f64[index] !== 0 : this.mailbox.f64[index];
  }
}
