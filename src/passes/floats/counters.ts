// Keeps emulated f64 out of serial counts and sums. A variable that only ever moves by 32-bit steps is held in an i64,
// and it is an error if it passes 2^53, which takes a million of the longest steps.
import { between, EXACT, SAFE, within } from '../../analysis/interval.ts';
import { analyzeRanges, type Ranges } from '../../analysis/ranges.ts';
import type { Assume, Body, Failure, Local, Operation, Program, Statement, Value } from '../../ir/nodes.ts';
import { raising } from '../../ir/recipes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import type { Precision } from '../../ir/types.ts';
import { match } from '../../ir/values.ts';
import { findAll, localsIn, memoized } from '../../ir/walk.ts';
import { mapDeviceCode, type PassContext } from '../pass.ts';
import { placeLine } from '../wording.ts';
import { notation } from './notation.ts';

const STEP = between(-(2 ** 32), 2 ** 32);

/** The additions and subtractions that move the local, if it is a counter. */
function stepsOf(local: Local, body: Body, ranges: Ranges, precision: Precision): Operation[] {
  const steps: Operation[] = [];
  const isCount = memoized(decide);

  function decide(value: Value): boolean {
    const interval = ranges.of(value);
    if (within(interval, EXACT)) return precision === 'f32' || !interval.negativeZero;
    if (value.kind === 'get') return value.local === local;
    const choice = match(value, 'select');
    if (choice) return choice.args.slice(1).every(isCount);
    const step = match(value, 'add', 'sub');
    const side = step?.args.findLastIndex((arg) => within(ranges.of(arg), STEP)) ?? -1;
    if (!step || side < 0 || (side === 0 && step.operator === 'sub') || !isCount(step.args[1 - side])) return false;
    return steps.push(step) > 0;
  }

  return findAll(body, 'set').every((set) => set.local !== local || isCount(set.value)) ? steps : [];
}

function overflowOf({ position }: Operation): Failure {
  return {
    reason: 'limit',
    description: 'integer sum',
    raise: raising(
      RangeError,
      `A sum of integers has passed 2^53, which needs a device with f64.${placeLine(position)}`,
    ),
  };
}

class CounterWriter extends Rewriter {
  constructor(
    readonly counters: ReadonlySet<Local>,
    readonly steps: ReadonlySet<Statement>,
  ) {
    super();
  }

  override statement(statement: Statement): Value | void {
    const { b } = this;
    if (statement.kind === 'get' && this.counters.has(statement.local))
      return this.#safe(b.get(this.local(statement.local)));
    if (statement.kind !== 'operation' || !this.steps.has(statement)) return super.statement(statement);
    const { abs, le } = notation(b);
    const sum = b.op(statement.operator, ...this.all(statement.args).map((arg) => b.convert('i64', arg)));
    b.check(le(abs(sum), SAFE.max), overflowOf(statement), []);
    return this.#safe(b.convert('int', sum));
  }

  #safe(value: Value): Value {
    if (value.kind !== 'constant') this.b.add<Assume>({ kind: 'assume', value, min: SAFE.min, max: SAFE.max });
    return value;
  }
}

export function boundCounters(program: Program, { target }: PassContext): Program {
  if (target.f64) return program;
  const host = analyzeRanges(program.body);
  return mapDeviceCode(program, (body, launch) => {
    const ranges = analyzeRanges([launch], (value) => host.of(value));
    const reduced = findAll(body, 'for').flatMap(({ reductions }) => reductions.flatMap((each) => each.accumulator));
    const counters = [...localsIn(body, 'declare')]
      .filter((local) => local.type === 'int' && !reduced.includes(local) && !within(ranges.ofLocal(local), SAFE))
      .map((local) => ({ local, steps: stepsOf(local, body, ranges, program.precision) }))
      .filter(({ steps }) => steps.length > 0);
    const locals = new Set(counters.map(({ local }) => local));
    return new CounterWriter(locals, new Set(counters.flatMap(({ steps }) => steps))).body(body);
  });
}
