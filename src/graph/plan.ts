import { inspect } from 'node:util';
import type { AsyncOptions } from '../api/options.ts';
import { type TypedArray, typedArrayName } from '../language/arrays.ts';
import { changesObjects } from '../runtime/call-heaps.ts';
import { type DeviceArray, Resident } from '../runtime/device-array.ts';
import { requireAttached } from '../runtime/host-arrays.ts';
import { runNow, type Steps, submit } from '../runtime/jobs.ts';
import { submitWatching, watch, type Watched } from '../runtime/pending-arrays.ts';
import { profileOf } from '../runtime/profile.ts';
import { Profiler } from '../runtime/profiler.ts';
import type { Queue } from '../runtime/queue.ts';
import { requireOptions, SIGNAL } from '../support/rules.ts';
import { Binding, callsIn, compileAhead, summon } from './binding.ts';
import type { Declaration } from './declarations.ts';
import type { ExecutionPlan, ExecutionResult } from './execution-plan.ts';
import type { Layout } from './layout.ts';
import { checkPlanOptions, type PlanOptions } from './options.ts';
import { HOST } from './order.ts';
import { drawSteps, printSteps } from './print.ts';
import type { Values } from './replays.ts';
import { type Execution, Runner } from './runner.ts';
import { Stations } from './station.ts';
import type { Storage } from './storage.ts';

const queuesOf = ({ stations }: Runner): Queue[] => stations.all.map(({ queue }) => queue);

const collector = new FinalizationRegistry<Runner>((runner) => {
  function* close(): Steps {
    // Freeing would block until then.
    yield* queuesOf(runner);
    runner.close();
  }
  // Nobody could catch this. A device that cannot free memory reports its fault at the next call.
  submit(queuesOf(runner), close()).catch(() => undefined);
});

function* profiled(runner: Runner, execution: Execution, profiler: Profiler | undefined): Steps<ExecutionResult> {
  try {
    yield* runner.execute(execution);
  } finally {
    if (profiler) yield* profiler.finish();
  }
  return { values: execution.values, profile: profiler && profileOf(profiler) };
}

export class Plan implements ExecutionPlan {
  readonly #name: string;
  readonly #isProfiled: boolean;
  readonly #binding: Binding;
  readonly #runner: Runner;
  /** With a property for each task, whatever its name. */
  readonly #noValues: Values;
  #summoned: { readonly layout: Layout; readonly queues: readonly Queue[] } | undefined;
  #isDisposed = false;

  constructor(name: string, declarations: readonly Declaration[], options: PlanOptions) {
    const sizes = checkPlanOptions(options);
    const stations = new Stations(sizes.memoryLimit);
    this.#name = name;
    this.#isProfiled = options.profile ?? false;
    this.#binding = new Binding(name, declarations, options, sizes, stations);
    this.#runner = new Runner(name, stations);
    this.#noValues = Object.fromEntries(
      declarations.flatMap((step) => ('name' in step ? [[step.name, undefined]] : [])),
    );
    collector.register(this, this.#runner, this);
  }

