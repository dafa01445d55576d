import { add, copy, counting, gather, ints, sum } from './support.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { device as find, kernel, parallelFor, profile, TaskGraph, toDevice } from '../../src/index.ts';
import { testOnEachDevice } from '../support/devices.ts';

testOnEachDevice('a profile gives each call its times, bytes, memory and grid', (device) => {
  const [x, y] = [counting(4096), counting(4096)];
  const fresh = kernel((from, to) => copy(from, to), { device });
  const { value, profile: taken } = profile(() => {
    fresh(x, y);
    fresh(x, y);
    return kernel(sum, { device })([1, 2]);
  });
  const [first, second, third] = taken.tasks;
  const bytes = device === 'cpu' ? 0 : x.byteLength;
  assert.deepEqual([value, third.name, first.devices], [3, 'sum', [find(device).id]]);
  assert.deepEqual([first.compileMs > 0, second.compileMs, third.serializeMs > 0], [true, 0, true]);
  assert.deepEqual([second.bytesIn, second.bytesOut, second.peakBytes], [bytes, bytes, 2 * bytes]);
  assert.deepEqual([second.copyInMs > 0, second.kernelMs > 0, second.copyOutMs > 0], [bytes > 0, true, bytes > 0]);
  assert.deepEqual(
    second.launches.map(({ groups, threads, ms }) => [groups.length, threads.length, ms]),
    [[3, 3, second.kernelMs]],
  );
  assert.match(inspect(taken), /^task +device +compile .* grid\n(.* \d+ of \d+\n){3}Times in ms; [\d.]+ in all\.$/);
});

testOnEachDevice('a profile follows asynchronous work, and no other', async (device) => {
  using x = toDevice(ints(0), device);
  const outside = [];
  const pending = profile(async () => {
    await kernel(add).async(x, 1);
    parallelFor(1, (i) => void x[i]++);
    using plan = new TaskGraph().task('planned', add, x, 1).plan({ profile: true });
    return (await plan.executeAsync()).profile.tasks.length;
  });
  outside.push(kernel(sum).async(x));
  const { value, profile: taken } = await pending;
  assert.deepEqual(
    [value, taken.tasks.map(({ name }) => name), await outside[0]],
    [1, ['add', 'anonymous', 'planned'], 1],
  );
  assert.ok(taken.tasks.every(({ kernelMs, peakBytes }, at) => kernelMs > 0 && peakBytes === (at < 2 ? 4 : 0)));
  assert.throws(() => profile(() => kernel(gather, { device })(ints(1), ints(3), ints(0))), RangeError);
});

testOnEachDevice("a trace holds each step in order, on its device's track", (device) => {
  const [x, y] = [counting(99), counting(99)];
  using plan = new TaskGraph()
    .transferToDevice('every', x)
    .task('a "quoted"\nname', copy, x, y)
    .hostTask('look', () => y[5])
    .transferToHost('every', y)
    .plan({ device, profile: true })
    .warmUp();
  const { profile: taken } = plan.execute();
  const { traceEvents } = JSON.parse(taken.toTrace());
  const tracks = new Map(traceEvents.filter(({ ph }) => ph === 'M').map(({ tid, args }) => [tid, args.name]));
  const slices = traceEvents.filter(({ ph }) => ph === 'X').sort((a, b) => a.ts - b.ts);
  const onDevice = slices.filter(({ tid }) => tracks.get(tid) === `${find(device).id}, stream 0`);
  assert.deepEqual(
    onDevice.map(({ cat }) => cat),
    ['upload', 'kernel', 'download'],
  );
  assert.deepEqual(
    slices.filter((slice) => !onDevice.includes(slice)).map(({ cat }) => cat),
    ['serialize', 'host'],
  );
  assert.equal(onDevice[1].name, 'a "quoted"\nname');
  assert.ok(slices.every(({ ts, dur }) => ts >= 0 && dur >= 0));
  assert.equal(String(taken).split('\n').length, 4);
});

test('JavaScript is timed on the host', () => {
  const [task] = profile(() => kernel(sum, { device: 'js' })(ints(1))).profile.tasks;
  assert.deepEqual([task.devices, task.hostMs > 0, task.launches], [['js'], true, []]);
  assert.throws(() => profile(3), /takes a function/);
});
