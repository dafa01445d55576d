// Seeded operands that crowd around what rounding gets wrong: ties, cancellation, and both ends of the range.
import { FORMATS, powerOfTwo } from '../math/formats.ts';
import { Random } from '../math/samples.ts';

/** `FLOAT_CASES=1000000` makes a longer run. */
const COUNT = Number(process.env.FLOAT_CASES ?? 20_000);

/** Three arrays of operands. */
export function edgeOperands(precision) {
  const format = FORMATS[precision];
  const { bits, minExponent, maxExponent, round } = format;
  const random = new Random(format, 7);
  const pick = (items) => items[random.word() % items.length];
  const whole = (low, high) => Math.floor(random.between(low, high + 1));
  const sign = () => pick([1, -1]);
  const largest = (2 - powerOfTwo(1 - bits)) * powerOfTwo(maxExponent);
  const sizes = [0, 0.5, 1, 1.5, 2.5, 3, 2 ** 31, 2 ** 32, 2 ** 52, 2 ** 53, 2 ** 63, largest, Infinity];
  const extremes = [0, 1, bits - 1].map((octaves) => powerOfTwo(minExponent + octaves));
  const specials = [NaN, ...[...sizes, ...extremes].flatMap((size) => [size, -size])];

  const significand = () =>
    pick([
      () => random.between(1, 2),
      () => 1 + powerOfTwo(-whole(1, bits)),
      () => 2 - powerOfTwo(-whole(1, bits - 1)),
      () => 1 + Math.floor(random.between(0, 2 ** (bits >> 1))) / 2 ** (bits >> 1),
      () => 1 + whole(0, 7) / 8 + whole(0, 3) * powerOfTwo(1 - bits),
    ])();
  const near = (exponent) =>
    round(sign() * significand() * powerOfTwo(Math.max(minExponent, Math.min(exponent, maxExponent))));
  const exponent = () =>
    pick([
      () => whole(minExponent, maxExponent),
      () => whole(-4, 66),
      () => whole(-152, -122),
      () => whole(125, 129),
      () => minExponent + whole(-3, bits + 3),
      () => minExponent + whole(0, 3 * bits + 6),
      () => maxExponent + whole(-3, 5),
    ])();

  const triples = specials.flatMap((x) => specials.flatMap((y) => specials.map((z) => [x, y, z])));
  for (let count = 0; count < COUNT; count++) {
    const first = exponent();
    const x = near(first);
    const y = pick([
      () => near(first + whole(-2, 2)),
      () => near(first + whole(-bits - 12, bits + 12)),
      () => near(exponent() - first),
      () => near(first - exponent()),
      () => round(x / whole(1, 99)),
      () => pick(specials),
    ])();
    const z = pick([
      () => -round(x * y),
      () => round(x * y * near(whole(-2 * bits - 24, bits + 3))),
      () => round(x * y * near(whole(-2, 1))),
      () => near(exponent()),
      () => pick(specials),
    ])();
    triples.push(count % 16 === 0 ? [round(x * x), x, z] : [x, y, z]);
  }
  const Type = precision === 'f32' ? Float32Array : Float64Array;
  return [0, 1, 2].map((position) => Type.from(triples, (triple) => triple[position]));
}
