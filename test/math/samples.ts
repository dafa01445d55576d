// Repeatable inputs for each Math routine: special values, known hard cases, cases whose results must be exact, and
// random numbers from the whole exponent range.

import type { RoutineName } from '../../src/math/index.ts';
import { type Format, FORMATS, powerOfTwo, type Precision } from './formats.ts';
import { HALF_PI, javaScriptResult } from './reference.ts';

export interface Sample {
  /** Representable at the precision asked for. */
  readonly operands: readonly number[];
  /** Where present, the only acceptable result. */
  readonly exact?: number;
}

type Draw = () => number[];

const BINARY_ROUTINES: ReadonlySet<RoutineName> = new Set(['atan2', 'hypot', 'pow', 'rem']);

export function arity(name: RoutineName): 1 | 2 {
  return BINARY_ROUTINES.has(name) ? 2 : 1;
}

export function samples(name: RoutineName, precision: Precision, randomCount = 1000, seed = 1): Sample[] {
  const format = FORMATS[precision];
  const draws = distributions(name, new Random(format, seed));
  const random = Array.from({ length: randomCount }, (_, i) => draws[i % draws.length]());
  const measured = [...specialOperands(name, format), ...hardOperands(name, format), ...random];
  return [...measured.map((operands) => toSample(name, operands, format)), ...exactSamples(name, format)];
}

function toSample(name: RoutineName, unrounded: readonly number[], format: Format): Sample {
  const operands = unrounded.map(format.round);
  const result = javaScriptResult(name, operands);
  const isSpecial = operands.some((operand) => operand === 0 || !Number.isFinite(operand));
  const isExact = name === 'rem' || (isSpecial && (Number.isInteger(result) || !Number.isFinite(result)));
  return isExact ? { operands, exact: result } : { operands };
}

export class Random {
  readonly format: Format;
  #state: number;

  constructor(format: Format, seed: number) {
    this.format = format;
    this.#state = Math.imul(seed, 0x9e3779b9) | 1;
  }

  /** Marsaglia's xorshift. */
  word(): number {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return this.#state >>> 0;
  }

  between(start: number, end: number): number {
    return start + (end - start) * (this.word() / 2 ** 32 + this.word() / 2 ** 64);
  }

  /** A positive number whose exponent is uniform, by default over the whole format. */
  magnitude(minExponent = this.format.minExponent, maxExponent = this.format.maxExponent): number {
    return this.between(1, 2) * powerOfTwo(Math.floor(this.between(minExponent, maxExponent + 1)));
  }

  signed(minExponent?: number, maxExponent?: number): number {
    return (this.word() < 2 ** 31 ? -1 : 1) * this.magnitude(minExponent, maxExponent);
  }
}

function distributions(name: RoutineName, random: Random): Draw[] {
  const { bits, minExponent, maxExponent, round } = random.format;
  const anywhere: Draw = () => [random.signed()];
  const moderate: Draw = () => [random.signed(-bits - 2, bits + 2)];
  const small: Draw = () => [random.signed(-bits - 2, -1)];
  const nearOne: Draw = () => [1 + random.signed(-bits, -1)];
  const between = (start: number, end: number): Draw => {
    return () => [random.between(start, end)];
  };
  const anyPair: Draw = () => [random.signed(), random.signed()];
  const pairWithin = (octaves: number): Draw => {
    return () => {
      const x = random.signed();
      return [x, x * random.signed(-octaves, octaves - 1)];
    };
  };
  const powerInRange = (base: () => number): Draw => {
    return () => {
      const x = round(base());
      return [x, random.between(minExponent - 2, maxExponent + 2) / Math.log2(x)];
    };
  };

  switch (name) {
    case 'sin':
    case 'cos':
    case 'tan':
      return [anywhere, moderate, between(-7, 7), () => [random.signed(0, 42)]];
    case 'asin':
    case 'acos':
    case 'atanh':
      return [anywhere, small, between(-1, 1), nearOne, () => [random.magnitude(-bits, -1) - 1]];
    case 'atan':
    case 'asinh':
    case 'cbrt':
    case 'log1p':
      return [anywhere, moderate, between(-1, 1), between(-1, 8)];
    case 'sinh':
    case 'cosh':
    case 'tanh':
    case 'exp':
    case 'expm1':
      return [anywhere, small, between(-2, 2), between(-40, 40), between(0.7 * minExponent, 0.7 * maxExponent)];
    case 'acosh':
    case 'log':
    case 'log2':
    case 'log10':
      return [() => [random.magnitude()], moderate, nearOne, between(0.25, 4)];
    case 'atan2':
    case 'hypot':
      return [anyPair, pairWithin(2), pairWithin(bits)];
    case 'rem':
      return [anyPair, pairWithin(bits + 4), () => [random.signed(0, bits), random.signed(0, 20)].map(Math.trunc)];
    case 'pow':
      return [
        anyPair,
        powerInRange(() => random.magnitude()),
        powerInRange(() => random.between(0.5, 2)),
        powerInRange(() => 1 + random.signed(-bits, -2)),
        () => [random.between(0, 10), random.between(-10, 10)],
        () => [random.between(-10, 10), Math.round(random.between(-40, 40))],
      ];
  }
}

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
}

