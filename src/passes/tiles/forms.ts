// The tiled forms of a launch on a GPU, and the sizes that each suits.
import type { Builder } from '../../ir/builder.ts';
import type { Body, Value } from '../../ir/nodes.ts';
import { int, TRUE } from '../../ir/values.ts';
import type { PassContext } from '../pass.ts';
import type { Target } from '../target.ts';
import { mostGroups } from '../threads/distribution.ts';
import type { Precheck } from './checks.ts';
import type { Fold } from './fold.ts';
import { writeGroupProduct } from './group-product.ts';
import { writeGroupWalk } from './group-walk.ts';
import type { Dimension, Nest } from './nest.ts';
import { lengthOf, productPlans, squarePlan, threadsOf, walkPlan } from './plans.ts';
import { type Crossing, writeCrossing } from './transposes.ts';

export interface Form {
  /** The host's condition for using it, unless an earlier form suits too. */
  readonly suits: Value;
  readonly shape: readonly Value[];
  readonly residents?: number | undefined;
  readonly grid: string;
  readonly applied: string;
  /** The code of one thread. */
  write(): Body;
}

export interface Tiling {
  readonly forms: readonly Form[];
  readonly prechecks: readonly Precheck[];
  /** The least size that a form suits, in words. */
  readonly needs: string;
}

/** A dimension, and how many of its iterations a group takes. */
type Share = readonly [dimension: Dimension, size: number];

/** Sums of an index and a block's size stay within 32 bits. */
const MAX_EXTENT = 2 ** 30;

export function isBetween(b: Builder, least: number, count: Value): Value {
  return b.op('and', b.op('le', int(least), count), b.op('le', count, int(MAX_EXTENT)));
}

export function stepsOf(b: Builder, { start, end }: Fold): Value {
  return b.op('sub', b.convert('int', end), b.convert('int', start));
}

/**
 * The groups along x, y and z, and whether each has its full share and the device allows so many. The other dimensions
 * are batches.
 */
export function cover(
  b: Builder,
  { dimensions, isWhole }: Nest,
  target: Target,
  ...shares: readonly Share[]
): { groups: Value[]; fits: Value } {
  const batches = dimensions.filter((dimension) => shares.every(([tiled]) => tiled !== dimension));
  const all = [...shares, ...batches.map((dimension): Share => [dimension, 1])];
  const [x, y = int(1), ...others] = all.map(([{ extent }, size]) => b.op('divCeil', extent, int(size)));
  const groups = [x, y, others.reduce((product, count) => b.op('mul', product, count), int(1))];
  const fits = b.allOf([
    ...all.map(([{ extent }, size]) => isBetween(b, size, extent)),
    isWhole,
    ...groups.map((count, axis) => b.op('le', count, int(mostGroups(target, axis)))),
  ]);
  return { groups, fits };
}

/** A smaller tile takes about so much longer for each output. */
const SMALLER_TILE_PERCENT = 125;

export function productForms(b: Builder, fold: Fold, context: PassContext): Tiling | undefined {
  const { target } = context;
  const [rows, columns] = fold.sides.map(({ dimension }) => dimension!);
  const options = productPlans(fold, context).map((plan) => {
    const [height, width] = [lengthOf(plan.rows), lengthOf(plan.columns)];
    const { groups, fits } = cover(b, fold.nest, target, [columns, width], [rows, height]);
    const turns = b.op(
      'divCeil',
      groups.reduce((all, count) => b.op('mul', all, count)),
      int(target.computeUnits),
    );
    // The outputs that the busiest multiprocessor computes.
    const load = b.op('mul', turns, int(height * width));
    return { plan, height, width, groups, load, fits: b.op('and', fits, isBetween(b, plan.depth, stepsOf(b, fold))) };
  });
  const forms = options.map(({ plan, height, width, groups, load, fits }, at): Form => {
    const smaller = options[at + 1];
    const isQuicker = smaller
      ? b.op('le', b.op('mul', load, int(100)), b.op('mul', smaller.load, int(SMALLER_TILE_PERCENT)))
      : TRUE;
    return {
      suits: b.op('and', fits, isQuicker),
      shape: [...groups, int(threadsOf(plan)), int(1), int(1)],
      residents: plan.residents,
      grid: `a group of ${threadsOf(plan)} threads for each block of ${height} × ${width}`,
      applied: `tiles a fold: stages ${plan.depth} steps at a time in shared memory, and keeps ${plan.rows.outputs} × ${plan.columns.outputs} outputs in each thread's registers`,
      write: () => writeGroupProduct(b, fold, plan),
    };
  });
  const least = options.at(-1);
  return (
    least && {
      forms,
      prechecks: fold.prechecks,
      needs: `${least.height} × ${least.width} iterations of ${least.plan.depth} steps`,
    }
  );
}

export function walkForms(b: Builder, fold: Fold, context: PassContext): Tiling | undefined {
  const plan = walkPlan(fold, context);
  if (!plan) return undefined;
  const { nest } = fold;
  const shares = nest.dimensions.toReversed().map((dimension, axis): Share => [dimension, plan.threads[axis]]);
  const { groups, fits } = cover(b, nest, context.target, ...shares);
  const form: Form = {
    suits: b.op('and', fits, isBetween(b, plan.depth, stepsOf(b, fold))),
    shape: [...groups, ...plan.threads.map(int)],
    residents: plan.residents,
    grid: `a thread for each iteration, in groups of ${plan.depth}`,
    applied: `stages what all threads read in a loop in shared memory, ${plan.depth} steps at a time`,
    write: () => writeGroupWalk(b, fold, plan),
  };
  const size = shares
    .map(([, count]) => count)
    .toReversed()
    .join(' × ');
  return { forms: [form], prechecks: fold.prechecks, needs: `${size} iterations of ${plan.depth} steps` };
}

export function crossingForms(b: Builder, crossing: Crossing, context: PassContext): Tiling | undefined {
  const plan = squarePlan(crossing, context);
  if (!plan) return undefined;
  const { nest, written, read } = crossing;
  const { side, threads } = plan;
  const { groups, fits } = cover(b, nest, context.target, [written, side], [read, side]);
  const form: Form = {
    suits: fits,
    shape: [...groups, int(threads), int(1), int(1)],
    grid: `a group of ${threads} threads for each block of ${side} × ${side}`,
    applied: 'turns reads that run across the writes through a tile of shared memory',
    write: () => writeCrossing(b, crossing, plan),
  };
  return { forms: [form], prechecks: [], needs: `${side} × ${side} iterations` };
}
