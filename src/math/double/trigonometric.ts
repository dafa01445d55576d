import { fma, multiplyAdd } from '../../language/primitives.ts';
import { DOUBLE_COS, DOUBLE_HALF_PI, DOUBLE_SIN, TWO_OVER_PI } from '../coefficients.ts';
import { polynomial } from '../common/polynomial.ts';
import { type ReducedAngle, sineInQuadrant, subtractQuarterTurns, tangent } from '../common/trigonometric.ts';
import { nearestWhole } from './format.ts';
import { reduceHugeAngle } from './huge-angle.ts';

/** Up to here, three doubles of π/2 are enough even for the angles closest to its multiples. */
const HUGE_ANGLE = 2 ** 40;

function reduceAngle(x: number): ReducedAngle {
  const turns = nearestWhole(x, TWO_OVER_PI, fma);
  const { high, low } = subtractQuarterTurns(x, turns.value, DOUBLE_HALF_PI);
  if (Math.abs(x) > HUGE_ANGLE) return reduceHugeAngle(x);
  return { quadrant: turns.integer, high, low };
}

/** The sine if `which` is 0, and else the cosine. */
export function sineOrCosine(x: number, which: number): number {
  const { quadrant, high, low } = reduceAngle(x);
  const square = high * high;
  const sine = high + multiplyAdd(high * square, polynomial(square, DOUBLE_SIN), low);
  const cosine = 1 + multiplyAdd(square, multiplyAdd(square, polynomial(square, DOUBLE_COS), -0.5), -high * low);
  const value = sineInQuadrant((quadrant + (which === 0 ? 0 : 1)) | 0, sine, cosine);
  return which === 0 && x === 0 ? x : value;
}

export function sin(x: number): number {
  return sineOrCosine(x, 0);
}

export function cos(x: number): number {
  return sineOrCosine(x, 1);
}

export function tan(x: number): number {
  const value = tangent(reduceAngle(x), DOUBLE_SIN, DOUBLE_COS);
  return x === 0 ? x : value;
}
