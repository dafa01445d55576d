// Finds the loops that step a counter by a constant towards a fixed limit, however they were spelled,
// and makes them `for` loops, whose index the analyses can bound.
import type { Body, Get, Labelled, Statement, Value } from '../ir/nodes.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { int, match, numberOf } from '../ir/values.ts';
import { definedIn, findAll } from '../ir/walk.ts';

interface Counted {
  readonly exit: Statement;
  readonly counter: Get;
  readonly step: number;
  /** An `int` or an f64. */
  readonly limit: Value;
  readonly inclusive: boolean;
}

function stepOf(counter: Get, body: Body): number | undefined {
  const sets = findAll(body, 'set').filter(({ local }) => local === counter.local);
  const next = sets.length === 1 && body.includes(sets[0]) ? match(sets[0].value, 'add', 'sub') : undefined;
  if (!next || !body.includes(counter) || counter.type !== 'int') return undefined;
  const [x, y] = next.args;
  const amount = x === counter ? numberOf(y) : y === counter && next.operator === 'add' ? numberOf(x) : undefined;
  return Number.isSafeInteger(amount) ? (next.operator === 'add' ? amount : -amount!) : undefined;
}

function recognize({ label, body }: Labelled): Counted | undefined {
  const exit = body.find(({ kind }) => kind !== 'operation' && kind !== 'get');
  if (exit?.kind !== 'if' || exit.alternate.length > 0) return undefined;
  const [leave] = exit.consequent;
  const goOn = match(exit.condition, 'not')?.args[0];
  const test = goOn && match(goOn, 'lt', 'le');
  if (!test || leave?.kind !== 'break' || leave.label !== label || test.args[0].type === 'f32') return undefined;

  const varying = definedIn(body);
  for (const side of [0, 1]) {
    const [counted, limit] = [test.args[side], test.args[1 - side]];
    const counter = counted.type === 'f64' ? match(counted, 'convert')?.args[0] : counted;
    const step = counter?.kind === 'get' && !varying.has(limit) ? stepOf(counter, body) : undefined;
    if (step && step > 0 === (side === 0))
      return { exit, counter: counter as Get, step, limit, inclusive: test.operator === 'le' };
  }
  return undefined;
}

class LoopCounter extends Rewriter {
  readonly #indices = new Map<Statement, Value>();

  override statement(statement: Statement): Value | void {
    const counted = statement.kind === 'loop' ? recognize(statement) : undefined;
    if (!counted || statement.kind !== 'loop') return this.#indices.get(statement) ?? super.statement(statement);
    const { b } = this;
    const { exit, counter, step, inclusive } = counted;
    const start = b.get(this.local(counter.local));
    const limit = this.value(counted.limit);
    const whole =
      limit.type === 'int' ? limit : b.convert('int', b.op(step > 0 === inclusive ? 'floor' : 'ceil', limit));
    const end = inclusive ? b.op('add', whole, int(Math.sign(step))) : whole;
    const stride = int(Math.abs(step));
    const count = (): Value => b.op('divCeil', step > 0 ? b.op('sub', end, start) : b.op('sub', start, end), stride);
    const counterAt = (round: Value): Value => {
      const distance = b.op('mul', round, stride);
      // Subtracting zero, unlike adding it, keeps a start of -0.
      return b.op('sub', start, step > 0 ? b.op('sub', int(0), distance) : distance);
    };
    return b.for(step === 1 ? start : int(0), step === 1 ? end : count(), (index, label) => {
      this.labels.set(statement.label, label);
      this.#indices.set(counter, step === 1 ? index : counterAt(index));
      this.inline(statement.body.filter((inner) => inner !== exit));
    });
  }
}

export function countLoops(body: Body): Body {
  return new LoopCounter().body(body);
}
