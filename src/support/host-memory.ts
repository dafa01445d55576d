import { totalmem } from 'node:os';

/** In bytes: the machine's, or less where a container limits the process. */
export function usableMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}
