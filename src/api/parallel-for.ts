import { plainFunctions } from '../language/aliases.ts';
import { type GridBody, nestedParallelFor, overGrid } from '../language/grids.ts';
import { familyOf } from './family.ts';
import { FunctionLauncher } from './function-launcher.ts';
import { checkOptions, type KernelOptions } from './options.ts';

/** Runs `body` for every index below `extent`, at once and in any order. What it captures becomes the kernel's arguments. */
export function parallelFor(
  extent: number | readonly [number],
  body: (i: number) => void,
  options?: KernelOptions,
): void;
export function parallelFor(
  extent: readonly [number, number],
  body: (i: number, j: number) => void,
  options?: KernelOptions,
): void;
export function parallelFor(
  extent: readonly [number, number, number],
  body: (i: number, j: number, k: number) => void,
  options?: KernelOptions,
): void;
export function parallelFor(extent: number | readonly number[], body: GridBody, options: KernelOptions = {}): void {
  const sizes: readonly unknown[] = Array.isArray(extent) ? [...extent] : [extent];
  if (sizes.length < 1 || sizes.length > 3 || sizes.some((size) => typeof size !== 'number')) {
    throw new TypeError('The extent of parallelFor is a number, or an array of up to three.');
  }
  if (typeof body !== 'function') throw new TypeError('The body of parallelFor is a function of the indices.');
  new FunctionLauncher(overGrid, familyOf(body, checkOptions(options), 'parallelFor'), options).run(undefined, [
    body,
    ...sizes,
  ]);
}

plainFunctions.set(parallelFor, nestedParallelFor);
