// Finishes a reduction in the launch that starts it. Each group folds its threads' accumulators as a tree and
// writes the result to a list. The group that arrives last folds that list in the same way, so the order of
// operations never depends on timing.
import type { Builder } from '../ir/builder.ts';
import type { Access, Reduction, Value } from '../ir/nodes.ts';
import { STATUS_ARRIVED } from '../ir/protocol.ts';
import type { Element, ScalarType } from '../ir/types.ts';
import { constant, int, scalarTypeOf } from '../ir/values.ts';
import { combineLimbs } from './bigints/accumulators.ts';
import { combine } from './combine.ts';
import { askAxes, linearNumber } from './distribution.ts';

/** One value for each local of each accumulator. */
type Partial = readonly (readonly Value[])[];
/** One array for each. */
type Columns = Partial;

const i32 = (value: number): Value => constant('i32', value);
const elementFor = (type: ScalarType): Element => (type === 'bool' ? 'i32' : (type as Element));

export class ReductionWriter {
  readonly #identity: Partial;

  /** To be made while the accumulators still hold their identities. */
  constructor(
    readonly b: Builder,
    readonly reductions: readonly Reduction[],
    readonly thread: Value,
    readonly groupSize: number,
  ) {
    this.#identity = this.#held();
  }

  finish(list: Columns, status: Value, groupCounts: readonly Value[], epilogue: () => void): void {
    const { b, thread, groupSize } = this;
    const counts = groupCounts.map((count) => b.convert('i32', count));
    const groups = counts.reduce((product, count) => b.op('mul', product, count));
    const leader = b.op('eq', thread, i32(0));
    const tile = groupSize === 1 ? undefined : allocateColumns(b, this.reductions, 'shared', int(groupSize));
    const arrivals: Access = { array: status, element: 'i32', index: i32(STATUS_ARRIVED) };

    if (tile) this.#foldGroup(tile, thread);
    const isLast = this.#decideOnce(leader, () => {
      this.#write(list, linearNumber(b, askAxes(b, 'group'), counts), this.#held());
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

export function allocateColumns(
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