  execute(): ExecutionResult {
    const [execution, profiler] = this.#prepare(true, undefined);
    for (const queue of this.#summon()) queue.drain();
    return runNow(profiled(this.#runner, execution, profiler));
  }

  async executeAsync(options: AsyncOptions = {}): Promise<ExecutionResult> {
    requireOptions(options, { signal: SIGNAL }, "An execution's", '{ signal }');
    options.signal?.throwIfAborted();
    const [execution, profiler] = this.#prepare(false, options.signal);
    const watched: Watched[] = [
      ...callsIn(execution.bound).flatMap(({ specialization, inputs }) => watch(specialization.arrayUses, inputs)),
      ...execution.layout.views.map(([view]) => this.#watch(view as TypedArray)),
    ];
    const isWriter = callsIn(execution.bound).some(({ inputs }) => changesObjects(inputs));
    return submitWatching(
      this.#summon(),
      profiled(this.#runner, execution, profiler),
      watched,
      options.signal,
      isWriter,
    );
  }

  warmUp(): this {
    this.#update(true);
    compileAhead(this.#binding.bound, this.#binding.layout);
    return this;
  }

  read<T extends TypedArray>(array: T, start?: number, end?: number): T {
    const part = this.#partOf(array, start, end);
    for (const queue of this.#queuesFor(part)) queue.drain();
    return runNow(this.#fetch(part, true));
  }

  async readAsync<T extends TypedArray>(array: T, start?: number, end?: number): Promise<T> {
    const part = this.#partOf(array, start, end);
    return submitWatching(this.#queuesFor(part), this.#fetch(part, false), [this.#watch(part)], undefined);
  }

  deviceArray<T extends TypedArray>(array: T): DeviceArray<T> {
    this.#requireIdle();
    const { layout } = this.#binding;
    const storage = this.#storageOf(this.#partOf(array), layout);
    if (storage.role !== 'lasting')
      throw new TypeError(
        "Only an array that lasts on the device can be shared. Transfer it with 'first' or 'demand'.",
      );
    const { block } = storage;
    const [caller, device] = [this.#runner.callerFor(true), block.holder ?? layout.homesOf(storage)[0] ?? HOST];
    for (const queue of [...this.#summon(), ...block.queues]) queue.drain();
    runNow(this.#runner.adopt(layout, caller));
    if (block.isBlank) for (const [view] of layout.views) if (storage.holds(view)) storage.snapshots.add(view);
    runNow(storage.provide(device, caller));
    runNow(block.bring(device, caller));
    block.follow(device);
    return Resident.owning(
      block.retain(),
      typedArrayName(array)!,
      array.length,
      storage.offsetOf(array),
    ) as unknown as DeviceArray<T>;
  }

  rebind(name: string, ...args: unknown[]): this {
    const { declarations } = this.#binding;
    const task = declarations.find((step) => 'name' in step && step.name === name);
    if (!task) {
      throw new TypeError(
        `The graph '${this.#name}' has no task ${inspect(name)}. Its tasks are: ${Object.keys(this.#noValues).join(', ')}.`,
      );
    }
    return this.#redeclare(declarations.map((step) => (step === task ? { ...step, args } : step)));
  }

  replace(array: TypedArray | DeviceArray, replacement: TypedArray | DeviceArray): this {
    if (
      !typedArrayName(array) ||
      !typedArrayName(replacement) ||
      ArrayBuffer.isView(array) !== ArrayBuffer.isView(replacement)
    )
      throw new TypeError('`replace` takes two typed arrays, or two device arrays.');
    const { declarations } = this.#binding;
    const replaced = declarations.map((step): Declaration => {
      if ('array' in step) return step.array === array ? { ...step, array: replacement as TypedArray } : step;
      return step.args.includes(array)
        ? { ...step, args: step.args.map((arg) => (arg === array ? replacement : arg)) }
        : step;
    });
    if (replaced.every((step, at) => step === declarations[at]))
      throw new TypeError(`The graph '${this.#name}' neither transfers that array nor passes it to a task.`);
    return this.#redeclare(replaced);
  }

  toString(): string {
    if (this.#isDisposed) return `Plan ${this.#name}, disposed`;
    this.#update(false);
    return printSteps(this.#name, this.#binding.layout);
  }

  toMermaid(): string {
    this.#update(false);
    return drawSteps(this.#binding.layout);
  }

  dispose(): void {
    if (this.#isDisposed) return;
    const runner = this.#runner;
    this.#isDisposed = true;
    collector.unregister(this);
    if (!runner.isInHostTask) for (const queue of queuesOf(runner)) queue.drain();
    // The execution that is under way frees it.
    if (runner.isInHostTask) runner.isDoomed = true;
    else runner.close();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  [inspect.custom](): string {
    return this.toString();
  }

  #requireAlive(): void {
    if (this.#isDisposed) throw this.#runner.disposedError();
  }

  #requireIdle(): void {
    this.#requireAlive();
    if (this.#runner.isInHostTask)
      throw new TypeError(
        `The plan of the graph '${this.#name}' is executing, so one of its host tasks cannot start it again.`,
      );
  }

  /** It is checked at the next execution, so that several changes can be made that only fit together. */
  #redeclare(declarations: readonly Declaration[]): this {
    this.#requireAlive();
    this.#binding.declarations = declarations;
    return this;
  }

  #update(races: boolean, meters?: Execution['meters']): void {
    this.#requireAlive();
    this.#binding.update(races, meters);
  }

  #prepare(blocks: boolean, signal: AbortSignal | undefined): [Execution, Profiler | undefined] {
    this.#requireIdle();
    const binding = this.#binding;
    const own = this.#isProfiled ? new Profiler() : undefined;
    const profiler = own ?? Profiler.current;
    const meters =
      profiler && binding.declarations.map((step) => ('name' in step ? profiler.meter(step.name) : undefined));
    this.#update(true, meters);
    const { bound, layout } = binding;
    if (profiler) for (const queue of this.#summon()) profiler.queues.add(queue);
    return [{ bound, layout, blocks, meters, signal, values: { ...this.#noValues } }, own];
  }

  #summon(): readonly Queue[] {
    const { layout, stations } = this.#binding;
    // Other calls may have taken a device array elsewhere.
    const isSettled = this.#summoned?.layout === layout && layout.staysAtHome();
    if (!isSettled) this.#summoned = { layout, queues: summon(layout, stations) };
    return this.#summoned!.queues;
  }

  #watch(array: TypedArray): Watched {
    return { name: `${typedArrayName(array)}(${array.length})`, array, length: array.length, isPlainOutput: false };
  }

  #partOf<T extends TypedArray>(array: T, start?: number, end?: number): T {
    this.#requireAlive();
    if (!ArrayBuffer.isView(array) || !typedArrayName(array))
      throw new TypeError("A plan reads the graph's typed arrays. A device array has a read() of its own.");
    requireAttached(array, 'The array');
    if (start === undefined && end === undefined) return array;
    const [first, last] = [start ?? 0, end ?? array.length];
    if (!Number.isInteger(first) || !Number.isInteger(last) || first < 0 || first > last || last > array.length)
      throw new RangeError(
        `An array of length ${array.length} has no elements from ${inspect(first)} to ${inspect(last)}.`,
      );
    return array.subarray(first, last) as T;
  }

  #storageOf(view: ArrayBufferView, layout: Layout): Storage {
    const storage = layout.storages.find((each) => each.holds(view));
    if (!storage) throw new TypeError(`That array is no part of the graph '${this.#name}', as it was last executed.`);
    return storage;
  }

  #queuesFor(view: ArrayBufferView): Queue[] {
    const shared = this.#binding.layout.storages.find((each) => each.holds(view))?.block.queues ?? [];
    return [...new Set([...queuesOf(this.#runner), ...shared])];
  }

  *#fetch<T extends TypedArray>(part: T, blocks: boolean): Steps<T> {
    const layout = this.#runner.layout ?? this.#binding.layout;
    const storage = this.#storageOf(part, layout);
    if (layout.evicts(storage)) {
      throw new TypeError(
        `\`${layout.names.get(storage)}\` is a temporary of the graph '${this.#name}', and a later one takes its memory. To keep it, add transferToHost('demand', array).`,
      );
    }
    yield* storage.fetch(part, this.#runner.callerFor(blocks));
    return part;
  }
}
