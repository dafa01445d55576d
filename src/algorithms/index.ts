import '../support/node-version.ts';
import { keepOnHost } from '../language/aliases.ts';
import { argMax, argMin } from './extremes.ts';
import { filter } from './filter.ts';
import { histogram } from './histogram.ts';
import { randomNormal, randomUniform } from './random.ts';
import { reduce, scan } from './reduce.ts';
import { sort, sortByKey } from './sort.ts';

export { argMax, argMin } from './extremes.ts';
export { filter } from './filter.ts';
export { histogram, type HistogramOptions } from './histogram.ts';
export type { AlgorithmOptions } from './kernels.ts';
export type { AlgorithmArray, ElementOf, ResultArray } from './operands.ts';
export { type NormalOptions, randomNormal, randomUniform, type UniformOptions } from './random.ts';
export { reduce, scan, type ScanOptions } from './reduce.ts';
export { type KeysAndValues, sort, sortByKey, type SortOptions } from './sort.ts';

keepOnHost(argMax, argMin, filter, histogram, randomNormal, randomUniform, reduce, scan, sort, sortByKey);
