import { inspect } from 'node:util';
import { type KernelArguments, launcherOf } from '../api/kernel.ts';
import { type TypedArray, typedArrayName } from '../language/arrays.ts';
import type { LaunchOptions, Param, Prebuilt, PrebuiltArguments } from '../prebuilt/interface.ts';
import { launchableOf } from '../prebuilt/prebuilt.ts';
import { brief } from '../support/messages.ts';
import type { Declaration, HostTask, Transfer } from './declarations.ts';
import type { ExecutionPlan, TaskSignatures } from './execution-plan.ts';
import type { PlanOptions } from './options.ts';
import { Plan } from './plan.ts';

/** Laying a graph out takes time that grows with the square of its size. */
const MOST_STEPS = 4096;

const MODES = { upload: ['first', 'every'], download: ['every', 'demand'] };

type With<Tasks, Name extends string, Args extends unknown[], Result> = Tasks &
  (string extends Name ? unknown : Record<Name, (...args: Args) => Result>);

/** A pipeline of tasks whose arrays stay on the device between them. It means what its steps mean when taken in order. */
export class TaskGraph<Tasks extends TaskSignatures = Record<never, never>> {
  readonly name: string;
  readonly #declarations: Declaration[] = [];

  constructor(name: string = 'graph') {
    if (typeof name !== 'string') throw new TypeError(`A graph's name is a string, not ${inspect(name)}.`);
    this.name = name;
  }

  /** Sends arrays to the tasks that follow: in a plan's `'first'` execution only, or in `'every'` one. */
  transferToDevice(mode: 'first' | 'every', ...arrays: TypedArray[]): this {
    return this.#transfer('upload', 'transferToDevice', mode, arrays);
  }

  /** Brings arrays back after `'every'` execution, or keeps them until the plan's `read` asks, on `'demand'`. */
  transferToHost(mode: 'every' | 'demand', ...arrays: TypedArray[]): this {
    return this.#transfer('download', 'transferToHost', mode, arrays);
  }

  /** Runs a function or a kernel on a device. A kernel keeps its options. */
  task<Name extends string, Args extends unknown[], Result>(
    name: Name,
    fn: (...args: Args) => Result,
    ...args: KernelArguments<NoInfer<Args>>
  ): TaskGraph<With<Tasks, Name, Args, Result>> {
    this.#requireTask(name, fn);
    return this.#add([
      { kind: 'task', name, launcher: launcherOf(fn as (...args: never[]) => unknown), args },
    ]) as never;
  }

  /** Launches a prebuilt kernel. Its `params` tell what it reads and writes. */
  prebuiltTask<Name extends string, Params extends readonly Param[]>(
    name: Name,
    kernel: Prebuilt<Params>,
    launch: LaunchOptions,
    ...args: PrebuiltArguments<NoInfer<Params>>
  ): TaskGraph<With<Tasks, Name, [LaunchOptions, ...PrebuiltArguments<Params>], void>> {
    this.#requireName(name);
    const launcher = launchableOf(kernel, launch);
    if (!launcher)
      throw new TypeError(`The task '${name}' takes what \`prebuilt\` returns. For a function, use \`task\`.`);
    return this.#add([{ kind: 'task', name, launcher, args: [launch, ...args] }]) as never;
  }

  /** Runs ordinary JavaScript. The typed arrays among its arguments are brought to the host before it, and sent back after. */
  hostTask<Name extends string, Args extends unknown[], Result>(
    name: Name,
    fn: (...args: Args) => Result,
    ...args: NoInfer<Args>
  ): TaskGraph<With<Tasks, Name, Args, Result>> {
    this.#requireTask(name, fn);
    return this.#add([{ kind: 'host', name, fn: fn as HostTask['fn'], args }]) as never;
  }

  /** Checks the graph as it now stands, and chooses its devices. Each plan has memory of its own. */
  plan(options: PlanOptions & { readonly profile: true }): ExecutionPlan<Tasks, true>;
  plan(options?: PlanOptions): ExecutionPlan<Tasks>;
  plan(options: PlanOptions = {}): unknown {
    return new Plan(this.name, [...this.#declarations], options);
  }

  #transfer(kind: Transfer['kind'], method: string, mode: string, arrays: readonly TypedArray[]): this {
    if (!MODES[kind].includes(mode))
      throw new TypeError(`The mode of ${method} is '${MODES[kind].join("' or '")}', not ${brief(mode)}.`);
    for (const array of arrays) {
      if (ArrayBuffer.isView(array) && typedArrayName(array)) continue;
      let advice = '';
      if (typedArrayName(array)) advice = ' A device array needs no transfer.';
      if (Array.isArray(array)) advice = ' A plain array is copied at each execution, and needs none.';
      throw new TypeError(`${method} takes typed arrays, such as a Float32Array.${advice}`);
    }
    return this.#add(arrays.map((array) => ({ kind, mode, array }) as Transfer));
  }

  #requireTask(name: unknown, fn: unknown): void {
    this.#requireName(name);
    if (typeof fn !== 'function')
      throw new TypeError(`The task '${name}' takes a function, not ${fn === null ? 'null' : typeof fn}.`);
  }

  #requireName(name: unknown): void {
    if (typeof name !== 'string' || name === '')
      throw new TypeError("A task starts with its name, as in task('blur', blur, input, output).");
    if (this.#declarations.some((step) => 'name' in step && step.name === name))
      throw new TypeError(`The graph '${this.name}' already has a task '${name}'.`);
  }

  #add(steps: readonly Declaration[]): this {
    if (this.#declarations.length + steps.length > MOST_STEPS)
      throw new RangeError(
        `A graph has at most ${MOST_STEPS} tasks and transfers. To repeat steps, execute its plan repeatedly.`,
      );
    this.#declarations.push(...steps);
    return this;
  }
}
