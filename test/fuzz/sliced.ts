// Runs a generated program as a plan's task, split between two openings of one device, and in batches where it can be.
import { type Device, TaskGraph } from '../../src/index.ts';
import { masked } from '../support/masked.ts';

/** The arrays that programs index by data are no larger. */
const BATCH = 8192;

const twins = new Map<Device, Device>();

export function slicedCall(compiled, device: Device, args: unknown[]): unknown {
  if (!twins.has(device)) twins.set(device, masked(device, {}));
  const arrays = args.filter(ArrayBuffer.isView);
  const graph = new TaskGraph()
    .transferToDevice('every', ...arrays)
    .task('task', compiled, ...args)
    .transferToHost('every', ...arrays);
  const originals = arrays.map((array) => array.slice());
  function run(batch: number | undefined): unknown {
    using plan = graph.plan({ devices: { task: [device, twins.get(device)] }, batch });
    return plan.execute().values.task;
  }
  try {
    return run(BATCH);
  } catch (error) {
    if (!/cannot run in batches/.test(error.message)) throw error;
    arrays.forEach((array, at) => array.set(originals[at]));
    return run(undefined);
  }
}
