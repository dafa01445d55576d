// Finds the loops that step a counter by a constant towards a fixed limit, however they were spelled,
// and makes them `for` loops, whose index the analyses can bound.
import { EXACT, SAFE } from '../../analysis/interval.ts';
import type { Builder } from '../../ir/builder.ts';
import type { Body, Get, Labelled, Local, Statement, Value } from '../../ir/nodes.ts';
import { operand, raising, spell } from '../../ir/recipes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { int, match, numberOf } from '../../ir/values.ts';
import { definedIn, findAll, usersIn } from '../../ir/walk.ts';
import { placeLine } from '../wording.ts';

interface Counted {
  readonly exit: Statement;
  readonly counter: Get;
  readonly step: number;
  /** An `int` or an f64. */
  readonly limit: Value;
  readonly inclusive: boolean;
}

/** Longer steps could carry the counter past 2^53, where adding them up rounds otherwise than multiplying. */
const MAX_STEP = 2 ** 24;

function stepOf(counter: Get, body: Body): number | undefined {
  const sets = findAll(body, 'set').filter(({ local }) => local === counter.local);
  const next = sets.length === 1 && body.includes(sets[0]) ? match(sets[0].value, 'add', 'sub') : undefined;
  if (!next || !body.includes(counter) || counter.type !== 'int') return undefined;
  const [x, y] = next.args;
  const amount = x === counter ? numberOf(y) : y === counter && next.operator === 'add' ? numberOf(x) : undefined;
  if (amount === undefined || !(Math.abs(amount) <= MAX_STEP)) return undefined;
  return next.operator === 'add' ? amount : -amount;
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

/**
 * Past 2^53 a step rounds, so the rounds cannot be counted ahead. That does not matter if there are none,
 * or if the counter only stands for a huge budget, as in `for (let left = 1e18; left > 0; left--)`.
 */
function checkCounter(b: Builder, { step, inclusive }: Counted, start: Value, limit: Value, isRead: boolean): void {
  const isUpTo = (value: Value, bound: number): Value => b.op('le', b.op('abs', value), int(bound));
  const enters = b.op(inclusive ? 'le' : 'lt', ...(step > 0 ? [start, limit] : [limit, start]));
  const isEndless = b.op('lt', int(isRead ? Number.MAX_VALUE : EXACT.max), b.op('abs', start));
  const cases = [
    b.op('and', isUpTo(start, SAFE.max), isUpTo(limit, SAFE.max)),
    b.op('and', isEndless, isUpTo(limit, EXACT.max)),
    b.op('not', enters),
  ];
  const { position } = b;
  const place = (): string => placeLine(position);
  const raise = raising(RangeError, spell`A loop counter cannot step exactly from ${operand(0)}.${place}`);
  b.check(
    cases.reduce((any, next) => b.op('or', any, next), isUpTo(start, EXACT.max)),
    { reason: 'limit', description: 'loop counter', raise },
    [start],
  );
}

class LoopCounter extends Rewriter {
  readonly #indices = new Map<Statement, Value>();
  #users: Map<Value | Local, Set<Statement>> | undefined;

  constructor(readonly root: Body) {
    super();
  }

  /** Whether the counter serves more than its loop's test and step. */
  #isRead(counter: Get): boolean {
    const all = (this.#users ??= usersIn(this.root));
    const usersOf = (holder: Value | Local): Statement[] => [...(all.get(holder) ?? [])];
    const users = usersOf(counter);
    return (
      usersOf(counter.local).length > 1 || users.length > 2 || users.some((user) => usersOf(user as Value).length > 1)
    );
  }

  override statement(statement: Statement): Value | void {
    const counted = statement.kind === 'loop' ? recognize(statement) : undefined;
    if (!counted || statement.kind !== 'loop') return this.#indices.get(statement) ?? super.statement(statement);
    const { b } = this;
    const { exit, counter, step, inclusive } = counted;
    const start = b.get(this.local(counter.local));
    const limit = this.value(counted.limit);
    const whole =
      limit.type === 'int' ? limit : b.convert('int', b.op(step > 0 === inclusive ? 'floor' : 'ceil', limit));
    if (step !== 1 || inclusive) checkCounter(b, counted, start, whole, this.#isRead(counter));
    const past = (value: Value): Value => (inclusive ? b.op('add', value, int(1)) : value);
    const stride = int(Math.abs(step));
    const span = (): Value => (step > 0 ? b.op('sub', whole, start) : b.op('sub', start, whole));
    const end = past(step === 1 ? whole : b.op(inclusive ? 'divFloor' : 'divCeil', span(), stride));
    const counterAt = (round: Value): Value => {
      const distance = b.op('mul', round, stride);
      // Subtracting zero, unlike adding it, keeps a start of -0.
      return b.op('sub', start, step > 0 ? b.op('sub', int(0), distance) : distance);
    };
    return b.for(step === 1 ? start : int(0), end, (index, label) => {
      this.labels.set(statement.label, label);
      this.#indices.set(counter, step === 1 ? index : counterAt(index));
      this.inline(statement.body.filter((inner) => inner !== exit));
    });
  }
}

export function countLoops(body: Body): Body {
  return new LoopCounter(body).body(body);
}
