import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kernel, parallel } from '../../src/index.ts';
import { assertRefused, testMatchesJavaScript } from '../support/compare.ts';
import { random } from '../support/data.ts';

const LONGS = [0n, 1n, -1n, -7n, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n), 6364136223846793005n];
const EDGES = [...LONGS, 2n, 63n, 64n, -64n, 2n ** 32n, 2n ** 32n - 1n, 1n - 2n ** 63n, -2n];
const MASK = 2n ** 64n - 1n;

/** Every pair of the values, as two columns. */
function pairs(values: readonly bigint[]): [bigint[], bigint[]] {
  return [values.flatMap((value) => values.map(() => value)), values.flatMap(() => values)];
}

/** Edge values, and seeded words of every length. */
function words(length: number, seed: number): bigint[] {
  const next = random(seed);
  const below = (limit: number): number => Math.floor(next() * limit);
  return Array.from({ length }, () => {
    const word = (BigInt(below(2 ** 32)) << 32n) | BigInt(below(2 ** 32));
    return [EDGES[below(EDGES.length)], word, word >> BigInt(below(64))][below(3)];
  });
}

const signed = (length: number, seed: number): BigInt64Array => BigInt64Array.from(words(length, seed));
const unsigned = (length: number, seed: number): BigUint64Array => BigUint64Array.from(words(length, seed));

function signed64(a: BigInt64Array, b: BigInt64Array, out: BigInt64Array): void {
  for (const i of parallel(a.length)) {
    out[3 * i] = a[i] * b[i] + 1n;
    out[3 * i + 1] = b[i] === 0n ? -1n : a[i] / b[i];
    out[3 * i + 2] = a[i] < b[i] ? a[i] >> 7n : a[i] % 1000003n;
  }
}

testMatchesJavaScript('signed 64-bit arithmetic', signed64, () => [
  ...pairs(LONGS).map((column) => BigInt64Array.from(column)),
  new BigInt64Array(192),
]);

testMatchesJavaScript(
  'operators on edge values of mixed signedness',
  (a: BigInt64Array, b: BigUint64Array, out: BigInt64Array, numbers: Float64Array) => {
    for (const i of parallel(a.length)) {
      const [x, y, z] = [a[i], b[i], BigInt.asIntN(64, b[i])];
      const count = z % 200n;
      let at = 32 * i;
      out[at++] = (x + y) >> 1n;
      out[at++] = (x - y) >> 64n;
      out[at++] = (x * y) >> 64n;
      out[at++] = (x * z) >> 70n;
      out[at++] = (y * y) >> 64n;
      out[at++] = (-x ^ ~y) >> 3n;
      out[at++] = ((x & y) | (z << 9n)) >> 10n;
      out[at++] = x << count;
      out[at++] = y >> count;
      out[at++] = (x >> y) + (x << -y);
      out[at++] = (x << count) >> 130n;
      out[at++] = (x ** 3n) >> 100n;
      out[at++] = x ** (y & 255n);
      out[at++] = (3n ** (y % 80n)) >> 64n;
      out[at++] = BigInt.asIntN(7, x) + BigInt.asUintN(33, x) + BigInt.asIntN(0, y);
      out[at++] = (BigInt.asIntN(65, x * y) + BigInt.asUintN(100, x)) >> 50n;
      out[at++] = y / 7n + (x % 10n) + x / -8n + (y % 2n ** 70n) + y / MASK;
      out[at++] = BigInt(Number(x < y) + 2 * Number(x <= z) + 4 * Number(x === y) + 8 * Number(x * y > z * z));
      out[at++] = (x < 0n ? -x : x) >> 1n;
      out[at++] = BigInt(i - 100) * x;
      if (y !== 0n) {
        out[at++] = (x / z) >> 1n;
        out[at++] = x % z;
        out[at++] = x / y;
        out[at++] = (x * x) % y;
      }
      numbers[4 * i] = Number(x) + Number(y & 255n);
      numbers[4 * i + 1] = Number(y);
      numbers[4 * i + 2] = Number(x * y);
      // A tie in the top bits, which the lowest limb breaks.
      numbers[4 * i + 3] = Number((x << 130n) + (z % 2n));
    }
  },
  () => {
    const [a, b] = pairs(EDGES);
    return [
      BigInt64Array.from(a),
      BigUint64Array.from(b),
      new BigInt64Array(32 * a.length),
      new Float64Array(4 * a.length),
    ];
  },
);

