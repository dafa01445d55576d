import { compilationsIn } from '../api/support.ts';
import {
  add,
  assertRanOn,
  combine,
  copy,
  counting,
  ints,
  scale,
  smooth,
  sum,
  testEverywhere,
  testOnSeveralDevices,
  watchMemory,
} from './support.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { device as find, kernel, parallel, TaskGraph, toDevice } from '../../src/index.ts';
import { backends, masked, testOnEachDevice } from '../support/devices.ts';

testEverywhere('`first` is a snapshot, `every` is live, and `demand` waits to be read', (device) => {
  const [weights, input, output, total] = [ints(1, 2), ints(10, 20), ints(0, 0), ints(0, 0)];
  using plan = new TaskGraph('modes')
    .transferToDevice('first', weights, total)
    .transferToDevice('every', input)
    .task('mix', combine, weights, input, output)
    .task('count', add, total, 1)
    .task('sum', sum, output)
    .transferToHost('every', output)
    .transferToHost('demand', total)
    .plan({ device, profile: true });
  weights[0] = 2;
  const first = plan.execute();
  assertRanOn(first, device);
  assert.deepEqual([first.values, output], [{ mix: undefined, count: undefined, sum: 42 }, ints(16, 26)]);
  weights.fill(100);
  input[0] = 0;
  assert.equal(plan.execute().values.sum, 32);
  assert.deepEqual([output, total], [ints(6, 26), ints(0, 0)]);
  assert.deepEqual([plan.read(total, 1, 2), total], [ints(2), ints(0, 2)]);
  assert.equal(plan.read(total), total);
  assert.deepEqual(total, ints(2, 2));
});

testEverywhere('an array that does not come back is left alone, and an output keeps what no task writes', (device) => {
  const [input, temporary, output, rim] = [ints(1, 2, 4), ints(7, 7, 7), ints(9, 9, 9), ints(5, 5, 5)];
  using plan = new TaskGraph()
    .transferToDevice('every', input)
    .task('double', scale, input, 2)
    .task('smooth', smooth, input, temporary)
    .task('copy', copy, temporary, output)
    .task('rim', smooth, input, rim)
    .transferToHost('every', output, rim)
    .plan({ device });
  for (let round = 0; round < 4; round++) {
    plan.execute();
    assert.deepEqual([input, temporary, output, rim], [ints(1, 2, 4), ints(7, 7, 7), ints(0, 2, 0), ints(5, 2, 5)]);
  }
  assert.deepEqual(plan.read(temporary), ints(0, 2, 0));
});

testOnEachDevice('a launch keeps its arguments while an earlier one of its kernel is queued', async (device) => {
  const [x, between, out] = [ints(1, 2, 4), ints(0, 0, 0), ints(9, 9, 9)];
  using plan = new TaskGraph()
    .transferToDevice('first', x)
    .task('one', smooth, x, between)
    .task('two', smooth, between, out)
    .transferToHost('every', out)
    .plan({ device });
  await plan.executeAsync();
  assert.deepEqual(out, ints(9, 2, 9));
});

testEverywhere('views of one buffer share their bytes on the device, whatever their types', (device) => {
  const whole = counting(9).subarray(1);
  const bytes = new Uint8Array(whole.buffer, 4, 4);
  const out = ints(0, 0);
  using plan = new TaskGraph()
    .transferToDevice('every', whole)
    .task('bytes', add, bytes, 1)
    .task('tail', add, whole.subarray(1), 10)
    .task('head', copy, whole.subarray(0, 2), out)
    .transferToHost('every', out, whole.subarray(7))
    .plan({ device });
  plan.execute();
  assert.deepEqual([out, whole], [ints(0x01010102, 12), ints(1, 2, 3, 4, 5, 6, 7, 18)]);
});

