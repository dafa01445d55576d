// A fused multiply-add from separate multiplications and additions, after Boldo and Melquiond: the result is exactly
// one large float and two small ones, and the small ones are added first, rounding to odd. Products near either
// end of the range are scaled towards its middle.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import type { Float } from '../../ir/types.ts';
import { constant, numberOf } from '../../ir/values.ts';
import { notation } from './notation.ts';
import { FORMATS, productError, sumError, sumRoundedToOdd } from './rounding-errors.ts';

/** A product that still overflows when divided by this is beyond what any addend can bring back. */
const SHRINKAGE = 16;

const isModerate = (factor: Value): boolean => Math.abs(Math.log2(Math.abs(numberOf(factor) ?? 0))) <= 20;

/** The first can be scaled without leaving the range. */
function orderFactors(b: Builder, x: Value, y: Value): [scalable: Value, other: Value] {
  const { abs, lt, select } = notation(b);
  if (isModerate(x)) return [y, x];
  if (isModerate(y) || x === y) return [x, y];
  const inOrder = lt(abs(x), abs(y));
  return [select(inOrder, x, y), select(inOrder, y, x)];
}

export function exactFma(b: Builder, first: Value, second: Value, z: Value): Value {
  const { abs, add, and, eq, lt, mul, ne, not, or, select, sub, xor } = notation(b);
  const type = z.type as Float;
  const { digits, bias } = FORMATS[type];
  const one = constant(type, 1);
  const growth = 2 ** (3 * digits + 3);
  const [x, y] = orderFactors(b, first, second);

  const rough = mul(x, y);
  const isTiny = lt(abs(rough), 2 ** (2 * digits + 4 - bias));
  const isHuge = lt(2 ** (bias - digits - 3), abs(rough));
  const scale = select(isTiny, growth, select(isHuge, 1 / SHRINKAGE, one));
  const unscale = select(isTiny, 1 / growth, select(isHuge, SHRINKAGE, one));
  const factor = mul(x, scale);
  // Beside a huge product a small addend only breaks ties, so it must not vanish.
  const addend = select(and(isHuge, lt(abs(z), 1)), z, mul(z, scale));

  const product = mul(factor, y);
  const leading = add(product, addend);
  const trailing = sumRoundedToOdd(b, productError(b, factor, y, product), sumError(b, product, addend, leading));
  const sum = add(leading, trailing);

  // A subnormal result is rounded a second time, which goes wrong only if the first rounding made a tie.
  const rounded = mul(sum, unscale);
  const dropped = sub(sum, mul(rounded, scale));
  const error = add(sub(leading, sum), trailing);
  const isTie = eq(abs(dropped), 2 ** (2 - bias - digits) * (growth / 2));
  const isPastTie = and(and(isTie, ne(error, 0)), xor(lt(error, 0), lt(0, dropped)));
  const result = select(isPastTie, mul(add(sum, dropped), unscale), rounded);

  const isFinite = (value: Value): Value => lt(abs(value), Infinity);
  const addsNothing = and(eq(z, 0), ne(x, 0));
  const plain = select(and(and(isFinite(x), isFinite(y)), not(isFinite(z))), z, add(rough, z));
  return select(addsNothing, rough, select(or(eq(sum, 0), not(isFinite(sum))), plain, result));
}
