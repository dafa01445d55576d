import { inverseHyperbolics } from '../common/inverse-hyperbolic.ts';
import { logOfPair } from './log.ts';

export const { asinh, acosh, atanh } = inverseHyperbolics(2 ** 12, logOfPair);
