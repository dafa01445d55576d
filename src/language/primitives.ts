// Operations that processors have and JavaScript lacks. The compiler recognises these functions by identity and emits
// one instruction for each; their bodies define the result and serve when a kernel runs as plain JavaScript.

const scratch = new DataView(new ArrayBuffer(8));

/** `a * b + c` with a single rounding: to a double here, to the kernel's precision when compiled. */
export function fma(a: number, b: number, c: number): number {
  if (a === 0 || b === 0 || !Number.isFinite(a) || !Number.isFinite(b)) return a * b + c;
  // The product is finite here, even if rounding it would overflow.
  if (!Number.isFinite(c)) return c;
  // Adding the zero would lose the sign of a product that underflows.
  if (c === 0) return a * b;
  return isModerate(a) && isModerate(b) && isModerate(c) ? fmaInDoubles(a, b, c) : fmaInIntegers(a, b, c);
}

/** `a * b + c`, which is fused when compiled for a device that does so quickly. An `fma` is dear on the others. */
export function multiplyAdd(a: number, b: number, c: number): number {
  return a * b + c;
}

/** The nearest whole number, the even one at a tie. The result is a float, and keeps the sign of a zero. */
export function roundToEven(x: number): number {
  const magnitude = Math.abs(x);
  // Doubles from 2^52 on have no fraction, so the addition does the rounding.
  return magnitude < 2 ** 52 ? copySign(magnitude + 2 ** 52 - 2 ** 52, x) : x;
}

/** `magnitude` with the sign bit of `sign`. */
export function copySign(magnitude: number, sign: number): number {
  return highWord(sign) < 0 ? -Math.abs(magnitude) : Math.abs(magnitude);
}

/** `x` without its fraction. When compiled, anything outside the int32 range gives an unspecified integer. */
export function truncateToInt32(x: number): number {
  return x | 0;
}

/** The sign, the exponent and the first 20 fraction bits of a double, as an int32. */
export function highWord(x: number): number {
  scratch.setFloat64(0, x);
  return scratch.getInt32(0);
}

/** The last 32 fraction bits of a double, as an int32. */
export function lowWord(x: number): number {
  scratch.setFloat64(0, x);
  return scratch.getInt32(4);
}

/** The double with these two halves. */
export function fromWords(high: number, low: number): number {
  scratch.setInt32(0, high);
  scratch.setInt32(4, low);
  return scratch.getFloat64(0);
}

/** The bits of a float, as an int32. */
export function floatBits(x: number): number {
  scratch.setFloat32(0, x);
  return scratch.getInt32(0);
}

/** The float with these bits. */
export function floatFromBits(bits: number): number {
  scratch.setInt32(0, bits);
  return scratch.getFloat32(0);
}

/** The upper half of the unsigned 32 × 32 bit product, as a uint32. `Math.imul` gives the lower half. */
export function multiplyHigh(a: number, b: number): number {
  const lowerProduct = (a >>> 0) * (b & 0xffff);
  const upperProduct = (a >>> 0) * (b >>> 16);
  return Math.floor((upperProduct + Math.floor(lowerProduct / 2 ** 16)) / 2 ** 16);
}

/** Whether products of such numbers, and their rounding errors, are safe from overflow and underflow. */
function isModerate(x: number): boolean {
  return Math.abs(x) > 2 ** -400 && Math.abs(x) < 2 ** 400;
}

/**
 * Boldo and Melquiond's emulation: write the result exactly as one large and two small doubles, and add the small ones
 * rounding to odd. The odd last bit records that something was dropped, so the last addition cannot meet a false tie.
 */
function fmaInDoubles(a: number, b: number, c: number): number {
  const product = a * b;
  const sum = product + c;
  return sum + addRoundingToOdd(productError(a, b, product), sumError(product, c, sum));
}

function productError(a: number, b: number, product: number): number {
  const aHigh = leadingHalf(a);
  const bHigh = leadingHalf(b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return aHigh * bHigh - product + aHigh * bLow + aLow * bHigh + aLow * bLow;
}

function leadingHalf(x: number): number {
  const spread = x * (2 ** 27 + 1);
  return spread - (spread - x);
}

function sumError(a: number, b: number, sum: number): number {
  return Math.abs(a) >= Math.abs(b) ? a - sum + b : b - sum + a;
}

function addRoundingToOdd(a: number, b: number): number {
  const sum = a + b;
  const error = sumError(a, b, sum);
  const low = lowWord(sum);
  if (error === 0 || (low & 1) === 1) return sum;
  const growsInMagnitude = error > 0 === sum > 0;
  if (growsInMagnitude) return fromWords(highWord(sum), low + 1);
  return fromWords(highWord(sum) - (low === 0 ? 1 : 0), low - 1);
}

function fmaInIntegers(a: number, b: number, c: number): number {
  const productExponent = lastBitExponent(a) + lastBitExponent(b);
  const exponent = Math.min(productExponent, lastBitExponent(c));
  const product = (significand(a) * significand(b)) << BigInt(productExponent - exponent);
  const sum = product + (significand(c) << BigInt(lastBitExponent(c) - exponent));
  return sum < 0n ? -nearestDouble(-sum, exponent) : nearestDouble(sum, exponent);
}

function lastBitExponent(x: number): number {
  return Math.max((highWord(x) >>> 20) & 0x7ff, 1) - 1075;
}

function significand(x: number): bigint {
  return BigInt(x / powerOfTwo(lastBitExponent(x)));
}

/** Rounds `magnitude * 2 ** exponent`. */
function nearestDouble(magnitude: bigint, exponent: number): number {
  if (magnitude === 0n) return 0;
  const lastBit = Math.max(exponent + magnitude.toString(2).length - 53, exponent, -1074);
  if (lastBit > 1023) return Infinity;
  const dropped = BigInt(lastBit - exponent);
  const kept = magnitude >> dropped;
  const twiceRest = (magnitude - (kept << dropped)) << 1n;
  const roundsUp = twiceRest + (kept & 1n) > 1n << dropped;
  return Number(roundsUp ? kept + 1n : kept) * powerOfTwo(lastBit);
}

/** Built from bits because the language does not promise that `2 ** exponent` is exact. */
function powerOfTwo(exponent: number): number {
  return exponent < -1022 ? Number.MIN_VALUE * powerOfTwo(exponent + 1074) : fromWords((exponent + 1023) << 20, 0);
}
