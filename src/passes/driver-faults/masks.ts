// lavapipe runs neighbouring threads as the lanes of a vector, under a mask. These keep clear of where that goes wrong.
import type { Body, If, Program, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { bodiesOf } from '../../ir/walk.ts';
import { compileError } from '../../source/diagnostics.ts';
import { withNearBreaks } from '../near-breaks.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';
import { hiddenFalse } from './hidden.ts';

/**
 * While some lanes loop on, those that have left go on computing, and code after the loop may see what they computed
 * last. Values are kept lane by lane only where several exits meet. So each loop starts with an exit that is never
 * taken, much as a `for` starts with its test.
 */
class ExitAdder extends Rewriter {
  #loops = 0;

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'loop') return super.statement(statement);
    const { b } = this;
    const never = hiddenFalse(b, this.#loops++);
    return b.labelled('loop', (label) => {
      this.labels.set(statement.label, label);
      b.breakIf(never, label);
      this.inline(statement.body);
    });
  }
}

export function keepLoopValues(program: Program, { target }: PassContext): Program {
  return target.faults?.losesLoopValues ? mapDeviceCode(program, (body) => new ExitAdder().body(body)) : program;
}

/** Branches that nest deeper than this are laid end to end. */
const SHALLOW = 8;

const heights = new WeakMap<Body, number>();

function heightOf(body: Body): number {
  if (!heights.has(body))
    heights.set(
      body,
      body.flatMap(bodiesOf).reduce((most, inner) => Math.max(most, 1 + heightOf(inner)), 0),
    );
  return heights.get(body)!;
}

/** Writes `if (c) A else B` as `block { if (c) { A; break } B }`. Blocks that end together then become one. */
class Flattener extends Rewriter {
  override statement(statement: Statement): Value | void {
    return statement.kind === 'if' && bodiesOf(statement).some((arm) => heightOf(arm) > SHALLOW)
      ? this.#flatten(statement)
      : super.statement(statement);
  }

  #flatten({ condition, consequent, alternate }: If): void {
    const { b } = this;
    const isSwapped = heightOf(consequent) > heightOf(alternate);
    const [shallow, deep] = isSwapped ? [alternate, consequent] : [consequent, alternate];
    b.labelled('block', (end) => {
      b.if(isSwapped ? b.op('not', this.value(condition)) : this.value(condition), () => {
        this.inline(shallow);
        b.break(end);
      });
      this.inline(deep);
    });
  }
}

/** Its stack of masks has a fixed size, and it ignores the conditions that do not fit. */
export function limitNesting(program: Program, { target }: PassContext): Program {
  const limit = target.faults?.nesting;
  if (limit === undefined) return program;
  return mapDeviceCode(program, (body, { position }) => {
    if (heightOf(body) <= limit) return body;
    const flat = withNearBreaks(new Flattener().body(body));
    if (heightOf(flat) <= limit) return flat;
    throw compileError(
      `This device's driver lets branches and loops nest ${limit} deep, and with all calls inlined these nest ${heightOf(flat)} deep.`,
      position,
      "Use another device, such as 'cpu'.",
    );
  });
}
