// Cuts a run of iterations into batches whose windows fit a device.
import type { SlicedArray } from '../../compiler/slices.ts';
import type { Operand } from '../order.ts';
import type { Loop } from './schedule.ts';

/** Batches hold a multiple of so many iterations where they can, which fills whole groups. */
const ROUND_COUNT = 1024;

/** An array that passes through the device. */
export interface Streamed extends SlicedArray {
  readonly operand: Operand;
}

/** In bytes of an operand. */
export interface Window {
  readonly start: number;
  readonly end: number;
  /** Whether the batch writes all of it and reads none, provided that no other batch has any of it. */
  readonly isOverwritten: boolean;
}

export interface Batch {
  readonly first: number;
  readonly count: number;
  /** One for each streamed array. */
  readonly windows: readonly Window[];
}

export const bytesOf = ({ start, end }: Window): number => end - start;

export function batchOf(
  loop: Loop,
  leaves: readonly unknown[],
  streamed: readonly Streamed[],
  first: number,
  count: number,
): Batch {
  const reach = loop.reach([...leaves, first, count]);
  const windowed = loop.arrays.filter(({ isWindowed }) => isWindowed);
  const windows = streamed.map(({ leaf, elementBytes, operand: { bytes } }): Window => {
    const at = 3 * windowed.findIndex((array) => array.leaf === leaf);
    const [lowest, highest, overwritten] = at < 0 ? [NaN, NaN, 0] : reach.slice(at, at + 3);
    // An index outside the array is for its check to report.
    const start = lowest > 0 ? Math.min(lowest * elementBytes, bytes) : 0;
    const end = highest * elementBytes < bytes ? Math.max((highest + 1) * elementBytes, start) : bytes;
    return { start, end, isOverwritten: end <= overwritten };
  });
  return { first, count, windows };
}

/** Undefined if not even one iteration `fits`. */
function largestBatch(
  make: (count: number) => Batch,
  most: number,
  fits: (batch: Batch) => boolean,
): Batch | undefined {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(make(middle))) low = middle;
    else high = middle - 1;
  }
  return low > 0 ? make(low < most && low > 16 * ROUND_COUNT ? low - (low % ROUND_COUNT) : low) : undefined;
}

/** Gives the batches, or else a single iteration that does not fit. */
export function cut(
  whole: Batch,
  make: (first: number, count: number) => Batch,
  fits: (batch: Batch) => boolean,
): Batch[] | Batch {
  const batches: Batch[] = [];
  const end = whole.first + whole.count;
  for (let { first } = whole; first < end; first += batches.at(-1)!.count) {
    const usual = make(first, Math.min(batches.at(-1)?.count ?? Infinity, end - first));
    const batch = fits(usual) ? usual : largestBatch((count) => make(first, count), usual.count, fits);
    if (!batch) return make(first, 1);
    batches.push(batch);
  }
  return batches;
}

/** Whether no two of the batches have a byte of one streamed array in common. */
export function lieApart(batches: readonly Batch[], array: number): boolean {
  const windows = batches.map((batch) => batch.windows[array]).filter((window) => bytesOf(window) > 0);
  return windows
    .toSorted((a, b) => a.start - b.start)
    .every(({ start }, at, sorted) => at === 0 || sorted[at - 1].end <= start);
}
