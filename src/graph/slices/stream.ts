// Runs one device's batches of a loop. It has two sets of buffers, so that while one batch computes and then comes
// back, the next one's elements arrive.
import type { Direction } from '../../backends/driver.ts';
import { hostAddress } from '../../backends/native.ts';
import type { Caller } from '../../runtime/commands.ts';
import type { Executable } from '../../runtime/executable.ts';
import type { Steps } from '../../runtime/jobs.ts';
import type { Region } from '../../runtime/span.ts';
import { HOST, type Operand } from '../order.ts';
import type { Station } from '../station.ts';
import { type Batch, bytesOf, type Range, type Streamed, writeApart, writtenIn } from './batches.ts';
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
  /** For each streamed block, the bytes of its largest cargo. */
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
      batches.reduce((most, { cargoes }) => Math.max(most, cargoes[at].bytes), 0),
    );
    this.#apart = run.streamed.map((_, at) => writeApart(batches, at));
    this.#isInPlace = station.queue.driver.worksInPlace;
  }

  /** Allocates the buffers, and fills those of the first batch. */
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

  /** The batch before the last had the same buffers. */
  #sendAfterOthers(number: number): Steps {
    this.station.order('up', 'main');
    this.station.order('up', 'down');
    return this.#copy('up', number);
  }

  #hostView(block: number, range: Range): DataView {
    return this.run.streamed[block][0].operand.block.hostView(HOST, range.start, bytesOf(range));
  }

  *#copy(direction: Direction, number: number): Steps {
    if (this.#isInPlace) return;
    const { station, batches, run } = this;
    for (const [block, { segments }] of batches[number].cargoes.entries()) {
      for (const segment of segments) {
        const isOverwritten = this.#apart[block] && segment.windows.every((window) => window.isOverwritten);
        for (const range of direction === 'down' ? writtenIn(segment) : isOverwritten ? [] : [segment]) {
          const address = this.#sets[number % 2][block] + segment.place + range.start - segment.start;
          yield* station.copy(direction, address, this.#hostView(block, range), run.caller, batches.length > 1);
        }
      }
    }
  }

  #argumentsOf(number: number): [inputs: unknown[], regions: Region[]] {
    const { loop, leaves } = this.run;
    const { first, count, cargoes } = this.batches[number];
    const [regions, starts]: [Region[], number[]] = [[], []];
    cargoes.forEach(({ segments }, block) => {
      for (const { windows, place, start } of segments) {
        for (const window of windows) {
          const address = this.#isInPlace
            ? hostAddress(this.#hostView(block, window))
            : this.#sets[number % 2][block] + place + window.start - start;
          regions[window.reacher.leaf] = { address, byteLength: bytesOf(window) };
          starts[window.reacher.leaf] = window.start - window.reacher.operand.offset;
        }
      }
    });
    const inputs: unknown[] = [...leaves, first, count];
    for (const { leaf, elementBytes, isWindowed } of loop.arrays) {
      const given = leaves[leaf] as Operand | ArrayBufferView;
      const { byteLength } = ArrayBuffer.isView(given) ? given : (regions[leaf] ??= this.#wholeRegion(given));
      if (isWindowed) inputs.push((starts[leaf] ?? 0) / elementBytes, Math.floor(byteLength / elementBytes));
    }
    return [inputs, regions];
  }

  #wholeRegion({ block, offset, bytes }: Operand): Region {
    return { address: block.memoryOn(this.station.device).address + offset, byteLength: bytes };
  }
}
