// What emitters and drivers must agree on about a kernel.
import type { Allocate, Input, Kernel, Value } from '../ir/nodes.ts';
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

function writtenBytes({ parameters, body }: Kernel): number[] {
  const ends = new Map<Value, number>();
  for (const { array, element, index } of findAll(body, 'store', 'atomic'))
    ends.set(array, Math.max(ends.get(array) ?? 0, ((numberOf(index) ?? Infinity) + 1) * ELEMENT_BYTES[element]));
  return parameters.map((parameter) => ends.get(parameter) ?? 0);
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
    writtenBytes: writtenBytes(kernel),
    cachePreference,
  };
}
