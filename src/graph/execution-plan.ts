/// <reference lib="esnext.disposable" preserve="true" />
import type { KernelArguments } from '../api/kernel.ts';
import type { AsyncOptions } from '../api/options.ts';
import type { TypedArray } from '../language/arrays.ts';
import type { DeviceArray } from '../runtime/device-array.ts';
import type { Profile } from '../runtime/profile.ts';

/** The functions of a graph's tasks, by their names. */
export type TaskSignatures = Record<string, (...args: never[]) => unknown>;

export interface ExecutionResult<Tasks extends TaskSignatures = TaskSignatures, Profiled extends boolean = boolean> {
  /** What each task has returned. */
  readonly values: { readonly [Name in keyof Tasks]: ReturnType<Tasks[Name]> } & Readonly<Record<string, unknown>>;
  readonly profile: Profiled extends true ? Profile : undefined;
}

/** A graph with its devices and its memory. It prints as a list of its steps. */
export interface ExecutionPlan<
  Tasks extends TaskSignatures = TaskSignatures,
  Profiled extends boolean = boolean,
> extends Disposable {
  /** Blocks until the host's arrays and the values are up to date. If there are none to wait for, it may only enqueue. */
  execute(): ExecutionResult<Tasks, Profiled>;
  /** The same, which leaves the event loop free. Leave its arrays alone until it settles. */
  executeAsync(options?: AsyncOptions): Promise<ExecutionResult<Tasks, Profiled>>;
  /** Compiles all tasks, without running any. */
  warmUp(): this;
  /** Brings the elements from `start` to `end` to the host, into the array itself, and gives that part of it. */
  read<T extends TypedArray>(array: T, start?: number, end?: number): T;
  readAsync<T extends TypedArray>(array: T, start?: number, end?: number): Promise<T>;
  /** The device's side of a `'first'` or `'demand'` array, for kernels and other plans. It may outlive this plan. */
  deviceArray<T extends TypedArray>(array: T): DeviceArray<T>;
  /** Gives a task other arguments, for the executions from now on. */
  rebind<Name extends keyof Tasks & string>(task: Name, ...args: KernelArguments<Parameters<Tasks[Name]>>): this;
  rebind<Name extends string>(task: Exclude<Name, keyof Tasks>, ...args: unknown[]): this;
  /** Puts another array, of any length, wherever this one is transferred or is an argument. */
  replace<T extends TypedArray | DeviceArray>(array: T, replacement: T): this;
  toString(): string;
  /** A Mermaid flowchart of its steps and the arrays between them. */
  toMermaid(): string;
  /** Frees its memory, once pending executions are done. The garbage collector does the same, eventually. */
  dispose(): void;
}
