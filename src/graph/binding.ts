// Fits a graph to its present arguments and captures, at each execution. What has not changed stays the same object,
// which is how layouts and replays know that they still apply.
import { Contest, type Trial } from '../api/fastest.ts';
import { StandIns } from '../api/stand-ins.ts';
import { Image } from '../heap/image.ts';
import { Graph } from '../runtime/device-graph.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { runNow } from '../runtime/jobs.ts';
import type { Meter } from '../runtime/profiler.ts';
import type { Queue } from '../runtime/queue.ts';
import { type Bound, type Call, type Declaration, fit, type Task } from './declarations.ts';
import { Layout } from './layout.ts';
import type { PlanOptions, Sizes } from './options.ts';
import { isShared } from './order.ts';
import { Placer } from './placer.ts';
import { Runner } from './runner.ts';
import { slicedFormFor, unbatchable } from './slices/sliced-task.ts';
import { Stations } from './station.ts';

export const callsIn = (bound: readonly Bound[]): Call[] => bound.filter((step) => step.kind === 'task');

/** A task that needs new fields of a device graph has it sent again, which outdates the tasks that were fitted before. */
function untilGraphsSettle<T>(fitAll: () => T): T {
  for (;;) {
    const { discarded } = Graph;
    const fitted = fitAll();
    if (Graph.discarded === discarded) return fitted;
  }
}

/** A typed array in a task's heap is copied from the host, past the plan's own copy. */
function requireArraysApart(bound: readonly Bound[]): void {
  const images = callsIn(bound).flatMap(({ name, inputs }) =>
    inputs.flatMap((image) => (image instanceof Image ? [{ name, image }] : [])),
  );
  if (images.length === 0) return;
  const arrays = bound.flatMap((step) =>
    step.kind === 'task' ? step.arrays.map(({ array }) => array) : 'array' in step ? [step.array] : [],
  );
  const culprit = images.find(({ image }) =>
    arrays.some((array) => ArrayBuffer.isView(array) && image.mayChange(array)),
  );
  if (!culprit) return;
  throw new TypeError(
    `The task '${culprit.name}' reaches a typed array of the graph through an array of objects or a linked structure. Give it the array directly.`,
  );
}

/** Builds and loads the code of each task. */
export function compileAhead(bound: readonly Bound[], { steps }: Layout): void {
  for (const step of steps) {
    if (step.kind !== 'task' || !step.devices[0].implementation) continue;
    const call = bound[step.at] as Call;
    const sliced = step.isSliced ? slicedFormFor(call) : undefined;
    if (!sliced) call.specialization.on(step.devices[0]);
    else if ('loops' in sliced) for (const loop of sliced.loops) for (const device of step.devices) loop.on(device);
  }
}

/** The queues whose turn an execution needs. It tells the device arrays where they are going. */
export function summon({ steps }: Layout, stations: Stations): Queue[] {
  const queues = new Set(stations.all.map(({ queue }) => queue));
  for (const step of steps) {
    if (step.kind !== 'task') continue;
    for (const device of step.devices) if (device.queue) queues.add(stations.on(device).queue);
    for (const { block } of step.operands.filter(isShared)) {
      for (const device of step.devices.toReversed()) block.follow(device);
      for (const queue of block.queues) queues.add(queue);
    }
  }
  return [...queues];
}

export class Binding {
  bound: readonly Bound[];
  layout: Layout;
  readonly #placer: Placer;
  readonly #contest: Contest | undefined;
  #fastest: RuntimeDevice | undefined;
  #isTimed = false;

  constructor(
    readonly graphName: string,
    public declarations: readonly Declaration[],
    options: PlanOptions,
    readonly sizes: Sizes,
    readonly stations: Stations,
  ) {
    const fitted = untilGraphsSettle(() =>
      declarations.map((step) => (step.kind === 'task' ? fit(step, undefined) : step)),
    );
    requireArraysApart(fitted);
    this.#placer = new Placer(declarations, options, callsIn(fitted));
    if (this.#placer.needsTiming) {
      if (declarations.some(({ kind }) => kind === 'host'))
        throw new TypeError("'fastest' runs a graph several times, so it takes none with host tasks. Name a device.");
      this.#contest = new Contest(options, `${this.#placer.description} ${sizes.batch} ${sizes.memoryLimit}`);
    }
    this.bound = this.#placed(fitted, undefined);
    this.layout = this.#layoutOf(this.bound, stations, undefined);
  }

