import { parallel } from 'derecho';
import { blankFloats, randomBits, randomFloats } from '../data.ts';
import { powerOfTwo, sumOver, workload } from '../workload.ts';

function spmv(
  rowStart: Int32Array,
  columns: Int32Array,
  values: Float32Array,
  x: Float32Array,
  y: Float32Array,
  n: number,
): void {
  for (const i of parallel(n)) {
    let sum = 0;
    for (let k = rowStart[i]; k < rowStart[i + 1]; k++) sum += values[k] * x[columns[k]];
    y[i] = sum;
  }
}

/** Row lengths follow a power law, from 4 to 4096 with a mean near 14. Each row's columns ascend in random steps. */
export function unevenRows(n: number): { rowStart: Int32Array; columns: Int32Array } {
  const rowStart = new Int32Array(n + 1);
  for (let i = 0; i < n; i++) {
    const uniform = (randomBits(i, 2) + 1) / 2 ** 32;
    rowStart[i + 1] = rowStart[i] + Math.min(4096, Math.floor(4 / uniform ** 0.75));
  }
  const columns = new Int32Array(rowStart[n]);
  for (let i = 0; i < n; i++) {
    const band = Math.floor(n / (rowStart[i + 1] - rowStart[i]));
    for (let k = rowStart[i]; k < rowStart[i + 1]; k++)
      columns[k] = (k - rowStart[i]) * band + (randomBits(k, 3) % band);
  }
  return { rowStart, columns };
}

export default workload({
  name: 'spmv',
  loop: spmv,
  size: { gpu: 2 ** 22, cpu: 2 ** 21 },
  describe: (n) => `${powerOfTwo(n)} rows`,
  setUp(n) {
    const { rowStart, columns } = unevenRows(n);
    const values = randomFloats(columns.length, 0);
    const x = randomFloats(n, 1);
    const y = blankFloats(n);
    const at = (i: number): number =>
      sumOver(rowStart[i + 1] - rowStart[i], (k) => values[rowStart[i] + k] * x[columns[rowStart[i] + k]]);
    return { args: [rowStart, columns, values, x, y, n], expect: [{ output: y, at }] };
  },
  tolerance: 1e-5,
});
