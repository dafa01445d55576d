// The ways in which a grid's iterations are dealt out on a GPU: for each, the launch's shape, which the host
// computes, and the loop by which a thread finds its own iterations along one axis.
import type { Builder } from '../../ir/builder.ts';
import type { Axis, Body, Launch, Value } from '../../ir/nodes.ts';
import { i32, int, numberOf, scalarTypeOf } from '../../ir/values.ts';
import { holdsAny } from '../../ir/walk.ts';
import type { Target } from '../target.ts';
import { strideThrough, USUAL_GROUP_SIZE } from './work-group.ts';

interface Grid {
  /** The iteration counts as the host's `int`s, fastest axis first. */
  readonly extents: readonly Value[];
  readonly iteration: Body;
  /** Whether the threads of a group combine their results, which pays only if each has many iterations. */
  readonly combines: boolean;
  readonly target: Target;
  /** The threads in a group, if the user has chosen. */
  readonly groupSize: number | undefined;
  /** Whether they must all lie along x. */
  readonly isFlat: boolean;
}

export interface Distribution {
  readonly groups: readonly Value[];
  readonly threads: readonly Value[];
  /** The threads in a group, where they combine their results. */
  readonly groupSize: number | undefined;
  readonly description: string;
  /** Runs `visit` for this thread's share of `0..count`. */
  iterate(b: Builder, axis: Axis, count: Value, visit: (index: Value) => void): void;
}

const WARP = 32;
/** Iterations without loops stream through memory, best in long stretches. Others gain more from a square's reuse. */
const STREAMING_WIDTH = 128;
const MAX_GROUPS = 2 ** 31 - 1;
/** Where the groups take turns, this keeps their stride far from overflowing 32 bits. */
const MAX_STRIDING_GROUPS = 2 ** 20;
const MAX_THREADS_ALONG_Z = 64;
/** Enough groups to fill a multiprocessor. More would only leave more results to combine. */
const COMBINING_GROUPS_PER_UNIT = 8;

/** The largest power of two up to the usual size that the target allows. */
export function usualGroupSize({ groupSize }: Target): number {
  return Math.min(USUAL_GROUP_SIZE, 2 ** Math.floor(Math.log2(groupSize)));
}

export function mostGroups({ groupCounts: limits }: Target, axis: number): number {
  return axis === 0 && limits[0] >= MAX_GROUPS ? MAX_GROUPS : Math.min(limits[axis], MAX_STRIDING_GROUPS);
}

/** At least one, and a number whatever the extent is. */
export function atLeastOne(b: Builder, extent: Value): Value {
  return b.select(b.op('lt', int(1), extent), b.op('min', extent, int(2 ** 53)), int(1));
}

/** The least power of two that covers the count, up to `limit`. */
export function powerOfTwo(b: Builder, count: Value, limit: Value): Value {
  const below = b.convert('u32', b.op('sub', b.op('min', count, limit), int(1)));
  const bits = b.op('sub', i32(32), b.convert('i32', b.op('clz', below)));
  return b.convert('int', b.op('shl', i32(1), bits));
}

/** The threads along the axes for a group of `size`. Neighbours lie along x, and a short axis leaves its share to the others. */
function groupShape(host: Builder, counts: readonly Value[], size: Value, width: number): Value[] {
  const share = (...taken: Value[]): Value => taken.reduce((rest, each) => host.op('divFloor', rest, each), size);
  const alongX = powerOfTwo(host, counts[0], host.op('min', size, int(width)));
  const alongY = powerOfTwo(host, counts[1], share(alongX));
  const alongZ = powerOfTwo(host, counts[2], host.op('min', share(alongX, alongY), int(MAX_THREADS_ALONG_Z)));
  return [share(alongY, alongZ), alongY, alongZ];
}

/** A size that the user chose keeps one shape, so that the device's compiler can make room for it. */
function fixedShape(size: number, dimensions: number): Value[] {
  const alongY = dimensions > 1 && size % WARP === 0 ? size / WARP : 1;
  return [size / alongY, alongY, 1].map(int);
}

