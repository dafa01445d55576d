// NVIDIA's clEnqueueFillBuffer can fault or never end where a buffer passes 2^31 bytes, so there a kernel clears.
import type { Driver, KernelLayout } from '../driver.ts';
import { writeUint64 } from '../native.ts';

export const FILL_REACH = 2 ** 31;

const GROUPS = 4096;
const THREADS = 256;

const SOURCE = `typedef struct { ulong offset, bytes; } Slots;
__kernel void clear(Slots slots, __global char *buffer) {
  for (ulong at = get_global_id(0); at < slots.bytes; at += get_global_size(0)) buffer[slots.offset + at] = 0;
}
`;

const LAYOUT: KernelLayout = {
  name: 'clear',
  slots: ['array', 'scalar'],
  sharedBytes: 0,
  sizedAtLaunch: [],
  cachePreference: 'none',
};

export function clearByKernel(driver: Driver, groupSize: number, address: number, bytes: number): void {
  const entry = driver.load(SOURCE).entry(LAYOUT);
  entry.setAddress(0, { address });
  writeUint64(new Uint32Array(entry.parameters), 1, bytes);
  entry.shape.set([GROUPS, 1, 1, Math.min(THREADS, groupSize)]);
  entry.launch();
}
