// Sets of whole JavaScript numbers, and what each operator makes of them. Rounding is monotonic,
// so computing the bounds in doubles models JavaScript exactly, beyond 2^53 too.
import type { Operator } from '../ir/operators.ts';
import { type Element, isFloat, type Type } from '../ir/types.ts';

/** An infinite bound means that the value may be infinite. A `bool` is 0 or 1. */
export interface Interval {
  readonly min: number;
  readonly max: number;
  readonly nan: boolean;
  readonly negativeZero: boolean;
  /** Zero is excluded although the bounds include it. */
  readonly nonZero: boolean;
}

export function between(min: number, max: number): Interval {
  return { min: min + 0, max: max + 0, nan: false, negativeZero: false, nonZero: false };
}

export const EMPTY = between(Infinity, -Infinity);
export const ANYTHING: Interval = { ...between(-Infinity, Infinity), nan: true, negativeZero: true };
export const INT32 = between(-(2 ** 31), 2 ** 31 - 1);
export const UINT32 = between(0, 2 ** 32 - 1);
export const SAFE = between(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);
/** Leaves room for one more addition within SAFE. */
export const EXACT = between(1 - 2 ** 52, 2 ** 52 - 1);

const OF_TYPE: Partial<Record<Type | Element, Interval>> = {
  bool: between(0, 1),
  i8: between(-128, 127),
  u8: between(0, 255),
  i16: between(-32768, 32767),
  u16: between(0, 65535),
  i32: INT32,
  u32: UINT32,
  i64: between(-(2 ** 63), 2 ** 63),
  u64: between(0, 2 ** 64),
};

export function intervalOfType(type: Type | Element): Interval {
  return OF_TYPE[type] ?? ANYTHING;
}

export function exactly(value: number): Interval {
  return Number.isNaN(value)
    ? { ...EMPTY, nan: true }
    : { ...between(value, value), negativeZero: Object.is(value, -0) };
}

export function hasNumbers({ min, max }: Interval): boolean {
  return min <= max;
}

export function mayBeZero({ min, max, nonZero }: Interval): boolean {
  return min <= 0 && max >= 0 && !nonZero;
}

/** Whether every value is a number within the bounds. The sign of zero does not count. */
export function within(inner: Interval, outer: Interval): boolean {
  return !inner.nan && (!hasNumbers(inner) || (inner.min >= outer.min && inner.max <= outer.max));
}

export function join(a: Interval, b: Interval): Interval {
  const [min, max] = [Math.min(a.min, b.min), Math.max(a.max, b.max)];
  const nonZero = min < 0 && max > 0 && !mayBeZero(a) && !mayBeZero(b);
  return { min, max, nan: a.nan || b.nan, negativeZero: a.negativeZero || b.negativeZero, nonZero };
}

export function meet(a: Interval, b: Interval): Interval {
  let [min, max] = [Math.max(a.min, b.min), Math.min(a.max, b.max)];
  const nonZero = a.nonZero || b.nonZero;
  if (nonZero && min === 0) min = 1;
  if (nonZero && max === 0) max = -1;
  const nan = a.nan && b.nan;
  if (min > max) return { ...EMPTY, nan };
  const spansZero = min <= 0 && max >= 0;
  const negativeZero = a.negativeZero && b.negativeZero && spansZero && !nonZero;
  return { min, max, nan, negativeZero, nonZero: nonZero && spansZero };
}

export function equal(a: Interval, b: Interval): boolean {
  return (
    a.min === b.min &&
    a.max === b.max &&
    a.nan === b.nan &&
    a.negativeZero === b.negativeZero &&
    a.nonZero === b.nonZero
  );
}

const THRESHOLDS = [0, 2 ** 16, INT32.max, UINT32.max, EXACT.max, Infinity];

/** Pushes the bounds that have moved out to the next that matters, so that loops settle. */
export function widen(before: Interval, after: Interval): Interval {
  const max = after.max > before.max ? THRESHOLDS.find((bound) => bound >= after.max)! : after.max;
  const min =
    after.min < before.min ? [0, -1, INT32.min, EXACT.min, -Infinity].find((bound) => bound <= after.min)! : after.min;
  return { ...after, min, max };
}

const isInfinite = ({ min, max }: Interval): boolean => min === -Infinity || max === Infinity;
const magnitude = ({ min, max }: Interval): number => Math.max(-min, max);
const mayBeNegative = (a: Interval): boolean => a.min < 0 || a.negativeZero;

/** For an operator that is monotonic in each operand. */
function corners(a: Interval, b: Interval, apply: (x: number, y: number) => number): Interval {
  const results = [apply(a.min, b.min), apply(a.min, b.max), apply(a.max, b.min), apply(a.max, b.max)];
  return results.some(Number.isNaN)
    ? { ...ANYTHING, negativeZero: false }
    : between(Math.min(...results), Math.max(...results));
}

function negated(a: Interval): Interval {
  return { ...between(-a.max, -a.min), negativeZero: mayBeZero(a), nonZero: a.nonZero };
}

function quotient(a: Interval, b: Interval, round: (x: number) => number): Interval {
  if (mayBeZero(b) || isInfinite(b)) return ANYTHING;
  const bounds = b.min < 0 && b.max > 0 ? between(-magnitude(a), magnitude(a)) : corners(a, b, (x, y) => round(x / y));
  return { ...bounds, negativeZero: b.min < 0 || a.negativeZero || (a.min < 0 && round !== Math.floor) };
}

