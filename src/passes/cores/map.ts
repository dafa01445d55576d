// Rewrites a launch with a grid as the code of one task on a CPU, with the iterations of one axis as lanes where that pays.
import type { Builder } from '../../ir/builder.ts';
import type { Axis, Body, For, Launch, Remark, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { arrayName, int, scalarTypeOf } from '../../ir/values.ts';
import { Accumulators } from '../accumulators.ts';
import { GroupResults } from '../grid-reductions.ts';
import { OpenReduction, type Run, spreadOverLanes } from '../lanes/spread.ts';
import type { Target } from '../pass.ts';
import { workGroup } from '../work-group.ts';
import { planBins, TaskBins } from './bins.ts';
import { type GridPlan, planGrid } from './plan.ts';
import { divideIntoTasks, TASKS_PER_CORE, workOf } from './tasks.ts';

class TaskWriter extends Rewriter {
  bins!: TaskBins;

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'atomic' || !this.bins.has(statement)) return super.statement(statement);
    return this.bins.add(this.access(statement), this.value(statement.args[0]));
  }

  /** The task's share of a loop of the grid, given the host's length of a run. */
  runOf(loop: For, axis: Axis, length: Value, iteration: Body): Run {
    const { b } = this;
    const invariant = (value: Value): Value =>
      value.kind === 'operation' && iteration.includes(value)
        ? b.operation(value.operator, value.type, value.args.map(invariant))
        : this.value(value);
    const first = b.op('mul', b.convert('i64', b.ask(`group${axis}`, 'u32')), b.convert('i64', length));
    const end = b.op('min', b.op('add', first, b.convert('i64', length)), b.convert('i64', invariant(loop.end)));
    return { first: b.convert(scalarTypeOf(loop.index), first), end: b.convert(scalarTypeOf(loop.index), end) };
  }

  /** Nests the loops around the iteration. `repeat` writes one loop. */
  nest(
    [loop, ...inner]: readonly For[],
    iteration: Body,
    repeat: (loop: For, visit: (index: Value) => void) => void,
  ): void {
    if (!loop) return this.inline(iteration);
    return repeat(loop, (index) => {
      this.values.set(loop.index, index);
      this.nest(inner, iteration, repeat);
    });
  }

  walk(runs: Map<For, Run>, iteration: Body, plan: GridPlan | undefined, reductions: readonly OpenReduction[]): void {
    const { b } = this;
    const grid = [...runs.keys()];
    const count = (loop: For, visit: (index: Value) => void): void =>
      b.for(runs.get(loop)!.first, runs.get(loop)!.end, visit);
    if (!plan) return this.nest(grid, iteration, count);
    const rest = spreadOverLanes(b, runs.get(plan.loop)!, plan.width, reductions, (eachIteration) =>
      this.nest(plan.order, iteration, (loop, visit) =>
        loop === plan.loop ? eachIteration(visit) : count(loop, visit),
      ),
    );
    runs.set(plan.loop, rest);
    return b.if(b.op('lt', rest.first, rest.end), () => this.nest(grid, iteration, count));
  }
}

export function mapToCores(launch: Launch, grid: readonly For[], b: Builder, target: Target): void {
  const [top] = grid;
  const iteration = grid.flatMap(({ body }) => body.filter((statement) => !grid.includes(statement as For)));
  const dimensions = `${grid.length} ${grid.length === 1 ? 'dimension' : 'dimensions'}`;
  const remarks: Remark[] = [
    { kind: 'grid', text: `${dimensions}, up to ${TASKS_PER_CORE} tasks for each core` },
    ...launch.remarks,
  ];
  const plan =
    launch.variant === 'fast' && target.vectorBytes
      ? planGrid(grid, iteration, target.vectorBytes, remarks)
      : undefined;

  const axes = grid.toReversed();
  const multiples = axes.map((loop) => plan?.multiples.get(loop) ?? 1);
  const extents = launch.extents.slice(0, grid.length).toReversed();
  const tasks = divideIntoTasks(
    b,
    extents,
    multiples,
    workOf(b, iteration, launch.body, plan !== undefined),
    target.computeUnits,
  );
  const tallies = planBins(
    b,
    launch,
    tasks.runs.reduce((product, run) => b.op('mul', product, run)),
  );
  for (const array of tallies.keys())
    remarks.push({ kind: 'applied', text: `counts into bins of each task's own for \`${arrayName(array)}\`` });
  const results = new GroupResults(b, top.reductions, tasks.counts);
  const threads = [1, 1, 1].map(int);

  const writer = new TaskWriter(b);
  const place = launch.body.indexOf(top);
  const body = b.body(() => {
    writer.bins = new TaskBins(b, tallies);
    writer.inline(launch.body.slice(0, place));
    const totals = new Accumulators(
      b,
      top.reductions.map(({ operator, accumulator }) => ({
        operator,
        accumulator: accumulator.map((local) => writer.local(local)),
      })),
    );
    const reductions = top.reductions.map((reduction) => new OpenReduction(writer, reduction));
    b.labelled('block', () => {
      const runOf = (loop: For): Run =>
        writer.runOf(loop, axes.indexOf(loop) as Axis, tasks.runs[axes.indexOf(loop)], iteration);
      writer.walk(new Map(grid.map((loop) => [loop, runOf(loop)])), iteration, plan, reductions);
    });
    writer.bins.flush();
    if (reductions.length > 0)
      results.postAndGather(totals, workGroup(b, threads, 1, 1), () => writer.inline(launch.body.slice(place + 1)));
  });
  b.position = launch.position;
  b.add<Launch>({ ...launch, body, shape: [...tasks.counts, ...threads], remarks });
}
