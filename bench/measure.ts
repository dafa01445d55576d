import type { Starter, Trial } from './contender.ts';
import type { Problem } from './verify.ts';

export const BATCHES = 7;

/** Long enough that starting a batch and waiting for its end, some 10 µs, vanish beside it. */
const BATCH_MS = 10;

function timeBatch(trial: Trial, calls: number): number {
  const start = performance.now();
  for (let call = 0; call < calls; call++) trial.call();
  trial.wait();
  return performance.now() - start;
}

/** Milliseconds for one warm call: the median of several batches. Throws if the answer is wrong. */
export function measure(start: Starter, problem: Problem): number {
  const trial = start(problem.workload, problem.args);
  try {
    const verify = (): void => {
      const returned = trial.call();
      trial.wait();
      problem.verify(trial, returned);
    };
    verify();
    // Finding the batch's length also warms up. The second try keeps one stall from ending the search early.
    let calls = 1;
    while (timeBatch(trial, calls) < BATCH_MS || (calls > 1 && timeBatch(trial, calls) < BATCH_MS)) calls *= 2;
    const times = Float64Array.from({ length: BATCHES }, () => timeBatch(trial, calls) / calls).toSorted();
    if (!problem.workload.accumulates) verify();
    return times[BATCHES >> 1];
  } finally {
    trial.dispose();
  }
}
