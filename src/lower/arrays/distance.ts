// The width of a slice, found by multiplying out its two bounds.
import type { Value } from '../../ir/nodes.ts';
import { int, keyOf, match } from '../../ir/values.ts';
import type { Evaluator } from '../evaluator.ts';

interface Term {
  readonly coefficient: number;
  readonly factors: readonly Value[];
}

const EXPANSION_DEPTH = 4;

function termsOf(value: Value, depth: number, sign: number = 1): Term[] {
  if (value.kind === 'constant') return [{ coefficient: sign * Number(value.value), factors: [] }];
  const operation = depth > 0 ? match(value, 'add', 'sub', 'mul') : undefined;
  if (!operation) return [{ coefficient: sign, factors: [value] }];
  const [x, y] = operation.args;
  const left = termsOf(x, depth - 1, sign);
  if (operation.operator !== 'mul')
    return [...left, ...termsOf(y, depth - 1, operation.operator === 'add' ? sign : -sign)];
  return termsOf(y, depth - 1).flatMap(({ coefficient, factors }) =>
    left.map((term) => ({ coefficient: coefficient * term.coefficient, factors: [...term.factors, ...factors] })),
  );
}

/** `end - start` with common terms cancelled, so that `(i + 1) * n - i * n` is `n`. */
export function distance({ b }: Evaluator, start: Value, end: Value): Value {
  // The expansions must stop at the same parts, and the end mostly is the start plus something.
  const sum = match(end, 'add');
  if (sum?.args.includes(start)) return sum.args[sum.args[0] === start ? 1 : 0];
  const terms = new Map<string, Term>();
  for (const { coefficient, factors } of [...termsOf(end, EXPANSION_DEPTH), ...termsOf(start, EXPANSION_DEPTH, -1)]) {
    const key = factors.map(keyOf).toSorted().join();
    terms.set(key, { coefficient: coefficient + (terms.get(key)?.coefficient ?? 0), factors });
  }
  return [...terms.values()]
    .filter(({ coefficient }) => coefficient !== 0)
    .map(({ coefficient, factors }) =>
      factors.reduce((product, factor) => b.op('mul', product, factor), int(coefficient)),
    )
    .reduce((total, term) => b.op('add', total, term), int(0));
}
