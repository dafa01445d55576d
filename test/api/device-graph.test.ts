// Objects across calls: device graphs, asynchronous calls and task graphs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kernel, parallel, TaskGraph, toDevice } from '../../src/index.ts';
import { testOnEachDevice } from '../support/devices.ts';

let reads = 0;

function newWorld() {
  const cells = Array.from({ length: 70 }, (_, x) => ({ x, speed: 1, trail: null }));
  // Tells how often the graph is serialised.
  const counted = new Proxy(cells[0], { get: (cell, key) => ((reads += Number(key === 'speed')), cell[key]) });
  return { cells: [counted, ...cells.slice(1)], steps: 0 };
}

function move(world) {
  for (const i of parallel(world.cells.length)) world.cells[i].x += world.cells[i].speed / 2;
  world.steps++;
}

function mark({ cells }) {
  for (const i of parallel(cells.length)) cells[i].trail = { x: cells[i].x, label: `at ${i}` };
}

const lastOf = (world) => world.cells.at(-1).trail;

testOnEachDevice('a device graph is serialised once for many calls of several kernels', (device) => {
  const [world, want] = [newWorld(), newWorld()];
  using graph = toDevice(world, device);
  const [moveThere, markThere] = [kernel(move), kernel(mark, { heapSize: 2 ** 20 })];
  assert.equal(moveThere.explain(graph).backend, device);
  const round = () => [moveThere(graph), markThere(graph)];
  round();
  round();
  const before = reads;
  for (let count = 0; count < 5; count++) round();
  assert.equal(reads, before);
  assert.ok(world.steps < 7);
  for (let count = 0; count < 7; count++) [move, mark].forEach((step) => step(want));
  assert.equal(graph.read(), world);
  assert.deepEqual(world, want);
  assert.equal(graph.device.backend, device);
});

test('a device graph collects its garbage, takes changes from the host, and gives back its own objects', () => {
  const world = newWorld();
  const graph = toDevice(world, 'cpu');
  const markThere = kernel(mark, { heapSize: 2 ** 16 });
  for (let count = 0; count < 100; count++) markThere(graph);
  assert.equal(kernel(lastOf)(graph), world.cells[69].trail);
  assert.deepEqual(world.cells[69].trail, { x: 69, label: 'at 69' });

  graph.read().cells[1].speed = 0.5;
  graph.write();
  kernel(move)(graph);
  kernel(move, { device: 'js' })(graph);
  kernel(move, { device: 'check' })(graph);
  assert.deepEqual([graph.read().cells[1].x, world.steps], [1.75, 3]);

  assert.throws(() => kernel((there, here) => void (there.other = here))(graph, {}), /not in one graph/);
  assert.throws(
    () => kernel((there, cell) => (move(there), cell.x))(graph, world.cells[1]),
    /`cell` is part of `there`/,
  );
  graph.dispose();
  assert.throws(() => markThere(graph), /has been disposed/);
});

test('kernels of both precisions share a device graph', () => {
  using graph = toDevice(
    {
      cells: [
        { x: 0.1, speed: 0 },
        { x: 0.1, speed: 1 },
      ],
      steps: 0,
    },
    'cpu',
  );
  kernel(move, { precision: 'f32' })(graph);
  assert.deepEqual(
    graph.read().cells.map(({ x }) => x),
    [0.1, Math.fround(Math.fround(0.1) + 0.5)],
  );
  kernel(move, { precision: 'f32' })(graph);
  kernel(move, { precision: 'f64' })(graph);
  assert.deepEqual(
    graph.read().cells.map(({ x }) => x),
    [0.1, Math.fround(1.1) + 0.5],
  );
});

const stepsOf = (world, out) => void (out[0] = world.steps + world.cells[1].x);

test('later calls and tasks see the objects that earlier ones change', async () => {
  const [world, out] = [newWorld(), new Float64Array(1)];
  const run = kernel(move, { device: 'cpu' });
  await Promise.all([run.async(world), run.async(world), kernel(stepsOf, { device: 'cpu' }).async(world, out)]);
  assert.equal(out[0], 4);

  using graph = toDevice(newWorld(), 'cpu');
  for (const given of [newWorld(), graph]) {
    using plan = new TaskGraph('steps')
      .task('move', move, given)
      .task('again', move, given)
      .task('count', stepsOf, given, out)
      .transferToHost('every', out)
      .plan({ device: 'cpu' });
    for (let count = 1; count <= 4; count++) {
      await (count % 2 ? plan.execute() : plan.executeAsync());
      assert.equal(out[0], 1 + 3 * count);
    }
  }
  assert.equal(graph.read().steps, 8);
});

test("the trials of 'fastest' leave objects alone", () => {
  const world = newWorld();
  kernel(move, { device: 'fastest', candidates: ['cpu', 'cpu'] })(world);
  assert.deepEqual([world.steps, world.cells[1].x], [1, 1.5]);
});

function firsts(jobs, out) {
  for (const i of parallel(jobs.length)) out[i] = jobs[i].data[0];
}

test('a plan refuses to reach its own arrays through the heap', () => {
  const [data, out] = [new Int32Array(1), new Int32Array(70)];
  const jobs = Array.from({ length: 70 }, () => ({ data }));
  using lent = toDevice(jobs, 'cpu');
  for (const given of [jobs, lent]) {
    const graph = new TaskGraph('stale').task('fill', (x) => void x.fill(1), data).task('firsts', firsts, given, out);
    assert.throws(() => graph.plan({ device: 'cpu' }), /'firsts' reaches a typed array of the graph/);
  }
});

test("a graph's integers are exact under f32, whatever their field has held before", () => {
  const world = { cells: Array.from({ length: 70 }, () => ({ id: 0.5 })) };
  using graph = toDevice(world, 'cpu');
  const out = new Int32Array(70);
  const copy = kernel(
    ({ cells }, ids) => {
      for (const i of parallel(cells.length)) ids[i] = 2 * cells[i].id;
    },
    { precision: 'f32' },
  );
  assert.equal(copy.explain(graph, out).backend, 'cpu');
  for (const id of [0.5, 2 ** 24 + 1, 1.5]) {
    for (const cell of world.cells) cell.id = id;
    graph.write();
    copy(graph, out);
    assert.equal(out[69], 2 * id);
  }
});
