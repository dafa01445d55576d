// Keeps the launches of a run of tasks whose inputs have not changed, and queues them again without running the tasks'
// host code. Where the device can, they become one graph.
import type { Capture } from '../backends/driver.ts';
import type { Block } from '../runtime/block.ts';
import { runNow } from '../runtime/jobs.ts';
import { issue, type Parcel, type Route, routesOf } from './backlog.ts';
import type { Bound, Call } from './declarations.ts';
import type { Step, TaskStep } from './order.ts';
import type { Station } from './station.ts';
import { isAtHand, runWhole, type TaskContext } from './tasks.ts';

/** A replay keeps its tasks' scratch memory. */
const MOST_SCRATCH_BYTES = 2 ** 20;

export type Values = Record<string, unknown>;

interface Effect {
  readonly wasBlank: boolean;
  isWritten: boolean;
}

class Replay {
  readonly #steps: TaskStep[] = [];
  readonly #calls: Call[] = [];
  readonly #values: unknown[] = [];
  readonly #effects = new Map<Block, Effect>();
  /** Its launches then do not look for a failure. */
  readonly #assumesHealth: boolean;
  #parcels: readonly Parcel[] = [];
  #routes: readonly Route[] = [];
  #capture: Capture | undefined;

  constructor(readonly station: Station) {
    this.#assumesHealth = !station.queue.mayHaveFailed;
  }

  get length(): number {
    return this.#steps.length;
  }

  /** Runs one more task into the backlog. */
  record(step: TaskStep, call: Call, context: TaskContext): unknown {
    for (const { block, isWritten } of step.operands) {
      if (!this.#effects.has(block)) this.#effects.set(block, { wasBlank: block.isBlank, isWritten: block.isBlank });
      this.#effects.get(block)!.isWritten ||= isWritten;
    }
    const value = runNow(runWhole(call, step.operands, context));
    this.#steps.push(step);
    this.#calls.push(call);
    this.#values.push(value);
    return value;
  }

  seal(): void {
    const { queue, backlog } = this.station;
    const streams = queue.driver.streams!;
    this.#parcels = backlog!.handOver();
    this.#routes = routesOf(this.#parcels, streams.sharesAllocations);
    if (this.#parcels.flatMap(({ commands }) => commands).length > 1)
      this.#capture = streams.capture?.(() => issue(queue, this.#parcels, this.#routes));
  }

  suits(bound: readonly Bound[]): boolean {
    const { device, queue } = this.station;
    if (this.#assumesHealth && queue.mayHaveFailed) return false;
    for (let at = 0; at < this.#steps.length; at++) if (bound[this.#steps[at].at] !== this.#calls[at]) return false;
    for (const [block, { wasBlank }] of this.#effects)
      if (!(wasBlank ? block.isBlank : block.isCurrentOn(device))) return false;
    return true;
  }

  run(values: Values): void {
    const { device, queue, backlog } = this.station;
    backlog!.flush();
    for (const { fallible } of this.#parcels) if (fallible) queue.suspect(fallible);
    for (const [block, { isWritten }] of this.#effects) if (isWritten) block.changedOn(device);
    if (this.#capture) this.#capture.launch();
    else issue(queue, this.#parcels, this.#routes);
    for (let at = 0; at < this.#calls.length; at++) values[this.#calls[at].name] = this.#values[at];
  }

  dispose(): void {
    this.#capture?.dispose();
    for (const { releases } of this.#parcels) for (const release of releases) release();
  }
}

function drawsFreshNumbers({ specialization, launcher }: Call): boolean {
  return launcher.options.seed === undefined && specialization.drawsRandomNumbers;
}

/** Those of one layout, by the position of their first step. */
export class Replays {
  readonly #replays = new Map<number, Replay>();
  /** For each step, the call that last ran there, if it did nothing but queue launches. */
  readonly #quiet: (Call | undefined)[] = [];

  constructor(readonly steps: readonly Step[]) {}

  /** Gives a function to be called with the task's value once it has run. */
  observe(position: number, call: Call, { backlog, ledger }: Station): (value: unknown) => void {
    this.#quiet[position] = undefined;
    if (!backlog) return () => undefined;
    const { interruptions, scratchBytes } = backlog;
    return (value) => {
      const mostScratch = ledger.limit === Infinity ? MOST_SCRATCH_BYTES : 0;
      const isQuiet = backlog.interruptions === interruptions && backlog.scratchBytes - scratchBytes <= mostScratch;
      if (isQuiet && Object(value) !== value) this.#quiet[position] = call;
    };
  }

  /** Runs as many steps from this one on as can be replayed, and returns their number. */
  run(position: number, bound: readonly Bound[], context: TaskContext, values: Values): number {
    const kept = this.#replays.get(position);
    if (kept?.suits(bound)) {
      kept.run(values);
      return kept.length;
    }
    this.#drop(position);
    return this.#mayJoin(position, bound) ? this.#record(position, bound, context, values) : 0;
  }

  dispose(): void {
    for (const position of this.#replays.keys()) this.#drop(position);
  }

  #mayJoin(position: number, bound: readonly Bound[]): boolean {
    const [step, call] = [this.steps[position], this.#quiet[position]];
    return (
      call !== undefined &&
      step.kind === 'task' &&
      call === bound[step.at] &&
      step.operands.every((operand) => isAtHand(operand, step.devices[0])) &&
      !drawsFreshNumbers(call)
    );
  }

  #record(first: number, bound: readonly Bound[], context: TaskContext, values: Values): number {
    const deviceAt = (position: number): unknown => (this.steps[position] as TaskStep).devices[0];
    const station = context.stations.on((this.steps[first] as TaskStep).devices[0]);
    const backlog = station.backlog!;
    backlog.flush();
    const [replay, { interruptions }] = [new Replay(station), backlog];
    // Quiet tasks never wait, so they may run as blocking ones do.
    const blocking = { ...context, caller: { ...context.caller, blocks: true } };
    let next = first;
    do {
      const call = this.#quiet[next]!;
      this.#drop(next);
      values[call.name] = replay.record(this.steps[next++] as TaskStep, call, blocking);
    } while (this.#mayJoin(next, bound) && deviceAt(next) === station.device && !backlog.isHalfFull);
    if (backlog.interruptions !== interruptions) return replay.length;
    try {
      replay.seal();
    } catch (error) {
      replay.dispose();
      throw error;
    }
    this.#replays.set(first, replay);
    replay.run(values);
    return replay.length;
  }

  #drop(position: number): void {
    this.#replays.get(position)?.dispose();
    this.#replays.delete(position);
  }
}