testMatchesJavaScript(
  'long division',
  (a: BigUint64Array, out: BigUint64Array) => {
    for (const i of parallel(a.length - 4)) {
      const x = (BigInt.asIntN(64, a[i]) << 128n) | (a[i + 1] << 64n) | a[i + 2];
      const y = (a[i + 3] << 64n) | a[i + 4] || 1n;
      const short = a[i + 4] || 3n;
      const fold = (value: bigint): bigint => value + 3n * (value >> 64n) + 5n * (value >> 128n);
      out[4 * i] = fold(x / y);
      out[4 * i + 1] = fold(x % y);
      out[4 * i + 2] = fold(x / short) ^ (x % short);
      out[4 * i + 3] = fold(x % (2n ** 127n - 1n)) ^ fold(x / 10n ** 19n);
    }
  },
  () => [unsigned(20_000, 1), new BigUint64Array(80_000)],
);

function powerModulo(base: bigint, exponent: bigint, modulus: bigint): bigint {
  let result = 1n;
  for (; exponent > 0n; exponent >>= 1n) {
    if (exponent & 1n) result = (result * base) % modulus;
    base = (base * base) % modulus;
  }
  return result;
}

function gcd(a: bigint, b: bigint): bigint {
  while (b !== 0n) [a, b] = [b, a % b];
  return a;
}

testMatchesJavaScript(
  'loops whose variables stay bounded',
  (a: BigUint64Array, out: BigUint64Array, modulus: bigint, offset: bigint) => {
    for (const i of parallel(a.length - 1)) {
      out[5 * i] = powerModulo(a[i], a[i + 1], modulus);
      out[5 * i + 1] = gcd(a[i], a[i + 1]);
      let [sum, sumOfSums] = [offset, 0n];
      for (let k = 0n; k < a[i] % 9n; k++) {
        sum += a[i + 1] * k;
        sumOfSums -= sum;
      }
      out[5 * i + 2] = sumOfSums >> 64n;
      let [x, y] = [(a[i] & 255n) + 1n, (a[i + 1] & 255n) + 1n];
      while (x !== y) {
        if (x > y) x -= y;
        else y -= x;
      }
      out[5 * i + 3] = x;
      let power = 1n;
      while (power < a[i]) power *= 3n;
      out[5 * i + 4] = power >> 2n;
    }
  },
  () => [unsigned(300, 2), new BigUint64Array(1500), 2n ** 64n - 59n, -(2n ** 100n)],
);

testMatchesJavaScript(
  'a 256-bit field, whose products reach the limit',
  (a: BigInt64Array, prime: bigint) => {
    for (const i of parallel(a.length)) {
      let x = BigInt.asUintN(256, a[i] ** 5n);
      for (let k = 0; k < 9; k++) x = (x * x + 7n) % prime;
      a[i] = x ^ (x >> 190n);
    }
  },
  () => [signed(200, 7), 2n ** 256n - 2n ** 32n - 977n],
);

testMatchesJavaScript(
  'reductions',
  (a: BigInt64Array, b: BigUint64Array) => {
    let [total, squares, product, mixed, all, any, count] = [5n, 0n, 1n, 0n, -1n, 0n, 0n];
    let [least, greatest, widest, found] = [0n, 0n, -1n, 0n];
    for (const i of parallel(a.length)) {
      total += a[i];
      squares -= b[i] * b[i];
      if (i % 100 === 0) product *= a[i] | 1n;
      mixed ^= a[i];
      all &= a[i] | -256n;
      any |= b[i] << 3n;
      if (a[i] < 0n) count++;
      if (a[i] < least) least = a[i];
      if (b[i] > greatest) greatest = b[i];
      const wide = a[i] * b[i];
      if (wide > widest) widest = wide;
      found ||= i === 77 ? 2n ** 64n : 0n;
    }
    return [total, squares, BigInt.asIntN(100, product), mixed, all, any, count, least, greatest, widest, found];
  },
  () => [signed(50_000, 3), unsigned(50_000, 4)],
);

