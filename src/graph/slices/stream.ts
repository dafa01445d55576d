// Runs one device's batches of a loop. It has two sets of windows, so that while one batch computes and then comes
// back, the next one's elements arrive.
import type { Direction } from '../../backends/driver.ts';
import { hostAddress } from '../../backends/native.ts';
import type { Caller } from '../../runtime/commands.ts';
import type { Executable } from '../../runtime/executable.ts';
import type { Steps } from '../../runtime/jobs.ts';
import type { Region } from '../../runtime/span.ts';
import { HOST, type Operand } from '../order.ts';
import type { Station } from '../station.ts';
import { type Batch, bytesOf, lieApart, type Streamed } from './batches.ts';
import type { Loop } from './schedule.ts';

export interface LoopRun {
  readonly loop: Loop;
  /** With an `Operand` for each array of the graph. */
  readonly leaves: readonly unknown[];
  readonly streamed: readonly Streamed[];
  readonly caller: Caller;
  readonly signal: AbortSignal | undefined;
}

export class Stream {
  /** For each streamed array, the bytes of its largest window. */
  readonly #sizes: readonly number[];
  readonly #apart: readonly boolean[];
  readonly #sets: number[][] = [];
  readonly #isInPlace: boolean;

  constructor(
    readonly run: LoopRun,
    readonly station: Station,
    readonly batches: readonly Batch[],
  ) {
    this.#sizes = run.streamed.map((_, at) =>
      batches.reduce((most, { windows }) => Math.max(most, bytesOf(windows[at])), 0),
    );
    this.#apart = run.streamed.map(({ isWritten }, at) => !isWritten || lieApart(batches, at));
    this.#isInPlace = station.queue.driver.addressOf !== undefined;
  }

  /** Allocates the windows, and sends those of the first batch. */
  *open(): Steps {
    const { station, batches } = this;
    for (let set = 0; set < Math.min(2, batches.length) && !this.#isInPlace; set++) {
      this.#sets.push([]);
      for (const bytes of this.#sizes) this.#sets[set].push(station.ledger.take(bytes));
    }
    station.order('up', 'main');
    yield* this.#copy('up', 0);
  }

  /** Gives each batch's accumulators. */
  *compute(executable: Executable, inBackground: boolean): Steps<unknown[][]> {
    const { station, batches, run } = this;
    // Where batches write the same elements, each must find what the last has left.
    const looksAhead = this.#apart.every(Boolean);
    const results: unknown[][] = [];
    for (let number = 0; number < batches.length; number++) {
      const isLast = number === batches.length - 1;
      run.signal?.throwIfAborted();
      station.order('main', 'up');
      if (looksAhead && !isLast) yield* this.#sendAfterOthers(number + 1);
      const [inputs, regions] = this.#argumentsOf(number);
      const setting = { commands: run.caller.commandsFor(station.device), regions };
      results.push(
        (inBackground
          ? yield* executable.steps(inputs, undefined, setting)
          : executable.run(inputs, undefined, setting)) as unknown[],
      );
      station.order('down', 'main');
      yield* this.#copy('down', number);
      if (!looksAhead || isLast) yield* station.idle();
      if (!looksAhead && !isLast) yield* this.#sendAfterOthers(number + 1);
    }
    return results;
  }

  /** Copies may be under way, so the plan must wait before it goes on. */
  close(): void {
    for (const set of this.#sets) set.forEach((address, at) => this.station.ledger.give(address, this.#sizes[at]));
  }

  /** The batch before the last had the same windows. */
  #sendAfterOthers(number: number): Steps {
    this.station.order('up', 'main');
    this.station.order('up', 'down');
    return this.#copy('up', number);
  }

  #hostView(number: number, array: number): DataView {
    const { block, offset } = this.run.streamed[array].operand;
    const window = this.batches[number].windows[array];
    return block.hostView(HOST, offset + window.start, bytesOf(window));
  }

  *#copy(direction: Direction, number: number): Steps {
    if (this.#isInPlace) return;
    const { streamed, caller } = this.run;
    for (const [array, { isWritten }] of streamed.entries()) {
      const isNeeded =
        direction === 'down' ? isWritten : !(this.batches[number].windows[array].isOverwritten && this.#apart[array]);
      if (isNeeded)
        yield* this.station.copy(
          direction,
          this.#sets[number % 2][array],
          this.#hostView(number, array),
          caller,
          this.batches.length > 1,
        );
    }
  }

  #argumentsOf(number: number): [inputs: unknown[], regions: Region[]] {
    const { loop, leaves, streamed } = this.run;
    const { first, count, windows } = this.batches[number];
    const [inputs, regions]: [unknown[], Region[]] = [[...leaves, first, count], []];
    for (const { leaf, elementBytes, isWindowed } of loop.arrays) {
      const given = leaves[leaf] as Operand | ArrayBufferView;
      const array = streamed.findIndex((each) => each.leaf === leaf);
      const bytes = array >= 0 ? bytesOf(windows[array]) : ArrayBuffer.isView(given) ? given.byteLength : given.bytes;
      if (isWindowed) inputs.push((windows[array]?.start ?? 0) / elementBytes, Math.floor(bytes / elementBytes));
      if (!ArrayBuffer.isView(given))
        regions[leaf] = { address: this.#addressOf(given, number, array), byteLength: bytes };
    }
    return [inputs, regions];
  }

  #addressOf({ block, offset }: Operand, number: number, array: number): number {
    if (array < 0) return block.memoryOn(this.station.device).address + offset;
    return this.#isInPlace ? hostAddress(this.#hostView(number, array)) : this.#sets[number % 2][array];
  }
}
