import type { OpenBody } from '../ir/builder.ts';
import type { For } from '../ir/nodes.ts';
import type { Recursion } from './recursion/procedures.ts';

export type RegionKind = 'straight' | 'loop' | 'recursion' | 'parallel';

/**
 * Code that runs under run-time control: an arm of an `if`, a loop's body, a block with an early exit.
 * Within one region, evaluation order at compile time is execution order.
 */
export class Region {
  open = true;
  /** Tries to have the condition or loop that makes this region decided at compile time, and tells if it could. */
  specialize: (() => boolean) | undefined;
  isTooLongToUnroll = false;
  /** Of the parallel loop whose body it is. */
  order: For['order'] | undefined;
  /** Of the recursion that it is, or whose procedure it is. */
  procedures: Recursion | undefined;
  /** The outermost parallel loop that holds this region, or is it. */
  readonly parallel: Region | undefined;
  /** The innermost recursion that holds this region, or is it, with no parallel loop in between. */
  readonly recursion: Region | undefined;

  constructor(
    readonly parent: Region | undefined,
    readonly kind: RegionKind,
    readonly body: OpenBody,
    /** The evaluator's clock as the region began. */
    readonly start: number,
  ) {
    this.parallel = parent?.parallel ?? (kind === 'parallel' ? this : undefined);
    this.recursion = kind === 'recursion' ? this : kind === 'parallel' ? undefined : parent?.recursion;
  }

  /** This region and those around it, innermost first. */
  *chain(): Generator<Region> {
    yield this;
    for (let region = this.parent; region; region = region.parent) yield region;
  }

  /** The innermost loop or recursion that holds this region, or is it. */
  get loop(): Region | undefined {
    return this.kind === 'straight' ? this.parent?.loop : this;
  }

  /** Whether a run-time condition decides if it runs. */
  get isConditional(): boolean {
    return [...this.chain()].some(({ kind, parent }) => kind === 'straight' && parent);
  }

  /** The innermost parallel loop's body, or else the whole kernel. */
  get iteration(): Region {
    return this.kind === 'parallel' || !this.parent ? this : this.parent.iteration;
  }

  /** Whether it runs once for a whole work-group. */
  get isGroupCode(): boolean {
    if (!this.parallel) return false;
    const orders = [...this.chain()].flatMap(({ order }) => order ?? []);
    return orders[0] === 'groups' && orders.every((order) => order === 'groups' || order === 'parallel');
  }

  /** The order of a loop that the user did not write: parallel where there are threads to spare. */
  get libraryOrder(): For['order'] {
    return this.recursion || (this.parallel && !this.isGroupCode) ? 'serial' : 'optional';
  }

  encloses(inner: Region): boolean {
    for (let region: Region | undefined = inner; region; region = region.parent) if (region === this) return true;
    return false;
  }

  /** The regions that hold this one but not `other`, innermost first. */
  beyond(other: Region): Region[] {
    const regions: Region[] = [];
    for (const region of this.chain()) {
      if (region.encloses(other)) break;
      regions.push(region);
    }
    return regions;
  }

  /** The outermost loop that repeats this region but not `other`. */
  loopBeyond(other: Region): Region | undefined {
    return this === other ? undefined : this.beyond(other).findLast(({ kind }) => kind !== 'straight');
  }

  inParallelBeyond(other: Region): boolean {
    return this.beyond(other).some(({ kind }) => kind === 'parallel');
  }
}