function arithmetic(operator: Operator, a: Interval, b: Interval): Interval {
  switch (operator) {
    case 'add':
      return { ...corners(a, b, (x, y) => x + y), negativeZero: a.negativeZero && b.negativeZero };
    case 'sub':
      return { ...corners(a, b, (x, y) => x - y), negativeZero: a.negativeZero && mayBeZero(b) };
    case 'mul': {
      const product = corners(a, b, (x, y) => (x === 0 || y === 0 ? 0 : x * y));
      const nan = (mayBeZero(a) && isInfinite(b)) || (mayBeZero(b) && isInfinite(a));
      const negativeZero = (mayBeZero(a) || mayBeZero(b)) && (mayBeNegative(a) || mayBeNegative(b));
      return { ...product, nan, negativeZero };
    }
    case 'neg':
      return negated(a);
    case 'abs':
      return between(Math.max(0, a.min, -a.max), magnitude(a));
    case 'min':
    case 'max':
      return { ...corners(a, b, Math[operator]), negativeZero: a.negativeZero || b.negativeZero };
    case 'rem': {
      const limit = Math.max(magnitude(b) - 1, 0);
      const bounds = between(Math.max(Math.min(a.min, 0), -limit), Math.min(Math.max(a.max, 0), limit));
      return { ...bounds, nan: mayBeZero(b) || isInfinite(a), negativeZero: mayBeNegative(a) };
    }
    case 'divFloor':
      return quotient(a, b, Math.floor);
    case 'divCeil':
      return quotient(a, b, Math.ceil);
    case 'divTrunc':
    case 'div':
      return quotient(a, b, Math.trunc);
    default:
      return ANYTHING;
  }
}

function bitwise(operator: Operator, a: Interval, b: Interval): Interval {
  switch (operator) {
    case 'and':
      if (a.min >= 0 || b.min >= 0)
        return between(0, Math.min(a.min >= 0 ? a.max : Infinity, b.min >= 0 ? b.max : Infinity));
      return ANYTHING;
    case 'or':
    case 'xor':
      return a.min >= 0 && b.min >= 0 ? between(0, 2 ** (32 - Math.clz32(Math.max(a.max, b.max))) - 1) : ANYTHING;
    case 'not':
      return between(-1 - a.max, -1 - a.min);
    case 'shl':
      return corners(a, b, (x, count) => x * 2 ** count);
    case 'shr':
      return corners(a, b, (x, count) => Math.floor(x / 2 ** count));
    case 'clz':
      return between(0, 32);
    default:
      return arithmetic(operator, a, b);
  }
}

function truth(always: boolean, never: boolean): Interval {
  return between(always ? 1 : 0, never ? 0 : 1);
}

function comparison(operator: Operator, a: Interval, b: Interval, sameValue: boolean): Interval {
  const ordered = !a.nan && !b.nan;
  switch (operator) {
    case 'lt':
      return truth(ordered && a.max < b.min, a.min >= b.max);
    case 'le':
      return truth(ordered && a.max <= b.min, a.min > b.max);
    case 'inBounds':
      return truth(ordered && a.min >= 0 && a.max < b.min, a.max < 0 || a.min >= b.max);
    default: {
      const always = ordered && (sameValue || (a.min === a.max && b.min === b.max && a.min === b.min));
      const never = !hasNumbers(meet(a, b));
      return operator === 'eq' ? truth(always, never) : truth(never, always);
    }
  }
}

function logic(operator: Operator, a: Interval, b: Interval): Interval {
  if (operator === 'not') return between(1 - a.max, 1 - a.min);
  if (operator === 'and' || operator === 'or') return corners(a, b, operator === 'and' ? Math.min : Math.max);
  return intervalOfType('bool');
}

const TRACKED: ReadonlySet<Type> = new Set(['int', 'i32', 'u32', 'bool']);

/** What an operation other than `select` gives. Only `int`, `bool` and the 32-bit integers are followed closely. */
export function transfer(
  operator: Operator,
  type: Type,
  operandType: Type,
  args: readonly Interval[],
  sameOperands: boolean,
): Interval {
  const whole = intervalOfType(type);
  const [a, b = a] = args;
  if (operator === 'convert' || operator === 'wrap') {
    if ([operandType, type].some((each) => each === 'big' || isFloat(each))) return whole;
    const numbers = { ...a, nan: false, negativeZero: false };
    if (type === 'int') return numbers;
    // Conversions between 64-bit integers may wrap, which bounds that are rounded cannot show.
    return within(numbers, meet(whole, SAFE)) ? (a.nan ? join(numbers, exactly(0)) : numbers) : whole;
  }
  if (!TRACKED.has(operandType) || operator === 'bitcast') return whole;
  if (operandType === 'bool') return logic(operator, a, b);
  if (type === 'bool') return comparison(operator, a, b, sameOperands);
  const nan = a.nan || b.nan;
  if (!hasNumbers(a) || !hasNumbers(b)) return { ...EMPTY, nan };
  if (type === 'int') {
    const result = arithmetic(operator, a, b);
    return { ...result, nan: result.nan || nan };
  }
  const result = bitwise(operator, a, b);
  return within(result, whole) ? { ...result, negativeZero: false } : whole;
}
