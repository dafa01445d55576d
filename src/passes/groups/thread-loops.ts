// Finding the parts of a launch of `groups`.
import type { Body, For, Launch, Statement } from '../../ir/nodes.ts';
import { bodiesOf } from '../../ir/walk.ts';

export function isGroupLaunch({ body }: Launch): boolean {
  return body.some((statement) => statement.kind === 'for' && statement.order === 'groups');
}

/** Within a launch of `groups`. An `optional` loop there, such as that of a `fill`, is the threads' work too. */
export function isThreadLoop(statement: Statement): statement is For & { order: 'threads' | 'optional' } {
  return statement.kind === 'for' && (statement.order === 'threads' || statement.order === 'optional');
}

/** The thread loops that stand in the group's own code. */
export function threadLoops(body: Body): For[] {
  return body.flatMap((statement) =>
    isThreadLoop(statement) ? [statement] : bodiesOf(statement).flatMap(threadLoops),
  );
}

/** A thread loop and those that are spread along with it, outermost first. */
export function threadNest(loop: For): For[] {
  const inner = loop.body.find(isThreadLoop);
  return inner ? [loop, ...threadNest(inner)] : [loop];
}
