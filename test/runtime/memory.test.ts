import { add, copy, gather, ints, sum, testKernels } from '../api/support.ts';
import { intercept } from '../support/intercept.ts';
import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { device as find, kernel, parallel, parallelFor, toDevice } from '../../src/index.ts';
import { isEmulated, testOnEachDevice } from '../support/devices.ts';
import { collectGarbage } from '../support/garbage.ts';

/** Weak references and finalizers both need a turn of the event loop. */
async function collect() {
  for (let round = 0; round < 3; round++) {
    await nextTurn();
    collectGarbage();
  }
  await nextTurn();
}

async function hostBytes() {
  await collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** After a warm-up of a tenth as many, `work(count)` must take no more memory from the driver or the host. */
async function assertFlat(device, count, work) {
  await work(count / 10);
  const before = await hostBytes();
  let allocations = 0;
  const restore = intercept(find(device).queue.driver, 'allocate', () => allocations++);
  try {
    await work(count);
  } finally {
    restore();
  }
  assert.equal(allocations, 0);
  const growth = (await hostBytes()) - before;
  assert.ok(growth < 600_000, `the host's memory grew by ${growth} bytes`);
}

testKernels('many calls leave memory flat', async (device) => {
  const [plus, total] = [add, sum].map((fn) => kernel(fn, { device }));
  const calls = isEmulated(device) ? 10_000 : 100_000;
  using x = toDevice(new Int32Array(100), device);
  await assertFlat(device, calls, (count) => {
    for (let call = 0; call < count; call++) {
      plus(x, 1);
      total(new Int32Array(1 + (call % 500)));
    }
  });
  assert.equal(x.read()[0], calls + calls / 10);
});

testKernels('asynchronous calls and short-lived device arrays leave memory flat', async (device) => {
  const plus = kernel(add, { device });
  await assertFlat(device, isEmulated(device) ? 2000 : 5000, async (count) => {
    for (let call = 0; call < count; call++) {
      using x = toDevice(ints(1), device);
      await Promise.all([plus.async(x, 1), plus.async([1], 0.5)]);
    }
  });
});

testKernels('failing calls leave memory flat', async (device) => {
  const run = kernel((table, indices) => gather(table, indices, new Int32Array(indices.length)), { device });
  await assertFlat(device, isEmulated(device) ? 2000 : 10_000, (count) => {
    for (let call = 0; call < count; call++) assert.throws(() => run(ints(1), ints(0, 9)), RangeError);
  });
});

testKernels('arrays made in a time-step loop do not pile up', async (device) => {
  function evolve(start, steps) {
    let state = start;
    for (let step = 0; step < steps; step++) {
      const next = new Int32Array(state.length);
      for (const i of parallel(next.length)) next[i] = state[(i + 1) % next.length] + 1;
      state = next;
    }
    return state;
  }
  for (const fn of [evolve, (start, steps) => [evolve(start, steps)[0]]]) {
    const run = kernel(fn, { device });
    await assertFlat(device, 2000, async (steps) => {
      assert.equal(run(new Int32Array(5000), steps)[0], steps);
      assert.equal((await run.async(new Int32Array(5000), steps))[0], steps);
    });
  }
});

testKernels("nothing keeps a call's arrays alive, not even a first call's", async (device) => {
  const options = { device, fastMath: true };
  const kept = [];
  const keep = (fn) => kept[kept.push(kernel(fn, options)) - 1];
  // Made here, because a function holds whatever its neighbours in a scope capture.
  const [apply, ignore, refused] = [(f) => f(2), () => 1, (array) => JSON.stringify(array)].map(keep);
  const calls = {
    argument: (x) => keep(add)(x, 1),
    overlapping: (x) => keep(copy)(x.subarray(1, 1), x),
    async: (x) => keep(sum).async(x),
    field: (x) => keep((held) => (add(held.x, 1), held))({ x }),
    inHeap: (x) => keep((held) => void (held[0].list = held[0].list.next))([{ list: { next: { x } } }]),
    receiver: (x) =>
      keep(function () {
        add(this.x, 1);
      }).call({ x }),
    returned: (x) => keep((array) => array.subarray(1))(x),
    captured: (x) => parallelFor(1, (i) => void x[i]++, options),
    callback: (x) => apply(() => x[0]),
    unusedCallback: (x) => ignore(() => x[0]),
    bound: (x) => kernel(add.bind(undefined, x), options)(1),
    innerKernel: (x) => apply(kernel((amount) => add(x, amount))),
    failing: (x) => assert.throws(() => keep(gather)(x, ints(99), ints(0)), RangeError),
    refused: (x) => assert.throws(() => refused(x), { name: 'CompileError' }),
    explained: (x) => kept.push(keep((array) => add(array, 2)).explain(x)),
    emitted: (x) => keep((array) => add(array, 3)).emit('c', x),
  };
  async function track(name, make) {
    const x = make();
    await calls[name](x);
    return { name, reference: new WeakRef(x) };
  }
  const tracked = [];
  for (const make of [() => ints(1, 2), () => toDevice(ints(1, 2), device)])
    for (const name of Object.keys(calls)) tracked.push(await track(name, make));
  for (const name of ['argument', 'async']) tracked.push(await track(name, () => [1, 2]));
  await collect();
  assert.deepEqual(
    tracked.filter(({ reference }) => reference.deref()).map(({ name }) => name),
    [],
  );
});

testOnEachDevice('the collector frees a device array, once its views are gone too', async (device, context) => {
  await collect();
  let freed = 0;
  context.after(intercept(find(device).queue.pool, 'give', () => freed++));
  const views = [(() => toDevice(ints(1, 2), device).subarray(1))()];
  await collect();
  assert.equal(freed, 0);
  views.pop();
  await collect();
  assert.equal(freed, 1);
});
