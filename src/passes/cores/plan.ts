// Chooses the axis of a grid whose iterations become lanes, and the order of a task's loops.
import { LaneShapes } from '../../analysis/lanes.ts';
import type { Body, For, Local, Remark } from '../../ir/nodes.ts';
import { type LanePlan, planLanes, type Refusal } from '../lanes/plan.ts';
import { rowsOf, STRIP } from '../lanes/rows.ts';

export interface GridPlan extends LanePlan {
  readonly loop: For;
  /** The grid's loops, outermost first. */
  readonly order: readonly For[];
  /** Of what a task's run along a loop should be a multiple. */
  readonly multiples: ReadonlyMap<For, number>;
}

/** Where the lanes' accesses lie far apart but step through memory along another axis, that one goes innermost. */
function planAxis(
  loop: For,
  grid: readonly For[],
  iteration: Body,
  accumulators: ReadonlySet<Local>,
  vectorBytes: number,
): GridPlan | Refusal {
  const shapes = new LaneShapes(loop.index, iteration);
  const inner = grid.findLast((other) => other !== loop && rowsOf({ ...other, body: iteration }, shapes).length > 0);
  const plan = planLanes(
    loop,
    inner ? [{ ...inner, body: iteration }] : iteration,
    accumulators,
    vectorBytes,
    inner !== undefined,
  );
  if (typeof plan === 'string') return plan;
  const multiples = new Map([[loop, plan.width]]);
  if (!inner) return { ...plan, loop, order: grid, multiples };
  return {
    ...plan,
    loop,
    order: [...grid.filter((other) => other !== inner), inner],
    multiples: multiples.set(inner, STRIP),
  };
}

/** Takes the fastest axis that gains, or remarks on why the fastest of all does not. */
export function planGrid(
  grid: readonly For[],
  iteration: Body,
  vectorBytes: number,
  remarks: Remark[],
): GridPlan | undefined {
  const accumulators = new Set(grid[0].reductions.flatMap(({ accumulator }) => accumulator));
  let refusal: Refusal | undefined;
  for (const loop of grid.toReversed()) {
    const plan = planAxis(loop, grid, iteration, accumulators, vectorBytes);
    if (typeof plan !== 'string') return (remarks.push(...plan.remarks), plan);
    refusal ??= plan;
  }
  remarks.push({ kind: 'missed', text: `runs one iteration at a time, because ${refusal}` });
  return undefined;
}
