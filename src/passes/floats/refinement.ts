// One step of Newton's method on an exact residual brings an f32 quotient or root that is a few ulp off to within a
// hair of half an ulp, so a result that is a float comes out exactly. Scaling keeps the residual in the normal range.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { f32 } from '../../ir/values.ts';
import { notation } from './notation.ts';
import { productError } from './rounding-errors.ts';

const GROWTH = 2 ** 60;
const SHRINKAGE = 4;

/** `estimate + (goal - estimate * factor) / slope`. Zeros, infinities and NaN stay as they are. */
function improve(b: Builder, goal: Value, estimate: Value, factor: Value, slope: Value, hasFma: boolean): Value {
  const { abs, add, div, lt, mul, neg, select, sub } = notation(b);
  const unfused = (product: Value): Value => sub(sub(goal, product), productError(b, factor, estimate, product));
  const residual = hasFma ? b.op('fma', neg(estimate), factor, goal) : unfused(mul(factor, estimate));
  const step = div(residual, slope);
  return select(lt(abs(step), abs(estimate)), add(estimate, step), estimate);
}

export function refinedQuotient(b: Builder, x: Value, y: Value, hasFma: boolean): Value {
  const { abs, add, div, lt, mul, select } = notation(b);
  const scale = select(lt(add(abs(x), abs(y)), GROWTH), f32(GROWTH), 1 / SHRINKAGE);
  const [dividend, divisor] = [mul(x, scale), mul(y, scale)];
  return improve(b, dividend, div(dividend, divisor), divisor, divisor, hasFma);
}

export function refinedRoot(b: Builder, x: Value, hasFma: boolean): Value {
  const { add, lt, mul, select } = notation(b);
  const isSmall = lt(x, 1);
  const square = mul(x, select(isSmall, f32(GROWTH), 1 / SHRINKAGE));
  const root = b.op('sqrt', square);
  const unscale = select(isSmall, f32(1 / Math.sqrt(GROWTH)), Math.sqrt(SHRINKAGE));
  return mul(improve(b, square, root, root, add(root, root), hasFma), unscale);
}
