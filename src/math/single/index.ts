export { exp, expm1 } from './exp.ts';
export { cosh, sinh, tanh } from './hyperbolic.ts';
export { acosh, asinh, atanh } from './inverse-hyperbolic.ts';
export { acos, asin, atan, atan2 } from './inverse-trigonometric.ts';
export { log, log10, log1p, log2 } from './log.ts';
export { pow } from './pow.ts';
export { rem } from './remainder.ts';
export { cbrt, hypot } from './roots.ts';
export { cos, sin, tan } from './trigonometric.ts';
