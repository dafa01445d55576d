import { parallel } from 'derecho';
import { randomBytes } from '../data.ts';
import { powerOfTwo, workload } from '../workload.ts';

function histogram(bytes: Uint8Array, bins: Int32Array, n: number): void {
  for (const bin of parallel(256)) bins[bin] = 0;
  for (const i of parallel(n)) bins[bytes[i]]++;
}

export default workload({
  name: 'histogram',
  loop: histogram,
  size: { gpu: 2 ** 28, cpu: 2 ** 26 },
  describe: (n) => `${powerOfTwo(n)} bytes`,
  setUp(n) {
    const bytes = randomBytes(n);
    const bins = new Int32Array(256).fill(-1);
    const counts = new Int32Array(256);
    for (let i = 0; i < n; i++) counts[bytes[i]]++;
    return { args: [bytes, bins, n], expect: [{ output: bins, at: (bin) => counts[bin] }] };
  },
  tolerance: 0,
});
