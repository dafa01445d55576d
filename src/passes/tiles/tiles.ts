// Gives a launch tiled forms where its iterations have operands in common, or read across their writes.
// The host chooses among them by the extents, and keeps the launch as it was for sizes that no tile suits.
import type { Builder } from '../../ir/builder.ts';
import type { Launch, Program, Remark } from '../../ir/nodes.ts';
import { findAll } from '../../ir/walk.ts';
import { eliminateDeadCode } from '../dead-code.ts';
import { type PassContext, replaceLaunches } from '../pass.ts';
import { findTallies } from '../threads/bins.ts';
import { writePrecheck } from './checks.ts';
import { findProduct, findWalk } from './fold.ts';
import { crossingForms, type Form, productForms, type Tiling, walkForms } from './forms.ts';
import { type Nest, nestOf } from './nest.ts';
import { taskForms } from './task-plans.ts';
import { findCrossing } from './transposes.ts';
import { viewsOf } from './views.ts';

/** What keeps any tile from paying. */
function obstacleIn(launch: Launch, { reduces, iteration }: Nest, { target }: PassContext): string | undefined {
  if (reduces) return 'the grid has a reduction';
  if (findTallies(launch).size > 0) return 'it counts into bins';
  if (findAll(iteration, 'allocate').some(({ space }) => space !== 'constant')) return 'an iteration makes arrays';
  const emulates = !target.f64 && findAll(iteration, 'operation').some(({ type }) => type === 'f64');
  return emulates ? 'the device has to emulate f64' : undefined;
}

/** How to tile the nest, or what was missed and why. */
function chooseTiling(
  b: Builder,
  launch: Launch,
  nest: Nest,
  context: PassContext,
): (Tiling & { nest: Nest }) | string | undefined {
  let missed: string | undefined;
  function attempt<T extends object>(
    what: string,
    found: T | string | undefined,
    tile: (b: Builder, found: T, context: PassContext) => Tiling | undefined,
  ): Tiling | undefined {
    if (!found) return undefined;
    const reason = obstacleIn(launch, nest, context) ?? (typeof found === 'string' ? found : undefined);
    const tiling = reason ? undefined : tile(b, found as T, context);
    if (!tiling) missed ??= `${what}, because ${reason ?? 'no tile fits the size of a group and its memory'}`;
    return tiling;
  }
  const isGpu = context.target.distribution === 'grid';
  for (const view of viewsOf(b, nest)) {
    const tiling =
      attempt('a fold is not tiled', findProduct(view), isGpu ? productForms : taskForms) ??
      attempt('a read across the writes is not tiled', isGpu ? findCrossing(view) : undefined, crossingForms);
    if (tiling) return { ...tiling, nest: view };
  }
  const walk = attempt('what all threads read in a loop is not staged', isGpu ? findWalk(nest) : undefined, walkForms);
  return walk ? { ...walk, nest } : missed;
}

function withRemark(launch: Launch, remark: Remark): Launch {
  return { ...launch, remarks: [...launch.remarks, remark] };
}

function writeForms(b: Builder, launch: Launch, [form, ...others]: readonly Form[]): void {
  function write(): void {
    const body = eliminateDeadCode(form.write());
    const remarks: Remark[] = [
      { kind: 'grid', text: form.grid },
      ...launch.remarks,
      { kind: 'applied', text: form.applied },
    ];
    b.add<Launch>({ ...launch, body, shape: form.shape, residents: form.residents, remarks });
  }
  if (others.length === 0) write();
  else b.if(form.suits, write, () => writeForms(b, launch, others));
}

export function tileLoops(program: Program, context: PassContext): Program {
  return replaceLaunches(program, (launch, b) => {
    const nest = nestOf(launch);
    const tiling = nest && chooseTiling(b, launch, nest, context);
    if (typeof tiling !== 'object')
      return void b.add(tiling ? withRemark(launch, { kind: 'missed', text: tiling }) : launch);
    const { forms, prechecks, needs } = tiling;
    // A loop that ran in order may have become a dimension.
    const serial = new Set(findAll(tiling.nest.iteration, 'for').map(({ position }) => position));
    const remarks = launch.remarks.filter(({ kind, position }) => kind !== 'missed' || serial.has(position));
    return b.if(
      b.anyOf(forms.map(({ suits }) => suits)),
      () => {
        for (const precheck of prechecks) writePrecheck(b, launch, precheck);
        writeForms(b, { ...launch, remarks }, forms);
      },
      () => b.add(withRemark(launch, { kind: 'missed', text: `tiles are not used at this size: they need ${needs}` })),
    );
  });
}
