import type { Workload } from '../workload.ts';
import saxpy from './saxpy.ts';

/** The cost of a call: saxpy with next to nothing to compute. */
export default {
  ...saxpy,
  name: 'call',
  size: { gpu: 32, cpu: 32 },
  describe: (n) => `saxpy of ${n}`,
} satisfies Workload;
