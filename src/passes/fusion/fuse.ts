// Fuses parallel loops that follow one another and share an array, so that its elements are read from memory once.
//
// A run grows loop by loop. The host's statements between its loops move ahead of it or behind it, whichever their
// dependences allow. What fusing rests on is known only at run time (see `proof.ts`), so the run becomes
//
//   if (guard) the fused loop, else the loops as they were.
import { analyzeRanges, type Ranges } from '../../analysis/ranges.ts';
import type { Allocate, Body, For, If, Local, Program, Remark, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { int, isConstant, isGlobal } from '../../ir/values.ts';
import { accessesIn, flatten, freeValues, localsIn, mapBodies, operandsOf } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import type { PassContext } from '../pass.ts';
import { isSpread } from '../placement/placement.ts';
import { forward } from './forwarding.ts';
import { type Fusion, proveFusion } from './proof.ts';

const UNFUSED: Remark = {
  kind: 'unfused',
  text: 'is not fused with its neighbours, because for these arguments their ranges differ, their arrays overlap, or an index cannot be proven in bounds',
};

/** Loops and what stands between them. */
interface Run {
  readonly ahead: Body;
  /** The loops, and the host's checks between them. */
  readonly steps: Body;
  readonly behind: Body;
}

function isCandidate(statement: Statement): statement is For {
  return statement.kind === 'for' && statement.order !== 'groups' && isSpread(statement);
}

/** Whether it can move without a trace. BigInt arithmetic may fail, unless the check before it has passed. */
function isMovable(statement: Statement): boolean {
  if (statement.kind === 'operation') return statement.type !== 'big';
  return ['get', 'set', 'declare', 'allocate'].includes(statement.kind);
}

function outerLocals(body: Body, ...kinds: ('get' | 'set')[]): Local[] {
  const own = body.flatMap((statement) => (statement.kind === 'for' ? [...localsIn([statement], 'declare')] : []));
  return [...localsIn(body, ...kinds)].filter((local) => !own.includes(local));
}

/** Through values or locals. Arrays are for the proof. */
function mustFollow(statement: Statement, earlier: Body): boolean {
  const [sets, uses] = [outerLocals(earlier, 'set'), outerLocals(earlier, 'get', 'set')];
  return (
    freeValues([statement]).some((value) => earlier.includes(value as Statement)) ||
    outerLocals([statement], 'get').some((local) => sets.includes(local)) ||
    outerLocals([statement], 'set').some((local) => uses.includes(local))
  );
}

function sharesArray(loop: For, others: Body): boolean {
  const arrays = new Set(accessesIn(others).map(({ array }) => array));
  return accessesIn([loop]).some(({ array }) => isGlobal(array) && arrays.has(array));
}

/** The run with these statements and the loop after them, unless that needs a result of the run. */
function extended(run: Run, between: Body, loop: For): Run | undefined {
  const [ahead, steps, behind] = [[...run.ahead], [...run.steps], [...run.behind]];
  for (const statement of [...between, loop]) {
    const follows = mustFollow(statement, [...steps, ...behind]);
    if (isMovable(statement)) (follows ? behind : ahead).push(statement);
    else if (follows) return undefined;
    else steps.push(statement);
  }
  return { ahead, steps, behind };
}

function useCount(array: Value, body: Body): number {
  return flatten(body).filter((statement) => operandsOf(statement).includes(array)).length;
}

function withRemarks(statement: Statement, ...remarks: Remark[]): Statement {
  return statement.kind === 'for' ? { ...statement, remarks: [...(statement.remarks ?? []), ...remarks] } : statement;
}

class Fuser {
  /** The arrays that are now made ahead of the checks of their lengths. */
  readonly unchecked = new Map<Allocate, readonly Value[]>();
  hasFused = false;
  #ranges: Ranges | undefined;

  constructor(
    readonly program: Program,
    readonly context: PassContext,
  ) {}

  body(body: Body): Body {
    const pending = [...body];
    const result: Statement[] = [];
    for (let statement = pending.shift(); statement; statement = pending.shift()) {
      if (isCandidate(statement)) result.push(...this.#longestRun(statement, pending));
      else result.push(isSpread(statement) ? statement : mapBodies(statement, (inner) => this.body(inner)));
    }
    return result;
  }

  /** Takes what it fuses out of `pending`. */
  #longestRun(first: For, pending: Statement[]): Body {
    let run: Run = { ahead: [], steps: [first], behind: [] };
    let fusion: Fusion | undefined;
    const checked: Value[] = [];
    for (;;) {
      const at = pending.findIndex((statement) => !isMovable(statement) && statement.kind !== 'check');
      const next = pending[at];
      if (!next || !isCandidate(next) || !sharesArray(next, run.steps)) break;
      const longer = extended(run, pending.slice(0, at), next);
      const attempt = longer ? this.#prove(longer) : 'it needs a result of that loop';
      if (typeof attempt === 'string') {
        pending[at] = withRemarks(next, {
          kind: 'missed',
          text: `is not fused with the loop before it, because ${attempt}`,
        });
        break;
      }
      [run, fusion] = [longer!, attempt];
      for (const statement of pending.splice(0, at + 1)) {
        if (statement.kind === 'check') checked.push(statement.condition);
        if (statement.kind === 'allocate') this.unchecked.set(statement, [...checked]);
      }
    }
    return fusion ? [...run.ahead, ...fusion.setUp, ...this.#choice(run.steps, fusion), ...run.behind] : [first];
  }

  #prove({ steps }: Run): Fusion | string {
    const ranges = (this.#ranges ??= analyzeRanges(this.program.body));
    return proveFusion(steps, this.context.target, (value) => ranges.of(value));
  }

  #choice(steps: Body, fusion: Fusion): Body {
    this.hasFused = true;
    const isTemporary = (array: Value): boolean =>
      array.kind === 'allocate' && useCount(array, this.program.body) === useCount(array, steps);
    const { guard } = fusion;
    const fused = forward(fusion, isTemporary);
    if (isConstant(guard, true)) return fused;
    const alternate = steps.map((step) => withRemarks(step, UNFUSED));
    return [{ kind: 'if', condition: guard, consequent: fused, alternate, position: steps[0].position } satisfies If];
  }
}

/** Makes an array empty where a check that used to come first is about to fail. */
class LengthGuard extends Rewriter {
  constructor(readonly unchecked: Fuser['unchecked']) {
    super();
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'allocate') return super.statement(statement);
    const conditions = this.all(this.unchecked.get(statement) ?? []);
    const length = conditions.reduce(
      (safe, condition) => this.b.select(condition, safe, int(0)),
      this.value(statement.length),
    );
    return this.b.allocate({ ...statement, length });
  }
}

export function fuseLoops(program: Program, context: PassContext): Program {
  const fuser = new Fuser(program, context);
  const body = fuser.body(program.body);
  return { ...program, body: fuser.hasFused ? eliminateDeadCode(new LengthGuard(fuser.unchecked).body(body)) : body };
}
