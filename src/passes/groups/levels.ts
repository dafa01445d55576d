// Settles which parallel loops count work-groups and which count threads. A loop around a `groups` loop counts groups
// too, any other loop within one counts threads, and `threads` with no group around it is a plain parallel loop.
// What is left between the two levels is the group's code, and the arrays that it makes are shared memory.
import type { Body, For, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { bodiesOf, contains } from '../../ir/walk.ts';

function isPinned(statement: Statement): boolean {
  return statement.kind === 'for' && (statement.order === 'groups' || statement.order === 'threads');
}

function holdsGroups(body: Body): boolean {
  return body.some((statement) => {
    const order = statement.kind === 'for' ? statement.order : 'serial';
    return (
      order === 'groups' || ((order === 'serial' || order === 'parallel') && bodiesOf(statement).some(holdsGroups))
    );
  });
}

class LevelAssigner extends Rewriter {
  /** The order of the nearest parallel loop. */
  #around: For['order'] = 'serial';

  override statement(statement: Statement): Value | void {
    const isShared = statement.kind === 'allocate' && statement.space === 'private' && this.#around === 'groups';
    return super.statement(isShared ? { ...statement, space: 'shared' } : statement);
  }

  override for(loop: For, start: Value, end: Value): void {
    if (loop.order === 'serial') return super.for(loop, start, end);
    const around = this.#around;
    const isGroups = (around === 'serial' || around === 'groups') && holdsGroups([loop]);
    this.#around = isGroups ? 'groups' : around === 'groups' || around === 'threads' ? 'threads' : 'parallel';
    super.for(loop.order === 'optional' ? loop : { ...loop, order: this.#around }, start, end);
    this.#around = around;
  }
}

export function assignLevels(program: Program): Program {
  return contains(program.body, isPinned) ? new LevelAssigner().program(program) : program;
}