/** As many groups as it takes to give each a `share` of the extents, as far as the target allows. */
function groupCounts(host: Builder, { extents, combines, target }: Grid, share: readonly Value[]): Value[] {
  let allowed: Value = int(combines ? COMBINING_GROUPS_PER_UNIT * target.computeUnits : Infinity);
  return share.map((each, axis) => {
    const wanted = host.op('divCeil', atLeastOne(host, extents[axis] ?? int(1)), each);
    const chosen = host.op('min', host.op('min', wanted, int(mostGroups(target, axis))), allowed);
    allowed = host.op('divFloor', allowed, chosen);
    return chosen;
  });
}

export function acrossThreads(host: Builder, grid: Grid): Distribution {
  const { extents, combines, target } = grid;
  const counts = [0, 1, 2].map((axis) => (extents[axis] ? atLeastOne(host, extents[axis]) : int(1)));
  const groupSize = grid.groupSize ?? usualGroupSize(target);
  // A short loop gets smaller groups, so that it still reaches every multiprocessor.
  const smallest = grid.groupSize ?? (combines || extents.length > 1 ? groupSize : Math.min(2 * WARP, groupSize));
  const size = host.select(
    host.op('lt', counts[0], int(4 * groupSize * target.computeUnits)),
    int(smallest),
    int(groupSize),
  );
  const threads = grid.groupSize
    ? fixedShape(groupSize, grid.isFlat ? 1 : extents.length)
    : extents.length > 1
      ? groupShape(host, counts, size, holdsAny(grid.iteration, 'for') ? WARP : STREAMING_WIDTH)
      : [size, int(1), int(1)];

  function iterate(b: Builder, axis: Axis, count: Value, visit: (index: Value) => void): void {
    const type = count.type === 'i32' ? 'u32' : 'u64';
    const ask = (query: 'thread' | 'group' | 'groupSize' | 'groupCount'): Value =>
      b.convert(type, b.ask(`${query}${axis}`, 'u32'));
    const first = b.op('add', b.op('mul', ask('group'), ask('groupSize')), ask('thread'));
    const stride = b.op('mul', ask('groupCount'), ask('groupSize'));
    if (axis > 0 || type === 'u64') return strideThrough(b, first, stride, count, visit);
    const end = b.convert(type, b.op('max', count, i32(0)));
    // Along x there may be groups enough for any 32-bit count.
    if (!combines && mostGroups(target, 0) === MAX_GROUPS)
      return b.if(b.op('lt', first, end), () => visit(b.convert('i32', first)));
    return strideThrough(b, first, stride, count, visit);
  }
  const description = combines
    ? `${COMBINING_GROUPS_PER_UNIT} groups of ${groupSize} threads for each multiprocessor`
    : `in groups of ${grid.groupSize ? '' : 'up to '}${groupSize} threads`;
  return { groups: groupCounts(host, grid, threads), threads, groupSize, description, iterate };
}

/** For a launch of `groups`, whose threads are already chosen. `isRationed` if it gets fewer groups than its guard counted on. */
export function acrossGroups(
  { shape, variant }: Launch,
  isRationed: boolean,
): (host: Builder, grid: Grid) => Distribution {
  const threads = shape.slice(3);
  const groupSize = numberOf(threads[0]);
  return (host, grid) => ({
    groups: groupCounts(host, grid, [1, 1, 1].map(int)),
    threads,
    groupSize,
    description: `${grid.combines ? `${COMBINING_GROUPS_PER_UNIT} groups for each multiprocessor` : 'a group for each iteration'}, of ${groupSize ?? `up to ${usualGroupSize(grid.target)}`} ${groupSize === 1 ? 'thread' : 'threads'}`,
    iterate(b, axis, count, visit): void {
      const group = b.ask(`group${axis}`, 'u32');
      if (variant !== 'fast' || grid.combines || isRationed)
        return strideThrough(b, group, b.ask(`groupCount${axis}`, 'u32'), count, visit);
      // The guard has seen to it that there are groups enough.
      const index = b.convert(scalarTypeOf(count), group);
      return b.if(b.op('lt', index, count), () => visit(index));
    },
  });
}
