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
