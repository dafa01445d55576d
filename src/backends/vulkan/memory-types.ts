// Which of a device's kinds of memory serves what. Only coherent memory is ever mapped, and every device has some.

import { VK } from './constants.ts';
import type { MemoryType } from './physical-device.ts';

const LOCAL = VK.MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
const MAPPABLE = VK.MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK.MEMORY_PROPERTY_HOST_COHERENT_BIT;
const CACHED = VK.MEMORY_PROPERTY_HOST_CACHED_BIT;

/** Uncached memory is quick to write and very slow to read. */
export function isDirect({ flags }: MemoryType): boolean {
  return (flags & (MAPPABLE | CACHED)) === (MAPPABLE | CACHED);
}

/** For arrays, best first: the largest local heap, and there what the host can copy to if memory is `unified`. */
export function arrayTypes(types: readonly MemoryType[], unified: boolean): MemoryType[] {
  const rank = (type: MemoryType): number => (unified ? Number(!isDirect(type)) : Number(type.flags !== LOCAL));
  return having(types, LOCAL).toSorted((a, b) => b.heapBytes - a.heapBytes || rank(a) - rank(b));
}

/** For mailboxes and staging, best first. Vulkan lists a type before those that add properties to it. */
export function hostTypes(types: readonly MemoryType[]): MemoryType[] {
  return having(types, MAPPABLE).toSorted((a, b) => Number(isDirect(b)) - Number(isDirect(a)));
}

/** Any further property marks memory that needs a feature, or that buffers cannot use. */
function having(types: readonly MemoryType[], wanted: number): MemoryType[] {
  return types.filter(({ flags }) => (flags & wanted) === wanted && (flags & ~(LOCAL | MAPPABLE | CACHED)) === 0);
}
