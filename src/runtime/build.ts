// What the passes and an emitter make of a lowered program, kept across processes.
//
// The key is the lowered program itself, with the device, the options and Derecho's own code: all that the passes
// see. So a function is still lowered in each process, and whatever it captures is read afresh. That also supplies
// the functions that make its errors and its result. Those that a pass has made or wrapped are had by running the
// passes after all, once such an error occurs.
import { cachedBytes, cacheKey } from '../backends/disk-cache.ts';
import type { CachePreference, Code, KernelLayout } from '../backends/driver.ts';
import { layoutOf } from '../backends/layout.ts';
import { InternalError } from '../errors.ts';
import type { Kernel, Program } from '../ir/nodes.ts';
import { findAll } from '../ir/walk.ts';
import { type AnyFunction, type GraphText, readGraph, writeGraph } from '../support/graph-text.ts';
import type { RuntimeDevice } from './devices.ts';

/** All that running needs. Its kernels may have lost their bodies, and its statements their positions. */
export interface Build {
  readonly program: Program;
  /** Undefined if there are no kernels. */
  readonly code: Code | undefined;
  /** In the order of `kernelsOf`. */
  readonly layouts: readonly KernelLayout[];
}

interface Recipe {
  readonly lowered: Program;
  readonly device: RuntimeDevice;
  readonly options: { readonly cachePreference: CachePreference };
  /** Runs the passes. The result depends on nothing but the fields above. */
  schedule(): Program;
}

export function kernelsOf({ body }: Program): Kernel[] {
  return findAll(body, 'dispatch').map(({ kernel }) => kernel);
}

function freshBuild(recipe: Recipe): Build {
  const { implementation, found } = recipe.device;
  const program = recipe.schedule();
  const kernels = kernelsOf(program);
  return {
    program,
    code: kernels.length > 0 ? implementation!.emit(kernels, found) : undefined,
    layouts: kernels.map((kernel) => layoutOf(kernel, recipe.options.cachePreference)),
  };
}

/** Passes only compare ids, and tell positions apart. */
function writeRecipe({ lowered, device, options }: Recipe): GraphText {
  const positions = new Map<unknown, number>();
  let firstId: number | undefined;
  return writeGraph([lowered, device.found, options], (key, value) => {
    if (key === 'id' && typeof value === 'number') return value - (firstId ??= value);
    if (key !== 'position' || value === undefined) return value;
    if (!positions.has(value)) positions.set(value, positions.size);
    return positions.get(value);
  });
}

function writeBuild(build: Build): GraphText {
  const kernels = new Set<object>(kernelsOf(build.program));
  return writeGraph(build, (key, value, owner) => {
    if (key === 'position') return undefined;
    return key === 'remarks' || (key === 'body' && kernels.has(owner)) ? [] : value;
  });
}

function describeSites({ program }: Build): string {
  return program.failureSites
    .map(({ failure, operandTypes }) => `${failure.description} ${operandTypes.join()}`)
    .join();
}

function rebuiltFunctions(recipe: Recipe, stored: Build): readonly AnyFunction[] {
  const build = freshBuild(recipe);
  if (describeSites(build) !== describeSites(stored))
    throw new InternalError('A program has other checks than it had for the disk cache');
  return writeBuild(build).functions;
}

/** Without the id of Derecho's own code, the disk is left out. */
export function buildFor(recipe: Recipe, buildId: string | undefined): Build {
  if (buildId === undefined) return freshBuild(recipe);
  const { text: recipeText, functions: own } = writeRecipe(recipe);
  let fresh: Build | undefined;
  // Constants are folded with this V8's `Math`.
  const entry = cachedBytes(cacheKey(buildId, process.versions.v8, recipeText), 'json', () => {
    const { text, functions } = writeBuild((fresh = freshBuild(recipe)));
    return Buffer.from(`${JSON.stringify(functions.map((fn) => own.indexOf(fn)))}\n${text}`);
  });
  if (fresh) return fresh;

  const [head, text] = entry.toString().split('\n');
  const origins = JSON.parse(head) as number[];
  let rebuilt: readonly AnyFunction[] | undefined;
  const stored = readGraph(
    text,
    (number) => own[origins[number]] ?? ((...args) => (rebuilt ??= rebuiltFunctions(recipe, stored))[number](...args)),
  ) as Build;
  return stored;
}
