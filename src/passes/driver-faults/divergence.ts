// PoCL runs the code between two barriers as a loop over the threads, and can mistake a branch of one thread for a
// branch of all. Then every thread does what the first does. That happens where threads have not met again before
// they leave a conditional, and in loops that look the same for all of them. So in a kernel with barriers, each phase
// ends in one, and each loop gets an exit that depends on the thread and is never taken.
import type { Body, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { constant } from '../../ir/values.ts';
import { contains } from '../../ir/walk.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';

const meets = (body: Body): boolean => contains(body, ({ kind }) => kind === 'barrier' || kind === 'phase');

class Clarifier extends Rewriter {
  override statement(statement: Statement): Value | void {
    const { b } = this;
    if (statement.kind === 'barrier' && b.current.statements.at(-1)?.kind === 'barrier') return undefined;
    if (statement.kind === 'phase') return void (super.statement(statement), b.add({ kind: 'barrier' }));
    if ((statement.kind !== 'loop' && statement.kind !== 'for') || meets(statement.body))
      return super.statement(statement);
    // A test that did not change from round to round would be moved out of the loop.
    const rounds = b.declare('u64', 'rounds', b.convert('u64', b.ask('thread0', 'u32')));
    const fill = (): void => {
      const count = b.op('add', b.get(rounds), constant('u64', 1));
      b.set(rounds, count);
      b.breakIf(b.op('eq', count, constant('u64', 0)), this.labels.get(statement.label)!);
      this.inline(statement.body);
    };
    if (statement.kind === 'for')
      return this.for(statement, this.value(statement.start), this.value(statement.end), fill);
    return b.labelled('loop', (label) => (this.labels.set(statement.label, label), fill()));
  }
}

export function showDivergence(program: Program, { target }: PassContext): Program {
  if (!target.faults?.missesDivergence) return program;
  return mapDeviceCode(program, (body) =>
    contains(body, ({ kind }) => kind === 'barrier') ? new Clarifier().body(body) : body,
  );
}
