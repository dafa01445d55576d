import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { sumOver, workload } from '../workload.ts';

function dft(re: Float32Array, im: Float32Array, outRe: Float32Array, outIm: Float32Array, n: number): void {
  const step = (2 * Math.PI) / n;
  for (const k of parallel(n)) {
    let sumRe = 0;
    let sumIm = 0;
    for (let t = 0; t < n; t++) {
      const angle = step * ((t * k) % n);
      const sine = Math.sin(angle);
      const cosine = Math.cos(angle);
      sumRe += re[t] * cosine + im[t] * sine;
      sumIm += im[t] * cosine - re[t] * sine;
    }
    outRe[k] = sumRe;
    outIm[k] = sumIm;
  }
}

export default workload({
  name: 'dft',
  loop: dft,
  size: { gpu: 32768, cpu: 4096 },
  order: 2,
  describe: String,
  setUp(n) {
    const [re, im] = [randomFloats(n, 0), randomFloats(n, 1)];
    const [outRe, outIm] = [blankFloats(n), blankFloats(n)];
    const cosines = Float64Array.from({ length: n }, (_, t) => Math.cos((2 * Math.PI * t) / n));
    const cosine = (t: number): number => cosines[t % n];
    const sine = (t: number): number => cosine(t + (3 * n) / 4);
    return {
      args: [re, im, outRe, outIm, n],
      expect: [
        { output: outRe, at: (k) => sumOver(n, (t) => re[t] * cosine(t * k) + im[t] * sine(t * k)) },
        { output: outIm, at: (k) => sumOver(n, (t) => im[t] * cosine(t * k) - re[t] * sine(t * k)) },
      ],
      flops: 11 * n * n,
    };
  },
  // The terms mostly cancel, so rounding is large beside what is left.
  tolerance: 1e-3,
});
