// Chooses the loops of a launch whose iterations become lanes, and the order of a task's loops.
import { LaneShapes } from '../../analysis/lanes.ts';
import type { Body, For, Local, Remark } from '../../ir/nodes.ts';
import { carriedBy, findAll } from '../../ir/walk.ts';
import { type LanePlan, LEFT_TO_COMPILER, planInnerLanes, planLanes, type Refusal } from '../lanes/plan.ts';
import { rowsOf, STRIP } from '../lanes/rows.ts';

export interface GridPlan extends LanePlan {
  readonly loop: For;
  /** The grid's loops, outermost first. */
  readonly order: readonly For[];
  /** Of what a task's run along a loop should be a multiple. */
  readonly multiples: ReadonlyMap<For, number>;
}

/** Where the lanes' accesses lie far apart but step through memory along another axis, that one goes innermost. */
function planAxis(loop: For, grid: readonly For[], iteration: Body, vectorBytes: number): GridPlan | Refusal {
  const shapes = new LaneShapes(loop.index, iteration);
  const inner = grid.findLast((other) => other !== loop && rowsOf({ ...other, body: iteration }, shapes).length > 0);
  const plan = planLanes(
    inner ? { ...loop, body: [{ ...inner, body: iteration }] } : { ...loop, body: iteration },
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

export class Planner {
  readonly #outcomes = new Map<For, LanePlan | Refusal>();

  /** Without `vectorBytes` it plans no lanes. */
  constructor(readonly vectorBytes: number | undefined) {}

  /** A loop has missed nothing if one inside it has lanes. */
  get remarks(): Remark[] {
    return [...this.#outcomes].flatMap(([{ body, position }, outcome]): readonly Remark[] => {
      if (typeof outcome !== 'string') return outcome.remarks;
      if (findAll(body, 'for').some((inner) => inner.inLanes || typeof this.#outcomes.get(inner) === 'object'))
        return [];
      return [{ kind: 'missed', text: `has no vector lanes, because ${outcome}`, position }];
    });
  }

  /** Takes the fastest axis that gains. */
  grid(grid: readonly For[], iteration: Body): GridPlan | undefined {
    if (!this.vectorBytes) return undefined;
    const fastest = grid.at(-1)!;
    for (const loop of grid.toReversed()) {
      const plan = planAxis(loop, grid, iteration, this.vectorBytes);
      if (typeof plan !== 'string' || loop === fastest) this.#outcomes.set(fastest, plan);
      if (typeof plan !== 'string') return plan;
      if (plan === LEFT_TO_COMPILER) break;
    }
    return undefined;
  }

  /** For a parallel loop within an iteration, which may fold into these accumulators. */
  inner(loop: For, accumulators: readonly Local[]): LanePlan | undefined {
    if (!this.vectorBytes) return undefined;
    const carries = carriedBy(loop.body).some((local) => !accumulators.includes(local));
    const outcome = carries ? 'its iterations update one element' : planInnerLanes(loop, this.vectorBytes);
    this.#outcomes.set(loop, outcome);
    return typeof outcome === 'string' ? undefined : outcome;
  }
}
