// One pass of a radix sort on a GPU: count each tile's digits, scan the counts, and move each tile's keys.
//
// A tile is first sorted by its digit in shared memory, so that keys with one digit leave it side by side. What is
// sorted there is a tag of a key's digit and place, half a digit at a time. For that each thread takes a run of tags,
// and counts them in 16 counters of its own. A scan of all counters, by value and then by thread, gives the new places.
import { groups, threads } from '../language/ranges.ts';
import { rolled, uninitialized } from '../language/hints.ts';
import { countsToStarts } from './folds.ts';
import { DIGITS } from './key-order.ts';
import type { Items } from './operands.ts';
import type { Pass } from './radix-sort.ts';
import { acrossTile, add, clampedAt, countInTile, scanThreads } from './tiles.ts';
import { type Shape, sizeOf } from './tuning.ts';

/** A thread's counters take eight words, two in each. A ninth makes the stride of their scan odd. */
const WORDS = 9;

/** The shared memory for each element beside its key and value, and for each thread. */
export const TAG_BYTES = 4;
export const THREAD_BYTES = 4 * WORDS + 9;

/**
 * `stripes` gets the count of each digit in each stripe of tiles, by digit. `tiles` gets each tile's own count, and
 * in the upper 16 bits that of the stripe's earlier tiles. Copies of the last key fill up the last tile. They are
 * sorted with it, and so are part of its own counts.
 */
function countDigits({ keys, digitOf, shape, stripe }: Pass, tiles: Items, stripes: Items): void {
  const [{ from }, size] = [keys, sizeOf(shape)];
  const [tileCount, stripeCount] = [tiles.length / DIGITS, stripes.length / DIGITS].map(Math.floor);
  for (const group of groups(stripeCount)) {
    const counts = new Uint32Array(DIGITS);
    const earlier = new Int32Array(DIGITS);
    for (let tile = group * stripe; tile < Math.min((group + 1) * stripe, tileCount); tile++) {
      const own = uninitialized(keys.Class, size);
      acrossTile(shape, (place) => (own[place] = clampedAt(from, tile * size + place)));
      acrossTile(shape, (place) => counts[digitOf(own[place])]++);
      for (const digit of threads(DIGITS)) {
        const [before, now] = [earlier[digit], counts[digit]];
        tiles[tile * DIGITS + digit] = (before << 16) | (now - before);
        earlier[digit] = now;
      }
    }
    const copies = group === stripeCount - 1 ? (tileCount * size - from.length) | 0 : 0;
    const copied = copies > 0 ? digitOf(from[from.length - 1]) : 0;
    for (const digit of threads(DIGITS))
      stripes[digit * stripeCount + group] = earlier[digit] - (digit === copied ? copies : 0);
  }
}

/** Puts the tags that `tagAt` gives into `sorted`, in a stable order of their four bits from `shift` up. */
function sortTags(
  shape: Shape,
  tagAt: (place: number) => number,
  shift: number,
  counters: Int32Array,
  sorted: Items,
): void {
  const { width, items } = shape;
  const tags = uninitialized(Int32Array, width * items);
  const halfOf = (tag: number): number => (tag >> (shift - 1)) & 16;
  const count = (tag: number, thread: number): number =>
    Atomics.add(counters, ((tag >> shift) & 7) * width + thread, 1 << halfOf(tag));

  for (const thread of threads(width)) {
    for (const word of rolled(0, WORDS)) counters[word * width + thread] = 0;
    for (const k of rolled(0, items)) tags[thread * items + k] = tagAt(thread * items + k);
    for (const k of rolled(0, items)) count(tags[thread * items + k], thread);
  }
  const totalOf = (thread: number): number => {
    let total = 0;
    for (const word of rolled(0, WORDS)) total = add(total, counters[thread * WORDS + word]);
    return total;
  };
  const through = scanThreads(Int32Array, width, width, totalOf, add);
  for (const thread of threads(width)) {
    // The upper halves count the values from 8 up, which follow all that the lower halves count.
    let start = add(thread > 0 ? through(thread - 1) : 0, through(width - 1) << 16);
    for (const word of rolled(0, WORDS)) {
      const own = counters[thread * WORDS + word];
      counters[thread * WORDS + word] = start;
      start = add(start, own);
    }
  }
  for (const thread of threads(width)) {
    // All counters are asked before any answer is needed, since no access passes a store to shared memory.
    const words = uninitialized(Int32Array, items);
    for (const k of rolled(0, items)) words[k] = count(tags[thread * items + k], thread);
    for (const k of rolled(0, items)) {
      const tag = tags[thread * items + k];
      sorted[(words[k] >> halfOf(tag)) & 0xffff] = tag;
    }
  }
}

function moveTiles({ keys, values, digitOf, shape, stripe }: Pass, tiles: Items, stripes: Items): void {
  const size = sizeOf(shape);
  const [tileCount, stripeCount] = [tiles.length / DIGITS, stripes.length / DIGITS].map(Math.floor);
  for (const tile of groups(tileCount)) {
    const count = countInTile(shape, keys.from, tile * size);
    const load = (from: Items, stage: Items): void =>
      acrossTile(shape, (place) => (stage[place] = clampedAt(from, tile * size + place)));
    const stage = uninitialized(keys.Class, size);
    load(keys.from, stage);

    // How far each digit's keys move from their places in the sorted tile.
    const distances = uninitialized(Int32Array, DIGITS);
    const countOf = (digit: number): number => {
      const counts = tiles[tile * DIGITS + digit];
      distances[digit] = stripes[digit * stripeCount + Math.floor(tile / stripe)] + (counts >>> 16);
      return counts & 0xffff;
    };
    const through = scanThreads(Int32Array, DIGITS, DIGITS, countOf, add);
    for (const digit of threads(DIGITS)) distances[digit] -= digit > 0 ? through(digit - 1) : 0;

    const sorted = uninitialized(Int32Array, size);
    const counters = uninitialized(Int32Array, WORDS * shape.width);
    sortTags(shape, (place) => (digitOf(stage[place]) * 2 ** 16 + place) | 0, 16, counters, sorted);
    sortTags(shape, (place) => sorted[place], 20, counters, sorted);

    const store = (staged: Items, to: Items): void =>
      acrossTile(shape, (place) => {
        const tag = sorted[place];
        const [element, index] = [staged[tag & 0xffff], (distances[tag >> 16] + place) >>> 0];
        if ((tag & 0xffff) < count) to[index] = element;
      });
    store(stage, keys.to);
    if (!values) continue;
    const valueStage = values.Class === keys.Class ? stage : uninitialized(values.Class, size);
    load(values.from, valueStage);
    store(valueStage, values.to);
  }
}

export function passByGroups(pass: Pass): void {
  const tileCount = Math.ceil(pass.keys.from.length / sizeOf(pass.shape));
  const tiles = uninitialized(Int32Array, tileCount * DIGITS);
  const stripes = uninitialized(Int32Array, Math.ceil(tileCount / pass.stripe) * DIGITS);
  countDigits(pass, tiles, stripes);
  countsToStarts(stripes, pass.shape);
  moveTiles(pass, tiles, stripes);
}
