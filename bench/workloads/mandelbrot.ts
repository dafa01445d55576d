import { parallel } from 'derecho';
import { blankFloats, randomBits } from '../data.ts';
import { byCell, square, sumOver, workload } from '../workload.ts';

/** The points from which the number of steps is estimated. */
const SAMPLES = 2 ** 16;

function escapeSteps(cr: number, ci: number): number {
  let zr = 0;
  let zi = 0;
  let steps = 0;
  while (steps < 1000 && zr * zr + zi * zi <= 4) {
    const next = zr * zr - zi * zi + cr;
    zi = 2 * zr * zi + ci;
    zr = next;
    steps++;
  }
  return steps;
}

// The counts go into a Float32Array, which makes the kernel single precision like its peers.
function mandelbrot(out: Float32Array, n: number): void {
  for (const y of parallel(n))
    for (const x of parallel(n)) out[y * n + x] = escapeSteps(-2 + (3 * x) / n, -1.5 + (3 * y) / n);
}

export default workload({
  name: 'mandelbrot',
  loop: mandelbrot,
  helpers: { escapeSteps },
  size: { gpu: 8192, cpu: 1024 },
  order: 2,
  describe: square,
  setUp(n) {
    const out = blankFloats(n * n);
    const at = byCell(n, (y, x) => escapeSteps(-2 + (3 * x) / n, -1.5 + (3 * y) / n));
    const meanSteps = sumOver(SAMPLES, (sample) => at(randomBits(sample, 5) % (n * n))) / SAMPLES;
    return { args: [out, n], expect: [{ output: out, at }], flops: 10 * meanSteps * n * n };
  },
  tolerance: 0,
  outliers: 0.015,
});
