// The shared memory that some code takes.
import type { Allocate, Body } from './nodes.ts';
import { SHARED_ALIGNMENT } from './types.ts';
import { allocatedBytes } from './values.ts';
import { arraysIn } from './walk.ts';

/** Of a shared array of constant length. */
export function paddedBytes(array: Allocate): number {
  return Math.max(allocatedBytes(array, SHARED_ALIGNMENT), SHARED_ALIGNMENT);
}

export function sharedArraysOf({ body }: { readonly body: Body }): {
  fixed: Allocate[];
  fixedBytes: number;
  sized: Allocate[];
} {
  const arrays = arraysIn(body, 'shared');
  const fixed = arrays.filter(({ length }) => length.kind === 'constant');
  return {
    fixed,
    fixedBytes: fixed.reduce((sum, array) => sum + paddedBytes(array), 0),
    sized: arrays.filter(({ length }) => length.kind !== 'constant'),
  };
}
