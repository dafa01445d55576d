import { nestedParallelFor, overGrid } from './grids.ts';

/** For Derecho's own wrappers, the plain function that a kernel compiles when it calls one. */
export const plainFunctions = new WeakMap<object, (...args: never[]) => unknown>();

/** Kernels that have no source, which no other kernel can call. */
export const builtAhead = new WeakSet<object>();

/** Derecho's functions that start work on a device themselves, so that no kernel can call them. */
export const hostOnly = new WeakSet<object>();

export function keepOnHost(...functions: object[]): void {
  for (const fn of functions) hostOnly.add(fn);
}

/** Whether a function is Derecho's own kernel code, which needs no guards and stays out of error messages. */
export function isOwnCode(fn: unknown): boolean {
  return fn === overGrid || fn === nestedParallelFor;
}
