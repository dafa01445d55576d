/** The number `significand * 2 ** exponent`, with the significand between √½ and √2, so its logarithm is small. */
export interface Decomposed {
  readonly significand: number;
  readonly exponent: number;
}

/** A whole number as a float, and its last 32 bits as an integer. */
export interface Whole {
  readonly value: number;
  readonly integer: number;
}

/** Two reciprocal powers of two: `down` brings a number near 1, and `up` takes it back. */
export interface Scales {
  readonly down: number;
  readonly up: number;
}

/** The logarithm `exponent * log(2) + fraction + tail`. */
export interface LogTerms {
  readonly exponent: number;
  readonly fraction: number;
  /** `log(1 + fraction) - fraction`. */
  readonly tail: number;
}

/** What the algorithms need to know of floats or of doubles. The `format.ts` of each explains its first functions. */
export interface Precision {
  readonly nearestWhole: (x: number, factor: number) => Whole;
  readonly powerOfTwo: (exponent: number) => number;
  readonly timesPowerOfTwo: (x: number, exponent: number) => number;
  readonly decompose: (x: number) => Decomposed;
  readonly commonScales: (x: number, y: number) => Scales;
  readonly logTerms: (x: number) => LogTerms;

  /** Beyond this size, an argument's exponential overflows or rounds to zero. */
  readonly expLimit: number;
  /** Below this, `expm1` rounds to -1. */
  readonly expm1Floor: number;
  /** A term this many octaves below another no longer affects their sum. */
  readonly negligibleOctaves: number;
  /** Below this size x² vanishes beside 1, and `sinh`, `asinh` and `atanh` round to x. */
  readonly tiny: number;
  /** From this slope on, the angle rounds to π/2. */
  readonly vertical: number;
  /** A quotient of so many bits is three shorter than the precision. */
  readonly shortQuotientBits: number;
  readonly cbrtRefinements: number;

  /** Each is the sum of its parts. */
  readonly constants: Readonly<
    Record<'ln2' | 'log2E' | 'log10E' | 'log10Two' | 'third' | 'quarterPi', readonly number[]>
  >;
  readonly polynomials: Readonly<
    Record<'exp' | 'expm1' | 'atanhExtended' | 'asin' | 'atan' | 'inverseCbrt', readonly number[]>
  >;
}
