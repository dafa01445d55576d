// Calls on a large host array whose time is nearly all one copy.
import { parallel } from 'derecho';
import { blankFloats } from '../data.ts';
import { powerOfTwo, type Workload, workload } from '../workload.ts';
import sum from './sum.ts';

const size = { gpu: 2 ** 27, cpu: 2 ** 24 };

function ramp(out: Float32Array, n: number): void {
  for (const i of parallel(n)) out[i] = i & 1023;
}

export const upload: Workload = { ...sum, name: 'upload', size };

export const download = workload({
  name: 'download',
  loop: ramp,
  size,
  describe: powerOfTwo,
  setUp(n) {
    const out = blankFloats(n);
    return { args: [out, n], expect: [{ output: out, at: (i) => i % 1024 }] };
  },
  tolerance: 0,
});
