// Rewrites each launch as the code of one thread. Its work stands in the first top-level block.
//
// A reduction finishes in the same launch. Each group folds its threads' accumulators as a tree and writes
// the result to a list. The group that arrives last folds that list in the same way, so the order of
// operations never depends on timing.
import type { Builder } from '../ir/builder.ts';
import type { Access, Axis, Body, For, Launch, Program, Reduction, Value } from '../ir/nodes.ts';
import { STATUS_ARRIVED } from '../ir/protocol.ts';
import { Rewriter } from '../ir/rewriter.ts';
import type { Element, ScalarType } from '../ir/types.ts';
import { constant, int, scalarTypeOf } from '../ir/values.ts';
import { combineLimbs } from './bigints/accumulators.ts';
import { combine } from './combine.ts';
import { acrossCores, acrossThreads, type Distribution } from './distribution.ts';
import { gridLoops } from './nests.ts';
import { type PassContext, replaceLaunches } from './pass.ts';

/** One value for each local of each accumulator. */
type Partial = readonly (readonly Value[])[];
/** One array for each. */
type Columns = Partial;

const i32 = (value: number): Value => constant('i32', value);
const elementFor = (type: ScalarType): Element => (type === 'bool' ? 'i32' : (type as Element));

class ReductionWriter {
  readonly #identity: Partial;

  /** To be made while the accumulators still hold their identities. */
  constructor(
    readonly b: Builder,
    readonly reductions: readonly Reduction[],
    readonly groupSize: number,
  ) {
    this.#identity = this.#held();
  }

  finish(list: Columns, status: Value, groupCounts: readonly Value[], epilogue: () => void): void {
    const { b, groupSize } = this;
    const ask = (query: 'thread' | 'group' | 'groupSize'): Value[] =>
      ([0, 1, 2] as const).map((axis) => b.convert('i32', b.ask(`${query}${axis}`, 'u32')));
    const linear = ([x, y, z]: Value[], [width, height]: Value[]): Value =>
      b.op('add', x, b.op('mul', width, b.op('add', y, b.op('mul', height, z))));
    const counts = groupCounts.map((count) => b.convert('i32', count));
    const groups = counts.reduce((product, count) => b.op('mul', product, count));
    const thread = groupSize === 1 ? i32(0) : linear(ask('thread'), ask('groupSize'));
    const leader = b.op('eq', thread, i32(0));
    const tile = groupSize === 1 ? undefined : allocateColumns(b, this.reductions, 'shared', int(groupSize));
    const arrivals: Access = { array: status, element: 'i32', index: i32(STATUS_ARRIVED) };

    if (tile) this.#foldGroup(tile, thread);
    const isLast = this.#decideOnce(leader, () => {
      this.#write(list, linear(ask('group'), counts), this.#held());
      b.add({ kind: 'fence' });
      return b.op('eq', b.atomic('add', arrivals, i32(1)), b.op('sub', groups, i32(1)));
    });
    b.if(isLast, () => {
      b.add({ kind: 'fence' });
      this.#hold(this.#identity);
      const rounds = b.op(
        'shr',
        b.op('add', b.op('sub', groups, thread), i32(groupSize - 1)),
        i32(Math.log2(groupSize)),
      );
      b.for(i32(0), rounds, (round) =>
        this.#foldIn(this.#read(list, b.op('add', thread, b.op('mul', round, i32(groupSize))))),
      );
      if (tile) this.#foldGroup(tile, thread);
      b.if(leader, () => {
        b.store(arrivals, i32(0));
        epilogue();
      });
    });
  }

  /** Leaves the group's total with its first thread. */
  #foldGroup(tile: Columns, thread: Value): void {
    const { b, groupSize } = this;
    b.for(i32(1), i32(Math.log2(groupSize) + 1), (level) => {
      const half = b.op('shr', i32(groupSize), level);
      b.if(b.op('eq', b.op('shr', thread, b.op('sub', i32(Math.log2(groupSize)), level)), i32(1)), () =>
        this.#write(tile, thread, this.#held()),
      );
      b.add({ kind: 'barrier' });
      b.if(b.op('lt', thread, half), () => this.#foldIn(this.#read(tile, b.op('add', thread, half))));
    });
  }

  /** The leader decides, and the whole group learns the answer. */
  #decideOnce(leader: Value, decide: () => Value): Value {
    const { b } = this;
    if (this.groupSize === 1) return decide();
    const array = b.allocate({
      space: 'shared',
      element: 'i32',
      length: int(1),
      contents: 'undefined',
      name: 'decision',
    });
    const flag: Access = { array, element: 'i32', index: i32(0) };
    b.if(leader, () => b.store(flag, b.select(decide(), i32(1), i32(0))));
    b.add({ kind: 'barrier' });
    return b.op('ne', b.load(flag), i32(0));
  }

  #held(): Partial {
    return this.reductions.map(({ accumulator }) => accumulator.map((local) => this.b.get(local)));
  }

  #hold(partial: Partial): void {
    this.reductions.forEach(({ accumulator }, at) =>
      accumulator.forEach((local, limb) => this.b.set(local, partial[at][limb])),
    );
  }

  #foldIn(other: Partial): void {
    this.#hold(
      this.#held().map((own, at) =>
        combineAccumulators(this.b, this.reductions[at], own, other[at], this.#identity[at]),
      ),
    );
  }

  #write(columns: Columns, index: Value, partial: Partial): void {
    const { b } = this;
    const arrays = columns.flat();
    partial.flat().forEach((value, column) => {
      const stored = value.type === 'bool' ? b.select(value, i32(1), i32(0)) : value;
      b.store({ array: arrays[column], element: elementFor(scalarTypeOf(value)), index }, stored);
    });
  }

  #read(columns: Columns, index: Value): Partial {
    const { b } = this;
    return this.reductions.map(({ accumulator }, at) =>
      accumulator.map((local, limb) => {
        const stored = b.load({ array: columns[at][limb], element: elementFor(scalarTypeOf(local)), index });
        return local.type === 'bool' ? b.op('ne', stored, i32(0)) : stored;
      }),
    );
  }
}

