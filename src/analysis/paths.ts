// The conditions under which each statement runs.
import type { Body, Statement, Value } from '../ir/nodes.ts';
import { bodiesOf, neverFinishes } from '../ir/walk.ts';

/** A list that shares its tail: the innermost condition first. */
export interface Path {
  readonly condition: Value;
  readonly truth: boolean;
  readonly outer: Path | undefined;
}

/** Extends a path, with conjunctions and negations taken apart. */
export function supposing(outer: Path | undefined, condition: Value, truth: boolean): Path {
  if (condition.kind === 'operation' && condition.operator === 'not')
    return supposing(outer, condition.args[0], !truth);
  if (condition.kind === 'operation' && condition.operator === (truth ? 'and' : 'or')) {
    return supposing(supposing(outer, condition.args[0], truth), condition.args[1], truth);
  }
  return { condition, truth, outer };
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
