// Turns a group's code into the code of one of its threads.
//
// Between thread loops all threads run the group's code in step, each on its own copy of the variables. So they take
// the same branches, and can meet at barriers. What must happen only once, or might look different to each of them
// (stores, atomics, reads of what other groups write), is done by the first thread, which then tells the others.
import type { Builder } from '../../ir/builder.ts';
import type { Body, For, Label, Launch, Local, Program, Remark, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { i32, int, isGlobal, numberOf, scalarTypeOf } from '../../ir/values.ts';
import { carriedBy, contains, exitsOf, holdsAny, localsIn, resultsOf, writtenArrays } from '../../ir/walk.ts';
import { overlapIn, type PassContext, replaceLaunches } from '../pass.ts';
import { Accumulators, SharedRows } from '../reductions/accumulators.ts';
import { loadCell, newCells, storeCell } from '../threads/cells.ts';
import { usualGroupSize } from '../threads/distribution.ts';
import { isLeader, strideThrough, workGroup, type WorkGroup } from '../threads/work-group.ts';
import { gridLoops } from '../variants/nests.ts';
import { withFailureFlags, type WritePhase } from './failure-flags.ts';
import { isGroupLaunch, isThreadLoop, threadLoops } from './thread-loops.ts';

const ZERO = i32(0);

const holdsThreads = (statement: Statement): boolean => contains([statement], isThreadLoop);

/** The statements after which a group has nothing left to do. */
function lastStatements(body: Body): Statement[] {
  const last = body.at(-1);
  if (last?.kind === 'if') return [last, ...lastStatements(last.consequent), ...lastStatements(last.alternate)];
  return last ? [last, ...(last.kind === 'block' ? lastStatements(last.body) : [])] : [];
}

class PhaseWriter extends Rewriter {
  readonly #grid: readonly For[];
  readonly #last: ReadonlySet<Statement>;
  readonly #changes: (array: Value) => boolean;
  #group!: WorkGroup;
  #shared!: SharedRows;
  /** Set within the iteration of a group. */
  #writePhase: WritePhase | undefined;
  #inPhase = false;
  #exits: ReadonlyMap<Label, () => void> = new Map();

  constructor(
    b: Builder,
    readonly original: Launch,
    readonly subgroupSize: number,
  ) {
    super(b);
    this.#grid = gridLoops(original.body);
    this.#last = new Set(lastStatements(this.#grid.at(-1)!.body));
    const written = [...writtenArrays(original.body)];
    const overlap = overlapIn(original);
    this.#changes = (array) => isGlobal(array) && written.some((other) => overlap(array, other));
  }

  get lanes(): number {
    return this.#group.lanes;
  }

  override inline(body: Body): void {
    if (!this.#writePhase || this.#inPhase) return super.inline(body);
    for (let next = 0, end = 1; next < body.length; next = end++) {
      if (holdsThreads(body[next]) || !this.#needsLeader(body[next])) {
        super.inline([body[next]]);
        continue;
      }
      for (let ahead = end; ahead < body.length && !holdsThreads(body[ahead]); ahead++)
        if (this.#needsLeader(body[ahead])) end = ahead + 1;
      this.#lead(this.#leaveToAll(body.slice(next, end)), body.slice(end));
    }
  }

  override statement(statement: Statement): Value | void {
    const exit = statement.kind === 'break' ? this.#exits.get(statement.label) : undefined;
    return exit ? exit() : super.statement(statement);
  }

  override for(loop: For, start: Value, end: Value): void {
    if (isThreadLoop(loop)) return this.#spread(loop, end);
    if (loop !== this.#grid.at(-1)) return super.for(loop, start, end);
    return super.for(loop, start, end, () => this.#iteration(loop.body));
  }

  #iteration(body: Body): void {
    const { b } = this;
    const threads = this.original.shape.slice(3);
    const group = (this.#group = workGroup(b, threads, numberOf(threads[0]), this.subgroupSize));
    this.#shared = new SharedRows(b);
    withFailureFlags(b, group.thread, this.labels.get(this.#grid[0].label)!, (phase) => {
      this.#writePhase = phase;
      this.inline(body);
      this.#writePhase = undefined;
    });
  }

  #phase(code: Body, isLast: boolean, fill: () => void): void {
    this.#inPhase = true;
    this.#writePhase!(!isLast && holdsAny(code, 'check'), fill);
    this.#inPhase = false;
  }

  #spread(loop: For, count: Value): void {
    const { b } = this;
    const { thread, size } = this.#group;
    const accumulators = new Accumulators(this, loop.reductions);
    const visit = (index: Value): void => {
      this.values.set(loop.index, index);
      this.inline(loop.body);
    };
    const isEveryThread = size.kind === 'constant' && numberOf(count) === size.value;
    this.#phase(loop.body, this.#last.has(loop), () =>
      isEveryThread ? visit(b.convert(scalarTypeOf(count), thread)) : strideThrough(b, thread, size, count, visit),
    );
    if (loop.reductions.length > 0) accumulators.foldGroup(this.#group, this.#shared);
  }

  #needsLeader(statement: Statement): boolean {
    return contains(
      [statement],
      (inner) =>
        inner.kind === 'store' || inner.kind === 'atomic' || (inner.kind === 'load' && this.#changes(inner.array)),
    );
  }

  /** Emits the statements of a run that need nothing from it, which spares telling their results. Gives the others. */
  #leaveToAll(run: Body): Body {
    const led = new Set<Value | Local>();
    return run.filter((statement) => {
      const { kind } = statement;
      const isFree =
        kind === 'get'
          ? !led.has(statement.local)
          : kind === 'operation'
            ? !statement.args.some((arg) => led.has(arg))
            : kind === 'declare' || kind === 'allocate';
      if (isFree) super.inline([statement]);
      else for (const changed of [statement as Value, ...localsIn([statement], 'set')]) led.add(changed);
      return !isFree;
    });
  }

  #lead(code: Body, later: Body): void {
    const { b } = this;
    const results = resultsOf(code, later);
    const holders = results.map(({ type }) => b.declare(type, 'result'));
    const exits = [...exitsOf(code)];
    const taken = b.declare('i32', 'exit', i32(-1));
    const changed = carriedBy(code).map((local) => this.local(local));
    const told = [...changed, ...holders, taken];
    const cells = told.map((local) => newCells(b, 'shared', scalarTypeOf(local), int(1), local.name));

    const run = (done: Label): void => {
      this.#exits = new Map(exits.map((label, number) => [label, () => (b.set(taken, i32(number)), b.break(done))]));
      this.inline(code);
      this.#exits = new Map();
      results.forEach((value, position) => b.set(holders[position], this.value(value)));
    };
    this.#phase(code, this.#last.has(code.at(-1)!) && exits.length === 0 && changed.length === 0, () =>
      b.if(isLeader(b, this.#group.thread), () => {
        b.labelled('block', run);
        told.forEach((local, position) => storeCell(b, cells[position], ZERO, b.get(local)));
      }),
    );
    told.forEach((local, position) => b.set(local, loadCell(b, cells[position], ZERO, scalarTypeOf(local))));
    exits.forEach((label, number) => b.breakIf(b.op('eq', b.get(taken), i32(number)), this.labels.get(label)!));
    results.forEach((value, position) => this.values.set(value, b.get(holders[position])));
  }
}

export function divideIntoPhases(program: Program, { target }: PassContext): Program {
  return replaceLaunches(program, (launch, b) => {
    if (!isGroupLaunch(launch) || target.distribution === 'tasks') return void b.add(launch);
    const writer = new PhaseWriter(b, launch, target.subgroupSize <= usualGroupSize(target) ? target.subgroupSize : 1);
    const body = writer.body(launch.body);
    const remarks = threadLoops(launch.body).flatMap(({ reductions, position }) =>
      reductions.map(({ operator, accumulator }): Remark => ({
        kind: 'applied',
        text: `reduces \`${accumulator[0].name}\` (${operator}) over the threads ${writer.lanes > 1 ? 'by sub-group shuffles' : 'through shared memory'}`,
        position,
      })),
    );
    return void b.add<Launch>({ ...launch, body, remarks: [...launch.remarks, ...remarks] });
  });
}
