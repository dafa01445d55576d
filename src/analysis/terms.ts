// Splits one round of a loop into its terms, which need nothing from other rounds, and the fold, which takes them in.
// The terms of many rounds may then be computed together, ahead of their folds.
import type { Body, Local, Statement, Value } from '../ir/nodes.ts';
import { carriedBy, flatten, localsIn, operandsOf } from '../ir/walk.ts';

export interface Split {
  readonly terms: Body;
  readonly fold: Body;
}

/**
 * `changes` tells the arrays that are written. Whatever involves a value or local in `late`, or is itself a statement
 * in it, belongs to the fold.
 */
export function splitTerms(
  body: Body,
  changes: (array: Value) => boolean,
  late: Iterable<Statement | Value | Local> = [],
): Split {
  const bound = new Set([...carriedBy(body), ...late]);
  const own = localsIn(body, 'declare');
  const involves = (statement: Statement): boolean =>
    bound.has(statement) ||
    ('local' in statement && bound.has(statement.local)) ||
    operandsOf(statement).some((value) => bound.has(value));
  const meetsWrites = (statement: Statement): boolean => 'array' in statement && changes(statement.array);

  for (let known = -1; known < bound.size;) {
    known = bound.size;
    // No term may pass a check of the fold, which may be what makes it safe. Accesses to what changes keep their order.
    let [hasChecked, hasMetWrites] = [false, false];
    for (const statement of body) {
      const parts = flatten([statement]);
      if (!hasChecked && !parts.some((part) => involves(part) || (hasMetWrites && meetsWrites(part)))) continue;
      bound.add(statement);
      for (const part of parts) if ('local' in part && own.has(part.local)) bound.add(part.local);
      hasChecked ||= parts.some(({ kind }) => kind === 'check');
      hasMetWrites ||= parts.some(meetsWrites);
    }
  }
  return { terms: body.filter((each) => !bound.has(each)), fold: body.filter((each) => bound.has(each)) };
}
