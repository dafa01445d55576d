// The host cannot prove the checks of a loop whose range comes from memory, such as a sparse matrix's row. This tests the
// range as the loop starts, and runs a copy without the checks of its counter if that holds. On a CPU those checks fill
// the window of instructions in which misses of the cache overlap.
import type { Check, For, Launch, Program, Statement, Value } from '../../ir/nodes.ts';
import { recompute, Rewriter } from '../../ir/rewriter.ts';
import { isMachineInteger } from '../../ir/types.ts';
import { i64, match } from '../../ir/values.ts';
import { contains, definedIn, findAll, holdsAny } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { weightOf } from './lockstep.ts';
import { variesIn } from './varying.ts';

/** Beside a heavier body the checks cost nothing, and its copy would cost the C compiler time. */
const HEAVIEST = 80;
/** Up to here, every conversion between machine integers keeps a counter's value. */
const SMALL = 2 ** 31 - 1;

function isCounterOf(loop: For, value: Value): boolean {
  const source = match(value, 'convert')?.args[0];
  return isMachineInteger(value.type) && (value === loop.index || (source !== undefined && isCounterOf(loop, source)));
}

/** For each check that the counter is below something fixed, that limit. */
function limitsIn(loop: For): Map<Check, Value> {
  if (holdsAny(loop.body, 'for', 'loop', 'allocate') || weightOf(loop.body) > HEAVIEST) return new Map();
  return new Map(
    findAll(loop.body, 'check').flatMap((check) => {
      const [index, limit] = match(check.condition, 'lt')?.args ?? [];
      return index && isCounterOf(loop, index) && !variesIn(loop)(limit) ? [[check, limit] as const] : [];
    }),
  );
}

class Versioner extends Rewriter {
  hasCopied = false;
  #proven: ReadonlyMap<Statement, Value> = new Map();
  #isInLanes = false;

  override statement(statement: Statement): Value | void {
    return this.#proven.has(statement) ? undefined : super.statement(statement);
  }

  override for(loop: For, start: Value, end: Value): void {
    const wasInLanes = this.#isInLanes;
    this.#isInLanes ||= loop.inLanes === true;
    const limits = this.#isInLanes ? undefined : limitsIn(loop);
    if (limits?.size) this.#writeTwice(loop, start, end, limits);
    else super.for(loop, start, end);
    this.#isInLanes = wasInLanes;
  }

  #writeTwice(loop: For, start: Value, end: Value, limits: ReadonlyMap<Check, Value>): void {
    const { b } = this;
    const inside = definedIn(loop.body);
    const ahead = (limit: Value): Value =>
      recompute(b, limit, (part) => (inside.has(part) ? undefined : this.value(part)));
    const ascending = (...values: Value[]): Value => b.op('le', ...values.map((value) => b.convert('i64', value)));
    const fits = [...limits.values(), i64(SMALL)].map((limit) => ascending(end, ahead(limit)));
    const writeUnchecked = (): void => {
      this.#proven = limits;
      super.for(loop, start, end);
      this.#proven = new Map();
    };
    b.if(b.allOf([ascending(i64(0), start), ascending(start, end), ...fits]), writeUnchecked, () =>
      super.for(loop, start, end),
    );
    this.hasCopied = true;
  }
}

export function hoistCounterChecks(program: Program, { target }: PassContext): Program {
  if (target.distribution !== 'tasks') return program;
  return replaceLaunches(program, (launch, b) => {
    const isCandidate =
      launch.variant === 'fast' && contains(launch.body, (each) => each.kind === 'for' && limitsIn(each).size > 0);
    const versioner = new Versioner();
    const body = isCandidate ? versioner.body(launch.body) : launch.body;
    if (!versioner.hasCopied) return void b.add(launch);
    const remark = { kind: 'applied', text: "checks an inner loop's range once, as it starts" } as const;
    return void b.add<Launch>({ ...launch, body: eliminateDeadCode(body), remarks: [...launch.remarks, remark] });
  });
}
