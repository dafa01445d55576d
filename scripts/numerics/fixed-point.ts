// Real numbers as BigInt multiples of 2^-FRACTION_BITS, with the constants and power series built on them.

export type Fixed = bigint;

export const FRACTION_BITS = 256;
const SHIFT = BigInt(FRACTION_BITS);
export const ONE: Fixed = 1n << SHIFT;

export function multiply(a: Fixed, b: Fixed): Fixed {
  return (a * b) >> SHIFT;
}

export function divide(a: Fixed, b: Fixed): Fixed {
  return (a << SHIFT) / b;
}

export function absolute(x: bigint): bigint {
  return x < 0n ? -x : x;
}

export function bitLength(x: bigint): number {
  const digits = absolute(x).toString(16);
  return 4 * (digits.length - 1) + 32 - Math.clz32(Number.parseInt(digits[0], 16));
}

export function fromNumber(x: number): Fixed {
  return BigInt(Math.round(x * Number(ONE)));
}

export function toNumber(x: Fixed): number {
  return Number(x) / Number(ONE);
}

export type Rounding = 'nearest' | 'down';

/** Keeps the leading `bits` significant bits. */
export function roundToBits(x: Fixed, bits: number, rounding: Rounding = 'nearest'): Fixed {
  const dropped = BigInt(bitLength(x) - bits);
  const bias = rounding === 'nearest' ? 1n << (dropped - 1n) : 0n;
  return ((x + bias) >> dropped) << dropped;
}

/** A power series that starts at 1, given by the ratio of its nth coefficient to the one before. */
export type Series = (n: bigint) => readonly [numerator: bigint, denominator: bigint];

/** (e^x - 1) / x, in x. */
export const EXPM1_SERIES: Series = (n) => [1n, n + 1n];
/** log(1 + x) / x, in x. */
export const LOG1P_SERIES: Series = (n) => [-n, n + 1n];
/** ∛(1 / (1 + x)), in x. */
export const INVERSE_CBRT_SERIES: Series = (n) => [2n - 3n * n, 3n * n];
/** sin(x) / x, in x². */
export const SIN_SERIES: Series = (n) => [-1n, 2n * n * (2n * n + 1n)];
/** cos(x), in x². */
export const COS_SERIES: Series = (n) => [-1n, 2n * n * (2n * n - 1n)];
/** asin(x) / x, in x². */
export const ASIN_SERIES: Series = (n) => [(2n * n - 1n) ** 2n, 2n * n * (2n * n + 1n)];
/** atan(x) / x, in x². */
export const ATAN_SERIES: Series = (n) => [1n - 2n * n, 2n * n + 1n];
/** atanh(x) / x, in x². */
export const ATANH_SERIES: Series = (n) => [2n * n - 1n, 2n * n + 1n];

/** Sums a series at `x`. With `skipped` terms, it sums the rest and divides them by `x ** skipped`. */
export function sumSeries(series: Series, x: Fixed, skipped = 0): Fixed {
  let sum = 0n;
  let term = ONE;
  for (let n = 1; term !== 0n; n++) {
    if (n > skipped) {
      sum += term;
      term = multiply(term, x);
    }
    const [numerator, denominator] = series(BigInt(n));
    term = (term * numerator) / denominator;
    // Shifting rounds down, so a negative term would never reach zero by itself.
    if (term === -1n) break;
  }
  return sum;
}

/** π times 2^bits, by Machin's formula. */
export function scaledPi(bits: number): bigint {
  const guardBits = 32n;
  const unit = 1n << (BigInt(bits) + guardBits);
  const atanOfInverse = (x: bigint): bigint => {
    let sum = 0n;
    for (let n = 1n, power = unit / x; power !== 0n; n += 2n, power /= -x * x) sum += power / n;
    return sum;
  };
  return (16n * atanOfInverse(5n) - 4n * atanOfInverse(239n)) >> guardBits;
}

function logOfRatio(numerator: bigint, denominator: bigint): Fixed {
  const s = divide(numerator - denominator, numerator + denominator);
  return 2n * multiply(s, sumSeries(ATANH_SERIES, multiply(s, s)));
}

export const PI: Fixed = scaledPi(FRACTION_BITS);
export const LN2: Fixed = logOfRatio(2n, 1n);
export const LN10: Fixed = 3n * LN2 + logOfRatio(5n, 4n);
