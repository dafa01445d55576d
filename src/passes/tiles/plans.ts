// The shapes of tiles on a GPU, as data: which ones fit a loop and a device.
import type { Body, Local, Value } from '../../ir/nodes.ts';
import { isWide } from '../../ir/types.ts';
import type { PassContext } from '../pass.ts';
import { sizeOf } from './dependence.ts';
import type { Fold } from './fold.ts';
import type { Side } from './sharing.ts';
import type { Crossing } from './transposes.ts';

/** A block's extent along its rows or its columns. */
export interface Span {
  readonly threads: number;
  /** For each thread. */
  readonly outputs: number;
}

export interface GroupPlan {
  readonly rows: Span;
  readonly columns: Span;
  /** The steps in a tile. */
  readonly depth: number;
  /** The steps that are written out in a row. */
  readonly unrolled: number;
  /** How many groups must fit a multiprocessor, if the threads come near to having too many registers for that. */
  readonly residents: number | undefined;
}

export interface WalkPlan {
  /** Along x, y and z. */
  readonly threads: readonly number[];
  readonly depth: number;
  readonly unrolled: number;
  /** Asking for no more than these leaves the assembler the registers to overlap the steps. */
  readonly residents: number;
}

export interface SquarePlan {
  readonly side: number;
  readonly threads: number;
  readonly isUnrolled: boolean;
}

/** What one read of shared memory can fetch. */
const WIDE_BYTES = 16;
/** If a thread holds more accumulators and operands than this, too few fit a multiprocessor. */
const REGISTER_BYTES = 384;
/** Enough to keep a multiprocessor busy while some wait at a barrier. */
const RESIDENT_THREADS = 512;
/** The most instructions that copies of one piece of code may come to. */
const CODE_BUDGET = 640;
const WARP = 32;

export function bytesOf(holders: readonly (Value | Local)[]): number {
  return holders.reduce((sum, { type }) => sum + (type === 'f64' || isWide(type) ? 8 : 4), 0);
}

export const threadsOf = ({ rows, columns }: GroupPlan): number => rows.threads * columns.threads;
export const lengthOf = ({ threads, outputs }: Span): number => threads * outputs;

/** How many of a thread's lines lie side by side in shared memory. */
export function packOf({ operands }: Side, { outputs }: Span): number {
  return Math.min(outputs, ...operands.map((operand) => WIDE_BYTES / bytesOf([operand])));
}

/** The elements from one step to the next. Threads that store along the steps need some padding to miss each other's banks. */
export function pitchOf(side: Side, span: Span): number {
  return lengthOf(span) + (side.runsAlongSteps ? packOf(side, span) : 0);
}

/** Keeps each step's operands aligned for wide reads. */
export function recordLength(operands: number): number {
  return operands <= 2 ? operands : 4 * Math.ceil(operands / 4);
}

/** How often to write the code out: a power of two. */
function copiesOf(code: Body, most: number, budget: number): number {
  return Math.max(Math.min(most, 2 ** Math.floor(Math.log2(budget / sizeOf(code)))), 1);
}

/** The outputs of a thread, as rows and columns, largest first. */
const REGISTER_TILES = [
  [8, 8],
  [4, 8],
  [4, 4],
  [2, 4],
  [2, 2],
  [1, 2],
  [1, 1],
];
const DEPTHS = [8, 16, 32];
const PRODUCT_THREADS = 256;

function planProduct(
  fold: Fold,
  [height, width]: readonly number[],
  threads: number,
  { target }: PassContext,
): GroupPlan | undefined {
  const across = 2 ** Math.ceil(Math.log2(threads) / 2);
  const spans = [
    { threads: threads / across, outputs: height },
    { threads: across, outputs: width },
  ];
  const count = height * width;
  const copied = Math.max(
    sizeOf(fold.core),
    sizeOf([...fold.opening, ...fold.invariants]) / 2,
    sizeOf(fold.epilogue) / height / 4,
  );
  // The next step's operands are read while this one's are in use.
  const held = fold.sides.reduce(
    (sum, { operands }, at) => sum + 2 * spans[at].outputs * bytesOf(operands),
    count * bytesOf(fold.accumulators),
  );
  if (count > 1 && (held > REGISTER_BYTES || count * copied > CODE_BUDGET)) return undefined;
  // Every thread stages the same number of packs.
  const packs = fold.sides.map((side, at) => lengthOf(spans[at]) / packOf(side, spans[at]));
  const depth = DEPTHS.find(
    (each) => each <= threads && packs.every((number) => number <= threads && each * number >= threads),
  );
  const layerBytes = fold.sides.reduce((sum, side, at) => sum + pitchOf(side, spans[at]) * bytesOf(side.operands), 0);
  if (!depth || 2 * depth * layerBytes > target.sharedMemory) return undefined;
  const unrolled = target.optimizesLoops ? 1 : copiesOf(fold.core, depth, CODE_BUDGET / count);
  const residents = 2 * held > REGISTER_BYTES ? RESIDENT_THREADS / threads : undefined;
  return { rows: spans[0], columns: spans[1], depth, unrolled, residents };
}

/** The size of a group, if tiles can work with it. */
function groupSizeFor(wanted: number, { groupSize, target }: PassContext): number | undefined {
  const size = groupSize ?? Math.min(wanted, 2 ** Math.floor(Math.log2(target.groupSize)));
  return size >= WARP && size <= Math.min(PRODUCT_THREADS, target.groupSize) && Number.isInteger(Math.log2(size))
    ? size
    : undefined;
}

/** The largest that fits, and one with a quarter of the outputs in half the threads, for grids that it would not fill. */
export function productPlans(fold: Fold, context: PassContext): GroupPlan[] {
  function largest(most: number, wanted: number): GroupPlan[] {
    const threads = groupSizeFor(wanted, context);
    const tiles = threads ? REGISTER_TILES.filter(([height, width]) => height * width <= most) : [];
    return tiles.flatMap((tile) => planProduct(fold, tile, threads!, context) ?? []).slice(0, 1);
  }
  return largest(Infinity, PRODUCT_THREADS).flatMap((plan) => [
    plan,
    ...largest((plan.rows.outputs * plan.columns.outputs) / 4, PRODUCT_THREADS / 2),
  ]);
}

/** One warp for each of a multiprocessor's schedulers, so that a short grid still spreads well. */
const WALK_THREADS = 128;
const WALK_COPIES = 8;

export function walkPlan(fold: Fold, context: PassContext): WalkPlan | undefined {
  const { target } = context;
  const depth = groupSizeFor(WALK_THREADS, context);
  const { operands } = fold.sides[0];
  // Padding at most doubles a record.
  if (!depth || 4 * depth * bytesOf(operands) > target.sharedMemory) return undefined;
  const threads = fold.nest.dimensions.length > 1 ? [WARP, depth / WARP, 1] : [depth, 1, 1];
  return {
    threads,
    depth,
    residents: RESIDENT_THREADS / depth,
    unrolled: target.optimizesLoops ? 1 : copiesOf(fold.core, WALK_COPIES, CODE_BUDGET),
  };
}

const SQUARE_THREADS = 256;
const SQUARE_SIDE = 32;

export function squarePlan({ nest, loads }: Crossing, context: PassContext): SquarePlan | undefined {
  const threads = groupSizeFor(SQUARE_THREADS, context);
  const side = SQUARE_SIDE;
  if (!threads || side * (side + 1) * bytesOf(loads) > context.target.sharedMemory) return undefined;
  return { side, threads, isUnrolled: (side * side * sizeOf(nest.iteration)) / threads <= CODE_BUDGET };
}
