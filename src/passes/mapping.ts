// Rewrites each launch as the code of one thread. Its work stands in the first top-level block, and what
// the threads of a group do together comes before and after that.
import type { Builder } from '../ir/builder.ts';
import type { Axis, Body, For, Launch, Program, Remark, Statement, Value } from '../ir/nodes.ts';
import { Rewriter } from '../ir/rewriter.ts';
import { arrayName, constant, int } from '../ir/values.ts';
import { Bins, findTallies } from './bins.ts';
import { acrossCores, acrossThreads, askAxes, type Distribution, linearNumber } from './distribution.ts';
import { allocateColumns, ReductionWriter } from './group-reductions.ts';
import { gridLoops } from './nests.ts';
import { type PassContext, replaceLaunches } from './pass.ts';

class ThreadWriter extends Rewriter {
  bins: Bins | undefined;

  constructor(
    b: Builder,
    readonly grid: readonly For[],
    readonly distribution: Distribution,
  ) {
    super(b);
  }

  override statement(statement: Statement): Value | void {
    if (statement.kind !== 'atomic' || !this.bins?.has(statement)) return super.statement(statement);
    return this.bins.add(this.access(statement), this.value(statement.args[0]));
  }

  override for(loop: For, start: Value, end: Value): void {
    if (!this.grid.includes(loop)) return super.for(loop, start, end);
    return this.distribution.iterate(this.b, (this.grid.length - 1 - this.grid.indexOf(loop)) as Axis, end, (index) => {
      this.values.set(loop.index, index);
      this.inline(loop.body);
    });
  }
}

function mapLaunch(launch: Launch, b: Builder, { target }: PassContext): void {
  const grid = gridLoops(launch.body);
  const work = (code: Body, writer: Rewriter): void => b.labelled('block', () => writer.inline(code));
  if (grid.length === 0) {
    const body = b.body(() => work(launch.body, new Rewriter(b)));
    return void b.add<Launch>({ ...launch, body, shape: Array.from({ length: 6 }, () => int(1)) });
  }

  const [top] = grid;
  const reduces = top.reductions.length > 0;
  const tallies = findTallies(launch);
  const distribute = target.distribution === 'grid' ? acrossThreads : acrossCores;
  const extents = launch.extents.slice(0, grid.length).toReversed();
  const distribution = distribute(b, {
    extents,
    iteration: grid.at(-1)!.body,
    combines: reduces || tallies.size > 0,
    computeUnits: target.computeUnits,
  });
  const { groups, threads, groupSize, description } = distribution;
  const list = allocateColumns(
    b,
    top.reductions,
    'global',
    groups.reduce((product, count) => b.op('mul', product, count)),
  );
  const status = b.ask('status', 'array');

  const position = launch.body.indexOf(top);
  const writer = new ThreadWriter(b, grid, distribution);
  const body = b.body(() => {
    writer.inline(launch.body.slice(0, position));
    const reductions = top.reductions.map(({ operator, accumulator }) => ({
      operator,
      accumulator: accumulator.map((local) => writer.local(local)),
    }));
    const thread =
      groupSize === 1 ? constant('i32', 0) : linearNumber(b, askAxes(b, 'thread'), askAxes(b, 'groupSize'));
    const reducer = new ReductionWriter(b, reductions, thread, groupSize);
    writer.bins = new Bins(b, tallies, thread, groupSize);
    work([top], writer);
    writer.bins.flush();
    if (reduces) reducer.finish(list, status, groups, () => writer.inline(launch.body.slice(position + 1)));
  });
  b.position = launch.position;
  const remarks = [
    { kind: 'grid', text: `${grid.length} ${grid.length === 1 ? 'dimension' : 'dimensions'}, ${description}` } as const,
    ...launch.remarks,
    ...[...tallies.keys()].map((array): Remark => ({
      kind: 'applied',
      text: `counts into bins of each group's own for \`${arrayName(array)}\``,
    })),
  ];
  return void b.add<Launch>({ ...launch, body, shape: [...groups, ...threads], remarks });
}

export function mapToThreads(program: Program, context: PassContext): Program {
  return replaceLaunches(program, (launch, b) => mapLaunch(launch, b, context));
}
