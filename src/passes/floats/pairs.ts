// A long f32 sum without f64: a float and what it lacks of the true sum, packed into one i64 accumulator.
import type { Builder } from '../../ir/builder.ts';
import type { Value } from '../../ir/nodes.ts';
import { f32, i32, i64 } from '../../ir/values.ts';
import { notation } from './notation.ts';
import { sumError } from './rounding-errors.ts';

/** The pair of -0 and nothing. */
export const EMPTY_PAIR = i64(2 ** 31);

function partsOf(b: Builder, pair: Value): [leading: Value, trailing: Value] {
  const part = (word: Value): Value => b.bitcast('f32', b.convert('u32', word));
  return [part(pair), part(b.op('shr', pair, i32(32)))];
}

export function addToPair(b: Builder, pair: Value, term: Value, tail: Value = f32(-0)): Value {
  const { abs, add, lt, or, select, shl, sub } = notation(b);
  const [leading, trailing] = partsOf(b, pair);
  const sum = add(leading, term);
  const error = add(sumError(b, leading, term, sum), add(trailing, tail));
  // Beside an infinity the error is NaN, and adding a zero would lose the sign of another.
  const counts = lt(0, abs(error));
  const corrected = select(counts, add(sum, error), sum);
  const rest = select(counts, sub(error, sub(corrected, sum)), 0);
  const word = (part: Value): Value => b.convert('u64', b.bitcast('u32', part));
  return b.convert('i64', or(word(corrected), shl(word(rest), 32)));
}

export function addPairs(b: Builder, x: Value, y: Value): Value {
  return addToPair(b, x, ...partsOf(b, y));
}

export function pairToDouble(b: Builder, pair: Value): Value {
  const { abs, add, and, lt, ne, select } = notation(b);
  const [leading, trailing] = partsOf(b, pair);
  const counts = and(ne(trailing, 0), lt(abs(leading), Infinity));
  return add(b.convert('f64', leading), b.convert('f64', select(counts, trailing, -0)));
}
