// Copies for asynchronous calls. A copy from or to ordinary memory blocks its caller, so these go in slices.
import type { Queue, Steps } from './queue.ts';

/** About a millisecond's worth. */
const SLICE_BYTES = 8 * 2 ** 20;

export function* inSlices(
  queue: Queue,
  view: ArrayBufferView,
  copy: (slice: Uint8Array, offset: number) => void,
): Steps {
  for (let offset = 0; offset < view.byteLength; offset += SLICE_BYTES) {
    yield* queue.idle();
    copy(
      new Uint8Array(view.buffer, view.byteOffset + offset, Math.min(SLICE_BYTES, view.byteLength - offset)),
      offset,
    );
  }
}
