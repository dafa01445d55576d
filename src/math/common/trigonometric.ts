// An angle is reduced to a whole number of quarter turns and a rest of at most about π/4. Polynomials give the sine and
// the cosine of the rest, and the quadrant picks one and its sign.

import { fma, multiplyAdd } from '../../language/primitives.ts';
import { dividePairs, exactProduct, orderedSum, type Pair, roundPair } from './pair.ts';
import { polynomial } from './polynomial.ts';

/** The angle `quadrant * π/2 + high + low`. Only the last two bits of the quadrant count. */
export interface ReducedAngle extends Pair {
  readonly quadrant: number;
}

/** `x - turns * π/2`. The first step is exact, since it cancels the leading bits of `x`. */
export function subtractQuarterTurns(x: number, turns: number, halfPi: readonly number[]): Pair {
  const coarse = fma(turns, -halfPi[0], x);
  // Rounding this product first is what makes `coarse - high` exact.
  const high = coarse - turns * halfPi[1];
  return { high, low: fma(turns, -halfPi[2], fma(turns, -halfPi[1], coarse - high)) };
}

/** `sin(quadrant * π/2 + r)`, given the sine and the cosine of `r`. */
export function sineInQuadrant(quadrant: number, sine: number, cosine: number): number {
  const value = (quadrant & 1) === 0 ? sine : cosine;
  return (quadrant & 2) === 0 ? value : -value;
}

/** The quotient of the sine and the cosine, both kept as pairs so that their rounding errors do not add up. */
export function tangent(
  { quadrant, high, low }: ReducedAngle,
  sineCoefficients: readonly number[],
  cosineCoefficients: readonly number[],
): number {
  const square = exactProduct(high, high);
  const parabola = orderedSum(1, -0.5 * square.high);
  const sine = orderedSum(
    high,
    multiplyAdd(high * square.high, polynomial(square.high, sineCoefficients), low * parabola.high),
  );
  const parabolaLow = multiplyAdd(-high, low, multiplyAdd(-0.5, square.low, parabola.low));
  const cosineTail = multiplyAdd(square.high * square.high, polynomial(square.high, cosineCoefficients), parabolaLow);
  const cosine = orderedSum(parabola.high, cosineTail);

  const isEven = (quadrant & 1) === 0;
  const numerator = { high: isEven ? sine.high : -cosine.high, low: isEven ? sine.low : -cosine.low };
  const denominator = { high: isEven ? cosine.high : sine.high, low: isEven ? cosine.low : sine.low };
  return roundPair(dividePairs(numerator, denominator));
}
