// Deals a grid's iterations out to the cores of a CPU, as tasks that each take one run along every axis.
import type { Builder } from '../ir/builder.ts';
import type { Axis, Value } from '../ir/nodes.ts';
import type { ScalarType } from '../ir/types.ts';
import { int, scalarTypeOf } from '../ir/values.ts';
import { atLeastOne, costOf, type Distribution, type Grid } from './distribution.ts';

/** Work below this many statements is not worth handing to another core. */
const TASK_GRAIN = 32_768;
/** Many more tasks than cores even out iterations of unequal cost. */
const TASKS_PER_CORE = 16;

export function acrossCores(host: Builder, { extents, iteration, target }: Grid): Distribution {
  const { computeUnits } = target;
  const counts = extents.map((extent) => atLeastOne(host, extent));
  const work = counts.reduce(
    (product, count) => host.op('mul', product, count),
    int(Math.min(costOf(iteration) + 1, TASK_GRAIN)),
  );
  let wanted = host.op(
    'min',
    host.op('divCeil', work, int(TASK_GRAIN)),
    int(computeUnits > 1 ? TASKS_PER_CORE * computeUnits : 1),
  );
  const groups: Value[] = [int(1), int(1), int(1)];
  const runs: Value[] = [];
  // The outer axes are split first, which leaves each task long runs through memory.
  for (let axis = counts.length - 1; axis >= 0; axis--) {
    runs[axis] = host.op('divCeil', counts[axis], wanted);
    groups[axis] = host.op('divCeil', counts[axis], runs[axis]);
    wanted = host.op('max', host.op('divFloor', wanted, groups[axis]), int(1));
  }

  function iterate(b: Builder, axis: Axis, count: Value, visit: (index: Value) => void): void {
    const run = b.convert('i64', runs[axis]);
    const first = b.op('mul', b.convert('i64', b.ask(`group${axis}`, 'u32')), run);
    const end = b.op('min', b.op('add', first, run), b.convert('i64', count));
    const type: ScalarType = scalarTypeOf(count);
    b.for(b.convert(type, first), b.convert(type, end), visit);
  }
  return {
    groups,
    threads: [int(1), int(1), int(1)],
    groupSize: 1,
    description: `up to ${TASKS_PER_CORE} tasks for each core`,
    iterate,
  };
}
