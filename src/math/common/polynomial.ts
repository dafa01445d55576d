import { multiplyAdd } from '../../language/primitives.ts';

/** Evaluates a polynomial whose coefficients start at the lowest power, by Horner's rule. */
export function polynomial(x: number, coefficients: readonly number[]): number {
  let sum = coefficients[coefficients.length - 1];
  for (let i = coefficients.length - 2; i >= 0; i--) sum = multiplyAdd(sum, x, coefficients[i]);
  return sum;
}
