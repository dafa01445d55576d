import type { CodeFormat } from '../backends/backend.ts';
import type { Code } from '../backends/driver.ts';
import { builtAhead, keepOnHost, plainFunctions } from '../language/aliases.ts';
import type { DeferredArray, TypedArray } from '../language/arrays.ts';
import type { DeviceArray } from '../runtime/device-array.ts';
import type { DeviceGraph } from '../runtime/device-graph.ts';
import { callableFor, ownLauncherOf, receiverOf } from './callable.ts';
import type { Explanation } from './explain.ts';
import { familyOf } from './family.ts';
import { FunctionLauncher } from './function-launcher.ts';
import type { Launcher } from './launcher.ts';
import { type AsyncOptions, checkOptions, type KernelOptions } from './options.ts';

/** What a kernel takes for a parameter of type `T`: the same, with a device array or a tensor for any typed array in it. */
export type KernelArgument<T> = T extends TypedArray
  ? T | DeviceArray<T> | DeferredArray
  : T extends (...args: never[]) => unknown
    ? T
    : T extends object
      ? T | DeviceGraph<T> | { [Key in keyof T]: KernelArgument<T[Key]> }
      : T;

export type KernelArguments<Args extends readonly unknown[]> = {
  [Position in keyof Args]: KernelArgument<Args[Position]>;
};

/** A function that runs on a device. It blocks until host arrays and its result are up to date. */
export interface Kernel<Args extends readonly unknown[], Result, This = unknown> {
  (this: This, ...args: KernelArguments<Args>): Result;
  /** A `{ signal }` after all the function's parameters cancels the call if it has not started. */
  async(this: This, ...args: [...KernelArguments<Required<Args>>, AsyncOptions]): Promise<Result>;
  /**
   * The same call, which leaves the event loop free. Leave its arrays alone until it settles.
   * A method takes its receiver by `k.async.call(object, ...args)`, and so do `explain` and `emit`.
   */
  async(this: This, ...args: KernelArguments<Args>): Promise<Result>;
  /** Compiles without running, and tells what the call would do. */
  explain(this: This, ...args: KernelArguments<Args>): Explanation;
  /** The generated code, one entry for each module. It needs no such device. */
  emit<Format extends CodeFormat>(
    this: This,
    target: Format,
    ...args: KernelArguments<Args>
  ): (Format extends 'spirv' ? Uint32Array : string)[];
}

/** A kernel's own, or else one with the default options. */
export function launcherOf(fn: (...args: never[]) => unknown): Launcher {
  return ownLauncherOf(fn) ?? ownLauncherOf(kernel(fn))!;
}

/** Makes a function run on a GPU or on all cores. It is compiled on first use, once for each kind of arguments. */
export function kernel<Args extends readonly unknown[], Result, This = unknown>(
  fn: (this: This, ...args: Args) => Result,
  options: KernelOptions = {},
): Kernel<Args, Result, This> {
  if (typeof fn !== 'function')
    throw new TypeError(`kernel takes a function, not ${fn === null ? 'null' : typeof fn}.`);
  if (builtAhead.has(fn))
    throw new TypeError(`\`${fn.name}\` is compiled already. Give its options where it is loaded.`);
  const plain = plainFunctions.get(fn) ?? (fn as unknown as (...args: never[]) => unknown);
  const launcher = new FunctionLauncher(plain, familyOf(plain, checkOptions(options)), options);
  const run = callableFor(launcher, fn);
  return Object.assign(run, {
    explain(this: unknown, ...args: unknown[]): Explanation {
      return launcher.explain(receiverOf(this, run), args);
    },
    emit(this: unknown, target: CodeFormat, ...args: unknown[]): Code[] {
      return launcher.emit(target, receiverOf(this, run), args);
    },
  }) as unknown as Kernel<Args, Result, This>;
}

keepOnHost(kernel);
