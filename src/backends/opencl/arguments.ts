// A kernel's arguments are the block of slots; then a buffer for each array, whose slot holds its offset in bytes;
// then the shared arrays that are sized at launch.
import { type KernelLayout, PARAMETER_BYTES } from '../driver.ts';

export const POINTER_BYTES = 8;

/** What every device of the full profile takes. */
const ARGUMENT_BYTES = 1024;
/** For the block and the shared arrays. */
const RESERVED_POINTERS = 8;

/** Whether the block is passed by value. Otherwise it comes in a buffer. */
export function slotsFit({ slots, sizedAtLaunch }: KernelLayout): boolean {
  const pointers = slots.filter((kind) => kind === 'array').length + sizedAtLaunch.length;
  return slots.length * PARAMETER_BYTES + pointers * POINTER_BYTES <= ARGUMENT_BYTES;
}

export function mostArrays(argumentBytes: number): number {
  return Math.floor(argumentBytes / POINTER_BYTES) - RESERVED_POINTERS;
}
