export type Precision = 'f32' | 'f64';

export interface Format {
  /** Significant bits, the hidden one included. */
  readonly bits: number;
  /** The exponent of the smallest subnormal number. */
  readonly minExponent: number;
  /** The exponent of the largest finite number. */
  readonly maxExponent: number;
  readonly round: (x: number) => number;
}

export const FORMATS: Readonly<Record<Precision, Format>> = {
  f32: { bits: 24, minExponent: -149, maxExponent: 127, round: Math.fround },
  f64: { bits: 53, minExponent: -1074, maxExponent: 1023, round: (x) => x },
};

/** Exact, unlike `2 ** exponent` in some versions of V8. */
export function powerOfTwo(exponent: number): number {
  if (exponent >= 0) return Number(1n << BigInt(exponent));
  return exponent < -1000 ? powerOfTwo(exponent + 1000) / powerOfTwo(1000) : 1 / powerOfTwo(-exponent);
}
