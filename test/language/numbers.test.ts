/* oxlint-disable no-underscore-dangle */
// JavaScript's rules for numbers and evaluation order.
import { parallel } from '../../src/index.ts';
import { testMatchesJavaScript } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';

const EDGES = [0, 1, -1, 2, -2, 3, 7, -7, 255, 46341, 65536, -65537, 2147483647, -2147483648];
const ODDITIES = [NaN, 0, -0, 1, -1.5, 2.25, Infinity, -Infinity];

/** Every ordered pair of values, as a left column and a right column. */
function pairs<T>(Type: { from(values: number[]): T }, values: number[]): [T, T] {
  return [Type.from(values.flatMap((v) => values.map(() => v))), Type.from(values.flatMap(() => values))];
}

function divideIntegers(a: Int32Array, b: Int32Array) {
  const exact = new Float64Array(a.length),
    truncated = new Int32Array(a.length),
    floored = new Float64Array(a.length);
  for (const i of parallel(a.length)) {
    exact[i] = a[i] / b[i];
    truncated[i] = (a[i] / b[i]) | 0;
    floored[i] = Math.floor(a[i] / b[i]);
  }
  return { exact, truncated, floored };
}

function integerRemainder(a: Int32Array, b: Int32Array, out: Float64Array) {
  for (const i of parallel(a.length)) out[i] = a[i] % b[i];
}

function floatRemainder(a: Float64Array, b: Float64Array) {
  for (const i of parallel(a.length)) a[i] %= b[i];
}

function negativeZero(a: Int32Array, b: Int32Array, out: Float64Array) {
  for (const i of parallel(a.length)) {
    out[3 * i] = -a[i];
    out[3 * i + 1] = a[i] * b[i];
    out[3 * i + 2] = 1 / (a[i] * 0);
  }
}

function minAndMax(a: Float64Array, b: Float64Array, lo: Float64Array, hi: Float64Array) {
  for (const i of parallel(a.length)) {
    lo[i] = Math.min(a[i], b[i]);
    hi[i] = Math.max(a[i], b[i]);
  }
}

function compare(a: Float32Array, b: Float32Array, out: Uint8Array) {
  for (const i of parallel(a.length)) {
    const x = a[i],
      y = b[i];
    let mask = 0;
    if (x < y) mask |= 1;
    if (!(x >= y)) mask |= 2;
    if (x === y) mask |= 4;
    if (x !== y) mask |= 8;
    if (x) mask |= 16;
    if (Object.is(x, y)) mask |= 32;
    out[i] = mask;
  }
}

function roundTies(values: Float64Array) {
  for (const i of parallel(values.length)) values[i] = Math.round(values[i]);
}

function longShifts(value: number, out: Float64Array) {
  for (const count of parallel(-35, 70)) {
    const row = 3 * (count + 35);
    out[row] = value << count;
    out[row + 1] = value >> count;
    out[row + 2] = value >>> count;
  }
}

function unsignedResults(words: Int32Array, out: Float64Array): number {
  let large = 0;
  for (const i of parallel(words.length)) {
    const u = words[i] >>> 0;
    if (u > 0x7fffffff) large++;
    out[i] = (u % 1000) + u / 2 - (u < words[i] + 1 ? 1 : 0);
  }
  return large;
}

function wideProducts(a: Int32Array, b: Int32Array, full: Float64Array, low: Int32Array, imul: Int32Array) {
  for (const i of parallel(a.length)) {
    full[i] = a[i] * b[i];
    low[i] = (a[i] * b[i]) | 0;
    imul[i] = Math.imul(a[i], b[i]);
  }
}

function congruential(states: Uint32Array, draws: number) {
  for (const i of parallel(states.length)) {
    let s = states[i];
    for (let k = 0; k < draws; k++) s = (s * 1664525 + 1013904223) % 4294967296;
    states[i] = s;
  }
}

function toInt32(values: Float64Array, out: Float64Array) {
  for (const i of parallel(values.length)) {
    out[2 * i] = ~~values[i];
    out[2 * i + 1] = values[i] >>> 0;
  }
}

function wrappingStores(
  values: Float64Array,
  i8: Int8Array,
  u8: Uint8Array,
  i16: Int16Array,
  u16: Uint16Array,
  u32: Uint32Array,
) {
  for (const i of parallel(values.length)) i8[i] = u8[i] = i16[i] = u16[i] = u32[i] = values[i];
}

function clampingStores(values: Float64Array, out: Uint8ClampedArray) {
  for (const i of parallel(values.length)) out[i] = values[i];
}

