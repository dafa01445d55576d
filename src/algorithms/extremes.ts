// `argMin` and `argMax`. Each iteration finds the best of its own elements, and the winners meet in further rounds.
import { parallel } from '../language/ranges.ts';
import { uninitialized } from '../language/hints.ts';
import { requireOptions } from '../support/rules.ts';
import { type AlgorithmOptions, COMMON_RULES, deviceFor, kernels, type WithOut } from './kernels.ts';
import {
  classOf,
  type AlgorithmArray,
  type Items,
  type ItemsClass,
  operand,
  output,
  requireCountable,
  typeOf,
} from './operands.ts';
import { hasGroups, TUNING } from './tuning.ts';

type Indices = Int32Array | Uint32Array | Float64Array;

/** Without `indices`, each value's own. */
interface Entrants {
  readonly values: Items;
  readonly indices: Items | undefined;
}

const isNaN = (value: number): boolean => typeof value === 'number' && Number.isNaN(value);

/** `length` entrants meet in each heat, and neighbouring heats read neighbouring ones. Gives the number of winners. */
function runHeats(isLeast: boolean, length: number, from: Entrants, size: number, to: Entrants): number {
  const beats = (a: number, b: number): boolean => !isNaN(b) && !(isLeast ? b <= a : a <= b);
  const count = Math.ceil(size / length);
  for (const heat of parallel(count)) {
    const placeOf = (k: number): number => Math.min(k * count + heat, size - 1);
    const indexOf = (k: number): number => (from.indices ? from.indices[placeOf(k)] : placeOf(k));
    let [best, winner] = [from.values[placeOf(0)], indexOf(0)];
    for (let k = 1; k < length; k++) {
      const [value, index] = [from.values[placeOf(k)], indexOf(k)];
      // Only the first round is sure to meet its entrants in order.
      const wins = from.indices && index < winner ? !beats(best, value) : beats(value, best);
      [best, winner] = [wins ? value : best, wins ? index : winner];
    }
    to.values[heat] = best;
    to.indices![heat] = winner;
  }
  return count;
}

function findExtreme(
  isLeast: boolean,
  heat: number,
  x: Items,
  Class: ItemsClass,
  out: Items | undefined,
): number | undefined {
  const spare = (length: number): Entrants => ({
    values: uninitialized(Class, length),
    indices: uninitialized(Uint32Array, length),
  });
  let [current, next] = [spare(Math.ceil(x.length / heat)), spare(Math.ceil(x.length / heat ** 2))];
  let left = runHeats(isLeast, heat, { values: x, indices: undefined }, x.length, current);
  while (left > 1) {
    left = runHeats(isLeast, heat, current, left, next);
    [current, next] = [next, current];
  }
  if (!out) return current.indices![0];
  for (const _ of parallel(1)) out[0] = current.indices![0];
  return undefined;
}

// It runs none of the user's code, and its indices are clamped.
const finder = kernels(findExtreme, { specialize: [0, 1], boundsChecks: false });

function find(name: string, isLeast: boolean, array: unknown, options: WithOut<AlgorithmOptions>): unknown {
  requireOptions(options, COMMON_RULES, `${name}'s`, "{ device: 'cpu' }");
  const out = output(options.out, undefined, 1);
  const x = operand(array, 'The array to search');
  requireCountable(x, 'The array to search');
  if (out && !/^(Int32|Uint32|Float64)/.test(typeOf(out)))
    throw new TypeError(`\`out\` must be of the type Int32Array, Uint32Array or Float64Array, not ${typeOf(out)}.`);
  if (out && typeOf(out) === 'Int32Array' && x.length > 2 ** 31)
    throw new RangeError(`An index among ${x.length} elements may not fit \`out\`, of Int32Array.`);
  const device = deviceFor([x, out], options.device);
  if (x.length === 0) throw new TypeError(`${name} of an empty array.`);
  const heat = hasGroups(device) ? TUNING.heat.onGpu : TUNING.heat.elsewhere;
  const index = finder(device)(isLeast, heat, x, classOf(x), out);
  return options.out ?? index;
}

/** The first index of the least element. As in `Math.min`, NaN wins. With `out`, of one element, the index goes there. */
export function argMin<Out extends AlgorithmArray<Indices>>(
  array: AlgorithmArray,
  options: AlgorithmOptions & { readonly out: Out },
): Out;
export function argMin(array: AlgorithmArray, options?: AlgorithmOptions): number;
export function argMin(array: unknown, options: AlgorithmOptions = {}): unknown {
  return find('argMin', true, array, options);
}

/** The first index of the greatest element. As in `Math.max`, NaN wins. With `out`, of one element, the index goes there. */
export function argMax<Out extends AlgorithmArray<Indices>>(
  array: AlgorithmArray,
  options: AlgorithmOptions & { readonly out: Out },
): Out;
export function argMax(array: AlgorithmArray, options?: AlgorithmOptions): number;
export function argMax(array: unknown, options: AlgorithmOptions = {}): unknown {
  return find('argMax', false, array, options);
}
