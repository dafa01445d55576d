// The operators and methods of strings, written in the kernel language. Every string that they get is in the heap.
import { exceedLimit, relativeIndex } from '../builtins/intrinsics.ts';
import { blank, claim, codeAt, inHeap, part, setCode } from './intrinsics.ts';

/** Marks the room after a string that is being added to. No code unit is negative. */
const FREE = -1;
const [ZERO, MINUS, PLUS, POINT, UPPER_A, LOWER_A, LOWER_B, LOWER_E, LOWER_O, LOWER_X] = [...'0-+.Aabeox'].map((sign) =>
  sign.charCodeAt(0),
);

const whole = (position: number | undefined): number => Math.trunc(position ?? 0) || 0;
const clamped = (position: number | undefined, length: number): number =>
  Math.min(Math.max(whole(position), 0), length);

export function copy(target: string, at: number, source: string): void {
  for (let k = 0; k < source.length; k++) setCode(target, at + k, codeAt(source, k));
}

/** Leaves as much room as it has filled, so that building a string piece by piece takes linear time and memory. */
export function append(text: string, more: string): string {
  const length = text.length + more.length;
  let end = text.length;
  // Only one of the strings that end here may go on in place.
  if (end < length && codeAt(text, end) === FREE && claim(text, end, FREE))
    for (end++; end < length && codeAt(text, end) === FREE;) end++;
  let target = text;
  if (end < length) {
    target = blank(2 * length + 8);
    copy(target, 0, text);
    for (let k = length; k < target.length; k++) setCode(target, k, FREE);
  }
  copy(target, text.length, more);
  return part(target, 0, length);
}

function standsAt(text: string, at: number, wanted: string): boolean {
  for (let k = 0; k < wanted.length; k++) if (codeAt(text, at + k) !== codeAt(wanted, k)) return false;
  return true;
}

export function equal(a: string, b: string): boolean {
  return a.length === b.length && standsAt(a, 0, b);
}

/** Negative, zero or positive. */
export function compare(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let k = 0; k < shared; k++) if (codeAt(a, k) !== codeAt(b, k)) return codeAt(a, k) - codeAt(b, k);
  return a.length - b.length;
}

export function element(text: string, at: number): string | undefined {
  return Number.isInteger(at) && at >= 0 && at < text.length ? part(text, Math.trunc(at), 1) : undefined;
}

export function digits(given: number, givenRadix: number = 10): string {
  const radix = whole(givenRadix);
  if (radix < 2 || radix > 36) throw new RangeError('toString() radix must be between 2 and 36');
  if (!Number.isFinite(given)) return inHeap(given > 0 ? 'Infinity' : given < 0 ? '-Infinity' : 'NaN');
  if (!Number.isSafeInteger(given))
    exceedLimit(
      new RangeError(`A string that a kernel stores or looks into can hold integers below 2^53, and not ${given}.`),
    );
  const magnitude = Math.trunc(Math.abs(given));
  let length = given < 0 ? 2 : 1;
  for (let rest = magnitude; rest >= radix; rest = Math.floor(rest / radix)) length++;
  const text = blank(length);
  for (let rest = magnitude, at = length - 1; at >= 0; rest = Math.floor(rest / radix), at--)
    setCode(text, at, (rest % radix) + (rest % radix < 10 ? ZERO : LOWER_A - 10));
  if (given < 0) setCode(text, 0, MINUS);
  return text;
}

function isSpace(code: number): boolean {
  if (code < 0xa0) return code === 32 || (code >= 9 && code <= 13);
  const isWide = (code >= 0x2000 && code <= 0x200a) || code === 0x202f || code === 0x205f || code === 0x3000;
  return isWide || code === 0xa0 || code === 0x1680 || code === 0x2028 || code === 0x2029 || code === 0xfeff;
}

function digitOf(code: number): number {
  if (code >= ZERO && code < ZERO + 10) return code - ZERO;
  return (code | 32) >= LOWER_A && (code | 32) < LOWER_A + 26 ? (code | 32) - LOWER_A + 10 : 36;
}

export function parseInteger(string: string, givenRadix?: number): number {
  const text = methods.trimStart.call(string);
  const sign = text.length > 0 ? codeAt(text, 0) : 0;
  let at = sign === MINUS || sign === PLUS ? 1 : 0;
  let radix = (givenRadix ?? 0) | 0;
  if (
    (radix === 0 || radix === 16) &&
    at + 1 < text.length &&
    codeAt(text, at) === ZERO &&
    (codeAt(text, at + 1) | 32) === LOWER_X
  ) {
    radix = 16;
    at += 2;
  }
  radix ||= 10;
  const first = at;
  let value = 0;
  for (; at < text.length && digitOf(codeAt(text, at)) < radix; at++) value = value * radix + digitOf(codeAt(text, at));
  if (at === first || radix < 2 || radix > 36) return NaN;
  if (value >= 2 ** 53)
    exceedLimit(new RangeError(`A kernel reads integers below 2^53 from strings, not "${string}".`));
  return sign === MINUS ? -value : value;
}

