// Arbitrary values of the IR's types, crowded around the edges where arithmetic changes.
import fc from 'fast-check';
import { implementation } from '../../src/ir/evaluate.ts';

export const SEEDED = { seed: 1, numRuns: Number(process.env.FUZZ_COUNT ?? 1000) };

const nearPowerOfTwo = fc
  .tuple(fc.constantFrom(7, 8, 16, 24, 30, 31, 32, 52, 53, 63, 64, 1023), fc.integer({ min: -2, max: 2 }), fc.boolean())
  .map(([bits, offset, negative]) => (negative ? -1 : 1) * (2 ** bits + offset));

export const finiteIntegers = fc.oneof(
  { arbitrary: fc.integer({ min: -4, max: 4 }), weight: 3 },
  { arbitrary: nearPowerOfTwo, weight: 2 },
  fc.integer(),
  fc.maxSafeInteger(),
);

const ints = fc.oneof({ arbitrary: finiteIntegers, weight: 4 }, fc.constantFrom(-0, NaN, Infinity, -Infinity));
const reals = fc.oneof(ints, fc.double(), fc.constantFrom(0.5, -0.5, 0.25, 1.5));

export function valuesOf(type) {
  if (type === 'bool') return fc.boolean();
  if (type === 'int') return ints;
  return (type[0] === 'f' ? reals : finiteIntegers).map((value) => implementation('convert', 'int', type)(value));
}
