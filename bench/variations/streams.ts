// One pass over long arrays: wide accesses, division by invariants, and adjacent loops.
import { parallel } from 'derecho';
import { blankDoubles, blankFloats, randomBytes, randomDoubles, randomFloats } from '../data.ts';
import { sumOver, workload } from '../workload.ts';

const size = { gpu: 100_000_007, cpu: 20_000_003 };
const common = { size, describe: String, tolerance: 1e-6 };

const mix = (from: number, to: number, share: number): number => from + (to - from) * share;

const offsetBlend = workload({
  ...common,
  name: 'wide/offset-blend',
  loop(out: Float32Array, from: Float32Array, to: Float32Array, skip: number) {
    for (const i of parallel(skip, out.length)) out[i] = mix(from[i - skip], to[i], 0.25);
  },
  setUp(n) {
    const [out, from, to] = [blankFloats(n), randomFloats(n, 0), randomFloats(n, 1)];
    return { args: [out, from, to, 3], expect: [{ output: out, at: (i) => mix(from[i - 3], to[i], 0.25) }] };
  },
});

const bytesToDoubles = workload({
  ...common,
  name: 'wide/bytes-to-f64',
  loop(bytes: Uint8Array, gains: Float64Array, out: Float64Array) {
    for (const i of parallel(bytes.length)) out[i] = bytes[i] > 127 ? gains[i] * bytes[i] : 0;
  },
  setUp(n) {
    const [bytes, gains, out] = [randomBytes(n), randomDoubles(n), blankDoubles(n)];
    return { args: [bytes, gains, out], expect: [{ output: out, at: (i) => (bytes[i] >> 7) * gains[i] * bytes[i] }] };
  },
  tolerance: 0,
});

const broadcast = workload({
  ...common,
  name: 'division/broadcast',
  loop(a: Float32Array, rows: Float32Array, columns: Float32Array, out: Float32Array, width: number) {
    for (const at of parallel(a.length)) out[at] = a[at] * rows[Math.floor(at / width)] + columns[at % width];
  },
  setUp(n) {
    const width = 1001;
    const [a, out] = [randomFloats(n), blankFloats(n)];
    const [rows, columns] = [randomFloats(Math.ceil(n / width), 1), randomFloats(width, 2)];
    const at = (i: number): number => a[i] * rows[(i - (i % width)) / width] + columns[i % width];
    return { args: [a, rows, columns, out, width], expect: [{ output: out, at }] };
  },
});

const rotation = workload({
  ...common,
  name: 'division/rotation',
  loop(x: Float64Array, out: Float64Array, by: number, n: number) {
    for (const i of parallel(n)) out[i] = x[(i + by) % n];
  },
  setUp(n) {
    const [x, out] = [randomDoubles(n), blankDoubles(n)];
    return { args: [x, out, 77, n], expect: [{ output: out, at: (i) => x.at(i + 77 - n)! }] };
  },
  tolerance: 0,
});

function apply(x: Float32Array, fn: (value: number, index: number) => number): Float32Array {
  const result = new Float32Array(x.length);
  for (const i of parallel(x.length)) result[i] = fn(x[i], i);
  return result;
}

const pipeline = workload({
  ...common,
  name: 'fusion/temporaries',
  loop(x: Float32Array, y: Float32Array, n: number) {
    const gaps = apply(x, (value, i) => value - y[i]);
    const squares = apply(gaps, (gap) => gap * gap);
    let total = 0;
    for (const i of parallel(squares.length)) total += squares[i];
    return total / n;
  },
  setUp(n) {
    const [x, y] = [randomFloats(n, 0), randomFloats(n, 1)];
    return { args: [x, y, n], expect: [{ output: 'returned', at: () => sumOver(n, (i) => (x[i] - y[i]) ** 2) / n }] };
  },
  tolerance: 1e-5,
});

const leapfrog = workload({
  ...common,
  name: 'fusion/leapfrog-f64',
  loop(position: Float64Array, velocity: Float64Array, step: number) {
    for (const i of parallel(position.length)) position[i] += 0.5 * step * velocity[i];
    for (const i of parallel(velocity.length)) velocity[i] -= step * position[i];
    for (const i of parallel(position.length)) position[i] += 0.5 * step * velocity[i];
  },
  setUp(n) {
    const [position, velocity] = [randomDoubles(n, 0), randomDoubles(n, 1)];
    const halfway = (i: number): number => position[i] + 0.0625 * velocity[i];
    const at = (i: number): number => halfway(i) + 0.0625 * (velocity[i] - 0.125 * halfway(i));
    return { args: [position, velocity, 0.125], expect: [{ output: position, at }], bytes: 32 * n };
  },
  tolerance: 0,
  accumulates: true,
});

export default [offsetBlend, bytesToDoubles, broadcast, rotation, pipeline, leapfrog];