testMatchesJavaScript(
  'values pass between the host and launches',
  (a: BigInt64Array, seed: bigint, rounds: number) => {
    let [hash, total] = [seed, 0n];
    for (let round = 0; round < rounds; round++) {
      for (let k = 0; k < 5; k++) hash = hash * 31n + a[k];
      for (const i of parallel(a.length)) total += a[i];
      for (const i of parallel(a.length)) a[i] = (a[i] ^ hash) + total / 1000n + (seed >> 150n);
    }
    return { hash: BigInt.asUintN(64, hash), total, first: a[0] * a[1], number: Number(total) };
  },
  () => [signed(100, 5), -(3n ** 120n), 3],
);

function histogram(a: BigInt64Array, sums: BigInt64Array): void {
  for (const i of parallel(a.length)) sums[Number(a[i] & 7n)] += a[i];
}

testMatchesJavaScript(
  'shared updates and Atomics',
  (a: BigUint64Array, cells: BigUint64Array, sums: BigInt64Array, taken: Uint8Array) => {
    for (const i of parallel(a.length)) {
      sums[Number(a[i] & 3n)] -= a[i];
      cells[0] ^= a[i];
      cells[1] *= a[i] | 1n;
      cells[2] /= i % 500 === 0 ? (a[i] & 7n) + 1n : 1n;
      cells[4] %= 2n ** 64n + a[i];
      taken[Number(cells[3]++)] = 1;
      Atomics.sub(sums, 4, a[i] * 3n);
      Atomics.compareExchange(sums, 5, 0n, -5n);
    }
  },
  () => [unsigned(5000, 6), BigUint64Array.of(0n, 1n, MASK, 0n, MASK), new BigInt64Array(6), new Uint8Array(5000)],
);

testMatchesJavaScript(
  'BigInts in a thrown message',
  (a: BigInt64Array) => {
    for (const i of parallel(a.length))
      if (a[i] < -7n) throw new RangeError(`${a[i] * 12345n} at ${i} is from ${a[i]}`);
  },
  () => [BigInt64Array.from(LONGS)],
);

testMatchesJavaScript(
  'division by zero throws',
  (a: BigInt64Array) => {
    for (const i of parallel(a.length)) a[i] = 100n / a[i];
  },
  () => [BigInt64Array.from(LONGS)],
);

/** The text of a seeded expression in x, y and z whose steps stay within the limit. */
function expression(next: () => number, depth: number): string {
  const pick = <T>(options: readonly T[]): T => options[Math.floor(next() * options.length)];
  if (depth === 0) return pick(['x', 'y', 'z', 'x', 'y', `(${pick(EDGES)}n)`]);
  const [a, b] = [expression(next, depth - 1), expression(next, depth - 1)];
  const width = pick([1, 31, 32, 63, 64, 65, 128]);
  return pick([
    ...['+', '-', '&', '|', '^'].map((operator) => `(${a} ${operator} ${b})`),
    `(${a} * BigInt.asIntN(${width}, ${b}))`,
    `(${a} ${pick(['/', '%'])} (BigInt.${pick(['asIntN', 'asUintN'])}(${Math.min(width, 65)}, ${b}) || 5n))`,
    `(${a} ${pick(['<<', '>>'])} ${pick([`${width - 1}n`, `BigInt.asIntN(7, ${b})`, `(${b} & 63n)`])})`,
    `BigInt.${pick(['asIntN', 'asUintN'])}(${width}, ${pick(['-', '~'])}${a})`,
    `(${a} ${pick(['<', '>=', '==='])} ${b} ? ${a} : ${pick([b, 'z'])})`,
  ]);
}

