import { SINGLE_ATANH_EXTENDED, SINGLE_EXPM1, SINGLE_LN2, SINGLE_THIRD } from '../coefficients.ts';
import { expAsPair } from '../common/exp.ts';
import { roundPair } from '../common/pair.ts';
import { extendedLog, logOfPower, signedPower } from '../common/pow.ts';
import { EXP_LIMIT, splitOctaves } from './exp.ts';
import { decompose, timesPowerOfTwo } from './format.ts';

export function pow(x: number, y: number): number {
  const logarithm = extendedLog(decompose(Math.abs(x)), SINGLE_LN2, SINGLE_THIRD, SINGLE_ATANH_EXTENDED);
  const { exponent, rest } = splitOctaves(logOfPower(x, y, logarithm, EXP_LIMIT));
  return signedPower(x, y, timesPowerOfTwo(roundPair(expAsPair(rest, SINGLE_EXPM1)), exponent));
}
