import '../support/node-version.ts';

export { argMax, argMin } from './extremes.ts';
export { filter } from './filter.ts';
export { histogram, type HistogramOptions } from './histogram.ts';
export type { AlgorithmOptions } from './kernels.ts';
export type { AlgorithmArray, ElementOf, ResultArray } from './operands.ts';
export { type NormalOptions, randomNormal, randomUniform, type UniformOptions } from './random.ts';
export { reduce, scan, type ScanOptions } from './reduce.ts';
export { type KeysAndValues, sort, sortByKey, type SortOptions } from './sort.ts';
