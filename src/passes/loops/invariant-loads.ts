// Reads an element once, ahead of a serial loop, if every round reads it and none can change it.
// Assemblers leave such loads in place, because the loop might not run at all.
import type { Body, For, Launch, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { certainHead, definedIn, operandsOf, writtenArrays } from '../../ir/walk.ts';
import { isMapped, overlapIn, replaceLaunches } from '../pass.ts';

/** The loads at the start of the loop that do not vary, with the operations that they need. */
function invariantHead(loop: For, overlap: (a: Value, b: Value) => boolean): Body {
  const varying = definedIn([loop]);
  const written = [...writtenArrays(loop.body)];
  const head: Statement[] = [];
  for (const statement of certainHead(loop.body)) {
    const isFixed = statement.kind === 'load' && !written.some((array) => overlap(array, statement.array));
    if ((!isFixed && statement.kind !== 'operation') || operandsOf(statement).some((value) => varying.has(value)))
      continue;
    head.push(statement);
    varying.delete(statement as Value);
  }
  return head.some(({ kind }) => kind === 'load') ? head : [];
}

class LoadHoister extends Rewriter {
  hoisted = false;

  constructor(readonly overlap: (a: Value, b: Value) => boolean) {
    super();
  }

  override for(loop: For, start: Value, end: Value): void {
    const head = loop.order === 'serial' ? invariantHead(loop, this.overlap) : [];
    if (head.length === 0) return super.for(loop, start, end);
    this.hoisted = true;
    return this.b.if(this.b.op('lt', start, end), () => {
      this.inline(head);
      super.for(loop, start, end, () => this.inline(loop.body.filter((statement) => !head.includes(statement))));
    });
  }
}

export function hoistInvariantLoads(program: Program): Program {
  return replaceLaunches(program, (launch, b) => {
    if (isMapped(launch)) return void b.add(launch);
    const hoister = new LoadHoister(overlapIn(launch));
    const body = hoister.body(launch.body);
    const remarks = hoister.hoisted
      ? [{ kind: 'applied', text: 'reads what does not change once, ahead of a loop' } as const]
      : [];
    return void b.add<Launch>({ ...launch, body, remarks: [...launch.remarks, ...remarks] });
  });
}
