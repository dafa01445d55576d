// The conditions under which each statement runs.
import type { Body, Statement, Value } from '../ir/nodes.ts';
import { match } from '../ir/values.ts';
import { bodiesOf, neverFinishes } from '../ir/walk.ts';

/** A list that shares its tail: the innermost condition first. */
export interface Path {
  readonly condition: Value;
  readonly truth: boolean;
  readonly outer: Path | undefined;
}

type Supposition = readonly [condition: Value, truth: boolean];

/** What must hold for a negation or a conjunction to have this truth. Nothing, for any other condition. */
function partsOf([condition, truth]: Supposition): Supposition[] {
  const negated = match(condition, 'not')?.args[0];
  if (negated) return [[negated, !truth]];
  return match(condition, truth ? 'and' : 'or')?.args.map((part) => [part, truth]) ?? [];
}

/**
 * The supposition, and then its parts at any depth. Conditions share parts, so each is given once. A guard may join
 * thousands, which is too deep for recursion.
 */
export function consequencesOf(condition: Value, truth: boolean): Supposition[] {
  const found: Supposition[] = [];
  const [seenTrue, seenFalse] = [new Set<Value>(), new Set<Value>()];
  const pending: Supposition[] = [[condition, truth]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [part, holds] = next;
    const seen = holds ? seenTrue : seenFalse;
    if (seen.has(part)) continue;
    seen.add(part);
    found.push(next);
    pending.push(...partsOf(next).toReversed());
  }
  return found;
}

/** Extends a path, with conjunctions and negations taken apart. */
export function supposing(path: Path | undefined, whole: Value, holds: boolean): Path {
  const tests = consequencesOf(whole, holds).filter((each) => partsOf(each).length === 0);
  return tests.reduce<Path | undefined>((outer, [condition, truth]) => ({ condition, truth, outer }), path)!;
}

export function stepsOf(path: Path | undefined): Path[] {
  const steps: Path[] = [];
  for (let step = path; step; step = step.outer) steps.push(step);
  return steps;
}

/** In program order. */
export function analyzePaths(root: Body): Map<Statement, Path | undefined> {
  const paths = new Map<Statement, Path | undefined>();
  function visit(body: Body, entry: Path | undefined): Path | undefined {
    let path = entry;
    for (const statement of body) {
      paths.set(statement, path);
      if (statement.kind !== 'if') {
        for (const inner of bodiesOf(statement)) visit(inner, path);
        continue;
      }
      const { condition, consequent, alternate } = statement;
      visit(consequent, supposing(path, condition, true));
      visit(alternate, supposing(path, condition, false));
      if (neverFinishes(consequent) || neverFinishes(alternate))
        path = supposing(path, condition, neverFinishes(alternate));
    }
    return path;
  }
  visit(root, undefined);
  return paths;
}
