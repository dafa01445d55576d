// What emitters and drivers must agree on about a kernel.
import type { Allocate, Input, Kernel } from '../ir/nodes.ts';
import { ELEMENT_BYTES, SHARED_ALIGNMENT } from '../ir/types.ts';
import { numberOf } from '../ir/values.ts';
import { findAll } from '../ir/walk.ts';
import type { CachePreference, KernelLayout } from './driver.ts';

/** Of a shared array of constant length. */
export function paddedBytes({ length, element }: Allocate): number {
  return Math.max(Math.ceil((numberOf(length)! * ELEMENT_BYTES[element]) / SHARED_ALIGNMENT), 1) * SHARED_ALIGNMENT;
}

export function sharedArraysOf({ body }: Kernel): { fixed: Allocate[]; fixedBytes: number; sized: Allocate[] } {
  const arrays = findAll(body, 'allocate').filter(({ space }) => space === 'shared');
  const fixed = arrays.filter(({ length }) => length.kind === 'constant');
  return {
    fixed,
    fixedBytes: fixed.reduce((sum, array) => sum + paddedBytes(array), 0),
    sized: arrays.filter(({ length }) => length.kind !== 'constant'),
  };
}

export function layoutOf(kernel: Kernel, cachePreference: CachePreference): KernelLayout {
  const { fixedBytes, sized } = sharedArraysOf(kernel);
  const slots = kernel.parameters.map(({ type }) => (type === 'array' ? 'array' : 'scalar'));
  return {
    name: kernel.name,
    slots: slots.length > 0 ? slots : ['scalar'],
    sharedBytes: fixedBytes,
    sizedAtLaunch: sized.map(({ length, element }) => ({
      slot: (length as Input).slot,
      elementBytes: ELEMENT_BYTES[element],
    })),
    cachePreference,
  };
}
