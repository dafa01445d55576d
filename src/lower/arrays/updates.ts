// Finds the loads that make an assignment a shared update.
import type { Access, SetLocal, Value } from '../../ir/nodes.ts';
import type { Operator } from '../../ir/operators.ts';
import { freshId, match, same } from '../../ir/values.ts';
import { contains, findAll } from '../../ir/walk.ts';
import type { Evaluator } from '../evaluator.ts';

/**
 * To be called as an assignment begins. What it returns gives `Store.updates` for a value that is assigned to the target.
 * `loaded` is the assignment's own read, if it is a compound one.
 */
export function watchUpdate({ b }: Evaluator): (target: Access, value: Value, loaded: Value | undefined) => Value[] {
  const { statements } = b.current;
  const [firstStatement, firstId] = [statements.length, freshId()];
  return (target, value, loaded) => {
    const since = statements.slice(firstStatement);
    const overwritten = contains(
      since,
      (s) => s.kind === 'store' && sameArray(s.array, target.array) && (!loaded || same(s.index, target.index)),
    );
    if (overwritten) return [];
    if (loaded) return [loaded];
    return operandsOfUpdate(value, findAll(since, 'set'), firstId).filter(
      (load) => load.kind === 'load' && sameArray(load.array, target.array),
    );
  };
}

/** Each use of a variable that holds an array reads it anew. */
function sameArray(a: Value, b: Value): boolean {
  return a === b || (a.kind === 'get' && b.kind === 'get' && a.local === b.local);
}

/**
 * The operands of the value's outermost operator, so that `a[k] = Math.min(a[k], e)` is an update like `a[k] += e`.
 * If `a` is one of several arrays, its element comes through a local, which one of `sets` gives it.
 */
function operandsOfUpdate(value: Value, sets: readonly SetLocal[], firstId: number): Value[] {
  const converted = match(value, 'convert', 'wrap');
  if (converted) return operandsOfUpdate(converted.args[0], sets, firstId);
  const operator = match(value, 'add', 'sub', 'min', 'max', 'and', 'or', 'xor')?.operator;
  if (!operator) return [];
  return termsOf(value, operator, firstId).flatMap((term) =>
    term.kind === 'get'
      ? sets.flatMap((set) => (set.local === term.local ? termsOf(set.value, operator, firstId) : []))
      : [term],
  );
}

/** What a run of one operator combines, of the values made since `firstId`. The run may be as long as the kernel. */
function termsOf(root: Value, operator: Operator, firstId: number): Value[] {
  const terms: Value[] = [];
  const seen = new Set<Value>();
  const pending = [root];
  for (let value = pending.pop(); value; value = pending.pop()) {
    if (value.kind === 'constant' || value.id < firstId || seen.has(value)) continue;
    seen.add(value);
    const operation = match(value, 'convert', 'wrap', operator);
    if (operation) pending.push(...operation.args.slice(0, operator === 'sub' ? 1 : 2).toReversed());
    else terms.push(value);
  }
  return terms;
}
