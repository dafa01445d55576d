// `filter` asks the predicate once for each element and keeps the answers as bits. The count then sizes the result.
import { groups, parallel, threads } from '../language/ranges.ts';
import { rolled, uninitialized } from '../language/hints.ts';
import { requireOptions } from '../support/rules.ts';
import { countsToStarts } from './folds.ts';
import { type AlgorithmOptions, COMMON_RULES, deviceFor, highestPrecision, kernels, type WithOut } from './kernels.ts';
import { isResident, Workspace } from './memory.ts';
import {
  classOf,
  type ElementOf,
  type AlgorithmArray,
  type Items,
  type ItemsClass,
  type ResultArray,
  operand,
  output,
  requireCallback,
  requireCountable,
  typeOf,
} from './operands.ts';
import { acrossTile, add, clampedAt, countInTile, scanThreads } from './tiles.ts';
import { hasGroups, type Shape, shapeOn, sizeOf, TUNING } from './tuning.ts';

type Predicate<Element> = (value: Element, index: number) => unknown;

/** The answers in a word of marks: those of one thread, where there are groups. */
const marksPerWord = ({ width, items }: Shape): number => (width === 0 ? 32 : items);

function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x5555_5555);
  const nibbles = (pairs & 0x3333_3333) + ((pairs >>> 2) & 0x3333_3333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f_0f0f, 0x0101_0101) >>> 24;
}

interface Selection {
  readonly marks: Items;
  /** For each tile, how many are kept before it. One more entry has the total. */
  readonly starts: Items;
}

function markInOrder({ items }: Shape, x: Items, keeps: Predicate<number>, { marks, starts }: Selection): void {
  for (const word of parallel(marks.length)) {
    let bits = 0;
    for (let i = word * 32; i < Math.min(word * 32 + 32, x.length); i++) bits |= (keeps(x[i], i) ? 1 : 0) << (i & 31);
    marks[word] = bits;
  }
  const words = Math.floor(items / 32);
  for (const tile of parallel(starts.length - 1)) {
    let count = 0;
    for (let word = tile * words; word < (tile + 1) * words; word++) count = add(count, countBits(marks[word]));
    starts[tile] = count;
  }
}

function markByGroups(
  shape: Shape,
  x: Items,
  Class: ItemsClass,
  keeps: Predicate<number>,
  { marks, starts }: Selection,
): void {
  const [{ width, items }, size] = [shape, sizeOf(shape)];
  for (const tile of groups(starts.length - 1)) {
    const stage = uninitialized(Class, size);
    acrossTile(shape, (place) => (stage[place] = clampedAt(x, tile * size + place)));
    let count = 0;
    for (const thread of threads(width)) {
      const first = tile * size + thread * items;
      const own = countInTile(shape, x, tile * size) - thread * items;
      let bits = 0;
      for (const k of rolled(0, items)) {
        const value = stage[thread * items + k];
        if (k < own && keeps(value, first + k)) bits |= 1 << k;
      }
      marks[tile * width + thread] = bits;
      count += countBits(bits);
    }
    starts[tile] = count;
  }
}

function gatherInOrder({ items }: Shape, x: Items, { marks, starts }: Selection, out: Items): void {
  const words = Math.floor(items / 32);
  for (const tile of parallel(starts.length - 1)) {
    let next = starts[tile] >>> 0;
    for (let word = tile * words; word < (tile + 1) * words; word++)
      for (let bits = marks[word]; bits !== 0; bits &= bits - 1)
        out[next++] = x[word * 32 + 31 - Math.clz32(bits & -bits)];
  }
}

function gatherByGroups(shape: Shape, x: Items, Class: ItemsClass, { marks, starts }: Selection, out: Items): void {
  const [{ width, items }, size] = [shape, sizeOf(shape)];
  for (const tile of groups(starts.length - 1)) {
    const [start, count] = [starts[tile] >>> 0, (starts[tile + 1] - starts[tile]) | 0];
    if (count === 0) continue;
    const [stage, kept] = [uninitialized(Class, size), uninitialized(Class, size)];
    acrossTile(shape, (place) => (stage[place] = clampedAt(x, tile * size + place)));
    const through = scanThreads(Int32Array, width, width, (thread) => countBits(marks[tile * width + thread]), add);
    for (const thread of threads(width)) {
      const bits = marks[tile * width + thread];
      let next = thread > 0 ? through(thread - 1) : 0;
      for (const k of rolled(0, items)) {
        const value = stage[thread * items + k];
        if ((bits >> k) & 1) kept[next] = value;
        next = add(next, (bits >> k) & 1);
      }
    }
    for (const place of threads(width)) for (let own = place; own < count; own += width) out[start + own] = kept[own];
  }
}

const marker = kernels(
  function mark(
    width: number,
    items: number,
    x: Items,
    Class: ItemsClass,
    keeps: Predicate<number>,
    selection: Selection,
  ): number {
    const [shape, { starts }] = [{ width, items }, selection];
    if (width === 0) markInOrder(shape, x, keeps, selection);
    else markByGroups(shape, x, Class, keeps, selection);
    countsToStarts(starts, shape);
    return starts[starts.length - 1] >>> 0;
  },
  { specialize: [0, 1] },
  highestPrecision,
);

// It runs none of the user's code, and its indices come from the marks.
const gatherer = kernels(
  function gather(width: number, items: number, x: Items, Class: ItemsClass, selection: Selection, out: Items): void {
    if (width === 0) gatherInOrder({ width, items }, x, selection, out);
    else gatherByGroups({ width, items }, x, Class, selection, out);
  },
  { specialize: [0, 1], boundsChecks: false },
);

/** The elements that the predicate accepts, in order. With `out`, which may be `array`, the result is a view of its start. */
export function filter<Array extends AlgorithmArray, Out extends AlgorithmArray = Array>(
  array: Array,
  predicate: Predicate<ElementOf<Array>>,
  options?: AlgorithmOptions & { readonly out?: Out | undefined },
): ResultArray<NoInfer<Out>>;
export function filter(array: unknown, predicate: unknown, options: WithOut<AlgorithmOptions> = {}): unknown {
  requireOptions(options, COMMON_RULES, "filter's", "{ device: 'cpu' }");
  requireCallback(predicate, "filter's predicate");
  const given = output(options.out);
  const source = operand(array, 'The array to filter');
  output(given, typeOf(source));
  requireCountable(source, 'The array to filter');
  const device = deviceFor([source, given], options.device);
  return Workspace.during(device, (space) => {
    const resultOf = (count: number): Items => given?.subarray(0, count) ?? space.result(source, typeOf(source), count);
    if (source.length === 0) return resultOf(0);
    // Two kernels read it, and each would send it to the GPU.
    const x = hasGroups(device) && !isResident(source) ? space.copy(source) : space.apartFrom(given, source);
    const shape = shapeOn(device, TUNING.fold, 2 * Math.max(classOf(x).BYTES_PER_ELEMENT, 2), 16);
    const tiles = Math.ceil(x.length / sizeOf(shape));
    const selection = {
      marks: space.scratch('Int32Array', (tiles * sizeOf(shape)) / marksPerWord(shape)),
      starts: space.scratch('Int32Array', tiles + 1),
    };
    const count = marker(device)(shape.width, shape.items, x, classOf(x), predicate as Predicate<number>, selection);
    if (given && count > given.length)
      throw new RangeError(`${count} elements pass the filter, but \`out\` has room for ${given.length}.`);
    const [out, bits] = [resultOf(count), space.bits(x)];
    if (count > 0) gatherer(device)(shape.width, shape.items, bits, classOf(bits), selection, space.bits(out));
    return out;
  });
}
