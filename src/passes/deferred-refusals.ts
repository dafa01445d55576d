// A general variant runs only when its fast one's guard fails, which most programs never see. So what it alone
// cannot do is an error only of the calls that get there.
import { CompileError } from '../errors.ts';
import { Builder } from '../ir/builder.ts';
import type { Body, Failure, If } from '../ir/nodes.ts';
import { raising } from '../ir/recipes.ts';
import { FALSE } from '../ir/values.ts';
import { findAll } from '../ir/walk.ts';

const EXPLANATION =
  "Only the loop's general variant has this need. It runs because these arguments overlap, are too large for 32 bits, or cannot be proven in bounds.";

/** Whether this is the test of a guard, with one loop's two variants in its arms. */
export function choosesVariant({ consequent, alternate }: If): boolean {
  const general = alternate.find((statement) => statement.kind === 'launch');
  const fast = general && findAll(consequent, 'launch')[0];
  return fast?.variant === 'fast' && general?.variant === 'general' && fast.position === general.position;
}

/** What `compile` gives, or if it refuses, host code that throws the refusal. */
export function deferRefusal(compile: () => Body): Body {
  try {
    return compile();
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    const raise = raising(CompileError, `${error.message}\n${EXPLANATION}`);
    const failure: Failure = { reason: 'refusal', description: 'general variant', raise };
    const b = new Builder();
    return b.body(() => b.check(FALSE, failure, []));
  }
}
