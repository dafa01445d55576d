// A copy from or to ordinary memory blocks its caller, so those of asynchronous calls go in slices.
import { bytesBetween } from '../support/views.ts';
import type { Caller } from './commands.ts';
import type { RuntimeDevice } from './devices.ts';
import type { Steps } from './jobs.ts';
import type { Queue } from './queue.ts';

const SLICE_MS = 1;
/** About that long for ordinary memory. Slices of pinned memory grow from there. */
const SMALLEST_SLICE = 8 * 2 ** 20;
const LARGEST_SLICE = 64 * 2 ** 20;

export function* inSlices(
  queue: Queue,
  view: ArrayBufferView,
  copy: (slice: Uint8Array, offset: number) => void,
): Steps {
  let size = SMALLEST_SLICE;
  for (let offset = 0; offset < view.byteLength;) {
    yield* queue.idle();
    const slice = bytesBetween(view, offset, Math.min(offset + size, view.byteLength));
    const start = performance.now();
    copy(slice, offset);
    offset += slice.length;
    const ms = performance.now() - start;
    if (ms < SLICE_MS / 2) size = Math.min(2 * size, LARGEST_SLICE);
    else if (ms > 2 * SLICE_MS) size = Math.max(size / 2, SMALLEST_SLICE);
  }
}

export function* upload(device: RuntimeDevice, caller: Caller, address: number, source: ArrayBufferView): Steps {
  const commands = caller.commandsFor(device);
  if (caller.blocks) commands.upload(address, source);
  else yield* inSlices(device.queue!, source, (slice, offset) => commands.upload(address + offset, slice));
}

/** Waits for the device first, and so throws the error of any launch that failed. */
export function* download(device: RuntimeDevice, caller: Caller, target: ArrayBufferView, address: number): Steps {
  const commands = caller.commandsFor(device);
  if (caller.blocks || target.byteLength === 0) yield* device.queue!.idle();
  if (caller.blocks) commands.download(target, address);
  else yield* inSlices(device.queue!, target, (slice, offset) => commands.download(slice, address + offset));
}
