import { fma, multiplyAdd } from '../../language/primitives.ts';
import { SINGLE_COS, SINGLE_HALF_PI, SINGLE_SIN, TWO_OVER_PI } from '../coefficients.ts';
import { polynomial } from '../common/polynomial.ts';
import { type ReducedAngle, sineInQuadrant, subtractQuarterTurns, tangent } from '../common/trigonometric.ts';
import { nearestWhole } from './format.ts';
import { reduceHugeAngle } from './huge-angle.ts';

/** Up to here, one float of 2/π finds a quadrant that leaves the rest within the polynomials' interval. */
const HUGE_ANGLE = 2 ** 18;

function reduceAngle(x: number): ReducedAngle {
  const turns = nearestWhole(x, TWO_OVER_PI, fma);
  const { high, low } = subtractQuarterTurns(x, turns.value, SINGLE_HALF_PI);
  if (Math.abs(x) > HUGE_ANGLE) return reduceHugeAngle(x);
  return { quadrant: turns.integer, high, low };
}

/** A reduction without the low part, which saves the sine and the cosine a quarter of their work for half an ulp. */
function reduceAngleQuickly(x: number): { readonly quadrant: number; readonly rest: number } {
  const turns = nearestWhole(x, TWO_OVER_PI, fma);
  let rest = x;
  for (const part of SINGLE_HALF_PI) rest = fma(turns.value, -part, rest);
  if (Math.abs(x) > HUGE_ANGLE) {
    const { quadrant, high } = reduceHugeAngle(x);
    return { quadrant, rest: high };
  }
  return { quadrant: turns.integer, rest };
}

/** The sine if `which` is 0, and else the cosine. */
export function sineOrCosine(x: number, which: number): number {
  const { quadrant, rest } = reduceAngleQuickly(x);
  const square = rest * rest;
  // Adding zero makes the cube of -0 positive. The polynomial is negative, so the sine of -0 is then -0.
  const sine = multiplyAdd(multiplyAdd(rest, square, 0), polynomial(square, SINGLE_SIN), rest);
  const cosine = multiplyAdd(square, multiplyAdd(square, polynomial(square, SINGLE_COS), -0.5), 1);
  return sineInQuadrant((quadrant + (which === 0 ? 0 : 1)) | 0, sine, cosine);
}

export function sin(x: number): number {
  return sineOrCosine(x, 0);
}

export function cos(x: number): number {
  return sineOrCosine(x, 1);
}

export function tan(x: number): number {
  const value = tangent(reduceAngle(x), SINGLE_SIN, SINGLE_COS);
  return x === 0 ? x : value;
}
