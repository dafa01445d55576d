import { remainderIn } from '../common/remainder.ts';
import { decompose, timesPowerOfTwo } from './format.ts';

const SHORT_QUOTIENT_BITS = 50;

export const rem: (x: number, y: number) => number = remainderIn(SHORT_QUOTIENT_BITS, decompose, timesPowerOfTwo);