const POWERS_OF_TEN = [
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
  1e21, 1e22,
];
const isSign = (code: number): boolean => code === MINUS || code === PLUS;
/** Zero past the end. */
const peek = (text: string, at: number): number => (at < text.length ? codeAt(text, at) : 0);

/** Digits below 2^53 and a power of ten up to 10^22 are exact doubles, so their product or quotient rounds correctly. */
function readDecimal(text: string, mustFill: boolean): number {
  const sign = peek(text, 0) === MINUS ? -1 : 1;
  let at = isSign(peek(text, 0)) ? 1 : 0;
  if (methods.startsWith.call(text, inHeap('Infinity'), at))
    return mustFill && at + 8 < text.length ? NaN : sign * Infinity;
  let [significand, exponent, count, hasPoint] = [0, 0, 0, false];
  for (; digitOf(peek(text, at)) < 10 || (peek(text, at) === POINT && !hasPoint); at++) {
    if (codeAt(text, at) === POINT) hasPoint = true;
    else {
      significand = 10 * significand + digitOf(codeAt(text, at));
      if (hasPoint) exponent--;
      count++;
    }
  }
  let end = at + (isSign(peek(text, at + 1)) ? 2 : 1);
  if ((peek(text, at) | 32) === LOWER_E && digitOf(peek(text, end)) < 10) {
    let power = 0;
    for (; digitOf(peek(text, end)) < 10; end++) power = 10 * power + digitOf(codeAt(text, end));
    exponent += codeAt(text, at + 1) === MINUS ? -power : power;
    at = end;
  }
  if (count === 0 || (mustFill && at < text.length)) return NaN;
  if (significand >= 2 ** 53 || Math.abs(exponent) >= POWERS_OF_TEN.length)
    exceedLimit(new RangeError(`A kernel reads numbers of up to 15 digits, scaled by up to 10^22, and not "${text}".`));
  const scale = POWERS_OF_TEN[Math.abs(exponent)];
  return sign * (exponent < 0 ? significand / scale : significand * scale);
}

export function parseDecimal(string: string): number {
  return readDecimal(methods.trimStart.call(string), false);
}

/** JavaScript's ToNumber. */
export function numberFrom(string: string): number {
  const text = methods.trim.call(string);
  if (text.length === 0) return 0;
  const letter = peek(text, 0) === ZERO ? peek(text, 1) | 32 : 0;
  const radix = letter === LOWER_X ? 16 : letter === LOWER_O ? 8 : letter === LOWER_B ? 2 : 10;
  if (radix === 10) return readDecimal(text, true);
  for (let at = 2; at < text.length; at++) if (digitOf(codeAt(text, at)) >= radix) return NaN;
  return parseInteger(part(text, 2, text.length - 2), radix);
}

/** As `BigInt` reads a string: without a point or an exponent. */
export function integerFrom(string: string): number {
  const text = methods.trim.call(string);
  const value = numberFrom(text);
  const isHex = (peek(text, 1) | 32) === LOWER_X;
  let isValid = Number.isInteger(value);
  for (let at = 0; at < text.length; at++)
    if (codeAt(text, at) === POINT || (!isHex && (codeAt(text, at) | 32) === LOWER_E)) isValid = false;
  if (!isValid) throw new SyntaxError(`Cannot convert ${string} to a BigInt`);
  return value;
}

export function fromCodes(...codes: number[]): string {
  const text = blank(codes.length);
  codes.forEach((code, at) => setCode(text, at, code & 0xffff));
  return text;
}

/** Whether a code point of two units starts here. */
export function isPairAt(text: string, at: number): boolean {
  return at >= 0 && at + 1 < text.length && codeAt(text, at) >> 10 === 0x36 && codeAt(text, at + 1) >> 10 === 0x37;
}

export function codePointFrom(text: string, at: number): string {
  return part(text, at, isPairAt(text, at) ? 2 : 1);
}

export function join(items: unknown[], separator: string): string {
  let text = '';
  for (let k = 0; k < items.length; k++) text += `${k > 0 ? separator : ''}${(items[k] ?? '') as string}`;
  return text;
}

/** The order of `sort` without a comparator. */
export function compareAsStrings(a: unknown, b: unknown): number {
  return compare(inHeap(`${a as string}`), inHeap(`${b as string}`));
}

function withCase(text: string, from: number, to: number): string {
  const changed = blank(text.length);
  for (let k = 0; k < text.length; k++) {
    const code = codeAt(text, k);
    if (code > 127) exceedLimit(new RangeError(`A kernel changes the case of ASCII text only, not of "${text}".`));
    setCode(changed, k, code >= from && code < from + 26 ? code - from + to : code);
  }
  return changed;
}

function padded(text: string, length: number, filler: string, atStart: boolean): string {
  const missing = whole(length) - text.length;
  if (missing <= 0 || filler.length === 0) return text;
  const result = blank(text.length + missing);
  copy(result, atStart ? missing : 0, text);
  for (let k = 0; k < missing; k++) setCode(result, atStart ? k : text.length + k, codeAt(filler, k % filler.length));
  return result;
}

