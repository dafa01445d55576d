import { copySign } from '../../language/primitives.ts';
import { SINGLE_ASIN, SINGLE_ATAN, SINGLE_QUARTER_PI } from '../coefficients.ts';
import { arccosine, arcsine, arctangent, finiteSides } from '../common/inverse-trigonometric.ts';
import { commonScales } from './format.ts';

/** From this slope on, the angle rounds to π/2. */
const VERTICAL = 2 ** 32;

export function asin(x: number): number {
  return arcsine(x, SINGLE_QUARTER_PI, SINGLE_ASIN);
}

export function acos(x: number): number {
  return arccosine(x, SINGLE_QUARTER_PI, SINGLE_ASIN);
}

export function atan(x: number): number {
  const rise = Math.abs(x) > VERTICAL ? VERTICAL : Math.abs(x);
  return copySign(arctangent(rise, 1, false, SINGLE_QUARTER_PI, SINGLE_ATAN), x);
}

export function atan2(y: number, x: number): number {
  const { rise, run } = finiteSides(y, x, commonScales(x, y).down);
  const isLeft = copySign(1, x) < 0;
  return copySign(arctangent(rise, run, isLeft, SINGLE_QUARTER_PI, SINGLE_ATAN), y);
}
