// `sort` and `sortByKey`.
import type { RuntimeDevice } from '../runtime/devices.ts';
import { FLAG, requireOptions } from '../support/rules.ts';
import { type AlgorithmOptions, COMMON_RULES, deviceFor, highestPrecision, kernels, type WithOut } from './kernels.ts';
import { keyOrder } from './key-order.ts';
import { overlap, Workspace } from './memory.ts';
import { mergeSort } from './merge-sort.ts';
import {
  argumentAndOptions,
  classOf,
  type Combine,
  type ElementOf,
  type AlgorithmArray,
  type Items,
  operand,
  output,
  requireCallback,
  requireCountable,
  typeOf,
} from './operands.ts';
import { type Column, radixSort } from './radix-sort.ts';
import { TAG_BYTES, THREAD_BYTES } from './radix-tiles.ts';
import { hasGroups, shapeOn, TUNING } from './tuning.ts';

/** As for `Array.prototype.sort`: above zero if `a` goes after `b`. */
type Comparator<Element> = (a: Element, b: Element) => number;

export interface SortOptions extends AlgorithmOptions {
  /** The greatest first. Equal elements still keep their order. */
  readonly descending?: boolean | undefined;
}

/** The options may take the place of the comparator. */
type CompareAndOptions<Keys, Out> =
  | [options?: SortOptions & { readonly out?: Out | undefined }]
  | [compare: Comparator<ElementOf<Keys>> | undefined, options?: SortOptions & { readonly out?: Out | undefined }];

export interface KeysAndValues<Keys, Values> {
  readonly keys: Keys;
  readonly values: Values;
}

const SORT_RULES = { descending: FLAG, ...COMMON_RULES } as const;
const PAIR_RULES = {
  ...SORT_RULES,
  out: [
    '{ keys, values }',
    (out: unknown) => ['keys', 'values'].every((name) => typeof Object(out)[name] === 'object'),
  ],
} as const;

// It runs none of the user's code, and its indices come from its own counts.
const radixSorter = kernels(radixSort, { specialize: [0, 1, 2], boundsChecks: false });
const mergeSorter = kernels(mergeSort, {}, highestPrecision);

/** Sorting in place, the target is the source. */
type Route = readonly [from: Items, to: Items];

function routeOf(array: unknown, role: string, out: unknown, outRole?: string): Route {
  const given = out === undefined ? undefined : operand(out, outRole ?? '`out`', true);
  const from = operand(array, role, !given);
  return [from, output(given, typeOf(from), from.length, outRole) ?? from];
}

function sortOn(
  device: RuntimeDevice,
  keys: Route,
  values: Route | undefined,
  compare: unknown,
  isDescending: boolean,
): void {
  const [from, to] = keys;
  if (from.length === 0) return;
  Workspace.during(device, (space) => {
    const asBits = (route: Route): Column => {
      const [source, target] = route.map((array) => space.bits(array));
      return { Class: classOf(source), from: source, to: target };
    };
    const payload = values && asBits(values);
    if (compare) {
      const piece = hasGroups(device) ? TUNING.merge.onGpu : TUNING.merge.elsewhere;
      return mergeSorter(device)(piece, compare as Combine, isDescending, { Class: classOf(from), from, to }, payload);
    }
    const keyBytes = classOf(from).BYTES_PER_ELEMENT;
    const valueBytes = payload?.Class.BYTES_PER_ELEMENT ?? 0;
    const elementBytes = TAG_BYTES + keyBytes + (valueBytes === keyBytes ? 0 : valueBytes);
    const { width, items } = shapeOn(device, TUNING.sort, elementBytes, THREAD_BYTES);
    const order = keyOrder(typeOf(from), keyBytes, isDescending);
    return radixSorter(device)(width, items, TUNING.sort.stripe, order, asBits(keys), payload);
  });
}

/** Sorts in place, or into `out`, and returns the sorted array. It is stable, and without a comparator -0 precedes 0 and NaN is last. */
export function sort<Array extends AlgorithmArray, Out extends AlgorithmArray = Array>(
  array: Array,
  ...rest: CompareAndOptions<Array, Out>
): NoInfer<Out>;
export function sort(array: unknown, second?: unknown, third?: WithOut<SortOptions>): unknown {
  const [compare, options] = argumentAndOptions(second, third);
  requireOptions(options, SORT_RULES, "sort's", '{ descending: true }');
  if (compare !== undefined) requireCallback(compare, 'The comparator');
  const route = routeOf(array, 'The array to sort', options.out);
  requireCountable(route[0], 'The array to sort');
  sortOn(deviceFor(route, options.device), route, undefined, compare, options.descending ?? false);
  return options.out ?? array;
}

/** Sorts the keys as `sort` does, and moves each value with its key. */
export function sortByKey<
  Keys extends AlgorithmArray,
  Values extends AlgorithmArray,
  Out extends KeysAndValues<AlgorithmArray, AlgorithmArray> = KeysAndValues<Keys, Values>,
>(keys: Keys, values: Values, ...rest: CompareAndOptions<Keys, Out>): NoInfer<Out>;
export function sortByKey(
  keys: unknown,
  values: unknown,
  third?: unknown,
  fourth?: SortOptions & { out?: KeysAndValues<unknown, unknown> | undefined },
): unknown {
  const [compare, options] = argumentAndOptions(third, fourth);
  requireOptions(options, PAIR_RULES, "sortByKey's", '{ descending: true }');
  if (compare !== undefined) requireCallback(compare, 'The comparator');
  const keyRoute = routeOf(keys, 'The keys', options.out?.keys, '`out.keys`');
  const valueRoute = routeOf(values, 'The values', options.out?.values, '`out.values`');
  const [keyCount, valueCount] = [keyRoute[0].length, valueRoute[0].length];
  if (keyCount !== valueCount) throw new RangeError(`There are ${keyCount} keys, but ${valueCount} values.`);
  if (overlap(keyRoute[1], valueRoute[1])) throw new TypeError('The sorted keys and values cannot share memory.');
  requireCountable(keyRoute[0], 'The keys');
  sortOn(
    deviceFor([...keyRoute, ...valueRoute], options.device),
    keyRoute,
    valueRoute,
    compare,
    options.descending ?? false,
  );
  return options.out ?? { keys, values };
}
