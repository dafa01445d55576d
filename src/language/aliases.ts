import { nestedParallelFor, overGrid } from './grids.ts';

/** For Derecho's own wrappers, the plain function that a kernel compiles when it calls one. */
export const plainFunctions = new WeakMap<object, (...args: never[]) => unknown>();

/** Kernels that have no source, which no other kernel can call. */
export const builtAhead = new WeakSet<object>();

/** Whether a function is Derecho's own kernel code, which needs no guards and stays out of error messages. */
export function isOwnCode(fn: unknown): boolean {
  return fn === overGrid || fn === nestedParallelFor;
}