for (let seed = 1; seed <= Number(process.env.FUZZ_COUNT ?? 1); seed++) {
  const next = random(seed);
  const COUNT = 16;
  const stores = Array.from(
    { length: COUNT },
    (_, at) => `out[${COUNT} * i + ${at}] = ${expression(next, 3)} >> ${[0, 0, 40, 100][at % 4]}n;`,
  );
  const source = `(a, b, z, out) => {
    for (const i of parallel(a.length)) { const x = a[i], y = b[i]; ${stores.join('\n')} }
  }`;
  testMatchesJavaScript(
    `generated expressions, seed ${seed}`,
    new Function('parallel', `return ${source}`)(parallel),
    () => [signed(500, seed), unsigned(500, seed + 1000), words(1, seed)[0] * 3n, new BigInt64Array(500 * COUNT)],
  );
}

const occurrences = (code: string, pattern: RegExp): number => code.match(pattern)?.length ?? 0;

test('a wrapped hash takes one limb, whatever its range', () => {
  const hashes = kernel((bytes: Uint8Array, out: BigUint64Array) => {
    for (const i of parallel(out.length)) {
      let [masked, free] = [0xcbf29ce484222325n, 7n];
      for (let k = 0; k < bytes.length; k++) {
        masked = ((masked ^ BigInt(bytes[k])) * 0x100000001b3n) & MASK;
        free = free * 1000003n + (masked >> 33n);
      }
      out[i] = free;
    }
  });
  for (const code of hashes.emit('ptx', new Uint8Array(4), new BigUint64Array(4))) {
    assert.match(code, /mul\.lo\.u64.*1099511628211[^]*mul\.lo\.u64.*1000003/);
    assert.doesNotMatch(code, /mul\.hi|selp\.u64/);
  }
});

test('64-bit operands take one native division or atomic', () => {
  const [a, b, out] = [signed(4, 1), signed(4, 2), signed(12, 3)];
  // The last kernel is the general variant, which has one copy of the loop's body.
  const general = kernel(signed64).emit('ptx', a, b, out).at(-1).split('.entry').at(-1);
  assert.equal(occurrences(general, /(div|rem)\.[su]64/g), 1);
  for (const code of kernel(histogram).emit('ptx', a, out)) {
    assert.match(code, /(atom|red)\S*\.add\.u64/);
    assert.doesNotMatch(code, /cas\.b64/);
  }
});

testMatchesJavaScript(
  'a constant too large for any BigInt is no error in a branch that is not taken',
  (a: BigInt64Array, way: number): bigint => {
    if (way === 1) return 1n << 100_000_000_000n;
    if (way === 2) return 1n >> -100_000_000_000n;
    if (way === 3) return 3n ** 100_000_000_000n;
    if (way === 4) return BigInt.asUintN(2 ** 40, -1n);
    for (const i of parallel(a.length)) a[i]++;
    return 1n << 600n;
  },
  () => [signed(4, 1), 0],
);

test('BigInts that nothing bounds are refused', () => {
  const args = [signed(4, 1)];
  const factorial = (a: BigInt64Array): bigint => {
    let product = 1n;
    for (const i of parallel(a.length)) product *= a[i];
    return product;
  };
  assertRefused(factorial, args, /more than 512 bits[^]*product \*= a\[i\][^]*BigInt\.asUintN/);
  const fibonacci = (a: BigInt64Array): void => {
    for (const i of parallel(a.length)) {
      let [x, y] = [0n, 1n];
      for (let k = 0; k < i; k++) [x, y] = [y, x + y];
      a[i] = x % 10n;
    }
  };
  assertRefused(fibonacci, args, /more than 512 bits/);
  const shifted = (a: BigInt64Array): void => {
    for (const i of parallel(a.length)) a[i] = (1n << a[i]) / 3n;
  };
  assertRefused(shifted, args, /Bound the right operand/);
  const raised = (a: BigInt64Array): void => {
    for (const i of parallel(a.length)) a[0] **= BigInt(i);
  };
  assertRefused(raised, args, /constant exponent/);
});
