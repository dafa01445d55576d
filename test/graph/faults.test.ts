import { runScript } from '../api/support.ts';
import { add, combine, counting, driverOf, gather, ints, smooth, sum, watchMemory } from './support.ts';
import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { device as find, DeviceError, kernel, OutOfMemoryError, TaskGraph, toDevice } from '../../src/index.ts';
import { DirectCommands } from '../../src/runtime/commands.ts';
import { testOnEachDevice } from '../support/devices.ts';
import { collectGarbage } from '../support/garbage.ts';
import { intercept } from '../support/intercept.ts';

/** Its sum is the same at every execution. */
function pipeline(length = 1000) {
  const [weights, input, between, output] = [1, 2, 3, 4].map(() => counting(length));
  return new TaskGraph('pipeline')
    .transferToDevice('first', weights)
    .transferToDevice('every', input)
    .task('smooth', smooth, input, between)
    .task('combine', combine, between, weights, output)
    .task('sum', sum, output)
    .transferToHost('every', output);
}

const WANT = pipeline().plan({ device: 'js' }).execute().values.sum;

testOnEachDevice(
  'a failure of any one call to the driver is an error, after which the plan works and frees all',
  async (device, context) => {
    const driver = driverOf(device);
    let countdown = Infinity;
    const failing = (error) => () => {
      if (countdown-- === 0) throw error;
    };
    const errors = [new OutOfMemoryError('injected'), new DeviceError('injected')];
    pipeline().plan({ device }).warmUp();
    const memory = watchMemory(device, context);
    context.after(intercept(find(device).queue.pool, 'allocate', failing(errors[0])));
    for (const method of ['upload', 'download', 'clear', 'wait'])
      context.after(intercept(driver, method, failing(errors[1])));
    for (const method of ['launch', 'copy'])
      context.after(intercept(DirectCommands.prototype, method, failing(errors[1])));

    for (const [options, run] of [
      [{}, 'execute'],
      [{ profile: true }, 'executeAsync'],
      [{ batch: 2500 }, 'execute'],
    ]) {
      let failures = 0;
      for (let calls = 0, hasFailed = true; hasFailed; calls++) {
        const plan = pipeline().plan({ device, ...options });
        countdown = calls;
        for (let round = 0; round < 3; round++) {
          try {
            assert.equal((await plan[run]()).values.sum, WANT);
          } catch (error) {
            if (!errors.includes(error)) throw error;
            failures++;
          }
        }
        [hasFailed, countdown] = [countdown < 0, Infinity];
        assert.equal(plan.execute().values.sum, WANT);
        plan.dispose();
        assert.equal(memory.bytes, 0);
      }
      assert.ok(failures > 8, `${failures} failures`);
    }
  },
);

testOnEachDevice('an error in the middle of a graph stops it, and leaves the plan usable', async (device) => {
  const [table, indices, out] = [ints(4, 5), ints(0, 2), ints(0, 0)];
  let [reached, throws] = [0, true];
  using plan = new TaskGraph()
    .transferToDevice('every', table, indices)
    .task('gather', gather, table, indices, out)
    .hostTask('host', () => {
      reached++;
      if (throws) throw new SyntaxError('mine');
    })
    .transferToHost('every', out)
    .plan({ device });
  await assert.rejects(plan.executeAsync(), RangeError);
  indices[1] = 1;
  assert.throws(() => plan.execute(), SyntaxError);
  throws = false;
  plan.execute();
  assert.deepEqual([reached, table, out], [2, ints(4, 5), ints(4, 5)]);
});

