// What overlaps, and what is replayed.
import { add, combine, copy, counting, driverOf, gather, ints, sum } from './support.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { VulkanStreams } from '../../src/backends/vulkan/streams.ts';
import { routesOf } from '../../src/graph/backlog.ts';
import { TaskGraph } from '../../src/index.ts';
import { Executable } from '../../src/runtime/executable.ts';
import { isEmulated, testOnEachDevice } from '../support/devices.ts';
import { intercept } from '../support/intercept.ts';

const parcel = (reads, writes, others = {}) => ({
  footprints: [...reads, ...writes].map(([start, end], at) => ({
    allocation: 0,
    start,
    end,
    isWritten: at >= reads.length,
  })),
  ...others,
});

test('tasks wait for those whose bytes they share, and for no others', () => {
  const diamond = [
    parcel([], [[0, 8]]),
    parcel([[0, 4]], [[8, 12]]),
    parcel([[4, 8]], [[12, 16]]),
    parcel([[8, 16]], [[0, 1]]),
  ];
  assert.deepEqual(routesOf(diamond, true), [
    { stream: 0, after: [] },
    { stream: 0, after: [] },
    { stream: 1, after: [0] },
    { stream: 1, after: [0] },
  ]);
  const streamsOf = (parcels, shares = true) => routesOf(parcels, shares).map(({ stream }) => stream);
  assert.deepEqual(streamsOf(diamond, false), [0, 0, 0, 0]);
  assert.deepEqual(streamsOf([1, 2, 3, 4, 5].map((at) => parcel([[0, 1]], [[at, at + 1]]))), [0, 1, 2, 3, 0]);
  assert.deepEqual(streamsOf([parcel([], []), parcel([], [], { fallible: {} }), parcel([], [])]), [0, 0, 0]);
  assert.deepEqual(
    streamsOf([{ reports: true }, {}, { reports: true }].map((each) => parcel([], [], each))),
    [0, 1, 0],
  );
});

test('on Vulkan, a barrier stands only before a command that follows one since the last', () => {
  const streams = new VulkanStreams();
  const hasBarrier = (stream, ...after) => {
    for (const other of after) streams.order(stream, other);
    streams.select(stream);
    return streams.admit(false);
  };
  const barriers = [hasBarrier(0), hasBarrier(1), hasBarrier(2, 1), hasBarrier(0), hasBarrier(0), hasBarrier(1, 2)];
  assert.deepEqual(barriers, [false, false, true, false, true, false]);
  assert.deepEqual([streams.admit(true), hasBarrier(3), hasBarrier(2)], [true, true, false]);
});

testOnEachDevice('independent tasks and large copies take streams of their own', (device) => {
  const [a, b, c, d, out] = [1, 2, 3, 4, 5].map(() => counting(2 ** 20));
  using plan = new TaskGraph()
    .transferToDevice('first', a, b)
    .transferToDevice('every', c)
    .task('left', add, a, 1)
    .task('right', add, b, 2)
    .task('early', combine, a, b, d)
    .task('late', combine, d, c, out)
    .transferToHost('every', d, out)
    .plan({ device, profile: true });
  const [, , { profile }] = [plan.execute(), plan.execute(), plan.execute()];
  assert.deepEqual([d[10], out[10]], [55, 175]);
  assert.match(String(plan), /run early.*\n.*bring out .*\n.*send y .*\n.*run late/);
  const streams = new Map(JSON.parse(profile.toTrace()).traceEvents.map(({ name, tid }) => [name, tid]));
  const hasOwnStream = (name) => streams.has(name) && streams.get(name) !== streams.get('left');
  // On lavapipe any launch may fail, at the driver's cap on loops.
  const tasksOverlap = device !== 'cpu' && !(device === 'vulkan' && isEmulated(device));
  const copiesOverlap = device === 'cuda' || device === 'opencl';
  assert.deepEqual(['right', 'upload for late', 'download for early'].map(hasOwnStream), [
    tasksOverlap,
    copiesOverlap,
    copiesOverlap,
  ]);
});

testOnEachDevice('unchanged tasks are replayed without their host code, as one graph on cuda', (device, context) => {
  const arrays = Array.from({ length: 6 }, () => counting(64));
  const graph = new TaskGraph().transferToDevice('first', ...arrays);
  arrays.forEach((array, at) => graph.task(`add${at}`, add, array, at));
  using plan = graph.task('sum', sum, arrays[5]).plan({ device });
  let [runs, graphs, total] = [0, 0, 2016];
  context.after(intercept(Executable.prototype, 'run', () => runs++));
  if (device === 'cuda') {
    const { streams } = driverOf(device);
    const { capture } = streams;
    streams.capture = (enqueue) => {
      const captured = capture.call(streams, enqueue);
      intercept(captured, 'launch', () => graphs++);
      return captured;
    };
    context.after(() => void (streams.capture = capture));
  }
  const countsAfter = (change, amount = 5) => {
    for (let round = 0; round < 4; round++) {
      change(round);
      runs = graphs = 0;
      assert.equal(plan.execute().values.sum, (total += 64 * amount));
    }
    return [runs, graphs];
  };
  const expected = (direct, replays) => (device === 'cpu' ? [7, 0] : [direct, device === 'cuda' ? replays : 0]);
  assert.deepEqual(
    countsAfter(() => {}),
    expected(1, 1),
  );
  assert.deepEqual(
    countsAfter((round) => plan.rebind('add2', arrays[2], round)),
    expected(2, 2),
  );
  assert.deepEqual(countsAfter((round) => round === 0 && plan.rebind('add5', arrays[5], 9), 9)[0], expected(1)[0]);
  assert.deepEqual([plan.read(arrays[1])[0], plan.read(arrays[2])[0]], [12, 26]);
});

testOnEachDevice('a replayed task still reports its error, and the tasks after it do nothing', (device) => {
  const [table, indices, found, out, count] = [ints(5, 6), ints(0, 1), ints(0, 0), ints(0, 0), ints(0)];
  using plan = new TaskGraph()
    .transferToDevice('first', table, count)
    .transferToDevice('every', indices)
    .task('gather', gather, table, indices, found)
    .task('copy', copy, found, out)
    .task('count', add, count, 1)
    .transferToHost('demand', out)
    .plan({ device });
  for (const index of [1, 0, 1, 0, 2, 1, -1, 0]) {
    indices[1] = index;
    if (index in table) plan.execute();
    else assert.throws(() => plan.execute(), { name: 'RangeError', message: /table/ });
  }
  assert.deepEqual([plan.read(out), plan.read(count)], [ints(5, 5), ints(6)]);
});
