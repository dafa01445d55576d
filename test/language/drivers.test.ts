// Small programs that drivers' compilers have been seen to get wrong.
import { groups, parallel, threads } from '../../src/index.ts';
import { testMatchesJavaScript } from '../support/compare.ts';

const EDGES = [0, -0, 1, -1, 0.5, -0.5, 1.5, 2.5, -3.5, 85.5, 1e30, -1e30, Infinity, -Infinity, NaN];

function identities(x, out) {
  for (const i of parallel(x.length)) {
    const v = x[i];
    const results = [v + 0, 0 + v, 0 - v, v * 0, 0 * v, v * -0, 0 / v, v / 0, v - v, v / v, v + 1e30 - 1e30];
    const tests = [v !== v, v === v, !(v < 1), !(v >= 1), v - v === 0, v * v >= 0, Math.abs(v) >= 0];
    results.push(v < 0 ? v : 0, v > 0 ? v : 0, v > 1 ? 1 : v, v < 0 ? -v : v, -(v - 1), -(v + 1));
    results.forEach((result, at) => (out[24 * i + at] = result));
    tests.forEach((holds, at) => (out[24 * i + 17 + at] = holds ? 1 : 0));
  }
}

/** The zeros appear only once a driver has unrolled the loop, or put the argument in. */
function laterZeros(x, out, factor) {
  for (const i of parallel(x.length)) {
    const weights = new Float64Array(40);
    for (let k = 0; k < 40; k++) weights[k] = k;
    out[2 * i] = x[i] * weights[0];
    if (factor === 0) out[2 * i + 1] = x[i] * factor;
  }
}

function magnitudes(x, out) {
  for (const i of parallel(x.length)) {
    const [v, w] = [Math.abs(x[i]), Math.abs(x[(i + 1) % x.length])];
    const tests = [v > -1, v !== -1, v + w >= 0, v * w >= 0, v * 2 >= 0, -v <= 0, v >= -w, (i > 3 ? v : w) >= 0];
    tests.forEach((holds, at) => (out[24 * i + at] = holds ? 1 : 0));
    let [largest, lowest, highest] = [-1, 0, -0];
    for (let k = 0; k < 2; k++) {
      const next = x[(i + k) % x.length];
      if (Math.abs(next) > largest) largest = Math.abs(next);
      if (next < lowest) lowest = next;
      if (next > highest) highest = next;
    }
    out.set([largest, lowest, highest, Math.max(x[i], -x[i]), Math.min(x[i], -x[i])], 24 * i + 8);
    out.set([Math.max(x[i], -0), Math.min(x[i], 0), Math.max(x[0] / x[i], 1), Math.min(-1, x[i], x[1])], 24 * i + 13);
  }
}

for (const Floats of [Float32Array, Float64Array]) {
  const args = () => [Floats.from(EDGES), new Floats(24 * EDGES.length), 0];
  testMatchesJavaScript(`what holds for reals is not assumed of a ${Floats.name}`, identities, args);
  testMatchesJavaScript(`nor is it for zeros that turn up late in a ${Floats.name}`, laterZeros, args);
  testMatchesJavaScript(`nor for magnitudes and extremes of a ${Floats.name}`, magnitudes, args);
}

testMatchesJavaScript(
  'the largest of three integers heeds their signs',
  (x, out) => {
    for (const i of parallel(x.length - 2)) {
      const [u, v, w] = [x[i], x[i + 1], x[i + 2]];
      const larger = u > -w ? u : -w;
      let lowest = u;
      for (let k = 0; k < 3; k++) lowest = Math.min(lowest, k - x[i + k]);
      out.set([Math.max(u, -v, w), Math.min(u, v * -1, w, 9), larger > v ? larger : v, lowest], 4 * i);
    }
  },
  () => [Int16Array.from({ length: 64 }, (_, at) => ((at * at * 7) % 23) - 11), new Int32Array(256)],
);

testMatchesJavaScript(
  'the lowest bit of a 64-bit index is not all of its bits',
  (out, n, divisor) => {
    for (const i of parallel(1, n + 1))
      for (const j of parallel(n)) out.set([(j & 1) * i, Math.trunc(j / divisor)], 2 * (i * n + j));
  },
  // A divisor of zero rules out the fast variant.
  () => [new Float64Array(200), 7, 0],
);

testMatchesJavaScript(
  'doubles round to whole numbers at any size',
  (x, out, bytes) => {
    for (const i of parallel(x.length)) {
      out.set([Math.trunc(x[i]), Math.floor(x[i]), Math.ceil(x[i]), Math.round(x[i])], 4 * i);
      bytes[i] = x[i];
    }
  },
  () => {
    const x = Float64Array.of(...EDGES, 2 ** 24 + 1.5, -(2 ** 40) - 0.75, 2 ** 52 - 0.5, 2 ** 53, 0.500000001, 5e-324);
    return [x, new Float64Array(4 * x.length), new Uint8ClampedArray(x.length)];
  },
);

