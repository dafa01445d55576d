// PoCL runs the code between two barriers as a loop over the threads. For each barrier under a condition it copies all
// that follows, which takes minutes by the eighth, and it can then take one thread's branch for that of all.
//
// So a kernel gets a single barrier, in a loop around everything. At each of its own it notes the place and leaves for
// that one, and in the next round it skips ahead to where it was. PoCL would also add barriers to loops that look the
// same for all threads, so each loop gets an exit that depends on the thread and is never taken.
import type { Body, For, Label, Local, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { constant, i32, scalarTypeOf } from '../../ir/values.ts';
import { bodiesOf, definitionOf, findAll, holdsAny } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { mapKernels, type PassContext } from '../pass.ts';

/** Otherwise the place is the number of the barrier to skip to, counted from 1. */
const [RUNNING, FINISHED] = [i32(0), i32(-1)];

const holdsBarrier = (body: Body): boolean => holdsAny(body, 'barrier');

class LoopVarier extends Rewriter {
  override statement(statement: Statement): Value | void {
    if ((statement.kind !== 'loop' && statement.kind !== 'for') || holdsBarrier(statement.body))
      return super.statement(statement);
    const { b } = this;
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

/** The statements of the bodies that hold a barrier. What they define has to last from one round to the next. */
function besideBarriers(body: Body): Statement[] {
  return holdsBarrier(body)
    ? body.flatMap((statement) => [statement, ...bodiesOf(statement).flatMap(besideBarriers)])
    : [];
}

class Resumer extends Rewriter {
  readonly #holders = new Map<Value, Local>();
  #place!: Local;
  #pause!: Label;
  #barriers = 0;

  write(body: Body): void {
    const { b } = this;
    for (const statement of besideBarriers(body)) {
      const value = definitionOf(statement);
      if (statement.kind === 'allocate' || statement.kind === 'declare') super.inline([statement]);
      else if (value) this.#holders.set(value, b.declare(value.type, 'kept'));
    }
    this.#place = b.declare('i32', 'place', RUNNING);
    b.labelled('loop', (done) => {
      b.labelled('block', (pause) => {
        this.#pause = pause;
        this.inline(body);
        b.set(this.#place, FINISHED);
      });
      b.add({ kind: 'barrier' });
      b.breakIf(this.#isAt(FINISHED), done);
    });
  }

  override value(value: Value): Value {
    const holder = this.values.has(value) ? undefined : this.#holders.get(value);
    return holder ? this.b.get(holder) : super.value(value);
  }

  override inline(body: Body): void {
    if (!holdsBarrier(body)) return super.inline(body);
    let start = 0;
    body.forEach((statement, at) => {
      if (!holdsBarrier([statement])) return;
      this.#stretch(body.slice(start, at));
      this.#resume(statement);
      start = at + 1;
    });
    return this.#stretch(body.slice(start));
  }

  #isAt(place: Value): Value {
    return this.b.op('eq', this.b.get(this.#place), place);
  }

  #stretch(code: Body): void {
    const { b } = this;
    b.if(this.#isAt(RUNNING), () => {
      for (const statement of code) {
        if (statement.kind === 'declare')
          b.set(this.local(statement.local), constant(scalarTypeOf(statement.local), 0));
        else if (statement.kind !== 'allocate') super.inline([statement]);
        const holder = this.#holders.get(statement as Value);
        if (holder) b.set(holder, this.value(statement as Value));
      }
    });
    for (const statement of code) if (this.#holders.has(statement as Value)) this.values.delete(statement as Value);
  }

  #resume(statement: Statement): void {
    const { b } = this;
    if (statement.kind === 'barrier') {
      const here = i32(++this.#barriers);
      b.if(this.#isAt(RUNNING), () => (b.set(this.#place, here), b.break(this.#pause)));
      return b.if(this.#isAt(here), () => b.set(this.#place, RUNNING));
    }
    const last = i32(this.#barriers + findAll([statement], 'barrier').length);
    // A condition is kept, so it leads into the same arm again.
    return b.if(b.op('le', b.get(this.#place), last), () =>
      statement.kind === 'for' ? this.#count(statement) : void super.statement(statement),
    );
  }

  #count({ label, index, start, end, body }: For): void {
    const { b } = this;
    const counter = this.#holders.get(index)!;
    b.if(this.#isAt(RUNNING), () => b.set(counter, this.value(start)));
    b.labelled('loop', (done) => {
      this.labels.set(label, done);
      b.breakIf(b.op('not', b.op('lt', b.get(counter), this.value(end))), done);
      this.inline(body);
      b.set(counter, b.op('add', b.get(counter), constant(index.type, 1)));
    });
  }
}

function withOneBarrier(body: Body): Body {
  if (body.every((statement) => !bodiesOf(statement).some(holdsBarrier))) return body;
  const resumer = new Resumer();
  return eliminateDeadCode(resumer.b.body(() => resumer.write(body)));
}

export function keepOneBarrier(program: Program, { target }: PassContext): Program {
  if (!target.faults?.conditionalBarriers) return program;
  return mapKernels(program, (body) => (holdsBarrier(body) ? new LoopVarier().body(withOneBarrier(body)) : body));
}
