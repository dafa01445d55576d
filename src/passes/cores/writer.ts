// Writes the loops of one task. Lanes go to an axis of the grid, or else to parallel loops that run within an iteration.
import type { Builder } from '../../ir/builder.ts';
import type { Axis, Body, For, Statement, Value } from '../../ir/nodes.ts';
import { recompute, Rewriter } from '../../ir/rewriter.ts';
import { isConstant, scalarTypeOf } from '../../ir/values.ts';
import { localsIn } from '../../ir/walk.ts';
import { OpenReduction, type Run, spreadOverLanes } from '../lanes/spread.ts';
import type { TaskBins } from './bins.ts';
import type { GridPlan, Planner } from './plan.ts';

type Visit = (index: Value) => void;

export class TaskWriter extends Rewriter {
  bins!: TaskBins;
  /** Those of the loops around the current statement. */
  #reductions: readonly OpenReduction[] = [];
  #inLanes = false;

  constructor(
    b: Builder,
    readonly planner: Planner,
  ) {
    super(b);
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'atomic' || !this.bins.has(statement)) return super.statement(statement);
    return this.bins.add(this.access(statement), this.value(statement.args[0]));
  }

  override for(loop: For, start: Value, end: Value): void {
    if (loop.inLanes) return this.#asLanes(() => super.for(loop, start, end));
    if (!loop.promised || this.#inLanes) return super.for(loop, start, end);
    const outer = this.#reductions;
    this.open(loop);
    const plan = this.planner.inner(
      loop,
      this.#reductions.flatMap(({ original }) => original.accumulator),
    );
    const write = (each: (visit: Visit) => void): void => this.#nest([loop], loop.body, (_, visit) => each(visit));
    const rest = plan ? this.#spread({ first: start, end }, plan.width, loop.body, write) : { first: start };
    if (!isConstant(this.b.op('lt', rest.first, end), false)) super.for(loop, rest.first, end);
    this.#reductions = outer;
  }

  /** To be called as the loop starts. */
  open({ reductions }: For): void {
    this.#reductions = [...this.#reductions, ...reductions.map((reduction) => new OpenReduction(this, reduction))];
  }

  /** `lengths` are the host's, of a task's run along each axis. */
  walk(grid: readonly For[], lengths: readonly Value[], iteration: Body, plan: GridPlan | undefined): void {
    const { b } = this;
    const runs = new Map(
      grid.toReversed().map((loop, axis) => [loop, this.#runOf(loop, axis as Axis, lengths[axis], iteration)]),
    );
    const count = (loop: For, visit: Visit): void => b.for(runs.get(loop)!.first, runs.get(loop)!.end, visit);
    if (!plan) return this.#nest(grid, iteration, count);
    const rest = this.#spread(runs.get(plan.loop)!, plan.width, iteration, (each) =>
      this.#nest(plan.order, iteration, (loop, visit) => (loop === plan.loop ? each(visit) : count(loop, visit))),
    );
    runs.set(plan.loop, rest);
    return b.if(b.op('lt', rest.first, rest.end), () => this.#nest(grid, iteration, count));
  }

  #runOf(loop: For, axis: Axis, length: Value, iteration: Body): Run {
    const { b } = this;
    const count = (): Value =>
      recompute(b, loop.end, (part) =>
        part.kind === 'operation' && iteration.includes(part) ? undefined : this.value(part),
      );
    const first = b.op('mul', b.convert('i64', b.ask(`group${axis}`, 'u32')), b.convert('i64', length));
    const end = b.op('min', b.op('add', first, b.convert('i64', length)), b.convert('i64', count()));
    return { first: b.convert(scalarTypeOf(loop.index), first), end: b.convert(scalarTypeOf(loop.index), end) };
  }

  /** Nests the loops around the iteration. `repeat` writes one loop. */
  #nest([loop, ...inner]: readonly For[], iteration: Body, repeat: (loop: For, visit: Visit) => void): void {
    if (!loop) return this.inline(iteration);
    return repeat(loop, (index) => {
      this.values.set(loop.index, index);
      this.#nest(inner, iteration, repeat);
    });
  }

  #spread(run: Run, width: number, iteration: Body, write: (each: (visit: Visit) => void) => void): Run {
    const changed = localsIn(iteration, 'set');
    const reductions = this.#reductions.filter(({ original }) =>
      original.accumulator.some((local) => changed.has(local)),
    );
    return spreadOverLanes(this.b, run, width, reductions, (each) => this.#asLanes(() => write(each)));
  }

  #asLanes(write: () => void): void {
    this.#inLanes = true;
    write();
    this.#inLanes = false;
  }
}
