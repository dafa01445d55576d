import assert from 'node:assert/strict';
import { test } from 'node:test';
import { prebuilt, TaskGraph } from '../../src/index.ts';
import { add, assertRanOn, sum, testOnSeveralDevices } from '../graph/support.ts';
import { backends, testOnEachDevice } from '../support/devices.ts';
import { bump, codeOf, counting, floats, scale } from './support.ts';

testOnEachDevice('prebuilt tasks pass temporaries to each other and to functions', async (device) => {
  const n = 300;
  const [x, first, second, y] = [floats(n), new Float32Array(n), new Float32Array(n), new Float32Array(n)];
  const plan = new TaskGraph()
    .transferToDevice('every', x)
    .prebuiltTask('twice', scale, { global: [n] }, x, first, 2, n)
    .prebuiltTask('thrice', scale, { global: [n], local: [64] }, first, second, 3, n)
    .task('add', add, second, 1)
    .prebuiltTask('negate', scale, { global: [n] }, second, y, -1, n)
    .task('sum', sum, first)
    .transferToHost('every', y)
    .plan({ device, profile: true });
  for (let round = 0; round < 4; round++) {
    x[0] = round;
    const result = round % 2 ? await plan.executeAsync() : plan.execute();
    assertRanOn(result, device);
    assert.deepEqual(
      y,
      x.map((value) => -(6 * value + 1)),
    );
    assert.equal(result.values.sum, 2 * x.reduce((a, b) => a + b));
  }
  plan.dispose();
});

testOnEachDevice('a plan that repeats takes new sizes and scalars', (device) => {
  const x = new Int32Array(64);
  const plan = new TaskGraph()
    .transferToDevice('first', x)
    .prebuiltTask('all', bump, { global: [64], device }, x, 1)
    .prebuiltTask('some', bump, { global: [8], device }, x, 10)
    .transferToHost('demand', x)
    .plan();
  for (let round = 0; round < 10; round++) plan.execute();
  plan.rebind('some', { global: [4] }, x, 1000);
  for (let round = 0; round < 10; round++) plan.execute();
  assert.equal(plan.deviceArray(x).device.backend, device);
  assert.deepEqual(plan.read(x), new Int32Array(64).fill(20).fill(120, 0, 8).fill(10_120, 0, 4));
  assert.throws(() => plan.rebind('some', { global: [4], device: 'js' }, x, 1).execute(), /stays on its device/);
  plan.dispose();
});

testOnSeveralDevices('each task may have its own device', () => {
  const x = counting(100);
  const graph = new TaskGraph().transferToDevice('every', x);
  for (const device of backends) graph.prebuiltTask(device, bump, { global: [100], device }, x, 2);
  const plan = graph.transferToHost('every', x).plan({ profile: true });
  assertRanOn(plan.execute(), ...backends);
  assert.deepEqual(
    x,
    counting(100).map((value) => value + 2 * backends.length),
  );
  plan.dispose();
});

test('what a task cannot do is refused as the plan is made', () => {
  const [device] = backends;
  const [x, y] = [floats(8), floats(8)];
  const graph = (launch) =>
    new TaskGraph().transferToDevice('every', x).prebuiltTask('scale', scale, launch, x, y, 2, 8);
  assert.throws(() => graph({ global: [8], local: [2 ** 20] }).plan({ device }), /cannot launch `scale`/);
  assert.throws(() => graph({ global: [8] }).plan({ device: 'js' }), /no code for the device js/);
  assert.throws(() => graph({ global: [8] }).plan({ device, batch: 16 }), /built ahead of time/);
  assert.throws(
    () => new TaskGraph().prebuiltTask('scale', scale, { global: [8] }, x, y, 2, 8).plan({ device }),
    /'scale'.*params\[0\]|params\[0\].*'scale'/,
  );
  assert.throws(() => new TaskGraph().prebuiltTask('add', add, { global: [8] }), /takes what `prebuilt` returns/);
});

test("a plan's default device is one that there is code for", () => {
  const device = backends.at(-2) ?? backends[0];
  const only = prebuilt({ entry: 'bump', params: bump.params, code: { [device]: codeOf('bump')[device] } });
  const x = counting(8);
  const graph = new TaskGraph().transferToDevice('every', x).prebuiltTask('bump', only, { global: [8] }, x, 1);
  assertRanOn(graph.transferToHost('every', x).plan({ profile: true }).execute(), device);
  assert.equal(x[7], 8);
});