test('a task that reads what nothing has transferred or written is an error that names both', () => {
  const [input, output] = [ints(1), ints(0)];
  const expected = (name) => ({
    name: 'TypeError',
    message: new RegExp(`task 'step' of the graph 'g' reads \`${name}\``),
  });
  assert.throws(() => new TaskGraph('g').task('step', copy, input, output).plan(), expected('from'));
  assert.throws(
    () => new TaskGraph('g').task('step', add, output, 1).transferToHost('every', output).plan(),
    expected('x'),
  );
  assert.throws(
    () => new TaskGraph('g').task('step', sum, input).transferToDevice('every', input).plan(),
    expected('x'),
  );
  assert.throws(
    () => new TaskGraph('g').task('step', (held) => sum(held.data), { data: input }).plan(),
    expected('held.data'),
  );
  const swapping = (a, b, steps) => {
    for (let step = 0; step < steps; step++) {
      copy(a, b);
      [a, b] = [b, a];
    }
  };
  assert.throws(() => new TaskGraph('g').task('step', swapping, input, output, 3).plan(), expected('a'));
  new TaskGraph('g').transferToDevice('first', input).task('step', swapping, input, output, 3).plan().dispose();
});

testEverywhere('captures are live, and those that are only read need no transfer', (device) => {
  const [table, between, out] = [ints(5, 6), ints(0, 0), ints(0, 0)];
  const offsets = [100, 200];
  let gain = 1;
  using plan = new TaskGraph()
    .task('look', () => copy(table, between))
    .hostTask('turn', () => gain++)
    .task('use', () => {
      for (const i of parallel(2)) out[i] = gain * between[i] + offsets[i];
    })
    .transferToHost('every', out)
    .plan({ device });
  assert.equal(plan.execute().values.turn, 1);
  [table[0], offsets[1]] = [1, 0];
  plan.execute();
  assert.deepEqual([between, out], [ints(0, 0), ints(103, 18)]);
});

testEverywhere('a host task sees its arrays and the outputs, and may call kernels', async (device) => {
  const [data, early, out] = [ints(3, 1, 2), ints(0, 0, 0), ints(0, 0, 0)];
  const seen = [];
  using plan = new TaskGraph()
    .transferToDevice('first', data)
    .task('scale', scale, data, -2)
    .task('keep', copy, data, early)
    .hostTask('sort', (x) => seen.push([...early], kernel(sum, { device })(x.sort())), data)
    .task('copy', copy, data, out)
    .transferToHost('every', early, out)
    .plan({ device });
  await plan.executeAsync();
  plan.execute();
  assert.deepEqual([seen, out], [[[-6, -2, -4], -12, [12, 8, 4], 24], ints(4, 8, 12)]);
});