function replaced(text: string, wanted: string, replacement: string, all: boolean): string {
  if (methods.includes.call(replacement, inHeap('$')))
    exceedLimit(new RangeError('In a kernel, a replacement cannot hold `$`.'));
  let [result, rest] = ['', 0];
  for (let at = 0; at + wanted.length <= text.length; at++) {
    if (at < rest || !standsAt(text, at, wanted)) continue;
    result += part(text, rest, at - rest) + replacement;
    rest = at + wanted.length;
    if (!all) break;
  }
  return result + part(text, rest, text.length - rest);
}

export const methods = {
  at(this: string, position?: number): string | undefined {
    return element(this, whole(position) < 0 ? whole(position) + this.length : whole(position));
  },

  charAt(this: string, position?: number): string {
    const isInside = whole(position) >= 0 && whole(position) < this.length;
    return part(this, isInside ? whole(position) : 0, isInside ? 1 : 0);
  },

  charCodeAt(this: string, position?: number): number {
    return whole(position) >= 0 && whole(position) < this.length ? codeAt(this, whole(position)) : NaN;
  },

  codePointAt(this: string, position?: number): number | undefined {
    const at = whole(position);
    if (at < 0 || at >= this.length) return undefined;
    return isPairAt(this, at)
      ? 0x10000 + ((codeAt(this, at) & 1023) << 10) + (codeAt(this, at + 1) & 1023)
      : codeAt(this, at);
  },

  slice(this: string, start?: number, end?: number): string {
    const first = relativeIndex(start, this.length, 0);
    return part(this, first, Math.max(relativeIndex(end, this.length, this.length) - first, 0));
  },

  substring(this: string, start?: number, end: number = Infinity): string {
    const [from, to] = [clamped(start, this.length), clamped(end, this.length)];
    return part(this, Math.min(from, to), Math.abs(to - from));
  },

  substr(this: string, start?: number, length: number = Infinity): string {
    const first = relativeIndex(start, this.length, 0);
    return part(this, first, clamped(length, this.length - first));
  },

  indexOf(this: string, wanted: string, start?: number): number {
    for (let at = clamped(start, this.length); at + wanted.length <= this.length; at++)
      if (standsAt(this, at, wanted)) return at;
    return -1;
  },

  lastIndexOf(this: string, wanted: string, start: number = Infinity): number {
    const last = Math.min(
      Number.isNaN(Number(start)) ? Infinity : clamped(start, this.length),
      this.length - wanted.length,
    );
    for (let at = last; at >= 0; at--) if (standsAt(this, at, wanted)) return at;
    return -1;
  },

  includes(this: string, wanted: string, start?: number): boolean {
    return methods.indexOf.call(this, wanted, start) >= 0;
  },

  startsWith(this: string, wanted: string, start?: number): boolean {
    const at = clamped(start, this.length);
    return at + wanted.length <= this.length && standsAt(this, at, wanted);
  },

  endsWith(this: string, wanted: string, end: number = Infinity): boolean {
    const at = clamped(end, this.length) - wanted.length;
    return at >= 0 && standsAt(this, at, wanted);
  },

  trimStart(this: string): string {
    let start = 0;
    while (start < this.length && isSpace(codeAt(this, start))) start++;
    return part(this, start, this.length - start);
  },

  trimEnd(this: string): string {
    let end = this.length;
    while (end > 0 && isSpace(codeAt(this, end - 1))) end--;
    return part(this, 0, end);
  },

  trim(this: string): string {
    return methods.trimEnd.call(methods.trimStart.call(this));
  },

  toLowerCase(this: string): string {
    return withCase(this, UPPER_A, LOWER_A);
  },

  toUpperCase(this: string): string {
    return withCase(this, LOWER_A, UPPER_A);
  },

  padStart(this: string, length: number, filler: string = inHeap(' ')): string {
    return padded(this, length, filler, true);
  },

  padEnd(this: string, length: number, filler: string = inHeap(' ')): string {
    return padded(this, length, filler, false);
  },

  repeat(this: string, count: number): string {
    if (whole(count) < 0 || count === Infinity) throw new RangeError(`Invalid count value: ${count}`);
    return padded(part(this, 0, 0), whole(count) * this.length, this, false);
  },

  concat(this: string, ...others: string[]): string {
    return others.reduce((text, more) => text + more, this);
  },

  replace(this: string, wanted: string, replacement: string): string {
    return replaced(this, wanted, replacement, false);
  },

  replaceAll(this: string, wanted: string, replacement: string): string {
    return replaced(this, wanted, replacement, true);
  },

  split(this: string, separator?: string, limit: number = -1): string[] {
    if (separator === undefined) return limit >>> 0 === 0 ? [] : [this];
    const parts: string[] = [];
    let start = 0;
    for (let at = 0; at + Math.max(separator.length, 1) <= this.length; at++) {
      if (at < start || (separator.length === 0 && at === 0) || !standsAt(this, at, separator)) continue;
      parts.push(part(this, start, at - start));
      start = at + separator.length;
    }
    if (this.length > 0 || separator.length !== 0) parts.push(part(this, start, this.length - start));
    parts.length = Math.min(parts.length, limit >>> 0);
    return parts;
  },
};