function combineAccumulators(
  b: Builder,
  { operator }: Reduction,
  x: readonly Value[],
  y: readonly Value[],
  identity: readonly Value[],
): Value[] {
  // No number is held as a u64.
  if (x[0].type === 'u64') return combineLimbs(b, operator, x, y, identity);
  return [combine(b, operator, x[0], y[0], identity[0])];
}

function allocateColumns(
  b: Builder,
  reductions: readonly Reduction[],
  space: 'global' | 'shared',
  length: Value,
): Columns {
  return reductions.map(({ accumulator }) =>
    accumulator.map((local) =>
      b.allocate({
        space,
        element: elementFor(scalarTypeOf(local)),
        length,
        contents: 'undefined',
        name: `partial ${local.name}`,
      }),
    ),
  );
}

class ThreadWriter extends Rewriter {
  constructor(
    b: Builder,
    readonly grid: readonly For[],
    readonly distribution: Distribution,
  ) {
    super(b);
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
  const distribute = target.distribution === 'grid' ? acrossThreads : acrossCores;
  const extents = launch.extents.slice(0, grid.length).toReversed();
  const distribution = distribute(b, {
    extents,
    iteration: grid.at(-1)!.body,
    reduces,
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
    const reducer = new ReductionWriter(b, reductions, groupSize);
    work([top], writer);
    if (reduces) reducer.finish(list, status, groups, () => writer.inline(launch.body.slice(position + 1)));
  });
  b.position = launch.position;
  const remarks = [
    { kind: 'grid', text: `${grid.length} ${grid.length === 1 ? 'dimension' : 'dimensions'}, ${description}` } as const,
    ...launch.remarks,
  ];
  return void b.add<Launch>({ ...launch, body, shape: [...groups, ...threads], remarks });
}

export function mapToThreads(program: Program, context: PassContext): Program {
  return replaceLaunches(program, (launch, b) => mapLaunch(launch, b, context));
}
