// Decides whether a team of threads can take an iteration's loops between them, and how.
import type { Body, For, Launch, Local, Reduction, Statement, Value } from '../../ir/nodes.ts';
import {
  carriedBy,
  changesIn,
  constantRounds,
  contains,
  definedIn,
  exitsOf,
  findAll,
  leavesOf,
} from '../../ir/walk.ts';
import { gridLoops } from '../variants/nests.ts';
import { Stage } from './stage.ts';
import { gainAlong, independentSteps, unorderedFolds } from './walks.ts';

/** A shorter loop is best left to one thread, whose cache then holds the row. */
export const SHORTEST_ROW = 64;

export interface TeamLoop {
  readonly loop: For;
  /** The host's integers that keep its rounds apart in memory, unless one is zero. */
  readonly steps: readonly Value[];
  /** Where the loop folds in order. Otherwise each thread takes whole rounds, and the team combines `reductions`. */
  readonly stage: Stage | undefined;
  readonly reductions: readonly Reduction[];
}

export interface TeamPlan {
  readonly loops: readonly TeamLoop[];
  /** Neighbouring iterations read neighbouring elements, as down the columns of a matrix. A team then only adds threads. */
  readonly interleaved: boolean;
}

function isLong(statement: Statement): boolean {
  return statement.kind === 'loop' || (statement.kind === 'for' && !constantRounds(statement, SHORTEST_ROW - 1));
}

export function accumulatorsOf(reductions: readonly Reduction[]): Set<Local> {
  return new Set(reductions.flatMap(({ accumulator }) => accumulator));
}

/** A string says why not. */
function planLoop(loop: Statement, launch: Launch): TeamLoop | string {
  if (loop.kind !== 'for') return 'a loop stands under a condition, or is not counted';
  const [inside, indices] = [definedIn(launch.body), gridLoops(launch.body).map(({ index }): Value => index)];
  const isForeseen = (value: Value): boolean =>
    leavesOf(value).every((leaf) => !inside.has(leaf) || indices.includes(leaf));
  if (!isForeseen(loop.start) || !isForeseen(loop.end)) return 'the range of a loop is not known ahead';
  if (loop.index.type !== 'i32') return 'a loop may count past 2^31';
  if (exitsOf(loop.body).size > 0) return 'a loop may end early';
  const steps = independentSteps(loop);
  if (!steps) return 'the rounds of a loop may meet in memory';
  const ofGrid = accumulatorsOf(gridLoops(launch.body)[0].reductions);
  const reductions = unorderedFolds(loop).filter(({ accumulator }) => !ofGrid.has(accumulator[0]));
  const carried = carriedBy(loop.body);
  if (carried.every((local) => ofGrid.has(local) || accumulatorsOf(reductions).has(local)))
    return { loop, steps, stage: undefined, reductions };

  const changes = changesIn(launch.body);
  const stage = new Stage(loop, changes);
  // Each thread of the team makes the whole fold for itself.
  const isUnrepeatable = (statement: Statement): boolean =>
    statement.kind === 'check' ||
    isLong(statement) ||
    ('array' in statement && changes(statement.array)) ||
    (statement.kind === 'set' && ofGrid.has(statement.local));
  if (contains(stage.fold, isUnrepeatable) || stage.bytes === Infinity)
    return 'a loop does more with its running result than fold terms into it';
  return { loop, steps, stage, reductions: [] };
}

/** Undefined where a team would gain nothing. */
export function planTeam(launch: Launch, rows: For): TeamPlan | string | undefined {
  const loops = findAll(rows.body, 'for').filter(isLong);
  const gainOf = (code: (loop: For) => Body): number =>
    loops.reduce((sum, loop) => sum + gainAlong(code(loop), loop, rows), 0);
  const gain = gainOf(({ body }) => body);
  const interleaved = gain < 0;
  const isPromised = loops.some((loop) => loop.promised && rows.body.includes(loop));
  // A grid of more dimensions seldom lacks threads.
  if (interleaved ? gridLoops(launch.body).length > 1 : gain === 0 && !isPromised) return undefined;

  const plans = rows.body.filter((each) => contains([each], isLong)).map((loop) => planLoop(loop, launch));
  const refusal = plans.find((plan) => typeof plan === 'string');
  if (refusal) return interleaved ? undefined : refusal;
  const team = plans as TeamLoop[];
  const spread = (loop: For): Body => team.find((plan) => plan.loop === loop)?.stage?.terms ?? loop.body;
  if (Math.sign(gainOf(spread)) === Math.sign(gain)) return { loops: team, interleaved };
  return interleaved ? undefined : 'the loads of a loop depend on its running result';
}
