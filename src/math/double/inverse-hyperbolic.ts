import { copySign } from '../../language/primitives.ts';
import { odds, plusRoot } from '../common/inverse-hyperbolic.ts';
import { logOfPair } from './log.ts';

/** Below this size x² vanishes beside 1, and `asinh(x)` and `atanh(x)` round to x. */
const TINY = 2 ** -27;
/** Above this size 1 vanishes beside x². */
const HUGE = 2 ** 27;

function logPlusRoot(a: number, offset: number): number {
  const isHuge = a > HUGE;
  return logOfPair(plusRoot(a, offset, isHuge), isHuge ? 1 : 0);
}

export function asinh(x: number): number {
  const magnitude = logPlusRoot(Math.abs(x), 1);
  return Math.abs(x) < TINY ? x : copySign(magnitude, x);
}

export function acosh(x: number): number {
  return logPlusRoot(x < 1 ? NaN : x, -1);
}

export function atanh(x: number): number {
  const magnitude = 0.5 * logOfPair(odds(Math.abs(x)), 0);
  return Math.abs(x) < TINY ? x : copySign(magnitude, x);
}
