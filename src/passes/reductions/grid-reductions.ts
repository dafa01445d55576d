// Finishes the reductions of a grid. Each group folds its threads' accumulators and writes the result to a list, and
// then one group folds that list, so the order of operations never depends on timing. Where groups can see each other's
// writes, that is the group which arrives last. Elsewhere it is a second launch.
import type { Builder } from '../../ir/builder.ts';
import type { Access, Reduction, Value } from '../../ir/nodes.ts';
import { STATUS_ARRIVED } from '../../ir/protocol.ts';
import { i32, scalarTypeOf } from '../../ir/values.ts';
import { newCells } from '../threads/cells.ts';
import { askAxes, decideOnce, isLeader, linearNumber, type WorkGroup } from '../threads/work-group.ts';
import type { Accumulators } from './accumulators.ts';

export class GroupResults {
  readonly #list: readonly Value[];
  readonly #count: Value;
  readonly #status: Value;

  /** To be made in the host's code. `groups` are the counts along the axes. */
  constructor(
    readonly b: Builder,
    reductions: readonly Reduction[],
    readonly groups: readonly Value[],
  ) {
    this.#count = groups.reduce((product, count) => b.op('mul', product, count));
    this.#list = reductions
      .flatMap(({ accumulator }) => accumulator)
      .map((local) => newCells(b, 'global', scalarTypeOf(local), this.#count, `partial ${local.name}`));
    this.#status = b.ask('status', 'array');
  }

  /** Lists the group's total, which its first thread holds. */
  post(accumulators: Accumulators, { thread }: WorkGroup): void {
    this.b.if(isLeader(this.b, thread), () => this.#write(accumulators));
  }

  /** The same, and then `gather` in the last group to do so. */
  postAndGather(accumulators: Accumulators, group: WorkGroup, epilogue: () => void): void {
    const { b } = this;
    const arrivals: Access = { array: this.#status, element: 'i32', index: i32(STATUS_ARRIVED) };
    const isLast = decideOnce(b, group.thread, () => {
      this.#write(accumulators);
      b.add({ kind: 'fence' });
      return b.op('eq', b.atomic('add', arrivals, i32(1)), b.op('sub', b.convert('i32', this.#count), i32(1)));
    });
    b.if(isLast, () => {
      b.add({ kind: 'fence' });
      accumulators.reset();
      this.gather(accumulators, group, () => (b.store(arrivals, i32(0)), epilogue()));
    });
  }

  /** Folds the whole list, and has one thread go on with the total. */
  gather(accumulators: Accumulators, group: WorkGroup, epilogue: () => void): void {
    const { b } = this;
    accumulators.foldRows(this.#list, group.thread, group.size, b.convert('i32', this.#count));
    accumulators.foldGroup(group);
    b.if(isLeader(b, group.thread), epilogue);
  }

  #write(accumulators: Accumulators): void {
    const { b } = this;
    const counts = this.groups.map((count) => b.convert('i32', count));
    accumulators.write(this.#list, linearNumber(b, askAxes(b, 'group'), counts));
  }
}