  /** If it throws, nothing has changed. Unless it `races`, a plan on the fastest device stays where it is. */
  update(races: boolean, meters?: readonly (Meter | undefined)[]): void {
    const changed = untilGraphsSettle(() => this.#fitAll(meters));
    if (changed) requireArraysApart(changed);
    let [bound, fastest] = [changed ?? this.bound, this.#fastest];
    if (this.#contest && races && (changed || !this.#isTimed)) {
      const unraced = bound;
      fastest = this.#contest.winner(callsIn(bound), (device) => this.#trial(unraced, device));
      if (fastest !== this.#fastest) bound = this.#placed(bound, fastest);
    }
    if (!this.layout.suits(bound)) this.layout = this.#layoutOf(bound, this.stations, this.layout);
    this.#isTimed = races || (this.#isTimed && !changed);
    [this.bound, this.#fastest] = [bound, fastest];
  }

  /** Undefined if nothing has changed. */
  #fitAll(meters?: readonly (Meter | undefined)[]): Bound[] | undefined {
    const { declarations } = this;
    let changed: Bound[] | undefined;
    for (let at = 0; at < declarations.length; at++) {
      const [step, previous] = [declarations[at], this.bound[at]];
      const fitted = step.kind === 'task' ? this.#fit(step, previous as Call, meters?.[at]) : step;
      if (fitted !== previous) (changed ??= [...this.bound])[at] = fitted;
    }
    return changed;
  }

  #fit(task: Task, previous: Call, meter: Meter | undefined): Call {
    const [start, { lowerings }] = [meter ? performance.now() : 0, task.launcher];
    const fitted = fit(task, previous);
    const call = fitted === previous ? previous : this.#placer.place(fitted, this.#fastest);
    meter?.note(lowerings === task.launcher.lowerings ? 'serialize' : 'compile', start);
    return call;
  }

  #placed(bound: readonly Bound[], fastest: RuntimeDevice | undefined): Bound[] {
    return bound.map((step) => (step.kind === 'task' ? this.#placer.place(step, fastest) : step));
  }

  #layoutOf(bound: readonly Bound[], stations: Stations, earlier: Layout | undefined): Layout {
    const layout = new Layout(bound, this.graphName, this.sizes.batch, stations, earlier);
    for (const step of layout.steps) {
      const sliced = step.kind === 'task' && step.isSliced && slicedFormFor(bound[step.at] as Call);
      if (sliced && 'reason' in sliced) throw unbatchable(bound[step.at] as Call, sliced);
    }
    return layout;
  }

  /** The whole graph, transfers included, as a plan of its own on copies. */
  #trial(original: readonly Bound[], device: RuntimeDevice): Trial {
    const calls = callsIn(original);
    const arrays = original.flatMap((step) =>
      step.kind === 'task' ? step.inputs : 'array' in step ? [step.array] : [],
    );
    const written = new Set(
      calls.flatMap((call) => call.arrays.flatMap(({ array, isWritten }) => (isWritten ? [array] : []))),
    );
    const standIns = new StandIns(arrays, written, this.#contest!.policy === 'steady' ? device : undefined);
    const bound = this.#placed(original, device).map((step): Bound => {
      if (step.kind !== 'task') return step.kind === 'host' ? step : { ...step, array: standIns.of(step.array) };
      if (!step.devices[0].implementation) throw new TypeError('JavaScript would run on the arrays themselves.');
      const used = step.arrays.map((use) => ({ ...use, array: standIns.of(use.array) }));
      return { ...step, inputs: step.inputs.map(standIns.of), arrays: used };
    });
    const runner = new Runner(this.graphName, new Stations(this.sizes.memoryLimit));
    const layout = this.#layoutOf(bound, runner.stations, undefined);
    return {
      compile: () => compileAhead(bound, layout),
      run() {
        const queues = summon(layout, runner.stations);
        for (const queue of queues) queue.drain();
        runNow(runner.execute({ bound, layout, blocks: true, meters: undefined, signal: undefined, values: {} }));
        for (const queue of queues) queue.wait();
      },
      dispose() {
        runner.close();
        standIns.dispose();
      },
    };
  }
}
