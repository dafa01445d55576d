// The `js` device: the function itself.
import type { AnyFunction } from '../source/reader.ts';
import { Resident } from './device-array.ts';

/** A 64-bit linear congruential generator, of which only the high bits are used. */
function seededRandom(seed: number): () => number {
  let state = BigInt(seed) * 0x9e37_79b9_7f4a_7c15n;
  return () => {
    state = BigInt.asUintN(64, state * 6_364_136_223_846_793_005n + 1_442_695_040_888_963_407n);
    return Number(state >> 11n) / 2 ** 53;
  };
}

export function runAsJavaScript(
  fn: AnyFunction,
  receiver: unknown,
  args: readonly unknown[],
  seed: number | undefined,
): unknown {
  const plain = args.map((arg) => (arg instanceof Resident ? arg.elements : arg));
  const { random } = Math;
  if (seed !== undefined) Math.random = seededRandom(seed);
  try {
    const result: unknown = Reflect.apply(fn, receiver, plain);
    return typeof result === 'object' && plain.includes(result) ? args[plain.indexOf(result)] : result;
  } finally {
    if (seed !== undefined) Math.random = random;
  }
}