function withNegatives(values: readonly number[]): number[] {
  return values.flatMap((value) => [value, -value]);
}

function largest({ bits, maxExponent }: Format): number {
  return (2 - powerOfTwo(1 - bits)) * powerOfTwo(maxExponent);
}

function specialOperands(name: RoutineName, format: Format): number[][] {
  const { bits, minExponent } = format;
  const extremes = [powerOfTwo(minExponent), powerOfTwo(minExponent + bits - 1), largest(format), Infinity];
  const aroundOne = [1 - powerOfTwo(-bits), 1, 1 + powerOfTwo(1 - bits)];
  const lastOddAndNext = [powerOfTwo(bits) - 1, powerOfTwo(bits)];
  const values = [NaN, ...withNegatives([0, 0.5, 2, 2.5, 3, ...aroundOne, ...lastOddAndNext, ...extremes])];
  return arity(name) === 1 ? values.map((x) => [x]) : values.flatMap((x) => values.map((y) => [x, y]));
}

function hardOperands(name: RoutineName, format: Format): number[][] {
  if (arity(name) === 2) return [];
  const { bits, minExponent, maxExponent } = format;
  const octaves = [0.5, 1.5, bits, maxExponent + 1, maxExponent + 2, 1 - minExponent - bits, -minExponent];
  // Where a routine changes its method, and where results overflow or turn subnormal.
  const boundaries = [
    ...[-27, -12, -1, 1, 12, 18, 27, 40].map(powerOfTwo),
    ...octaves.map((count) => count * Math.LN2),
    Math.SQRT1_2,
    Math.SQRT2,
    Math.PI / 4,
  ];
  const values = boundaries.flatMap((x) => range(-2, 2).map((steps) => x * (1 + steps * powerOfTwo(1 - bits))));
  if (name === 'sin' || name === 'cos' || name === 'tan')
    for (const exponent of range(1 - bits, maxExponent + 1 - bits)) values.push(nearQuarterTurn(exponent, bits));
  return withNegatives(values).map((x) => [x]);
}

/**
 * The multiple of `2 ** exponent`, by a whole number below `2 ** bits`, that is closest to a multiple of π/2. That
 * number is the denominator of a convergent of the continued fraction of 2^exponent / (π/2).
 */
function nearQuarterTurn(exponent: number, bits: number): number {
  let divisor = HALF_PI.significand;
  let rest = (1n << BigInt(exponent - HALF_PI.exponent)) % divisor;
  let [previous, denominator] = [0n, 1n];
  for (;;) {
    const next = (divisor / rest) * denominator + previous;
    if (next >= 1n << BigInt(bits)) return Number(denominator) * powerOfTwo(exponent);
    [previous, denominator] = [denominator, next];
    [divisor, rest] = [rest, divisor % rest];
  }
}

function exactSamples(name: RoutineName, format: Format): Sample[] {
  const isRepresentable = (x: number): boolean => Number.isFinite(x) && format.round(x) === x;
  return exactCases(name, format)
    .filter((numbers) => numbers.every(isRepresentable))
    .map(([exact, ...operands]) => ({ operands, exact }));
}

/** Each case is a result followed by its operands. */
function exactCases(name: RoutineName, format: Format): number[][] {
  const exponents = range(format.minExponent, format.maxExponent);
  switch (name) {
    case 'acos':
    case 'acosh':
    case 'log':
      return [[0, 1]];
    case 'log2':
      return exponents.map((k) => [k, powerOfTwo(k)]);
    case 'log10':
      return range(-307, 308).map((k) => [k, Number(`1e${k}`)]);
    case 'cbrt':
      return [
        ...withNegatives(range(1, 255)).map((n) => [n, n * n * n]),
        ...exponents.filter((k) => k % 3 === 0).map((k) => [powerOfTwo(k / 3), powerOfTwo(k)]),
      ];
    case 'hypot':
      return [
        ...range(2, 30).flatMap((m) => range(1, m - 1).map((n) => [m * m + n * n, m * m - n * n, 2 * m * n])),
        ...exponents.map((k) => [5, 3, -4].map((side) => side * powerOfTwo(k))),
      ];
    case 'pow':
      return exactPowers(format);
    default:
      return [];
  }
}

function exactPowers(format: Format): number[][] {
  const random = new Random(format, 1);
  const wholePowers = withNegatives(range(2, 30)).flatMap((base) =>
    range(1, 34).flatMap((k) => {
      const power = BigInt(base) ** BigInt(k);
      return BigInt(Number(power)) === power ? [[Number(power), base, k]] : [];
    }),
  );
  return [
    ...wholePowers,
    ...range(format.minExponent, format.maxExponent).map((k) => [powerOfTwo(k), 2, k]),
    ...range(2, 100).flatMap((n) => [
      [n, n * n, 0.5],
      [n * n * n, n * n, 1.5],
    ]),
    ...range(1, 300)
      .map(() => format.round(random.signed()))
      .map((x) => [x, x, 1]),
  ];
}
