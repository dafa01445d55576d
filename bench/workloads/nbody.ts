import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { byCell, sumOver, workload } from '../workload.ts';

/** A body is x, y, z and mass; its acceleration is padded to four values too. */
function nbody(bodies: Float32Array, out: Float32Array, n: number): void {
  for (const i of parallel(n)) {
    let ax = 0;
    let ay = 0;
    let az = 0;
    for (let j = 0; j < n; j++) {
      const dx = bodies[4 * j] - bodies[4 * i];
      const dy = bodies[4 * j + 1] - bodies[4 * i + 1];
      const dz = bodies[4 * j + 2] - bodies[4 * i + 2];
      const inverse = 1 / Math.sqrt(dx * dx + dy * dy + dz * dz + 1e-3);
      const pull = bodies[4 * j + 3] * inverse * inverse * inverse;
      ax += pull * dx;
      ay += pull * dy;
      az += pull * dz;
    }
    out[4 * i] = ax;
    out[4 * i + 1] = ay;
    out[4 * i + 2] = az;
    out[4 * i + 3] = 0;
  }
}

export default workload({
  name: 'nbody',
  loop: nbody,
  size: { gpu: 131072, cpu: 8192 },
  order: 2,
  describe: String,
  setUp(n) {
    const bodies = randomFloats(4 * n);
    const out = blankFloats(4 * n);
    const gap = (i: number, j: number, axis: number): number => bodies[4 * j + axis] - bodies[4 * i + axis];
    function pull(i: number, j: number): number {
      const squared = gap(i, j, 0) ** 2 + gap(i, j, 1) ** 2 + gap(i, j, 2) ** 2 + 1e-3;
      return bodies[4 * j + 3] / (squared * Math.sqrt(squared));
    }
    const at = byCell(4, (i, axis) => (axis === 3 ? 0 : sumOver(n, (j) => pull(i, j) * gap(i, j, axis))));
    return { args: [bodies, out, n], expect: [{ output: out, at }], flops: 20 * n * n };
  },
  tolerance: 1e-4,
});
