// For each kind of optimisation, programs that spell the work unlike the main workloads do: other loop orders,
// helpers, offsets, odd sizes and f64. A name is the kind, a slash, and the program.
import type { Workload } from '../workload.ts';
import folds from './folds.ts';
import grids from './grids.ts';
import lanes from './lanes.ts';
import rows from './rows.ts';
import scattered from './scattered.ts';
import streams from './streams.ts';

export const variations: readonly Workload[] = [...streams, ...rows, ...scattered, ...grids, ...folds, ...lanes];
