// Whether one of the host's arrays of objects goes to the heap, or has its items told apart at compile time.
import { typedArrayName } from '../../language/arrays.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Source } from '../host/source.ts';
import { CHOICE_LENGTH, SELECT_LENGTH } from '../limits.ts';
import { promote } from './escapes.ts';

const SAMPLE_DEPTH = 3;

/** Typed arrays are best passed as they are, and each function needs code of its own in any case. */
function isData(value: unknown, depth: number): boolean {
  if (typeof value === 'function' || typedArrayName(value)) return false;
  if (typeof value !== 'object' || value === null || depth === 0) return true;
  const parts = Array.isArray(value)
    ? value.slice(0, CHOICE_LENGTH)
    : Object.values(Object.getOwnPropertyDescriptors(value)).map((descriptor) => descriptor.value);
  return parts.every((part) => isData(part, depth - 1));
}

/** Whether it is a short array that later calls are likely to give other items. */
export function isVariableData(ev: Evaluator, { actual, traits }: Source): boolean {
  const isShort = Array.isArray(actual) && actual.length <= CHOICE_LENGTH;
  return (
    isShort && !traits.settled && !traits.baked && isData(actual, SAMPLE_DEPTH) && ev.settings.strategy.prefersGeneral()
  );
}

/** For an array that is about to be walked, or indexed at run time. Returns if it stays where it is. */
export function considerHeap(ev: Evaluator, array: Source): void {
  const items = array.actual as unknown[];
  const isSmallTable =
    items.length <= SELECT_LENGTH &&
    items.every((row) => Array.isArray(row) && row.every((item) => typeof item === 'number'));
  const repeats = ev.region.parallel !== undefined || ev.region.recursion !== undefined;
  if (items.length > CHOICE_LENGTH || (repeats && !isSmallTable && isVariableData(ev, array))) promote(ev, array);
}
