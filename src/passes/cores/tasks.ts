// Divides a grid into tasks, each with one run along every axis, which the cores take as they come free.
import type { Builder } from '../../ir/builder.ts';
import type { Body, Statement, Value } from '../../ir/nodes.ts';
import { int, match, numberOf } from '../../ir/values.ts';
import { bodiesOf, definedIn } from '../../ir/walk.ts';
import { atLeastOne } from '../threads/distribution.ts';

/** Work below this many statements is not worth handing to another core. */
const TASK_GRAIN = 32_768;
/** Many more tasks than cores even out iterations of unequal cost. */
export const TASKS_PER_CORE = 16;
/** The guess at how often a loop runs whose length the host does not know. */
const TYPICAL_ROUNDS = 4096;
/** How much quicker lanes commonly make a loop. */
const LANE_GAIN = 4;

interface Tasks {
  /** Along x, y and z. */
  readonly counts: readonly Value[];
  /** The iterations in a task's run along each axis. */
  readonly runs: readonly Value[];
}

/** The statements that an iteration runs, as far as the host can tell. */
export function workOf(host: Builder, iteration: Body, launch: Body, inLanes: boolean): Value {
  const inside = definedIn(launch);
  function known(value: Value): Value | undefined {
    if (numberOf(value) !== undefined) return int(Math.trunc(numberOf(value)!));
    if (!inside.has(value)) return value.type === 'int' ? value : undefined;
    const source = match(value, 'convert')?.args[0];
    return source && known(source);
  }
  function roundsOf(statement: Statement): Value {
    if (statement.kind !== 'for') return int(statement.kind === 'loop' ? TYPICAL_ROUNDS : 1);
    const [start, end] = [known(statement.start), known(statement.end)];
    return start && end
      ? host.op('min', atLeastOne(host, host.op('sub', end, start)), int(TASK_GRAIN))
      : int(TYPICAL_ROUNDS);
  }
  const costOf = (body: Body): Value =>
    body
      .filter((statement) => bodiesOf(statement).length > 0)
      .reduce<Value>(
        (sum, statement) =>
          host.op('add', sum, host.op('mul', roundsOf(statement), costOf(bodiesOf(statement).flat()))),
        int(body.length + 1),
      );
  return host.op('min', host.op('divCeil', costOf(iteration), int(inLanes ? LANE_GAIN : 1)), int(TASK_GRAIN));
}

/** `extents` are the host's, fastest axis first. Along each axis, a run keeps to `multiples` unless that idles too many cores. */
export function divideIntoTasks(
  host: Builder,
  extents: readonly Value[],
  multiples: readonly number[],
  work: Value,
  cores: number,
): Tasks {
  const lengths = extents.map((extent) => atLeastOne(host, extent));
  const total = lengths.reduce((product, length) => host.op('mul', product, length), work);
  let wanted = host.op('min', host.op('divCeil', total, int(TASK_GRAIN)), int(cores > 1 ? TASKS_PER_CORE * cores : 1));
  const counts: Value[] = [int(1), int(1), int(1)];
  const runs: Value[] = [];
  // The outer axes are split first, which leaves each task long runs through memory.
  for (let axis = lengths.length - 1; axis >= 0; axis--) {
    const even = host.op('divCeil', lengths[axis], wanted);
    const whole = host.op('mul', host.op('divCeil', even, int(multiples[axis])), int(multiples[axis]));
    const isEnough = host.op('le', int(multiples[axis] * Math.ceil(cores / LANE_GAIN)), lengths[axis]);
    runs[axis] = host.select(isEnough, whole, even);
    counts[axis] = host.op('divCeil', lengths[axis], runs[axis]);
    wanted = host.op('max', host.op('divFloor', wanted, counts[axis]), int(1));
  }
  return { counts, runs };
}
