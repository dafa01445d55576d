import { SINGLE_INVERSE_CBRT } from '../coefficients.ts';
import { cubeRoot, hypotenuse, signedCubeRoot } from '../common/roots.ts';
import { commonScales, decompose, powerOfTwo } from './format.ts';

const CBRT_REFINEMENTS = 0;

export function cbrt(x: number): number {
  const { root, exponent } = cubeRoot(decompose(Math.abs(x)), SINGLE_INVERSE_CBRT, CBRT_REFINEMENTS);
  return signedCubeRoot(x, root * powerOfTwo(exponent));
}

export function hypot(x: number, y: number): number {
  return hypotenuse(x, y, commonScales(x, y));
}
