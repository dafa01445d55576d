// What a C compiler cannot guess about the way that code will run. None of it affects a result.
import type { Body, For, If, Label, Statement } from '../../ir/nodes.ts';
import { spaceOf } from '../../ir/values.ts';
import { bodiesOf, contains, findAll, flatten } from '../../ir/walk.ts';

const UNROLLED_STATEMENTS = 48;

const isAtomic = (statement: Statement, isPrivate: boolean): boolean =>
  statement.kind === 'atomic' && (spaceOf(statement.array) === 'private') === isPrivate;

/** The blocks that a failed check leaves, after which the failure is claimed. */
function failureLabels(body: Body): Label[] {
  return body.flatMap((statement, place) => {
    const next = body[place + 1];
    const own =
      statement.kind === 'block' && next?.kind === 'atomic' && next.operator === 'compareExchange'
        ? [statement.label]
        : [];
    return [...own, ...bodiesOf(statement).flatMap(failureLabels)];
  });
}

export class Hints {
  readonly #failures: ReadonlySet<Label>;

  constructor(kernel: Body) {
    this.#failures = new Set(failureLabels(kernel));
  }

  /** Checks pass. And an arm with a locked instruction is so slow that the other should be the straight path. */
  likelyOutcome({ consequent }: If): boolean | undefined {
    const last = consequent.at(-1);
    if (last?.kind === 'break' && this.#failures.has(last.label)) return false;
    return consequent.some((statement) => isAtomic(statement, false)) ? false : undefined;
  }

  /** Counting into bins is so little work that the loop's own shows. */
  unrolls({ body }: For): boolean {
    const isShort = flatten(body).length <= UNROLLED_STATEMENTS && findAll(body, 'for', 'loop').length === 0;
    return isShort && contains(body, (statement) => isAtomic(statement, true));
  }
}
