// What task graphs cost: for each task, for arrays larger than a limit, for the event loop, and over time.

import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { type Device, type ExecutionPlan, kernel, parallel, TaskGraph, toDevice } from 'derecho';
import { medianTimes } from './measure.ts';
import type { GraphFigures } from './results.ts';

export const TASKS = 20;
export const EXECUTIONS = 1_000_000;
const SMALL = 1024;
/** The elements of each of saxpy's two arrays, and the memory limit. */
const STREAMED = { gpu: [2 ** 30, 2 ** 30], cpu: [2 ** 26, 2 ** 26] };
const LONG_KERNEL_MS = 1000;

function step(from: Int32Array, to: Int32Array): void {
  for (const i of parallel(to.length)) to[i] = from[i] + 1;
}

function saxpy(a: number, x: Float32Array, y: Float32Array): void {
  for (const i of parallel(x.length)) y[i] = a * x[i] + y[i];
}

function ramp(x: Float32Array): void {
  for (const i of parallel(x.length)) x[i] = i % 1000;
}

function churn(x: Int32Array, rounds: number): void {
  for (const i of parallel(x.length)) {
    let state = x[i];
    for (let round = 0; round < rounds; round++) state = (Math.imul(state ^ (state >>> 7), 0x2c1b3c6d) + round) | 0;
    x[i] = state;
  }
}

/** Each task reads what the last has written, and the last writes what the first reads. */
function ringOf(length: number, device: Device): [ExecutionPlan, Int32Array] {
  const arrays = Array.from({ length }, () => new Int32Array(SMALL));
  const graph = new TaskGraph('ring').transferToDevice('first', arrays[0]);
  arrays.forEach((array, at) => graph.task(`step ${at}`, step, array, arrays[(at + 1) % length]));
  return [graph.plan({ device }), arrays[0]];
}

async function smallTasks(device: Device): Promise<Partial<GraphFigures>> {
  const [plan, state] = ringOf(TASKS, device);
  const [run, arrays] = [kernel(step), Array.from({ length: TASKS }, () => toDevice(state, device))];
  const wait = (): void => device.wait();
  let executions = 0;
  const execute = (): void => void (plan.execute() && executions++);
  // A call that compiles would make batches of one.
  for (let round = 0; round < 3; round++) execute();
  const times = await medianTimes([
    { call: execute, wait },
    { call: () => (execute(), wait()), wait },
    { call: () => arrays.forEach((array, at) => run(array, arrays[(at + 1) % TASKS])), wait },
  ]);
  assert.equal(plan.read(state)[SMALL - 1], TASKS * executions);
  for (const each of [plan, ...arrays]) each.dispose();
  const [taskMicroseconds, awaitedTaskMicroseconds, callMicroseconds] = times.map((ms) => (1000 * ms) / TASKS);
  return { taskMicroseconds, awaitedTaskMicroseconds, callMicroseconds };
}

async function streaming(device: Device): Promise<Partial<GraphFigures>> {
  const [length, memoryLimit] = STREAMED[device.type];
  const [x, y] = [0, 1].map(() => new Float32Array(length));
  for (const array of [x, y]) kernel(ramp, { device: 'cpu' })(array);
  using plan = new TaskGraph('saxpy')
    .transferToDevice('every', x, y)
    .task('saxpy', saxpy, 2, x, y)
    .transferToHost('every', y)
    .plan({ device, batch: memoryLimit / 2, memoryLimit });
  let executions = 0;
  const [ms] = await medianTimes([{ call: () => plan.execute() && executions++, wait: () => device.wait() }]);
  for (let i = length - 1; i >= 0; i -= 99_991) assert.equal(y[i], (i % 1000) * (2 * executions + 1));
  const streamedBytes = x.byteLength + y.byteLength;
  return { streamedBytes, memoryLimit, streamedBytesPerSecond: (1000 * streamedBytes) / ms };
}

async function eventLoop(device: Device): Promise<Partial<GraphFigures>> {
  const x = new Int32Array(SMALL).fill(1);
  using plan = new TaskGraph('long')
    .transferToDevice('every', x)
    .task('churn', churn, x, 1)
    .transferToHost('every', x)
    .plan({ device });
  await plan.executeAsync();
  for (let rounds = 2 ** 16; ;) {
    const start = performance.now();
    const execution = { isOver: false };
    const pending = plan
      .rebind('churn', x, rounds)
      .executeAsync()
      .finally(() => (execution.isOver = true));
    let [last, delayMs] = [start, 0];
    while (!execution.isOver) {
      await setImmediate();
      const now = performance.now();
      [last, delayMs] = [now, Math.max(delayMs, now - last)];
    }
    await pending;
    if (last - start >= LONG_KERNEL_MS) return { kernelMs: last - start, delayMs };
    rounds = Math.ceil(rounds * Math.min(16, (1.1 * LONG_KERNEL_MS) / (last - start)));
  }
}

function longRun(device: Device): Partial<GraphFigures> {
  const [plan, state] = ringOf(2, device);
  const [warm, end] = [EXECUTIONS / 10, EXECUTIONS].map((count) => {
    for (let execution = 0; execution < count; execution++) plan.execute();
    device.wait();
    return process.memoryUsage.rss();
  });
  assert.equal(plan.read(state)[0], 2 * (EXECUTIONS + EXECUTIONS / 10));
  plan.dispose();
  return { grownBytes: end - warm };
}

export async function* measureGraphs(device: Device, figures: Partial<GraphFigures>): AsyncGenerator<string> {
  for (const measure of [smallTasks, eventLoop, longRun, streaming]) {
    await setImmediate();
    const measured = await measure(device);
    Object.assign(figures, measured);
    yield `graphs: ${JSON.stringify(measured)}`;
  }
}
