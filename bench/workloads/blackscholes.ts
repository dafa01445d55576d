import { parallel } from 'derecho';
import { blankFloats, randomFloats } from '../data.ts';
import { powerOfTwo, workload } from '../workload.ts';

/** Abramowitz and Stegun's approximation 26.2.17. */
function normalCdf(x: number): number {
  const t = 1 / (1 + 0.2316419 * Math.abs(x));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = 0.39894228 * Math.exp(-0.5 * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

function blackscholes(
  random: Float32Array,
  call: Float32Array,
  put: Float32Array,
  rate: number,
  sigma: number,
  n: number,
): void {
  for (const i of parallel(n)) {
    const u = random[i];
    const spot = 10 + 90 * u;
    const strike = 100 - 60 * u;
    const years = 1 + 9 * u;
    const spread = sigma * Math.sqrt(years);
    const discounted = strike * Math.exp(-rate * years);
    const d1 = (Math.log(spot / strike) + (rate + 0.5 * sigma * sigma) * years) / spread;
    const n1 = normalCdf(d1);
    const n2 = normalCdf(d1 - spread);
    call[i] = spot * n1 - discounted * n2;
    put[i] = discounted * (1 - n2) - spot * (1 - n1);
  }
}

export default workload({
  name: 'blackscholes',
  loop: blackscholes,
  helpers: { normalCdf },
  size: { gpu: 2 ** 28, cpu: 2 ** 22 },
  describe: powerOfTwo,
  setUp(n) {
    const [rate, sigma] = [0.02, 0.3];
    const random = randomFloats(n);
    const [call, put] = [blankFloats(n), blankFloats(n)];
    function priceOne(i: number): { call: number; put: number } {
      const [oneCall, onePut] = [Float32Array.of(NaN), Float32Array.of(NaN)];
      blackscholes(random.subarray(i), oneCall, onePut, rate, sigma, 1);
      return { call: oneCall[0], put: onePut[0] };
    }
    return {
      args: [random, call, put, rate, sigma, n],
      expect: [
        { output: call, at: (i) => priceOne(i).call },
        { output: put, at: (i) => priceOne(i).put },
      ],
      flops: 62 * n,
    };
  },
  tolerance: 1e-5,
});
