import { OutOfMemoryError } from '../errors.ts';
import type { TypedArray } from '../language/arrays.ts';

export function hostBuffer(bytes: number): ArrayBuffer {
  try {
    return new ArrayBuffer(bytes);
  } catch (cause) {
    throw new OutOfMemoryError(`The host is out of memory: ${bytes} bytes were asked for.`, { cause });
  }
}

/** An array without memory looks empty, and a kernel would silently do nothing with it. */
export function requireAttached(array: TypedArray, name: string): void {
  if (array.length > 0) return;
  try {
    array.at(0);
  } catch (cause) {
    throw new TypeError(`${name} has no memory: its buffer was transferred or has shrunk.`, { cause });
  }
}
