// Images and volumes: transposed access, and stencils.
import { parallel } from 'derecho';
import { blankDoubles, blankFloats, randomDoubles, randomFloats } from '../data.ts';
import { byCell, cube, square, sumOver, workload } from '../workload.ts';

const widthOf = (height: number): number => Math.floor(0.8 * height) + 1;
const image = { size: { gpu: 11_003, cpu: 5003 }, describe: (height: number) => `${height} × ${widthOf(height)}` };

const quarterTurn = workload({
  ...image,
  name: 'transposed/quarter-turn',
  loop(source: Float32Array, turned: Float32Array, height: number, width: number) {
    for (const x of parallel(width))
      for (const y of parallel(height)) turned[x * height + y] = source[(height - 1 - y) * width + x];
  },
  setUp(height) {
    const width = widthOf(height);
    const [source, turned] = [randomFloats(height * width), blankFloats(height * width)];
    const at = byCell(height, (x, y) => source[source.length - (y + 1) * width + x]);
    return { args: [source, turned, height, width], expect: [{ output: turned, at }] };
  },
  tolerance: 0,
});

const cell = (a: Float64Array, n: number, row: number, column: number): number => a[row * n + column];

const difference = workload({
  name: 'transposed/difference-f64',
  size: { gpu: 9001, cpu: 4001 },
  describe: square,
  loop(a: Float64Array, b: Float64Array, out: Float64Array, n: number) {
    for (const i of parallel(n)) for (const j of parallel(n)) out[i * n + j] = cell(a, n, i, j) - cell(b, n, j, i);
  },
  setUp(n) {
    const [a, b, out] = [randomDoubles(n * n, 0), randomDoubles(n * n, 1), blankDoubles(n * n)];
    return { args: [a, b, out, n], expect: [{ output: out, at: byCell(n, (i, j) => a[i * n + j] - b[j * n + i]) }] };
  },
  tolerance: 0,
});

const heat = workload({
  name: 'stencil/heat-3d-f64',
  size: { gpu: 451, cpu: 251 },
  describe: cube,
  loop(u: Float64Array, next: Float64Array, n: number) {
    const at = (z: number, y: number, x: number): number => u[(z * n + y) * n + x];
    for (const z of parallel(1, n - 1))
      for (const y of parallel(1, n - 1))
        for (const x of parallel(1, n - 1)) {
          const around =
            at(z - 1, y, x) + at(z + 1, y, x) + at(z, y - 1, x) + at(z, y + 1, x) + at(z, y, x - 1) + at(z, y, x + 1);
          next[(z * n + y) * n + x] = 0.4 * at(z, y, x) + 0.1 * around;
        }
  },
  setUp(n) {
    const [u, next] = [randomDoubles(n ** 3), blankDoubles(n ** 3)];
    const strides = [n * n, n, 1];
    function at(i: number): number {
      if (strides.some((stride) => (Math.floor(i / stride) % n) % (n - 1) === 0)) return NaN;
      return 0.4 * u[i] + 0.1 * sumOver(3, (axis) => u[i - strides[axis]] + u[i + strides[axis]]);
    }
    return { args: [u, next, n], expect: [{ output: next, at }] };
  },
  tolerance: 1e-15,
});

const clamp = (value: number, end: number): number => Math.min(Math.max(value, 0), end - 1);

const blur = workload({
  ...image,
  name: 'stencil/clamped-blur',
  loop(source: Float32Array, out: Float32Array, height: number, width: number) {
    for (const y of parallel(height))
      for (const x of parallel(width)) {
        let total = 0;
        for (let dx = -1; dx <= 1; dx++)
          for (let dy = -1; dy <= 1; dy++) total += source[clamp(y + dy, height) * width + clamp(x + dx, width)];
        out[y * width + x] = total / 9;
      }
  },
  setUp(height) {
    const width = widthOf(height);
    const [source, out] = [randomFloats(height * width), blankFloats(height * width)];
    const at = byCell(
      width,
      (y, x) =>
        sumOver(
          9,
          byCell(3, (u, v) => source[clamp(y + u - 1, height) * width + clamp(x + v - 1, width)]),
        ) / 9,
    );
    return { args: [source, out, height, width], expect: [{ output: out, at }] };
  },
  tolerance: 1e-6,
});

export default [quarterTurn, difference, heat, blur];
