// Executes a plan's layouts, and owns their memory. Whoever calls it has the turn of the plan's devices.
import { changesObjects } from '../runtime/call-heaps.ts';
import type { TypedArray } from '../language/arrays.ts';
import { BLOCKING, type Caller, SUSPENDING } from '../runtime/commands.ts';
import type { Steps } from '../runtime/jobs.ts';
import type { Meter } from '../runtime/profiler.ts';
import { type Bound, type Call, fit, haveSameArrays, type HostTask } from './declarations.ts';
import type { Layout } from './layout.ts';
import { type Download, HOST, type Step, type TaskStep, type Upload } from './order.ts';
import { Replays, type Values } from './replays.ts';
import { runSliced } from './slices/sliced-task.ts';
import type { Stations } from './station.ts';
import type { Storage } from './storage.ts';
import { runWhole, type TaskContext } from './tasks.ts';

/** A driver may queue without limit, so at most so many executions pass without a wait. */
const MOST_UNAWAITED = 64;

export interface Execution {
  readonly bound: readonly Bound[];
  readonly layout: Layout;
  readonly blocks: boolean;
  /** By the places of their tasks among the graph's steps. */
  readonly meters: readonly (Meter | undefined)[] | undefined;
  readonly signal: AbortSignal | undefined;
  /** To be filled in. */
  readonly values: Values;
}

const isUploadBeside = (step: Step): step is Upload => step.kind === 'upload' && step.isBeside;

/** Fits the tasks after a host task again, or after one that changes objects, since they may now capture other values. */
function refit(bound: readonly Bound[], done: number): Bound[] {
  const end = bound.findIndex(({ kind }, at) => at > done && kind === 'host');
  return bound.map((step, at) => {
    if (step.kind !== 'task' || at <= done || (end >= 0 && at > end)) return step;
    const call = fit(step, step);
    if (call === step) return step;
    if (haveSameArrays(call, step)) return { ...call, devices: step.devices };
    throw new TypeError(
      `${bound[done].kind === 'host' ? 'A host' : 'An earlier'} task has changed which arrays the task '${step.name}' uses. Change them between executions.`,
    );
  });
}

export class Runner {
  layout: Layout | undefined;
  isInHostTask = false;
  /** Set by a host task that disposes of the plan. */
  isDoomed = false;
  #replays: Replays = new Replays([]);
  #unawaited = 0;
  readonly #callers: Readonly<Record<'true' | 'false', Caller>>;

  constructor(
    readonly graphName: string,
    readonly stations: Stations,
  ) {
    const commandsFor: Caller['commandsFor'] = (device) => stations.on(device).ledger;
    this.#callers = { true: { ...BLOCKING, commandsFor }, false: { ...SUSPENDING, commandsFor } };
  }

  callerFor(blocks: boolean, meter?: Meter): Caller {
    const plain = this.#callers[`${blocks}`];
    return meter ? { blocks, commandsFor: (device) => meter.timed(device, plain.commandsFor(device)) } : plain;
  }

  /** Frees what only the last layout had, and allocates what this one is sure to need. */
  *adopt(layout: Layout, caller: Caller): Steps {
    const earlier = this.layout;
    if (layout === earlier) return;
    const dropped = earlier?.storages.filter((storage) => !layout.names.has(storage)) ?? [];
    for (const old of dropped) yield* this.#bequeath(old, earlier!, layout, caller);
    this.#release(dropped);
    [this.layout, this.#replays] = [layout, new Replays(layout.steps)];
    for (const storage of layout.storages) for (const device of layout.homesOf(storage)) storage.block.memoryOn(device);
    for (const { ledger } of this.stations.all) ledger.freeSpares();
  }

  *execute(execution: Execution): Steps {
    const { layout, blocks, meters } = execution;
    const { stations } = this;
    if (this.isDoomed) throw this.disposedError();
    try {
      if (layout !== this.layout) yield* this.adopt(layout, this.callerFor(blocks));
      // The error of an earlier call comes first.
      for (const { queue } of stations.all) if (queue.mayHaveFailed) yield* queue.idle();
      for (const { block } of layout.temporaries) block.forget();
      const usesHost = yield* this.#takeSteps(execution);
      stations.flush();
      const mayHaveFailed = stations.all.some(({ queue }) => queue.mayHaveFailed);
      if (usesHost || mayHaveFailed || !blocks || meters || ++this.#unawaited >= MOST_UNAWAITED) yield* this.#idle();
      for (const { ledger } of stations.all) ledger.endRound();
    } catch (error) {
      // An error on a device came first, and must not be left for the next call.
      yield* this.#idle();
      throw error;
    } finally {
      if (this.isDoomed) this.close();
    }
  }

  close(): void {
    this.isDoomed = true;
    this.#release(this.layout?.storages ?? []);
    this.layout = undefined;
    for (const { ledger } of this.stations.all) ledger.close();
  }

  disposedError(): TypeError {
    return new TypeError(`The plan of the graph '${this.graphName}' has been disposed.`);
  }

  /** Returns whether the host's arrays may be in use until the next wait. */
  *#takeSteps({ layout, bound, blocks, meters, signal, values }: Execution): Steps<boolean> {
    const { stations } = this;
    const plain: TaskContext = { stations, caller: this.callerFor(blocks), meter: undefined, signal };
    let usesHost = false;
    this.#beginStage(layout);
    for (let position = 0; position < layout.steps.length;) {
      signal?.throwIfAborted();
      const step = layout.steps[position];
      const meter = meters?.[step.at];
      const replayed = step.kind === 'task' && !meter ? this.#replays.run(position, bound, plain, values) : 0;
      position += replayed;
      if (replayed > 0) continue;

      const context = meter ? { ...plain, meter, caller: this.callerFor(blocks, meter) } : plain;
      if (meter) for (const { ledger } of stations.all) ledger.peakBytes = ledger.usedBytes;
      const task = bound[step.at] as Call | HostTask;
      if (step.kind === 'upload') yield* this.#upload(step, context.caller);
      else if (step.kind === 'download') yield* this.#download(step, context.caller);
      else if (step.kind === 'task') {
        values[task.name] = yield* this.#task(step, position, task as Call, layout, context);
        if (changesObjects((task as Call).inputs)) bound = refit(bound, step.at);
      } else {
        values[task.name] = yield* this.#hostTask(task as HostTask, blocks, meter);
        bound = refit(bound, step.at);
        this.#beginStage(layout);
      }
      meter?.reach(stations.all.reduce((sum, { ledger }) => sum + ledger.peakBytes, 0));
      usesHost ||= 'isBeside' in step && step.isBeside;
      position++;
    }
    return usesHost;
  }

  /** Uploads that run beside tasks still follow whatever came before them all. */
  #beginStage({ steps }: Layout): void {
    if (!steps.some(isUploadBeside)) return;
    for (const device of new Set(steps.filter(isUploadBeside).map(({ targets }) => targets[0])))
      this.stations.on(device).order('up', 'main');
  }

