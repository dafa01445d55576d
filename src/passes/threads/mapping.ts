// Rewrites each launch as the code of one thread. Its work stands in the first top-level block, and what
// the threads of a group do together comes before and after that.
import type { Builder } from '../../ir/builder.ts';
import type { Axis, Body, For, Launch, Program, Remark, Statement, Value } from '../../ir/nodes.ts';
import { Rewriter } from '../../ir/rewriter.ts';
import { arrayName, hostInteger, int, numberOf } from '../../ir/values.ts';
import { mapToCores } from '../cores/map.ts';
import { withRoomForArrays } from '../driver-faults/large-arrays.ts';
import { isGroupLaunch } from '../groups/thread-loops.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { Accumulators } from '../reductions/accumulators.ts';
import { GroupResults } from '../reductions/grid-reductions.ts';
import type { Target } from '../target.ts';
import { gridLoops } from '../variants/nests.ts';
import { counted } from '../wording.ts';
import { Bins, groupTallies } from './bins.ts';
import { acrossGroups, acrossThreads, type Distribution, usualGroupSize } from './distribution.ts';
import { workGroup } from './work-group.ts';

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

/** Copies the code before the grid, which declares the accumulators. */
function prologue(writer: Rewriter, { body }: Launch, top: For): Accumulators {
  writer.inline(body.slice(0, body.indexOf(top)));
  return new Accumulators(writer, top.reductions);
}

function epilogue(writer: Rewriter, { body }: Launch, top: For): () => void {
  return () => writer.inline(body.slice(body.indexOf(top) + 1));
}

function finishingLaunch(launch: Launch, top: For, results: GroupResults, target: Target): void {
  const { b } = results;
  const size = usualGroupSize(target);
  const threads = [size, 1, 1].map(int);
  const writer = new Rewriter(b);
  const body = b.body(() => {
    const accumulators = prologue(writer, launch, top);
    const group = workGroup(b, threads, size, target.subgroupSize);
    results.gather(accumulators, group, epilogue(writer, launch, top));
  });
  const remarks: Remark[] = [{ kind: 'grid', text: 'one group, which folds the results of the groups before' }];
  b.add<Launch>({ ...launch, body, extents: [], shape: [int(1), int(1), int(1), ...threads], overwrites: [], remarks });
}

function mapLaunch(launch: Launch, b: Builder, unlimited: PassContext): void {
  const context = withRoomForArrays(unlimited, launch);
  const { target, groupSize } = context;
  const grid = gridLoops(launch.body);
  const work = (code: Body, writer: Rewriter): void =>
    b.labelled('block', (done) => {
      // A group that has failed leaves the grid.
      for (const { label } of grid) writer.labels.set(label, done);
      writer.inline(code);
    });
  if (grid.length === 0) {
    const body = b.body(() => work(launch.body, new Rewriter(b)));
    // A launch with a shape and no grid is already the code of one thread.
    const shape = launch.shape.length > 0 ? launch.shape : Array.from({ length: 6 }, () => int(1));
    return void b.add<Launch>({ ...launch, body, shape });
  }

  if (target.distribution === 'tasks') return mapToCores(launch, grid, b, target);

  const [top] = grid;
  const reduces = top.reductions.length > 0;
  const isPinned = isGroupLaunch(launch);
  const tallies = isPinned ? new Map() : groupTallies(launch, context);
  const distribute = isPinned ? acrossGroups(launch, context !== unlimited) : acrossThreads;
  const distribution = distribute(b, {
    // Where a thread has several of the user's iterations, or one has several threads, the loop counts threads.
    extents: grid.map(({ end }, axis) => hostInteger(end) ?? launch.extents[axis]).toReversed(),
    iteration: grid.at(-1)!.body,
    combines: reduces || tallies.size > 0,
    target,
    groupSize: launch.shape.length > 0 ? numberOf(launch.shape[3]) : groupSize,
    isFlat: launch.shape.length > 0,
  });
  const { groups, threads, description } = distribution;
  const results = new GroupResults(b, top.reductions, groups);

  const writer = new ThreadWriter(b, grid, distribution);
  const body = b.body(() => {
    const accumulators = prologue(writer, launch, top);
    const group = workGroup(b, threads, distribution.groupSize, target.subgroupSize);
    writer.bins = new Bins(b, tallies, group);
    work([top], writer);
    writer.bins.flush();
    if (!reduces) return;
    if (!isPinned) accumulators.foldGroup(group);
    if (target.fence) results.postAndGather(accumulators, group, epilogue(writer, launch, top));
    else results.post(accumulators, group);
  });
  b.position = launch.position;
  const remarks = [
    { kind: 'grid', text: `${counted(grid.length, 'dimension')}, ${description}` } as const,
    ...launch.remarks,
    ...[...tallies.keys()].map((array): Remark => ({
      kind: 'applied',
      text: `counts into bins of each group's own for \`${arrayName(array)}\``,
    })),
  ];
  b.add<Launch>({ ...launch, body, shape: [...groups, ...threads], remarks });
  if (reduces && !target.fence) finishingLaunch(launch, top, results, target);
}

export function mapToThreads(program: Program, context: PassContext): Program {
  const { groupSize = 1, target } = context;
  if (target.distribution === 'grid' && groupSize > target.groupSize)
    throw new RangeError(
      `The option \`groupSize\` is ${groupSize}, but a group on this device has at most ${target.groupSize} threads.`,
    );
  return replaceLaunches(program, (launch, b) => mapLaunch(launch, b, context));
}
