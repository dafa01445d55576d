// Numbers of the form significand × 2^exponent, without limits on either. Sums and products are exact; quotients and
// roots keep at least FRACTION_BITS bits.

import { bitLength, type Fixed, FRACTION_BITS } from '../../scripts/numerics/fixed-point.ts';

export interface Dyadic {
  readonly significand: bigint;
  readonly exponent: number;
}

const scratch = new DataView(new ArrayBuffer(8));

/** For finite `x`. */
export function dyadic(x: number): Dyadic {
  if (x === 0) return { significand: 0n, exponent: 0 };
  scratch.setFloat64(0, Math.abs(x));
  const bits = scratch.getBigUint64(0);
  const field = Number(bits >> 52n);
  const magnitude = BigInt.asUintN(52, bits) + (field === 0 ? 0n : 1n << 52n);
  return { significand: x < 0 ? -magnitude : magnitude, exponent: Math.max(field, 1) - 1075 };
}

export function fromFixed(x: Fixed): Dyadic {
  return { significand: x, exponent: -FRACTION_BITS };
}

export function toFixed(x: Dyadic): Fixed {
  return x.significand << BigInt(x.exponent + FRACTION_BITS);
}

/** A nearby double, for `x` of moderate size. */
export function approximate(x: Dyadic): number {
  return Number(toFixed(x)) / 2 ** FRACTION_BITS;
}

/** The whole number nearest to `x`. */
export function nearestInteger(x: Dyadic): bigint {
  return ((x.significand << BigInt(x.exponent + 1)) + 1n) >> 1n;
}

/** The exponent of the leading bit. */
export function octave(x: Dyadic): number {
  return x.significand === 0n ? -Infinity : bitLength(x.significand) - 1 + x.exponent;
}

/** `x * 2 ** octaves`. */
export function scale(x: Dyadic, octaves: number): Dyadic {
  return { significand: x.significand, exponent: x.exponent + octaves };
}

export function negate(x: Dyadic): Dyadic {
  return { significand: -x.significand, exponent: x.exponent };
}

export function add(a: Dyadic, b: Dyadic): Dyadic {
  if (a.exponent < b.exponent) return add(b, a);
  return { significand: (a.significand << BigInt(a.exponent - b.exponent)) + b.significand, exponent: b.exponent };
}

export function subtract(a: Dyadic, b: Dyadic): Dyadic {
  return add(a, negate(b));
}

export function multiply(a: Dyadic, b: Dyadic): Dyadic {
  return { significand: a.significand * b.significand, exponent: a.exponent + b.exponent };
}

export function divide(a: Dyadic, b: Dyadic): Dyadic {
  const shift = FRACTION_BITS + 1 + bitLength(b.significand) - bitLength(a.significand);
  return { significand: (a.significand << BigInt(shift)) / b.significand, exponent: a.exponent - shift - b.exponent };
}

export function sqrt(x: Dyadic): Dyadic {
  if (x.significand === 0n) return x;
  const exponent = Math.floor(octave(x) / 2) - FRACTION_BITS;
  const square = x.significand << BigInt(x.exponent - 2 * exponent);
  let root = BigInt(Math.sqrt(Number(square)));
  // Each of Newton's steps doubles the 52 bits of the estimate.
  for (let bits = 52; bits < FRACTION_BITS; bits *= 2) root = (root + square / root) >> 1n;
  return { significand: root, exponent };
}
