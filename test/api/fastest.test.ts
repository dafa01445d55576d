// The clock is a stand-in, which each candidate moves by what the test makes it cost.
import { add, backendsUsed, copy, counting, gather, ints } from './support.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Specialization } from '../../src/api/specialization.ts';
import { device, kernel, parallel, TaskGraph, toDevice } from '../../src/index.ts';
import { backends, masked } from '../support/devices.ts';
import { temporaryFolder } from '../support/folders.ts';
import { intercept } from '../support/intercept.ts';

const skip = backends.length < 2 && 'fewer than two devices';
const candidates = backends.slice(0, 2);

/** `costs` are the milliseconds of each candidate's waits, and of its first use. */
function pretend(context, costs) {
  const { DERECHO_CACHE_DIR } = process.env;
  process.env.DERECHO_CACHE_DIR = temporaryFolder();
  context.after(() => void (process.env.DERECHO_CACHE_DIR = DERECHO_CACHE_DIR));
  let now = 0;
  context.mock.method(performance, 'now', () => now);
  const used = new Set();
  const onUse = ({ backend }) => {
    if (!used.has(backend)) now += costs.start?.[candidates.indexOf(backend)] ?? 0;
    used.add(backend);
  };
  context.after(intercept(Specialization.prototype, 'on', onUse));
  candidates.forEach((each, at) => context.after(intercept(device(each).queue, 'wait', () => (now += costs.wait[at]))));
  return costs;
}

test('the winner is found on copies, and remembered by size', { skip }, async (context) => {
  const costs = pretend(context, { wait: [9, 1] });
  const run = kernel(add, { device: 'fastest', candidates });
  const [small, large] = [counting(10), counting(10_000)];
  assert.deepEqual(await backendsUsed(() => run(small.subarray(1), 1)), candidates);
  costs.wait.reverse();
  assert.deepEqual(await backendsUsed(() => run.async(small, 1)), [candidates[1]]);
  run(large, 1);
  assert.deepEqual(
    [small, large].map((x) => run.explain(x, 1).backend),
    candidates.toReversed(),
  );
  assert.deepEqual([small[5], large[5]], [7, 6]);

  using resident = toDevice(ints(1, 2), candidates[1]);
  run(resident, 1);
  assert.deepEqual([resident.device.backend, resident.read()], [candidates[0], ints(2, 3)]);
});

test('the policy `first` counts what it takes to start', { skip }, (context) => {
  pretend(context, { wait: [9, 1], start: [0, 500] });
  const winnerBy = (policy) =>
    kernel(copy, { device: 'fastest', candidates, policy }).explain(ints(1), ints(0)).backend;
  assert.deepEqual(['first', 'steady'].map(winnerBy), candidates);
});

test('a plan is timed whole, on copies', { skip }, (context) => {
  pretend(context, { wait: [9, 1] });
  const [state, out] = [ints(1, 2), ints(0, 0)];
  const graph = new TaskGraph()
    .transferToDevice('first', state)
    .task('add', add, state, 1)
    .task('copy', copy, state, out)
    .transferToHost('every', out);
  using plan = graph.plan({ device: 'fastest', candidates, profile: true });
  plan.execute();
  assert.deepEqual([plan.execute().profile.tasks[1].devices, out], [[device(candidates[1]).id], ints(3, 4)]);
  assert.throws(() => graph.hostTask('log', () => {}).plan({ device: 'fastest' }), /takes none with host tasks/);
});

test("a candidate that cannot run it loses, and a kernel's own error is thrown", { skip }, (context) => {
  pretend(context, { wait: [9, 1] });
  const halve = (x) => {
    for (const i of parallel(x.length)) x[i] /= 3;
  };
  const weak = masked(candidates[1], { features: { f64: false } });
  assert.equal(
    kernel(halve, { device: 'fastest', candidates: [weak, candidates[0]] }).explain(Float64Array.of(1)).backend,
    candidates[0],
  );
  assert.throws(() => kernel(gather, { device: 'fastest', candidates })(ints(1), ints(5), ints(0)), RangeError);
  assert.throws(() => kernel(add, { device: 'fastest', candidates: ['js'] })(ints(1), 1), /compiles nothing/);
  assert.throws(() => kernel(add, { policy: 'quick' }), /'steady' or 'first'/);
});
