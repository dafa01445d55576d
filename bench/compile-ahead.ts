// Derecho's kernels are compiled before anything is timed, while the peers' compilers run.
// Whatever fails here fails again, and is reported, when it is measured.

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import type { Device } from 'derecho';
import { competes, type Contender } from './contender.ts';
import type { Workload } from './workload.ts';
import { namesOf } from './workloads/index.ts';

/** Every workload can be set up at this size. A kernel is compiled once for all sizes. */
const TOKEN_SIZE = 128;
const SHARE_OF_CORES = 0.75;

export async function compileAhead(contender: Contender, workloads: readonly Workload[]): Promise<void> {
  for (const workload of workloads.filter((each) => competes(contender, each))) {
    await setImmediate();
    try {
      const trial = (await contender.build())(workload, workload.setUp(TOKEN_SIZE).args);
      trial.call();
      await trial.wait();
      trial.dispose();
    } catch {}
  }
}

/** Where there are cores to spare, deals the same work out to other processes first. */
export async function fillDiskCache(
  { id }: Device,
  contenders: readonly Contender[],
  workloads: readonly Workload[],
): Promise<void> {
  const hands = Math.min(
    Math.floor((SHARE_OF_CORES * availableParallelism()) / contenders.length),
    workloads.length >> 1,
  );
  if (hands < 2) return;
  const children = contenders.flatMap(({ name }) =>
    Array.from({ length: hands }, (_, hand) => {
      const dealt = workloads.filter((_workload, at) => at % hands === hand);
      return fork(new URL('compile-child.ts', import.meta.url), [id, name, ...namesOf(dealt)]);
    }),
  );
  await Promise.all(children.map((child) => once(child, 'exit')));
}
