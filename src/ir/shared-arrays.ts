// The shared memory that some code takes.
import type { Allocate, Body } from './nodes.ts';
import { ELEMENT_BYTES, SHARED_ALIGNMENT } from './types.ts';
import { numberOf } from './values.ts';
import { findAll } from './walk.ts';

/** Of a shared array of constant length. */
export function paddedBytes({ length, element }: Allocate): number {
  return Math.max(Math.ceil((numberOf(length)! * ELEMENT_BYTES[element]) / SHARED_ALIGNMENT), 1) * SHARED_ALIGNMENT;
}

export function sharedArraysOf({ body }: { readonly body: Body }): {
  fixed: Allocate[];
  fixedBytes: number;
  sized: Allocate[];
} {
  const arrays = findAll(body, 'allocate').filter(({ space }) => space === 'shared');
  const fixed = arrays.filter(({ length }) => length.kind === 'constant');
  return {
    fixed,
    fixedBytes: fixed.reduce((sum, array) => sum + paddedBytes(array), 0),
    sized: arrays.filter(({ length }) => length.kind !== 'constant'),
  };
}