  *#upload({ storage, array, mode, targets, isBeside }: Upload, caller: Caller): Steps {
    const { block } = storage;
    if (mode === 'first' && storage.snapshots.has(array)) return;
    this.stations.flush();
    if (array.byteLength < block.bytes) for (const device of targets) yield* storage.provide(device, caller);
    if (isBeside && !storage.isInPlaceOn(targets[0])) {
      const station = this.stations.on(targets[0]);
      yield* station.copy('up', block.memoryOn(targets[0]).address, array, caller, false);
      station.order('main', 'up');
    } else for (const device of targets) yield* storage.send(device, array, caller);
    block.forget();
    for (const device of targets) block.confirm(device);
    if (mode === 'first') storage.snapshots.add(array);
  }

  *#download({ storage, array, isBeside }: Download, caller: Caller): Steps {
    const { holder } = storage.block;
    this.stations.flush();
    if (!isBeside || !holder?.queue || storage.isInPlaceOn(holder)) return yield* storage.fetch(array, caller);
    const station = this.stations.on(holder);
    station.order('down', 'main');
    return yield* station.copy(
      'down',
      storage.block.memoryOn(holder).address + storage.offsetOf(array),
      array,
      caller,
      false,
    );
  }

  *#task(step: TaskStep, position: number, call: Call, { batch }: Layout, context: TaskContext): Steps<unknown> {
    const { operands, devices, isSliced } = step;
    for (const device of devices) context.meter?.runsOn(device);
    if (isSliced) return yield* runSliced(call, operands, batch, context);
    const observed = devices[0].queue && this.#replays.observe(position, call, this.stations.on(devices[0]));
    const value = yield* runWhole(call, operands, context);
    observed?.(value);
    return value;
  }

  *#hostTask({ name, fn, args }: HostTask, blocks: boolean, meter: Meter | undefined): Steps<unknown> {
    yield* this.#idle();
    let value: unknown;
    this.isInHostTask = true;
    try {
      value = meter ? meter.onHost('host', () => fn(...args)) : fn(...args);
      // It may have made asynchronous calls of its own.
      if (blocks) for (const { queue } of this.stations.all) queue.drain();
    } finally {
      this.isInHostTask = false;
    }
    if (this.isDoomed) throw this.disposedError();
    if (!(value instanceof Promise)) return value;
    throw new TypeError(
      `The host task '${name}' returns a promise, which would hold up every other call on the plan's devices. Await it between two plans.`,
    );
  }

  /** Waits for every device, although one may fail. */
  *#idle(): Steps {
    const errors: unknown[] = [];
    this.#unawaited = 0;
    for (const station of this.stations.all) {
      try {
        yield* station.idle();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }

  /** A lasting array keeps its elements when another view makes its stretch grow or shrink. */
  *#bequeath(old: Storage, earlier: Layout, layout: Layout, caller: Caller): Steps {
    if (old.role !== 'lasting' || old.block.isBlank) return;
    for (const step of layout.bound) {
      if ((step.kind !== 'upload' && step.kind !== 'download') || !earlier.bound.includes(step)) continue;
      const array: TypedArray = step.array;
      const heir = old.holds(array) && layout.storages.find((each) => each.role === 'lasting' && each.holds(array));
      if (!heir) continue;
      yield* heir.provide(HOST, caller);
      yield* old.block.read(
        heir.block.hostView(HOST, heir.offsetOf(array), array.byteLength),
        old.offsetOf(array),
        caller,
      );
      heir.block.changedOn(HOST);
      if (old.snapshots.has(array)) heir.snapshots.add(array);
    }
  }

  #release(storages: readonly Storage[]): void {
    this.#replays.dispose();
    for (const { block } of storages) block.release(true);
    for (const arena of this.layout?.arenas ?? []) arena.release();
  }
}
