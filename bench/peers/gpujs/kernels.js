// The workloads that gpu.js can express: those in which each output element is a function of its position.
// Not spmv, whose row offsets are too large for the floats in which gpu.js holds all elements.
// Each takes a maker of kernels, the size and gpu.js's `input`, and gives a function from the workload's
// arguments to its outputs, by their positions.
// This is JavaScript because gpu.js reads the kernels' text.

function normalCdf(x) {
  const t = 1 / (1 + 0.2316419 * Math.abs(x));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = 0.39894228 * Math.exp(-0.5 * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

export const helpers = [normalCdf];

export const programs = {
  saxpy(make, n) {
    const run = make([n], function (a, x, y) {
      return y[this.thread.x] + a * x[this.thread.x];
    });
    return async (a, x, y) => ({ 2: await run(a, x, y) });
  },

  matvec(make, n, input) {
    const run = make([n], function (a, x) {
      let sum = 0;
      for (let j = 0; j < this.constants.n; j++) sum += a[this.thread.x][j] * x[j];
      return sum;
    });
    return async (a, x) => ({ 2: await run(input(a, [n, n]), x) });
  },

  softmax(make, n) {
    const logSums = make([n], function (a) {
      let largest = a[this.thread.x * this.constants.n];
      for (let j = 0; j < this.constants.n; j++) largest = Math.max(largest, a[this.thread.x * this.constants.n + j]);
      let sum = 0;
      for (let j = 0; j < this.constants.n; j++) sum += Math.exp(a[this.thread.x * this.constants.n + j] - largest);
      return largest + Math.log(sum);
    });
    const scale = make([n, n], function (a, logs) {
      return Math.exp(a[this.thread.y * this.constants.n + this.thread.x] - logs[this.thread.y]);
    });
    return async (a) => ({ 1: await scale(a, await logSums(a)) });
  },

  transpose(make, n) {
    const run = make([n, n], function (a) {
      return a[this.thread.x * this.constants.n + this.thread.y];
    });
    return async (a) => ({ 1: await run(a) });
  },

  jacobi(make, n) {
    const run = make([n - 2, n - 2], function (a) {
      return (
        0.2 *
        (a[(this.thread.y + 1) * this.constants.n + this.thread.x + 1] +
          a[(this.thread.y + 1) * this.constants.n + this.thread.x] +
          a[(this.thread.y + 1) * this.constants.n + this.thread.x + 2] +
          a[this.thread.y * this.constants.n + this.thread.x + 1] +
          a[(this.thread.y + 2) * this.constants.n + this.thread.x + 1])
      );
    });
    return async (a) => ({ 1: await run(a) });
  },

  convolve(make, n) {
    const run = make([n - 4, n - 4], function (a, weights) {
      let sum = 0;
      for (let u = 0; u < 5; u++)
        for (let v = 0; v < 5; v++)
          sum += weights[u * 5 + v] * a[(this.thread.y + u) * this.constants.n + this.thread.x + v];
      return sum;
    });
    return async (a, weights) => ({ 2: await run(a, weights) });
  },

  // A kernel that returns pairs makes an array for each, which costs far more than running twice.
  blackscholes(make, n) {
    const run = make([n], function (random, rate, sigma, sign) {
      const u = random[this.thread.x];
      const spot = 10 + 90 * u;
      const strike = 100 - 60 * u;
      const years = 1 + 9 * u;
      const spread = sigma * Math.sqrt(years);
      const d1 = (Math.log(spot / strike) + (rate + 0.5 * sigma * sigma) * years) / spread;
      return sign * (spot * normalCdf(sign * d1) - strike * Math.exp(-rate * years) * normalCdf(sign * (d1 - spread)));
    });
    return async (random, _call, _put, rate, sigma) => ({
      1: await run(random, rate, sigma, 1),
      2: await run(random, rate, sigma, -1),
    });
  },

  mandelbrot(make, n) {
    const run = make([n, n], function (step) {
      const cr = step * this.thread.x - 2;
      const ci = step * this.thread.y - 1.5;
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
    });
    return async () => ({ 0: await run(3 / n) });
  },

  dft(make, n) {
    const run = make([n], function (re, im, step) {
      let sumRe = 0;
      let sumIm = 0;
      for (let t = 0; t < this.constants.n; t++) {
        const angle = step * ((t * this.thread.x) % this.constants.n);
        const sine = Math.sin(angle);
        const cosine = Math.cos(angle);
        sumRe += re[t] * cosine + im[t] * sine;
        sumIm += im[t] * cosine - re[t] * sine;
      }
      return [sumRe, sumIm];
    });
    return async (re, im) => {
      const pairs = await run(re, im, (2 * Math.PI) / n);
      return { 2: pairs.map((pair) => pair[0]), 3: pairs.map((pair) => pair[1]) };
    };
  },

  nbody(make, n) {
    const run = make([n], function (bodies) {
      let ax = 0;
      let ay = 0;
      let az = 0;
      for (let j = 0; j < this.constants.n; j++) {
        const dx = bodies[4 * j] - bodies[4 * this.thread.x];
        const dy = bodies[4 * j + 1] - bodies[4 * this.thread.x + 1];
        const dz = bodies[4 * j + 2] - bodies[4 * this.thread.x + 2];
        const inverse = 1 / Math.sqrt(dx * dx + dy * dy + dz * dz + 0.001);
        const pull = bodies[4 * j + 3] * inverse * inverse * inverse;
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
      }
      return [ax, ay, az, 0];
    });
    return async (bodies) => ({ 1: (await run(bodies)).flatMap((quad) => [...quad]) });
  },

  matmul(make, n) {
    const run = make([n, n], function (a, b) {
      let sum = 0;
      for (let k = 0; k < this.constants.n; k++)
        sum += a[this.thread.y * this.constants.n + k] * b[k * this.constants.n + this.thread.x];
      return sum;
    });
    return async (a, b) => ({ 2: await run(a, b) });
  },
};
