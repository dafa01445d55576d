// How many threads a group and a team have.
import type { Builder } from '../../ir/builder.ts';
import type { For, Launch, Value } from '../../ir/nodes.ts';
import { recompute } from '../../ir/rewriter.ts';
import { i32, int } from '../../ir/values.ts';
import { definedIn } from '../../ir/walk.ts';
import { BUDGET, weightOf } from '../loops/lockstep.ts';
import type { Target } from '../target.ts';
import { powerOfTwo, usualGroupSize } from '../threads/distribution.ts';
import { gridLoops } from '../variants/nests.ts';
import { THREADS_PER_UNIT } from './row-writer.ts';
import { SHORTEST_ROW, type TeamLoop, type TeamPlan } from './team-plan.ts';

/** So many threads read one sector of memory. */
export const SMALLEST_TEAM = 8;
/** Keeps the terms of neighbouring teams in different banks. */
export const PADDING = 8;
/** Interleaved teams pay if the device could hold so many times the iterations. */
const UNDERFILLED = 4;
const MOST_ROUNDS = 16;
const STAGE_BYTES = 24 * 1024;

export interface Shape {
  readonly groupSize: number;
  /** How many rounds of a loop a thread takes at a time. */
  readonly rounds: number;
  /** The threads among which it may shuffle. */
  readonly lanes: number;
  readonly interleaved: boolean;
}

export function slotsFor({ groupSize, rounds }: Shape): number {
  return groupSize * rounds + (groupSize / SMALLEST_TEAM) * PADDING;
}

/** Undefined if the device has no room. */
export function chooseShape({ loops, interleaved }: TeamPlan, target: Target): Shape | undefined {
  const bytes = loops.reduce((sum, { stage }) => sum + (stage?.bytes ?? 0), 0);
  const weight = Math.max(...loops.map(({ loop }) => weightOf(loop.body)));
  // Small groups that fold in order take turns at memory. In large ones, few rows are under way, so each is still in
  // the cache when it is read again.
  const scale = interleaved ? 1 : loops.some(({ stage }) => stage) ? 1 / 4 : loops.length > 1 ? 2 : 1;
  const wanted = Math.max(usualGroupSize(target) * scale, target.subgroupSize, SMALLEST_TEAM);
  const groupSize = Math.min(wanted, 2 ** Math.floor(Math.log2(target.groupSize)));
  const lanes = target.subgroupSize <= groupSize ? target.subgroupSize : 1;
  if (groupSize < SMALLEST_TEAM * (interleaved ? SMALLEST_TEAM : 1)) return undefined;
  for (let rounds = MOST_ROUNDS; rounds >= 1; rounds /= 2) {
    const shape = { groupSize, rounds, lanes, interleaved };
    const fits = slotsFor(shape) * bytes <= Math.min(STAGE_BYTES, target.sharedMemory / 2);
    if (fits && (rounds === 1 || rounds * weight <= BUDGET)) return shape;
  }
  return undefined;
}

/** The host's `int` for the length of the loop in the middle of the grid. */
function typicalLength(host: Builder, launch: Launch, { start, end }: For): Value {
  const inside = definedIn(launch.body);
  const indices: Value[] = gridLoops(launch.body).map(({ index }) => index);
  const inMiddle = (index: Value): Value =>
    host.op('shr', host.convert('i32', launch.extents[indices.indexOf(index)]), i32(1));
  const onHost = (bound: Value): Value =>
    recompute(host, bound, (part) => (indices.includes(part) ? inMiddle(part) : inside.has(part) ? undefined : part));
  return host.op('sub', host.convert('int', onHost(end)), host.convert('int', onHost(start)));
}

/** The host's values: whether the rows suit such teams, and the logarithm of a team's size. */
export interface TeamSize {
  readonly suits: Value;
  readonly bits: Value;
}

function logarithm(host: Builder, size: Value): Value {
  return host.op('sub', int(31), host.convert('int', host.op('clz', host.convert('u32', size))));
}

/** For teams that take a whole row at once. The host knows the loop's range. */
export function sizeKeepingTeams(
  host: Builder,
  launch: Launch,
  loop: For,
  groupSize: number,
  rounds: number,
): TeamSize {
  const length = typicalLength(host, launch, loop);
  const needed = host.op('max', host.op('divCeil', length, int(rounds)), int(SMALLEST_TEAM));
  return {
    suits: host.op('and', host.op('le', int(SHORTEST_ROW), length), host.op('le', needed, int(groupSize))),
    bits: logarithm(host, powerOfTwo(host, needed, int(groupSize))),
  };
}

export function sizeTeams(
  host: Builder,
  launch: Launch,
  loops: readonly TeamLoop[],
  { groupSize, rounds, interleaved }: Shape,
  { computeUnits }: Target,
): TeamSize {
  const longest = loops.reduce(
    (most, { loop }) => host.op('max', most, typicalLength(host, launch, loop)),
    int(0) as Value,
  );
  const extents = gridLoops(launch.body).map((_, axis) => host.op('max', launch.extents[axis], int(1)));
  const rows = extents.reduce((product, extent) => host.op('mul', product, extent));
  const busy = host.op('divFloor', longest, int(rounds));
  // Each thread of a team repeats a fold in order, so such a team is only as large as it takes to fill the device.
  const filling = host.op(
    'max',
    host.op('divFloor', int(THREADS_PER_UNIT * computeUnits), rows),
    host.op('divFloor', int(groupSize), extents.at(-1)!),
  );
  const most = host.op(
    'max',
    interleaved || loops.some(({ stage }) => stage) ? host.op('min', busy, filling) : busy,
    int(SMALLEST_TEAM),
  );
  // Interleaved teams leave a group enough rows to read whole sectors.
  const largest = interleaved ? groupSize / SMALLEST_TEAM : groupSize;
  const size = powerOfTwo(host, host.op('add', host.op('divFloor', most, int(2)), int(1)), int(largest));
  return {
    suits: interleaved
      ? host.op('and', host.op('le', int(SMALLEST_TEAM), busy), host.op('le', int(UNDERFILLED), filling))
      : host.op('le', int(SHORTEST_ROW), longest),
    bits: logarithm(host, size),
  };
}
