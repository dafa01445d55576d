// Iterations that go their own ways, and calls of `Math`.
import { parallel } from 'derecho';
import { blankDoubles, blankFloats, randomDoubles, randomFloats } from '../data.ts';
import { byCell, square, sumOver, workload } from '../workload.ts';

const SAMPLES = 4096;

/** An estimate of the sum of a function over all indices. */
function estimate(length: number, at: (index: number) => number): number {
  const picks = randomFloats(SAMPLES, 3);
  return (length * sumOver(SAMPLES, (sample) => at(Math.floor(picks[sample] * length)))) / SAMPLES;
}

function juliaSteps(z: { re: number; im: number }): number {
  for (let step = 0; step < 500; step++) {
    if (z.re * z.re + z.im * z.im > 4) return step;
    z = { re: z.re * z.re - z.im * z.im - 0.8, im: 2 * z.re * z.im + 0.156 };
  }
  return 500;
}

const julia = workload({
  name: 'divergent/julia-f64',
  size: { gpu: 6007, cpu: 1009 },
  describe: square,
  loop(out: Float64Array, n: number) {
    for (const at of parallel(n * n))
      out[at] = juliaSteps({ re: (3 * (at % n)) / n - 1.5, im: (2 * Math.floor(at / n)) / n - 1 });
  },
  setUp(n) {
    const out = blankDoubles(n * n);
    const at = byCell(n, (y, x) => juliaSteps({ re: (3 * x) / n - 1.5, im: (2 * y) / n - 1 }));
    return { args: [out, n], expect: [{ output: out, at }], flops: 10 * estimate(n * n, at) };
  },
  tolerance: 0,
});

const bisection = workload({
  name: 'divergent/bisection',
  size: { gpu: 50_000_017, cpu: 2_000_003 },
  describe: String,
  loop(x: Float32Array, roots: Float32Array) {
    for (const i of parallel(x.length)) {
      let [low, high] = [0, 1 + x[i]];
      do {
        const middle = 0.5 * (low + high);
        if (middle * middle * middle < x[i]) low = middle;
        else high = middle;
      } while (high - low > 1e-5 * high + 1e-9);
      roots[i] = low;
    }
  },
  setUp(n) {
    const [x, roots] = [randomFloats(n), blankFloats(n)];
    const steps = (i: number): number => Math.ceil(Math.log2((1 + x[i]) / (1e-5 * Math.cbrt(x[i]) + 1e-9)));
    return { args: [x, roots], expect: [{ output: roots, at: (i) => Math.cbrt(x[i]) }], flops: 7 * estimate(n, steps) };
  },
  tolerance: 1e-5,
});

const gelu = (x: number): number => 0.5 * x * (1 + Math.tanh(0.7978845608 * (x + 0.044715 * x ** 3)));

const activation = workload({
  name: 'math/gelu',
  size: { gpu: 100_000_007, cpu: 8_000_009 },
  describe: String,
  loop(x: Float32Array, out: Float32Array) {
    for (const i of parallel(x.length)) out[i] = gelu(8 * x[i] - 2);
  },
  setUp(n) {
    const [x, out] = [randomFloats(n), blankFloats(n)];
    return { args: [x, out], expect: [{ output: out, at: (i) => gelu(8 * x[i] - 2) }], flops: 11 * n };
  },
  tolerance: 1e-6,
});

const boxMuller = (u: number, v: number): number => Math.sqrt(-2 * Math.log(1 - u)) * Math.cos(2 * Math.PI * v);

const normals = workload({
  name: 'math/normals-f64',
  size: { gpu: 50_000_017, cpu: 4_000_037 },
  describe: String,
  loop(uniform: Float64Array, out: Float64Array) {
    for (const i of parallel(out.length)) out[i] = boxMuller(uniform[2 * i], uniform[2 * i + 1]);
  },
  setUp(n) {
    const [uniform, out] = [randomDoubles(2 * n), blankDoubles(n)];
    const at = (i: number): number => boxMuller(uniform[2 * i], uniform[2 * i + 1]);
    return { args: [uniform, out], expect: [{ output: out, at }], flops: 7 * n };
  },
  tolerance: 1e-14,
});

export default [julia, bisection, activation, normals];