function bigIntegersBesideFloats(weights: Float32Array, ids: Int32Array, out: Int32Array): number {
  let total = 0;
  for (const i of parallel(weights.length)) {
    const id = ids[i] + 16777217;
    weights[i] *= 0.5;
    out[i] = id * 3 + 1;
    total += id;
  }
  return total;
}

function logicalValues(a: Float64Array, b: Float64Array, out: Float64Array) {
  for (const i of parallel(a.length)) {
    out[3 * i] = a[i] || b[i];
    out[3 * i + 1] = a[i] && b[i];
    out[3 * i + 2] = (a[i] && b[i]) || 42;
  }
}

function evaluationOrder(out: Int32Array) {
  for (const row of parallel(out.length / 5)) {
    let i = row * 5;
    out[i++] = i++;
    out[i - 1] = i + i++ * --i;
    out[i] = (i += 1) - i * 2;
    out[i++] += i;
    out[i] = i-- - i--;
  }
}

function daysBefore(months: Uint8Array, out: Uint16Array) {
  for (const i of parallel(months.length)) {
    let days = 0;
    switch (months[i]) {
      case 6:
        days += 31;
      case 5:
        days += 30;
      case 4:
        days += 31;
      case 3:
        days += 28;
      case 2:
        days += 31;
      case 1:
        break;
      default:
        days = 900;
      case 0:
        days += 99;
    }
    out[i] = days;
  }
}

function labelledContinue(isPrime: Uint8Array): number {
  let count = 0;
  candidates: for (const n of parallel(2, isPrime.length)) {
    for (let d = 2; d * d <= n; d++) {
      if (n % d === 0) continue candidates;
    }
    isPrime[n] = 1;
    count++;
  }
  return count;
}

function shadowing(x: number, out: Int32Array) {
  const i = 1000;
  for (const i of parallel(out.length)) {
    let sum = x + i;
    {
      const x = i * 2;
      for (let i = 0; i < 3; i++) {
        const out = x + i;
        sum += out;
      }
    }
    out[i] = sum + x * i;
  }
  return i + x;
}

function keywordNames(float: Int32Array, int: Int32Array, sizeof: number) {
  for (const threadIdx of parallel(float.length)) {
    const register = float[threadIdx],
      unsigned = register >>> 1,
      __shared__ = sizeof;
    let struct = 0;
    for (let goto = 0; goto < __shared__; goto++) struct += unsigned ^ goto;
    const vec3 = struct - register,
      gl_Position = vec3 * 2,
      main = gl_Position + 1;
    int[threadIdx] = main;
  }
}

function sameArrayTwice(src: Int32Array, dst: Int32Array) {
  for (const i of parallel(src.length)) {
    const before = src[i];
    dst[i] = before + 1;
    dst[i] = src[i] * 10 - before;
  }
}

function overlappingViews(head: Int16Array, tail: Int16Array) {
  for (const i of parallel(head.length)) head[i] = 3 * i;
  for (const i of parallel(tail.length)) tail[i] = tail[i] * 2 + 1;
  let sum = 0;
  for (const i of parallel(head.length)) sum += head[i];
  return sum;
}

function emptyRanges(nothing: Float64Array, marks: Int32Array, n: number) {
  let sum = -0,
    least = Infinity,
    visits = 0;
  for (const i of parallel(nothing.length)) {
    sum += nothing[i];
    least = Math.min(least, nothing[i]);
  }
  for (const i of parallel(n, 2)) marks[i] = -1;
  for (const i of parallel(-n)) marks[i] = -2;
  for (const i of parallel(n)) {
    for (const j of parallel(3, i)) {
      marks[i] += j;
      visits++;
    }
  }
  return { sum, least, visits };
}

const PAIRS = EDGES.length ** 2;
const HUGE = [
  2 ** 31,
  -(2 ** 31) - 1,
  2 ** 32 + 5.9,
  -(2 ** 32) - 5.9,
  1e15 + 0.5,
  2 ** 53 + 2,
  2 ** 63 + 2048,
  -1e20,
  2 ** 83 + 2 ** 31,
  1e300,
  -0.99,
  NaN,
  Infinity,
  -Infinity,
];
const STORED = [0, -0, 127, 128, -129, 255.9, 256, -1, -1.9, 32768, 65537.5, 4294967299, -3e9, NaN, Infinity];

