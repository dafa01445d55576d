// The function that the user names on the command line, and the calls to make of it.
import { createRequire } from 'node:module';
import { basename, resolve } from 'node:path';
import { inspect } from 'node:util';
import { ownLauncherOf } from '../api/callable.ts';
import { FunctionLauncher } from '../api/function-launcher.ts';
import { type ArgumentKind, arrayKindOf } from '../api/kinds.ts';
import type { KernelOptions } from '../api/options.ts';
import { type TypedArray, typedArrayName } from '../language/arrays.ts';
import { blame, CommandError } from './exit.ts';
import { counted } from './output.ts';
import { isSample, sampleOf, seededRandom } from './samples.ts';
import { type Exports, importModule } from './user-module.ts';

export type PlainFunction = (...args: unknown[]) => unknown;

export interface CallRequest {
  readonly module: string;
  readonly name: string | undefined;
  readonly words: readonly string[];
  readonly size?: number;
  readonly setup?: string;
}

export interface UserCall {
  readonly name: string;
  readonly fn: PlainFunction;
  readonly options: KernelOptions;
  /** Such as `scale(f32[1000], 2.5)`. */
  readonly title: string;
  /** Whether an integer was asked for by its kind, so that its value is made up. */
  readonly guessesInteger: boolean;
  /** New arguments with the same values each time. */
  makeArguments(): unknown[];
}

export const isTypedArray = (value: unknown): value is TypedArray =>
  ArrayBuffer.isView(value) && typedArrayName(value) !== undefined;

function describe(value: unknown): string {
  if (isTypedArray(value)) return arrayKindOf(typedArrayName(value)!).replace('[]', `[${value.length}]`);
  return inspect(value, { depth: -1 });
}

/** To this copy, another's `parallel` is an ordinary iterator, whose loops would run on one thread. */
function requireSameDerecho(module: string): void {
  let theirs: string;
  try {
    theirs = createRequire(resolve(module)).resolve('derecho/package.json');
  } catch {
    return;
  }
  if (theirs !== createRequire(import.meta.url).resolve('derecho/package.json'))
    throw new CommandError(
      `${module} uses another copy of Derecho. Run that one, with \`npx derecho\` in its project.`,
    );
}

function functionNames(exports: Exports): string[] {
  return Object.keys(exports).filter((name) => typeof exports[name] === 'function');
}

function exported(exports: Exports, name: string | undefined, module: string): PlainFunction {
  const names = functionNames(exports);
  if (name !== undefined && names.includes(name)) return exports[name] as PlainFunction;
  if (names.length === 0) throw new CommandError(`${basename(module)} exports no function.`);
  const fault = name === undefined ? 'Name one function' : `There is no function \`${name}\``;
  throw new CommandError(`${fault}. ${basename(module)} exports: ${names.join(', ')}.`);
}

/** Every device must get the same data, even from a setup that draws random numbers. */
function callSetup(setup: PlainFunction, name: string): unknown[] {
  const { random } = Math;
  Math.random = seededRandom(0);
  try {
    const args = blame(name, setup);
    if (args instanceof Promise) {
      throw new CommandError(
        `${name} cannot be async, since it is called for each run. Await its data at the top of the module.`,
      );
    }
    if (!Array.isArray(args)) throw new CommandError(`${name} must return an array of arguments.`);
    return args;
  } finally {
    Math.random = random;
  }
}

function copier(samples: readonly unknown[]): () => unknown[] {
  return () => samples.map((value) => (isTypedArray(value) ? value.slice() : value));
}

/** One call, or one for each of a kernel's signatures. */
export async function loadCalls(request: CallRequest): Promise<UserCall[]> {
  const { module, size, setup } = request;
  requireSameDerecho(module);
  const exports = await importModule(module);
  const candidates = functionNames(exports).filter((each) => each !== setup);
  const isNamed = request.name !== undefined && (candidates.includes(request.name) || !isSample(request.name));
  const words = isNamed || request.name === undefined ? request.words : [request.name, ...request.words];
  const name = isNamed ? request.name : candidates.length === 1 ? candidates[0] : undefined;
  const given = exported(exports, name, module);
  const launcher = ownLauncherOf(given);
  if (launcher && !(launcher instanceof FunctionLauncher))
    throw new CommandError(`\`${name}\` comes from a bundle. Name the module that it was built from.`);
  const [fn, options] = [(launcher?.fn ?? given) as PlainFunction, launcher?.options ?? {}];

  function callWith(makeArguments: () => unknown[], kinds: readonly (ArgumentKind | string)[]): UserCall {
    const args = makeArguments();
    if (args.length < fn.length) {
      const advice = `Give them after its name, as in 'f32[1000]' 2.5, or use --setup. See --help.`;
      throw new CommandError(`\`${name}\` takes ${counted(fn.length, 'argument')}, and has ${args.length}. ${advice}`);
    }
    const constants = kinds.flatMap((kind, position) => (typeof kind === 'object' ? [position] : []));
    return {
      name: name!,
      fn,
      options: { ...options, specialize: [...(options.specialize ?? []), ...constants] },
      title: `${name}(${args.map(describe).join(', ')})`,
      guessesInteger: kinds.includes('integer'),
      makeArguments,
    };
  }

  if (setup !== undefined) {
    if (words.length > 0) throw new CommandError('Give either arguments or --setup, not both.');
    const make = exported(exports, setup, module);
    return [callWith(() => callSetup(make, setup), [])];
  }
  const lists = words.length === 0 && options.signatures?.length ? options.signatures : [words];
  return lists.map((kinds) =>
    callWith(
      copier(kinds.map((kind, at) => (typeof kind === 'object' ? kind.value : sampleOf(kind, at, size)))),
      kinds,
    ),
  );
}
