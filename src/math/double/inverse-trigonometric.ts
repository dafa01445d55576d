import { copySign } from '../../language/primitives.ts';
import { DOUBLE_ASIN, DOUBLE_ATAN, DOUBLE_QUARTER_PI } from '../coefficients.ts';
import { arccosine, arcsine, arctangent, finiteSides } from '../common/inverse-trigonometric.ts';
import { commonScales } from './format.ts';

/** From this slope on, the angle rounds to π/2. */
const VERTICAL = 2 ** 64;

export function asin(x: number): number {
  return arcsine(x, DOUBLE_QUARTER_PI, DOUBLE_ASIN);
}

export function acos(x: number): number {
  return arccosine(x, DOUBLE_QUARTER_PI, DOUBLE_ASIN);
}

export function atan(x: number): number {
  const rise = Math.abs(x) > VERTICAL ? VERTICAL : Math.abs(x);
  return copySign(arctangent(rise, 1, false, DOUBLE_QUARTER_PI, DOUBLE_ATAN), x);
}

export function atan2(y: number, x: number): number {
  const { rise, run } = finiteSides(y, x, commonScales(x, y).down);
  const isLeft = copySign(1, x) < 0;
  return copySign(arctangent(rise, run, isLeft, DOUBLE_QUARTER_PI, DOUBLE_ATAN), y);
}
