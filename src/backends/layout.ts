// What emitters and drivers must agree on about a kernel.
import type { Input, Kernel, Value } from '../ir/nodes.ts';
import { sharedArraysOf } from '../ir/shared-arrays.ts';
import { ELEMENT_BYTES } from '../ir/types.ts';
import { numberOf } from '../ir/values.ts';
import { findAll } from '../ir/walk.ts';
import type { CachePreference, KernelLayout } from './driver.ts';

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