const cases = [
  { name: 'division of integers', fn: divideIntegers, args: () => pairs(Int32Array, EDGES) },
  {
    name: 'remainder of negative integers',
    fn: integerRemainder,
    args: () => [...pairs(Int32Array, EDGES), new Float64Array(PAIRS)],
  },
  {
    name: 'remainder of floats',
    fn: floatRemainder,
    args: () => pairs(Float64Array, [5.5, -5.5, 0.1, 2, -0, 1e18, 3e-7, Infinity, NaN]),
  },
  {
    name: 'negative zero from integers',
    fn: negativeZero,
    args: () => [...pairs(Int32Array, [0, 3, -3]), new Float64Array(27)],
  },
  {
    name: 'NaN and zeros through min and max',
    fn: minAndMax,
    args: () => [...pairs(Float64Array, ODDITIES), new Float64Array(64), new Float64Array(64)],
  },
  { name: 'NaN in comparisons', fn: compare, args: () => [...pairs(Float32Array, ODDITIES), new Uint8Array(64)] },
  {
    name: 'Math.round ties',
    fn: roundTies,
    args: () => [
      Float64Array.of(
        0.5,
        -0.5,
        1.5,
        -1.5,
        2.5,
        -2.5,
        0.49999999999999994,
        -0.2,
        2 ** 52 + 1,
        2 ** 51 + 0.5,
        -1e300,
        NaN,
        7,
      ),
    ],
  },
  { name: 'shift counts outside 0..31', fn: longShifts, args: () => [-0x12345679, new Float64Array(3 * 105)] },
  {
    name: 'unsigned results above 2^31',
    fn: unsignedResults,
    args: () => [integers(Int32Array, 131, 1, -(2 ** 31), 2 ** 31), new Float64Array(131)],
  },
  {
    name: 'products past 2^31, 2^32 and 2^53',
    fn: wideProducts,
    args: () => [
      ...pairs(Int32Array, [...EDGES, 1234567891]),
      new Float64Array(225),
      new Int32Array(225),
      new Int32Array(225),
    ],
  },
  { name: 'LCG modulo 2^32', fn: congruential, args: () => [integers(Uint32Array, 257, 2, 0, 2 ** 32), 50] },
  {
    name: 'ToInt32 of huge floats',
    fn: toInt32,
    args: () => [Float64Array.from(HUGE), new Float64Array(2 * HUGE.length).fill(9)],
  },
  {
    name: 'stores that wrap',
    fn: wrappingStores,
    args: () => [
      Float64Array.from(STORED),
      ...[Int8Array, Uint8Array, Int16Array, Uint16Array, Uint32Array].map((Type) => new Type(STORED.length).fill(9)),
    ],
  },
  {
    name: 'stores that clamp',
    fn: clampingStores,
    args: () => [
      Float64Array.of(-3, 0.5, 0.5000000001, 1.5, 2.5, 127.49, 253.5, 254.5, 255.5, 2 ** 32, NaN, Infinity, -Infinity),
      new Uint8ClampedArray(13).fill(9),
    ],
  },
  {
    name: 'integers above 2^24 in a float32 kernel',
    fn: bigIntegersBesideFloats,
    args: () => [reals(Float32Array, 301, 3), integers(Int32Array, 301, 4, 0, 1e8), new Int32Array(301)],
  },
  {
    name: '&& and || return operands',
    fn: logicalValues,
    args: () => [...pairs(Float64Array, ODDITIES), new Float64Array(192)],
  },
  { name: 'evaluation order with i++', fn: evaluationOrder, args: () => [integers(Int32Array, 5 * 37, 5, 0, 100)] },
  { name: 'switch fall-through', fn: daysBefore, args: () => [integers(Uint8Array, 67, 6, 0, 9), new Uint16Array(67)] },
  { name: 'labelled continue', fn: labelledContinue, args: () => [new Uint8Array(1001)] },
  { name: 'shadowing', fn: shadowing, args: () => [7, new Int32Array(33)] },
  {
    name: 'names that are keywords elsewhere',
    fn: keywordNames,
    args: () => [integers(Int32Array, 47, 7, 0, 9999), new Int32Array(47), 5],
  },
  {
    name: 'the same array passed twice',
    fn: sameArrayTwice,
    args: () => {
      const a = integers(Int32Array, 97, 8, -50, 50);
      return [a, a];
    },
  },
  {
    name: 'overlapping subarrays',
    fn: overlappingViews,
    args: () => {
      const a = integers(Int16Array, 100, 9, -50, 50);
      return [a.subarray(1, 62), a.subarray(37)];
    },
  },
  { name: 'empty ranges', fn: emptyRanges, args: () => [new Float64Array(0), new Int32Array(9), 9] },
];

for (const { name, fn, args } of cases) testMatchesJavaScript(name, fn, args);