testOnEachDevice('temporaries share one arena by their lifetimes', (device, context) => {
  const arrays = Array.from({ length: 8 }, () => counting(1024));
  const graph = new TaskGraph('chain').transferToDevice('first', arrays[0]).transferToHost('demand', arrays[7]);
  for (let at = 0; at < 7; at++) graph.task(`step${at}`, smooth, arrays[at], arrays[at + 1]);
  using plan = graph.plan({ device, profile: true }).warmUp();
  const memory = watchMemory(device, context);
  assert.equal(plan.execute().profile.peakBytes, 4 * 4096);
  assert.deepEqual([memory.allocations, memory.bytes], [3, 4 * 4096]);
  assert.throws(() => plan.read(arrays[1]), /is a temporary .* transferToHost\('demand'/);
  assert.match(String(plan), /Temporaries on .*, in 8 KiB/);

  const small = masked(device, { limits: { arrayBytes: 5000 } });
  using divided = graph.plan({ device: small });
  divided.execute();
  assert.deepEqual(divided.read(arrays[7]).slice(), plan.read(arrays[7]));
});

testOnEachDevice('new arrays, sizes and scalars compile nothing, and lasting arrays stay', async (device) => {
  const state = ints(0);
  let [input, output] = [ints(1, 2), ints(0, 0)];
  using plan = new TaskGraph()
    .transferToDevice('first', state)
    .transferToDevice('every', input)
    .task('count', add, state, 1)
    .task('copy', copy, input, output)
    .task('scale', scale, output, 2)
    .transferToHost('every', output)
    .plan({ device })
    .warmUp();
  const pending = [];
  const compilations = compilationsIn(() => {
    for (const length of [2, 300, 0, 5]) {
      plan.replace(input, (input = counting(length))).replace(output, (output = new Int32Array(length)));
      const own = output;
      const check = () =>
        assert.deepEqual(
          own,
          counting(length).map((x) => x * length),
        );
      pending.push(plan.rebind('scale', output, length).executeAsync().then(check));
    }
  });
  await Promise.all(pending);
  assert.deepEqual([compilations, plan.read(state)], [0, ints(4)]);
});

testEverywhere('a lasting array keeps its elements when a wider view joins it', (device) => {
  const whole = ints(1, 1, 1, 1);
  const part = whole.subarray(1, 3);
  using plan = new TaskGraph().transferToDevice('first', part).task('add', add, part, 5).plan({ device });
  plan.execute();
  plan.rebind('add', whole, 10).execute();
  assert.deepEqual(plan.read(whole), ints(11, 16, 16, 11));
});

testEverywhere('arrays pass from one plan to another, and outlive them', (device) => {
  const [state, out] = [ints(1, 2), ints(0, 0)];
  const producer = new TaskGraph().transferToDevice('first', state).task('grow', scale, state, 3).plan({ device });
  using shared = producer.deviceArray(state);
  using other = toDevice(ints(1, 1), device);
  using consumer = new TaskGraph()
    .task('mix', combine, other, shared, out)
    .transferToHost('every', out)
    .plan({ profile: true });
  for (const want of [ints(6, 9), ints(12, 21), ints(30, 57)]) {
    producer.execute();
    assertRanOn(consumer.execute(), device);
    assert.deepEqual(out, want);
  }
  producer.dispose();
  assert.deepEqual([shared.read(), state], [ints(27, 54), ints(1, 2)]);
  assert.throws(() => consumer.deviceArray(out), /'first' or 'demand'/);
});

testOnSeveralDevices('each task runs on its own device, and the data follows', () => {
  const [input, between] = [counting(100), counting(100)];
  const [lead, ...others] = backends;
  using tally = toDevice(counting(100), others[0]);
  const graph = new TaskGraph().transferToDevice('every', input).task('copy', copy, input, between);
  for (const device of others) graph.task(device, add, between, 1);
  graph.task('own', kernel(combine, { device: 'js' }), between, tally, tally).task('sum', sum, tally);
  using plan = graph.plan({
    device: lead,
    devices: Object.fromEntries(others.map((each) => [each, each])),
    profile: true,
  });
  for (const round of [1, 2, 3]) {
    const { values, profile } = plan.execute();
    assert.deepEqual(
      profile.tasks.map(({ devices }) => devices[0]),
      [lead, ...others, 'js', lead].map((each) => find(each).id),
    );
    assert.equal(values.sum, 4950 + 3 * round * (4950 + 100 * others.length));
  }
  assert.equal(tally.device, find(lead));
});

testOnEachDevice("a kernel's options hold in a graph, and unseeded numbers are new at each execution", (device) => {
  const noise = (x) => {
    for (const i of parallel(x.length)) x[i] = Math.random();
  };
  const [fixed, free, want] = [0, 1, 2].map(() => new Float64Array(4));
  const seeded = kernel(noise, { seed: 3, device });
  using plan = new TaskGraph()
    .task('fixed', seeded, fixed)
    .task('free', noise, free)
    .transferToHost('every', fixed, free)
    .plan({ device });
  seeded(want);
  const draws = new Set([1, 2, 3, 4, 5].map(() => (plan.execute(), free[0])));
  assert.deepEqual([fixed, draws.size], [want, 5]);
});

test('a plan prints a device array by the name that its first task has for it', () => {
  const [a, b] = [toDevice(counting(4), 'js'), toDevice(counting(4), 'js')];
  using plan = new TaskGraph().task('smooth', smooth, a, b).task('copy', copy, b, a).plan();
  assert.match(String(plan), /smooth on js: reads x; writes out\n.*copy on js: reads out; writes x$/);
});

test('a plan prints its steps and draws itself, with names as text', () => {
  const [input, between, output] = [counting(256), counting(256), counting(256)];
  using plan = new TaskGraph('frame')
    .transferToDevice('first', input)
    .task('smooth', smooth, input, between)
    .task('"]-->\n<b>', copy, between, output)
    .hostTask('__proto__', () => 7)
    .transferToHost('every', output)
    .plan({ device: 'js' });
  assert.deepEqual(String(plan).split('\n'), [
    'Plan frame',
    '  1. send x (1 KiB) to its tasks, the first time',
    '  2. run smooth on js: reads x; writes out',
    '  3. run "]-->\\n<b> on js: reads out; writes to',
    '  4. bring to (1 KiB) to the host',
    '  5. run __proto__ on the host',
    'Temporaries on js, in 1 KiB: out',
  ]);
  assert.deepEqual(plan.toMermaid().split('\n'), [
    'flowchart TD',
    '  step1(["to the device, first"])',
    '  step2["smooth on js"]',
    '  step3["#34;#93;--#62;#10;#60;b#62; on js"]',
    '  step4(["to the host"])',
    '  step5[["__proto__ on the host"]]',
    '  step1 -->|"x"| step2',
    '  step2 -->|"out"| step3',
    '  step3 -->|"to"| step4',
    '  step4 --> step5',
  ]);
  assert.equal(Object.getOwnPropertyDescriptor(plan.execute().values, '__proto__').value, 7);
});

test('bad input is refused by its cause, and loses nothing', () => {
  const x = ints(1, 2);
  const graph = new TaskGraph('g').transferToDevice('every', x).task('add', add, x, 1).transferToHost('every', x);
  using plan = graph.plan({ device: 'js' });
  const refusals = [
    [() => new TaskGraph(3), /name is a string/],
    [() => graph.transferToDevice('demand', x), /'first' or 'every', not 'demand'/],
    [() => graph.transferToHost(x), /'every' or 'demand', not Int32Array/],
    [() => graph.transferToDevice('every', x, [1]), /takes typed arrays.* plain array/],
    [() => graph.transferToHost('every', toDevice(x, 'js')), /device array needs no transfer/],
    [() => graph.task(add, x, 1), /starts with its name/],
    [() => graph.task('other', undefined), /takes a function, not undefined/],
    [() => graph.hostTask('add', () => {}), /already has a task 'add'/],
    [() => graph.transferToDevice('first', ...Array(5000).fill(x)), /at most 4096/],
    [() => graph.plan({ devise: 'cpu' }), /no option `devise`/],
    [() => graph.plan({ batch: '12 parsecs' }), /`batch` must be a number of bytes/],
    [() => graph.plan({ memoryLimit: -1 }), /`memoryLimit` must be/],
    [() => graph.plan({ device: [] }), /`device` must be/],
    [() => graph.plan({ device: ['js', 'check'] }), /compiles nothing/],
    [() => graph.plan({ devices: { sub: 'js' } }), /names 'sub'.* Those are: add/],
    [() => graph.plan({ device: 'cuda:99' }), /No device matches/],
    [() => plan.rebind('sub'), /no task 'sub'/],
    [() => plan.replace(ints(1), x), /neither transfers that array/],
    [() => plan.replace(x, [1]), /two typed arrays/],
    [() => plan.read(ints(1)), /no part of the graph/],
    [() => plan.read(x, 1, 3), /no elements from 1 to 3/],
    [() => plan.rebind('add', ints(5), 1).execute(), /reads `x`/],
  ];
  for (const [action, message] of refusals) assert.throws(action, message);
  plan.rebind('add', x, 2).execute();
  graph.plan({ device: 'js' }).execute();
  assert.deepEqual(x, ints(4, 5));
  structuredClone(x.buffer, { transfer: [x.buffer] });
  assert.throws(() => plan.execute(), /has no memory/);
});
