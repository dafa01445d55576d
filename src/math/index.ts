// The functions of `Math`, and `%`, written in the kernel language for the compiler to inline.
//
// `common/` holds the algorithms, which take a `Precision` as their last argument; `double/` and `single/` supply one
// each, and the routines in which they go different ways. The routines rely on exact rounding errors, so the compiler
// must round every operation on an argument at the routine's precision, even when that argument is a constant, and must
// neither fuse nor reassociate. For the same reason the single routines are only right when compiled.
//
// `fma` stands only where its single rounding matters, since some devices take dozens of instructions over it.

import { exp, expm1 } from './common/exp.ts';
import { cosh, sinh } from './common/hyperbolic.ts';
import { acosh, asinh, atanh } from './common/inverse-hyperbolic.ts';
import { acos, asin, atan, atan2 } from './common/inverse-trigonometric.ts';
import { log, log10, log1p, log2 } from './common/log.ts';
import { pow } from './common/pow.ts';
import type { Precision } from './common/precision.ts';
import { rem } from './common/remainder.ts';
import { cbrt, hypot } from './common/roots.ts';
import { DOUBLE } from './double/precision.ts';
import { tanh as doubleTanh } from './double/tanh.ts';
import * as double from './double/trigonometric.ts';
import { SINGLE } from './single/precision.ts';
import { tanh as singleTanh } from './single/tanh.ts';
import * as single from './single/trigonometric.ts';

const UNARY = { exp, expm1, sinh, cosh, asinh, acosh, atanh, asin, acos, atan, log, log2, log10, log1p, cbrt };
const BINARY = { atan2, hypot, pow, rem };

export type RoutineName = keyof typeof UNARY | keyof typeof BINARY | 'tanh' | 'sin' | 'cos' | 'tan';
type Routine = (...operands: number[]) => number;
type Routines = Readonly<Record<RoutineName, Routine>>;

function routinesAt(precision: Precision, tanh: Routine, { sin, cos, tan }: typeof double): Routines {
  const common = Object.fromEntries([
    ...Object.entries(UNARY).map(([name, routine]) => [name, (x: number) => routine(x, precision)]),
    ...Object.entries(BINARY).map(([name, routine]) => [name, (x: number, y: number) => routine(x, y, precision)]),
  ]);
  return { ...common, tanh, sin, cos, tan };
}

/** Within 2 ulp of the true value, with JavaScript's special cases. */
export const doubleRoutines: Routines = routinesAt(DOUBLE, doubleTanh, double);

/** Within 4 ulp of the true value, with JavaScript's special cases, in float arithmetic alone. */
const singleRoutines: Routines = routinesAt(SINGLE, singleTanh, single);

/** With those that only the compiler calls. */
export const LIBRARY = {
  f32: { ...singleRoutines, sineOrCosine: single.sineOrCosine },
  f64: { ...doubleRoutines, sineOrCosine: double.sineOrCosine },
};
