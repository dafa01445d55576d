import { compileFunction } from 'node:vm';
import { type Contender, hostTrial } from '../contender.ts';
import type { Workload } from '../workload.ts';
import { GROUPS, namesOf } from '../workloads/index.ts';

const PARALLEL_LOOP = /for\s*\(const (\w+) of parallel\((?:([^,()]+),)?([^,()]+)\)\)/g;

/**
 * The workload's own text with a counting `for` in place of each range, so that JavaScript does not pay for
 * the iterator. The ranges are not in scope there: a loop that the pattern misses is an error, never a slow peer.
 */
function withCountingLoops({ loop, helpers = {} }: Workload): Workload['loop'] {
  const text = loop
    .toString()
    .replaceAll(
      PARALLEL_LOOP,
      (_, index: string, start: string = '0', end: string) =>
        `for (let ${index} = ${start}; ${index} < ${end}; ${index}++)`,
    );
  return compileFunction(`'use strict'; return ${text}`, Object.keys(helpers))(...Object.values(helpers));
}

export const javascriptPeer: Contender = {
  name: 'JavaScript',
  only: namesOf(GROUPS.main, GROUPS.call),
  build: async () => (workload, args) => hostTrial(withCountingLoops(workload), args),
};
