// Random graphs against a model: the steps in order, as JavaScript, on a second set of arrays.
import { add, combine, copy, smooth, sum } from './support.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { TaskGraph } from '../../src/index.ts';
import { backends } from '../support/devices.ts';

const RUNS = Number(process.env.FUZZ_COUNT ?? 40);
const ARRAYS = 6;

const reverse = (x) => void x.reverse();
const KINDS = { add, combine, copy, smooth, sum, reverse };
const ARITY = { add: 1, combine: 3, copy: 2, smooth: 2, sum: 1, reverse: 1 };

const placeOf = (devices) =>
  fc.oneof(
    fc.constantFrom(...devices, 'js'),
    { weight: 4, arbitrary: fc.constantFrom(...devices) },
    fc.array(fc.constantFrom(...devices), { minLength: 2, maxLength: 3 }),
  );

const graphs = (devices) =>
  fc.record({
    // The largest is copied beside the tasks.
    length: fc.constantFrom(50, 50, 3000, 2 ** 18 + 9),
    modes: fc.array(
      fc.record({
        up: fc.constantFrom('first', 'every', 'every', undefined),
        down: fc.constantFrom('every', 'demand', undefined),
      }),
      { minLength: ARRAYS, maxLength: ARRAYS },
    ),
    tasks: fc.array(
      fc.record({
        kind: fc.constantFrom('add', 'combine', 'copy', 'copy', 'smooth', 'smooth', 'sum', 'reverse'),
        arrays: fc.shuffledSubarray([...Array(ARRAYS).keys()], { minLength: 3, maxLength: 3 }),
        cut: fc.constantFrom(0, 0, 0, 7),
        device: fc.option(placeOf(devices), { freq: 2, nil: undefined }),
      }),
      { minLength: 1, maxLength: 8 },
    ),
    device: fc.constantFrom(...devices),
    isOneDevice: fc.boolean(),
    batches: fc.constantFrom(0, 0, 5),
    executions: fc.array(fc.record({ isAsync: fc.boolean(), amount: fc.constantFrom(1, 1, 1, 1, 2) }), {
      minLength: 5,
      maxLength: 5,
    }),
  });

async function check({ length, modes, tasks, device, isOneDevice, batches, executions }) {
  const fresh = (seed) => new Int32Array(length).map((_, at) => (at * seed) % 101);
  const [host, wanted] = [0, 1].map(() => modes.map((_, array) => fresh(array + 1)));
  const model = modes.map((_, array) => fresh(array + 1));
  const isKept = (array) => modes[array].up || modes[array].down;
  // A task that would read nothing writes that array instead.
  const filled = new Set(modes.flatMap(({ up }, array) => (up ? [array] : [])));
  const steps = tasks.flatMap(({ kind, arrays, cut, device }) => {
    const used = arrays.slice(0, ARITY[kind]);
    const reads = ARITY[kind] === 1 ? used : used.slice(0, -1);
    if (!reads.every((array) => filled.has(array))) return [];
    filled.add(used.at(-1));
    return [{ kind, used, cut: kind === 'reverse' ? 0 : cut, device: isOneDevice ? undefined : device }];
  });
  const argsOf = ({ kind, used, cut }, arrays, amount) => [
    ...used.map((array) => (cut ? arrays[array].subarray(cut) : arrays[array])),
    ...(kind === 'add' ? [amount] : []),
  ];

  const graph = new TaskGraph('random');
  modes.forEach(({ up }, array) => up && graph.transferToDevice(up, host[array]));
  const given = steps.map((step) => argsOf(step, host, 1));
  steps.forEach(({ kind }, at) => graph[kind === 'reverse' ? 'hostTask' : 'task'](`t${at}`, KINDS[kind], ...given[at]));
  modes.forEach(({ down }, array) => down && graph.transferToHost(down, host[array]));
  const devices = Object.fromEntries(
    steps.flatMap(({ kind, device }, at) => (kind === 'reverse' ? [] : [[`t${at}`, device]])),
  );
  using plan = graph.plan({ device, devices, batch: batches ? Math.ceil((4 * length) / batches) : undefined });

  for (const [round, { isAsync, amount }] of executions.entries()) {
    modes.forEach(({ up }, array) => {
      if (up) for (const arrays of [host, wanted]) arrays[array][9] += round;
      if (up === 'every') model[array].set(wanted[array]);
      if (!isKept(array)) model[array].fill(0);
    });
    const written = new Set();
    const bringBack = () => {
      for (const array of written) if (modes[array].down === 'every') wanted[array].set(model[array]);
      written.clear();
    };
    const values = steps.map((step, at) => {
      const last = step.used.at(-1);
      if (step.kind === 'add' && given[at][1] !== amount) plan.rebind(`t${at}`, given[at][0], (given[at][1] = amount));
      if (step.kind !== 'reverse') {
        if (step.kind !== 'sum') written.add(last);
        return KINDS[step.kind](...argsOf(step, model, amount));
      }
      bringBack();
      const isWritten = steps.some(({ kind, used }) => kind !== 'sum' && kind !== 'reverse' && used.at(-1) === last);
      if (isWritten) wanted[last].set(model[last]);
      return void model[last].set(wanted[last].reverse());
    });
    bringBack();

    const result = isAsync ? await plan.executeAsync() : plan.execute();
    assert.deepEqual(Object.values(result.values), values);
    host.forEach((array, at) =>
      assert.ok(Buffer.from(array.buffer).equals(Buffer.from(wanted[at].buffer)), `array ${at}, round ${round}`),
    );
  }
  const isUsed = (array) => steps.some(({ kind, used }) => kind !== 'reverse' && used.includes(array));
  modes.forEach((_, array) => {
    if (isKept(array) && isUsed(array))
      assert.ok(
        Buffer.from(plan.read(host[array]).buffer).equals(Buffer.from(model[array].buffer)),
        `reading ${array}`,
      );
  });
}

test(
  'random graphs mean their steps in order, on any devices',
  { skip: backends.length === 0 && 'no compiling device' },
  () =>
    fc.assert(fc.asyncProperty(graphs(backends), check), { seed: Number(process.env.FUZZ_FIRST ?? 1), numRuns: RUNS }),
);
