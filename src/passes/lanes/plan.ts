// Decides whether the iterations of a parallel loop become lanes, and how many at a time.
import { LaneShapes } from '../../analysis/lanes.ts';
import type { For, Remark } from '../../ir/nodes.ts';
import { arrayName, numberOf, same } from '../../ir/values.ts';
import { accessesIn, arraysIn, contains, definedIn, findAll, holdsAny, localsIn, privateBytes } from '../../ir/walk.ts';
import { Costs, sizeOf } from './costs.ts';
import { keepLowBits } from './low-bits.ts';
import { isLaneLoop } from './vectorize.ts';

/** Lanes must promise to cut the cost to this share, since the estimate is rough and they make more code. */
const WORTHWHILE = 0.8;
/** The C compiler's time grows faster than the code. */
const MAX_STATEMENTS = 1200;
/** Short code gets two registers of lanes, so that one's instructions fill the other's waits. */
const DOUBLED_STATEMENTS = 300;
/** All the lanes' own arrays should stay in the nearest cache. */
const MAX_OWN_BYTES = 32 * 1024;
const FEWEST_LANES = 4;

export interface LanePlan {
  readonly width: number;
  /** Of one iteration. */
  readonly cost: number;
  readonly remarks: readonly Remark[];
}

/** Completes "has no vector lanes, because ...". */
export type Refusal = string;

export const LEFT_TO_COMPILER: Refusal = "the C compiler's own vectors suit its narrow or interleaved elements better";

function obstacleIn({ body, reusesArray }: For): Refusal | undefined {
  if (contains(body, isLaneLoop)) return 'its iterations have lanes of their own';
  // A lane that waits for another, as for a lock, would wait for ever.
  if (findAll(body, 'loop').some((loop) => holdsAny(loop.body, 'atomic')))
    return 'it repeats an atomic operation until that succeeds';
  if (reusesArray || arraysIn(body, 'shared').length > 0) return 'it makes a shared array';
  if ([...localsIn(body, 'declare')].some(({ type }) => type === 'array')) return 'it chooses between arrays';
  return sizeOf(body) > MAX_STATEMENTS ? 'its code is too long' : undefined;
}

function remarksOn({ position }: For, width: number, { alongRows }: Costs): Remark[] {
  const arrays = [...new Set([...alongRows].map(({ array }) => `\`${arrayName(array)}\``))];
  const texts = [`runs ${width} iterations at a time as vector lanes`];
  if (arrays.length > 0)
    texts.push(`transposes blocks of ${arrays.join(' and ')}, so that the lanes use whole cache lines`);
  return texts.map((text) => ({ kind: 'applied', text, position }));
}

/**
 * Within one iteration of the grid a shared update is a plain load and store, since no other thread could come between
 * them. Another lane could, unless each has an element of its own at the time.
 */
function mayLoseUpdates({ index, body }: For): boolean {
  const shapes = new LaneShapes(index, body);
  const own = definedIn(body);
  const accesses = accessesIn(body).filter(({ array }) => !own.has(array));
  return accesses.some((store, place) => {
    const before = accesses.slice(0, place).filter(({ array }) => array === store.array);
    const load = before.findLastIndex((each) => each.kind === 'load' && same(each.index, store.index));
    if (store.kind !== 'store' || load < 0) return false;
    return shapes.strideOf(store.index) !== 1 || before.slice(load).some(({ kind }) => kind !== 'load');
  });
}

/** For a parallel loop that runs within one iteration of the grid. */
export function planInnerLanes(loop: For, vectorBytes: number): LanePlan | Refusal {
  return mayLoseUpdates(loop) ? 'its iterations may update the same elements' : planLanes(loop, vectorBytes);
}

/** What a round of an inner loop costs if it gets lanes of its own, from these passes or from the C compiler. */
function costAsVectors(loop: For, vectorBytes: number): number | undefined {
  const plan = loop.promised ? planInnerLanes(loop, vectorBytes) : undefined;
  if (typeof plan === 'object') return plan.cost;
  const costs = new Costs(loop, vectorBytes);
  return costs.isSimple || costs.suitsCompiler ? costs.inLanes : undefined;
}

/** The lanes of a transposition should fill a cache line. */
export function planLanes(loop: For, vectorBytes: number, isTransposition: boolean = false): LanePlan | Refusal {
  const { body } = loop;
  if (loop.index.type !== 'i32') return 'its index needs more than 32 bits';
  const obstacle = obstacleIn(loop);
  if (obstacle) return obstacle;
  const costs = new Costs(keepLowBits(loop), vectorBytes);
  if (costs.suitsCompiler) return LEFT_TO_COMPILER;
  const scalar = costs.asScalar((inner) => costAsVectors(inner, vectorBytes));
  const cost = costs.inLanes;
  if (cost > WORTHWHILE * scalar)
    return 'its neighbouring iterations differ too much in what they touch or do for lanes to gain';

  const register = vectorBytes / costs.usualBytes;
  // Each row is a stream from memory, and a processor follows only so many.
  const streams = costs.alongRows.size > 0 && !isTransposition;
  const count = numberOf(loop.end) ?? Infinity;
  const wanted = sizeOf(body) <= DOUBLED_STATEMENTS && !streams && !costs.hasDetours ? 2 * register : register;
  const width = Math.min(Math.max(wanted, FEWEST_LANES), 2 ** Math.floor(Math.log2(count)));
  if (!(width >= FEWEST_LANES)) return 'it has too few iterations';
  return width * privateBytes(body) > MAX_OWN_BYTES
    ? 'each iteration makes large arrays'
    : { width, cost, remarks: remarksOn(loop, width, costs) };
}
