// Rewrites a launch with a grid as the code of one task on a CPU.
import type { Builder } from '../../ir/builder.ts';
import type { For, Launch, Remark } from '../../ir/nodes.ts';
import { arrayName, int } from '../../ir/values.ts';
import { Accumulators } from '../reductions/accumulators.ts';
import { GroupResults } from '../reductions/grid-reductions.ts';
import type { Target } from '../target.ts';
import { workGroup } from '../threads/work-group.ts';
import { counted } from '../wording.ts';
import { planBins, TaskBins } from './bins.ts';
import { Planner } from './plan.ts';
import { divideIntoTasks, TASKS_PER_CORE, workOf } from './tasks.ts';
import { TaskWriter } from './writer.ts';

export function mapToCores(launch: Launch, grid: readonly For[], b: Builder, target: Target): void {
  const [top] = grid;
  const iteration = grid.flatMap(({ body }) => body.filter((statement) => !grid.includes(statement as For)));
  const planner = new Planner(launch.variant === 'fast' ? target.vectorBytes : undefined);
  const plan = planner.grid(grid, iteration);

  const extents = launch.extents.slice(0, grid.length).toReversed();
  const multiples = grid.toReversed().map((loop) => plan?.multiples.get(loop) ?? 1);
  const work = workOf(b, iteration, launch.body, plan !== undefined);
  const { counts, runs } = divideIntoTasks(b, extents, multiples, work, target.computeUnits);
  const taskWork = runs.reduce((product, run) => b.op('mul', product, run), work);
  const tallies = planBins(b, launch, taskWork);
  const results = new GroupResults(b, top.reductions, counts);
  const threads = [1, 1, 1].map(int);

  const writer = new TaskWriter(b, planner);
  const place = launch.body.indexOf(top);
  const body = b.body(() => {
    writer.bins = new TaskBins(b, tallies);
    writer.inline(launch.body.slice(0, place));
    const totals = new Accumulators(writer, top.reductions);
    writer.open(top);
    b.labelled('block', () => writer.walk(grid, runs, iteration, plan));
    writer.bins.flush();
    const epilogue = (): void => writer.inline(launch.body.slice(place + 1));
    if (top.reductions.length > 0) results.postAndGather(totals, workGroup(b, threads, 1, 1), epilogue);
  });

  const remarks: Remark[] = [
    { kind: 'grid', text: `${counted(grid.length, 'dimension')}, up to ${TASKS_PER_CORE} tasks for each core` },
    ...launch.remarks,
    ...planner.remarks,
    ...[...tallies.keys()].map((array): Remark => ({
      kind: 'applied',
      text: `counts into bins of each task's own for \`${arrayName(array)}\``,
    })),
  ];
  b.position = launch.position;
  b.add<Launch>({ ...launch, body, shape: [...counts, ...threads], remarks });
}
