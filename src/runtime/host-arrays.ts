import { OutOfMemoryError } from '../errors.ts';
import type { TypedArray } from '../language/arrays.ts';
import { usableMemory } from '../support/host-memory.ts';
import { piecesOf } from '../support/views.ts';

const HOST_BYTES = usableMemory();

function outOfMemory(bytes: number, options?: ErrorOptions): OutOfMemoryError {
  return new OutOfMemoryError(`The host is out of memory: ${bytes} bytes were asked for.`, options);
}

export function hostBuffer(bytes: number): ArrayBuffer {
  // A system that overcommits grants more than it has, and kills the process that touches it.
  if (bytes > HOST_BYTES) throw outOfMemory(bytes);
  try {
    return new ArrayBuffer(bytes);
  } catch (cause) {
    throw outOfMemory(bytes, { cause });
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

/** A part of a view. Unlike a Uint8Array, it may pass 2^32 bytes. */
export function bytesAt(view: ArrayBufferView, offset: number, bytes: number): DataView {
  return new DataView(view.buffer, view.byteOffset + offset, bytes);
}

const PIECE_BYTES = 2 ** 30;

/** The views have one length. */
export function copyOnHost(target: ArrayBufferView, source: ArrayBufferView): void {
  if (target.buffer === source.buffer && target.byteOffset === source.byteOffset) return;
  const sources = piecesOf(source, PIECE_BYTES);
  for (const piece of piecesOf(target, PIECE_BYTES)) piece.set(sources.next().value);
}

export function clearOnHost(view: ArrayBufferView): void {
  for (const piece of piecesOf(view, PIECE_BYTES)) piece.fill(0);
}
