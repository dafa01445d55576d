// Where each iteration walks along a row of its own, neighbouring threads read memory far apart, and a few long rows
// leave a GPU idle. This lets the threads of a group work on the rows together.
import type { Builder } from '../../ir/builder.ts';
import type { Launch, Program } from '../../ir/nodes.ts';
import { arraysIn } from '../../ir/walk.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { freeGrid } from '../variants/nests.ts';
import { writeRagged } from './ragged.ts';
import { planTeam } from './team-plan.ts';
import { writeTeams } from './teams.ts';

/** Gives the reason if it appends nothing, which is empty where nothing was to be gained. */
function writeRows(b: Builder, launch: Launch, { target, groupSize }: PassContext): string | undefined {
  const rows = freeGrid(launch)?.at(-1);
  if (!rows) return '';
  const hasArrays = arraysIn(rows.body, 'private').length > 0;
  const obstacle = groupSize ? '`groupSize` is given' : hasArrays ? 'an iteration makes arrays' : undefined;
  if (!obstacle && writeRagged(b, launch, target)) return undefined;
  const plan = planTeam(launch, rows);
  if (typeof plan !== 'object') return plan ?? '';
  return obstacle ?? (writeTeams(b, launch, plan, target) ? undefined : 'its terms do not fit shared memory');
}

export function shareRows(program: Program, context: PassContext): Program {
  if (context.target.distribution !== 'grid') return program;
  return replaceLaunches(program, (launch, b) => {
    const reason = writeRows(b, launch, context);
    if (reason === undefined) return;
    const missed = { kind: 'missed', text: `one thread walks each row alone, because ${reason}` } as const;
    b.add<Launch>({ ...launch, remarks: [...launch.remarks, ...(reason ? [missed] : [])] });
  });
}