testOnEachDevice('a signal cancels what has not started', async (device) => {
  using x = toDevice(ints(0), device);
  const [early, midway] = [new AbortController(), new AbortController()];
  using plan = new TaskGraph()
    .task('one', add, x, 1)
    .hostTask('stop', () => midway.abort())
    .task('ten', add, x, 10)
    .plan();
  const increase = kernel(add);
  const list = [0];
  const outcomes = Promise.allSettled([
    increase.async(x, 100, { signal: early.signal }),
    increase.async(x, 1000, { signal: early.signal }),
    kernel(add, { device }).async(list, 1, { signal: early.signal }),
    plan.executeAsync({ signal: early.signal }),
    plan.executeAsync({ signal: midway.signal }),
    increase.async(x, 1000, { signal: AbortSignal.abort('already') }),
    increase.async(x, 10_000, { signal: undefined }),
  ]);
  early.abort('enough');
  const reasons = (await outcomes).map(({ reason }) => reason?.name ?? reason);
  assert.deepEqual(reasons, [undefined, 'enough', 'enough', 'enough', 'AbortError', 'already', undefined]);
  assert.deepEqual([x.read(), kernel(sum, { device })(list)], [ints(10_101), 0]);
});

testOnEachDevice(
  'executions, kernel calls and reads take effect in call order, without blocking',
  async (device, context) => {
    const state = ints(1);
    using plan = new TaskGraph()
      .transferToDevice('first', state)
      .task('mix', combine, state, state, state)
      .plan({ device });
    using shared = plan.deviceArray(state);
    const restore = intercept(driverOf(device), 'wait', () => assert.fail('a blocking wait'));
    context.after(restore);
    const pending = [1, 2, 3].flatMap(() => [plan.executeAsync(), kernel(add).async(shared, 1)]);
    assert.deepEqual(await plan.readAsync(state), ints(85));
    await Promise.all(pending);
    restore();
  },
);

testOnEachDevice('disposal waits for pending executions, and ends one that it is part of', async (device, context) => {
  pipeline().plan({ device }).warmUp();
  const memory = watchMemory(device, context);
  const waiting = pipeline().plan({ device });
  const pending = [waiting.executeAsync(), waiting.executeAsync()];
  waiting.dispose();
  assert.equal(memory.bytes, 0);
  for (const { values } of await Promise.all(pending)) assert.equal(values.sum, WANT);
  for (const method of ['execute', 'warmUp', 'toMermaid']) assert.throws(() => waiting[method](), /has been disposed/);

  const doomed = pipeline()
    .hostTask('end', () => doomed.dispose())
    .plan({ device });
  await Promise.all(
    [doomed.executeAsync(), doomed.executeAsync()].map((each) => assert.rejects(each, /has been disposed/)),
  );
  const again = pipeline()
    .hostTask('again', () => again.execute())
    .plan({ device });
  assert.throws(() => again.execute(), /cannot start it again/);
  const promising = pipeline()
    .hostTask('wait', async () => {})
    .plan({ device });
  await assert.rejects(promising.executeAsync(), /returns a promise/);
  for (const plan of [again, promising]) plan.dispose();
  toDevice(new Uint8Array(2 ** 21), device).dispose();
  assert.equal(memory.bytes, 0);
});

testOnEachDevice('a dropped plan is freed, and a long-lived one allocates nothing more', async (device, context) => {
  pipeline().plan({ device }).warmUp();
  const memory = watchMemory(device, context);
  (() => {
    const plan = pipeline().plan({ device });
    for (let round = 0; round < 3; round++) plan.execute();
    const { allocations } = memory;
    for (let round = 0; round < 50; round++) plan.execute();
    assert.equal(memory.allocations, allocations);
    void plan.executeAsync();
  })();
  assert.ok(memory.bytes > 0);
  for (let turn = 0; turn < 1000 && memory.bytes > 0; turn++) await setImmediate(turn % 10 === 0 && collectGarbage());
  assert.equal(memory.bytes, 0);
});

testOnEachDevice('plans work in workers, and a thread or process may end with work in flight', (device) => {
  const { status, stdout, stderr } = runScript(new URL('./fixtures/in-flight.ts', import.meta.url), [device]);
  assert.deepEqual({ status, stdout, stderr }, { status: 7, stdout: 'worker 4\nterminated\nmain 4\n', stderr: '' });
});
