// `reduce` and `scan`, with any associative callback.
import { parallel } from '../language/ranges.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { FLAG, requireOptions, type Rules } from '../support/rules.ts';
import { type Accumulator, accumulatorFor, finiteFor, keeping, totalFor } from './accumulators.ts';
import { reduceAll, scanAll, type Start } from './folds.ts';
import { type AlgorithmOptions, COMMON_RULES, deviceFor, kernels, type WithOut } from './kernels.ts';
import { coincide, Workspace } from './memory.ts';
import {
  argumentAndOptions,
  classOf,
  type Combine,
  type ElementOf,
  type AlgorithmArray,
  holdsBigInts,
  type Items,
  type ItemsClass,
  type ResultArray,
  operand,
  output,
  requireCallback,
  typeOf,
} from './operands.ts';
import { type Shape, shapeOn, TUNING } from './tuning.ts';

/** It must be associative: `f(f(a, b), c)` equals `f(a, f(b, c))`. Its first operand always comes from further left. */
type Combiner<Element> = (a: Element, b: Element) => Element;

/** The options may take the place of the initial value. */
type InitialAnd<Array, Options extends unknown[]> = Options | [initial: ElementOf<Array> | undefined, ...Options];

export interface ScanOptions extends AlgorithmOptions {
  /** Leaves each element out of its own result, so that the first is the initial value. */
  readonly exclusive?: boolean | undefined;
}

const SCAN_RULES: Rules<WithOut<ScanOptions>> = { exclusive: FLAG, ...COMMON_RULES };

const reducer = kernels(
  function reduce(
    width: number,
    items: number,
    accumulator: Accumulator,
    combine: Combine,
    x: Items,
    Class: ItemsClass,
    initial: number | undefined,
    out: Items | undefined,
  ): number | undefined {
    const total = reduceAll({ accumulator, combine, shape: { width, items } }, x, Class);
    const result = initial === undefined ? total : afterInitial(accumulator, combine, initial, total);
    if (!out) return result;
    for (const _ of parallel(1)) out[0] = result;
    return undefined;
  },
  { specialize: [0, 1] },
);

/** Only BigInts have to wrap. An initial number, such as -Infinity, need not fit the accumulator. */
function afterInitial(accumulator: Accumulator, combine: Combine, initial: number, total: number): number {
  return (typeof initial === 'bigint' ? keeping(accumulator, combine) : combine)(initial, total);
}

const scanner = kernels(
  function scan(
    width: number,
    items: number,
    accumulator: Accumulator,
    combine: Combine,
    x: Items,
    Class: ItemsClass,
    out: Items,
    start: Start,
  ): void {
    scanAll({ accumulator, combine, shape: { width, items } }, x, Class, out, start);
  },
  { specialize: [0, 1] },
);

const setter = kernels(function setResult(out: Items, value: number): void {
  for (const _ of parallel(1)) out[0] = value;
});

function shapeFor(device: RuntimeDevice, ...classes: ItemsClass[]): Shape {
  const bytes = Math.max(...classes.map((Class) => Class.BYTES_PER_ELEMENT));
  return shapeOn(device, TUNING.fold, bytes, 2 * bytes);
}

function requireSameNumbers(x: Items, initial: unknown, out: Items | undefined): void {
  const wanted = holdsBigInts(x) ? 'bigint' : 'number';
  if (initial !== undefined && typeof initial !== wanted)
    throw new TypeError(
      `For elements of ${typeOf(x)}, the initial value must be of the type ${wanted}, not ${typeof initial}.`,
    );
  if (out && holdsBigInts(out) !== holdsBigInts(x))
    throw new TypeError(
      `Elements of ${typeOf(x)} cannot go into \`out\`, of ${typeOf(out)}: BigInts and numbers do not mix.`,
    );
}

/** Combines all elements, in order but in any grouping. With `out`, of one element, the result goes there. */
export function reduce<Array extends AlgorithmArray, Out extends AlgorithmArray>(
  array: Array,
  combine: Combiner<ElementOf<Array>>,
  ...rest: InitialAnd<Array, [options: AlgorithmOptions & { readonly out: Out }]>
): Out;
export function reduce<Array extends AlgorithmArray>(
  array: Array,
  combine: Combiner<ElementOf<Array>>,
  ...rest: InitialAnd<Array, [options?: AlgorithmOptions]>
): ElementOf<Array>;
export function reduce(array: unknown, combine: unknown, third?: unknown, fourth?: WithOut<AlgorithmOptions>): unknown {
  const [initial, options] = argumentAndOptions(third, fourth);
  requireOptions(options, COMMON_RULES, "reduce's", "{ device: 'cpu' }");
  requireCallback(combine, "reduce's callback");
  const out = output(options.out, undefined, 1);
  const x = operand(array, 'The array to reduce');
  requireSameNumbers(x, initial, out);
  const device = deviceFor([x, out], options.device);
  if (x.length === 0) {
    if (initial === undefined) throw new TypeError('Reduce of an empty array with no initial value.');
    if (out) setter(device)(out, initial as number);
    return options.out ?? initial;
  }
  const accumulator = totalFor(typeOf(x), device);
  const { width, items } = shapeFor(device, classOf(x), accumulator.Class);
  const total = reducer(device)(width, items, accumulator, combine as Combine, x, classOf(x), initial as number, out);
  return options.out ?? total;
}

/** The running totals: result `i` combines the initial value, if any, and the elements up to `i`. `out` may be `array`. */
export function scan<Array extends AlgorithmArray, Out extends AlgorithmArray>(
  array: Array,
  combine: Combiner<ElementOf<Array>>,
  ...rest: InitialAnd<Array, [options: ScanOptions & { readonly out: Out }]>
): Out;
export function scan<Array extends AlgorithmArray>(
  array: Array,
  combine: Combiner<ElementOf<Array>>,
  ...rest: InitialAnd<Array, [options?: ScanOptions]>
): ResultArray<Array>;
export function scan(array: unknown, combine: unknown, third?: unknown, fourth?: WithOut<ScanOptions>): unknown {
  const [initial, options] = argumentAndOptions(third, fourth);
  requireOptions(options, SCAN_RULES, "scan's", '{ exclusive: true }');
  requireCallback(combine, "scan's callback");
  const { exclusive: isExclusive = false } = options;
  if (isExclusive && initial === undefined)
    throw new TypeError('An exclusive scan starts with its initial value: scan(x, add, 0, { exclusive: true }).');
  const given = output(options.out);
  const x = operand(array, 'The array to scan');
  output(given, undefined, x.length);
  requireSameNumbers(x, initial, given);
  const type = typeOf(given ?? x);
  const device = deviceFor([x, given], options.device);
  return Workspace.during(device, (space) => {
    const out = given ?? space.result(x, type, x.length);
    if (x.length > 0) {
      const source = coincide(x, out) ? out : space.apartFrom(out, x);
      const accumulator = accumulatorFor(type, device);
      const { width, items } = shapeFor(device, classOf(x), accumulator.Class);
      const zero = holdsBigInts(x) ? 0n : 0;
      const start = {
        initial: finiteFor(type, (initial ?? zero) as number),
        hasInitial: initial !== undefined,
        isExclusive,
      };
      scanner(device)(width, items, accumulator, combine as Combine, source, classOf(x), out, start);
    }
    return options.out ?? out;
  });
}