testMatchesJavaScript(
  'a kernel of doubles keeps subnormals of both sizes',
  (singles, doubles) => {
    for (const i of parallel(singles.length)) {
      const [single, double] = [singles[i], doubles[i]];
      doubles[i] = single * 3 + double * 1e-280;
      singles[i] = double / 3;
    }
  },
  () => [Float32Array.of(1e-40, -1.5e-45, 0, 0), Float64Array.of(0, 1e-50, 1e-40, -7e-45)],
);

testMatchesJavaScript(
  'a thread keeps what it loaded last while its neighbours loop on',
  (next, out) => {
    for (const i of parallel(out.length)) {
      let [at, seen] = [i, 0];
      do seen = next[at++ & 63];
      while (seen < 100);
      out[i] = seen;
    }
  },
  () => [Int32Array.from({ length: 64 }, (_, at) => (at % 7 === 0 ? 100 + at : at)), new Int32Array(64)],
);

testMatchesJavaScript(
  'it also keeps what it counted',
  (x, out) => {
    for (const i of parallel(x.length)) {
      let count = 0.5;
      do count++;
      while (count < x[i]);
      out[i] = x[i] === 2 ? count : count + 1;
    }
  },
  () => [Float64Array.of(0, 1, 2, 3, 2, 5, 9, 2), new Float64Array(8)],
);

function firstNonZero(x, out) {
  for (const i of parallel(out.length)) while (x[out[i] & 7] === 0) out[i]++;
}

for (const groupSize of [1, 3, 12]) {
  const args = () => [Int32Array.of(0, 0, 0, 0, 0, 7, 0, 0), new Int32Array(100)];
  testMatchesJavaScript(`a group of ${groupSize} has no other threads that keep a loop going`, firstNonZero, args, {
    groupSize,
  });
}

testMatchesJavaScript(
  'the remainder of negative integers has the sign of the dividend',
  (x, out) => {
    for (const i of parallel(x.length)) out[i] = (x[i] % 7) + 100 * (x[i] % -5) + 10_000 * (x[i] % ((x[i] & 15) + 1));
  },
  () => [Int16Array.from({ length: 64 }, (_, at) => 37 * at - 1200), new Int32Array(64)],
);

testMatchesJavaScript(
  'a widened integer is compared with constants',
  (x, out) => {
    for (const i of parallel(x.length)) {
      const wide = BigInt.asIntN(64, BigInt(x[i]));
      out[i] = (wide < 0n ? 1 : 0) + (wide <= -3n ? 2 : 0) + (wide > 3n ? 4 : 0);
    }
  },
  () => [Int32Array.of(-11, -3, -1, 0, 3, 9), new Int32Array(6)],
);

const chain = Array.from({ length: 90 }, (_, at) => `if (x[i] === ${at}) out[i] = x[${at}] * ${at};`).join(' else ');

testMatchesJavaScript(
  'branches nest ninety deep',
  new Function('parallel', `return (x, out) => { for (const i of parallel(128)) ${chain} }`)(parallel),
  () => [Int32Array.from({ length: 128 }, (_, at) => 127 - at), new Int32Array(128)],
);

const squares = Array.from({ length: 3000 }, (_, at) => (at * at) % 1009);

testMatchesJavaScript(
  'tables and private arrays hold thousands of elements',
  new Function(
    'parallel',
    `return (out) => {
      for (const i of parallel(out.length)) {
        const table = [${squares}];
        const own = new Int32Array(16000);
        for (let k = 0; k < 3000; k++) own[table[(k + i) % 3000] + 14900] += k;
        out[i] = own[table[29 * i] + 14900];
      }
    }`,
  )(parallel),
  () => [new Int32Array(100)],
);

testMatchesJavaScript(
  'all groups run, though their threads have large private arrays',
  (out) => {
    for (const g of groups(out.length / 2)) {
      const pair = new Int32Array(2);
      for (const t of threads(2)) {
        const own = new Int32Array(4096);
        own[g + t] = g + 1;
        pair[t] = own[g + out[2 * g + t]] + t;
      }
      for (const t of threads(2)) out[2 * g + t] = pair[1 - t];
    }
  },
  () => [new Int32Array(200)],
);

testMatchesJavaScript(
  'an integer that has been a negative fraction is not -0',
  (out, count, least) => {
    for (const i of parallel(out.length)) {
      let most = least;
      for (const k of parallel(count + out[i])) {
        const whole = Math.ceil((4 * k + 1) / -4) + 0;
        if (whole > most) most = whole;
      }
      out[i] = most;
    }
  },
  () => [new Float64Array(40), 3, -1],
);
