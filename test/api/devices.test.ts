import { add, backendsUsed, BARE_MACHINE, copy, ints, runScript, scale, sum, throwsEachTime } from './support.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { device, DeviceError, devices, kernel, toDevice } from '../../src/index.ts';
import { backends, testOnEachDevice } from '../support/devices.ts';

const SCRIPT = new URL('./fixtures/default-device.ts', import.meta.url);

test('devices are listed best first, and each is found by its id', () => {
  assert.equal(devices()[0], device());
  assert.equal(devices()[0], device('auto'));
  assert.deepEqual(devices().slice(-2), [device('js'), device('check')]);
  for (const each of devices()) {
    for (const selector of [each, each.id, ` ${each.id.toUpperCase()} `]) assert.equal(device(selector), each);
    assert.equal(device(each.backend), device(`${each.backend}:0`));
    assert.ok(each.name && each.limits.memory > 0 && each.limits.computeUnits > 0 && each.features.f64);
  }
});

test("'gpu' is a GPU or an error", () => {
  if (devices().some(({ type }) => type === 'gpu')) assert.equal(device('gpu').type, 'gpu');
  else assert.throws(() => device('gpu'), DeviceError);
});

test('a function scores devices, or rules them out', () => {
  assert.equal(device(({ backend }) => (backend === 'js' ? 2 : 1)).id, 'js');
  assert.equal(device(({ backend }) => backend === 'js').id, 'js');
  assert.equal(device(() => 0).id, devices()[0].id);
  for (const answer of [-1, NaN, false, null, undefined]) assert.throws(() => device(() => answer), DeviceError);
});

test('a missing device is an error that lists those present', () => {
  for (const selector of ['cuda:99', 'cpu:1', 'auto:1', 'metal', '']) {
    const expected = { name: 'DeviceError', message: new RegExp(`'${selector}'.*devices here are: .*js \\(V8`, 's') };
    const run = kernel(add, { device: selector });
    throwsEachTime(() => run(ints(1), 1), expected);
    assert.throws(() => toDevice(ints(1), selector), expected);
  }
  for (const selector of [0, null, {}]) assert.throws(() => device(selector), TypeError);
});

testOnEachDevice('a kernel follows its device arrays, wherever they are', async (backend) => {
  using x = toDevice(ints(1, 2), backend);
  const calls = [() => kernel(sum)(x), () => kernel((held) => sum(held.x))({ x }), kernel(() => sum(x))];
  for (const call of calls) assert.deepEqual(await backendsUsed(() => assert.equal(call(), 3)), [backend]);
  assert.deepEqual(await backendsUsed(() => assert.equal(kernel(sum)(toDevice(ints(4), 'js')), 4)), []);
});

testOnEachDevice('a device array follows its users, from any device', async (backend) => {
  for (const other of [...backends, 'js', 'check']) {
    using x = toDevice(ints(1, 2, 3), other);
    const used = await backendsUsed(() => kernel(add, { device: backend })(x.subarray(1), 10));
    assert.deepEqual([used, x.device.backend], [[backend], backend]);
    assert.equal(kernel(sum, { device: other })(x), 26);
    x.write([5], 0);
    assert.equal(kernel(() => sum(x), { device: backend })(), 30);
    assert.deepEqual(x.read(), ints(5, 12, 13));
  }
});

testOnEachDevice('asynchronous calls on several devices keep their order on a shared array', async (backend) => {
  using x = toDevice(ints(1), backend);
  const calls = [...backends, ...backends].flatMap((other) => [
    kernel(scale, { device: other }).async(x, 2),
    kernel(add).async(x, 1),
  ]);
  const read = x.readAsync();
  assert.equal(kernel(sum, { device: backend })(x), 2 ** (2 * backends.length + 1) - 1);
  assert.deepEqual(await read, x.read());
  await Promise.all(calls);
});

testOnEachDevice('of the devices of its arrays, a kernel takes the one that compiles', async (backend) => {
  using here = toDevice(ints(1), backend);
  using there = toDevice(ints(2), 'js');
  assert.deepEqual(await backendsUsed(() => kernel(copy)(there, here)), [backend]);
  assert.deepEqual(here.read(), ints(2));
  throwsEachTime(
    kernel(() => sum(here), { device: 'js' }),
    /only be used by a kernel that runs there/,
  );
});

test('the js device runs any function as it is', async () => {
  const run = kernel((x) => JSON.stringify([...x]), { device: 'js' });
  assert.equal(run(ints(1)), '[1]');
  assert.equal(await run.async(ints(2)), '[2]');
  assert.deepEqual({ ...run.explain(ints(1)) }, { backend: 'js', precision: 'f64', launches: [] });
});

testOnEachDevice('DERECHO_DEVICE sets the default', (backend) => {
  const { stdout, stderr } = runScript(SCRIPT, [], { DERECHO_DEVICE: backend });
  assert.deepEqual([stdout, stderr], [`${backend} ${backend} 6,8\n`, '']);
});

test('DERECHO_DEVICE is named when it is at fault, and yields to a selector', (context) => {
  process.env.DERECHO_DEVICE = 'nowhere';
  context.after(() => delete process.env.DERECHO_DEVICE);
  assert.throws(() => device(), /'nowhere' \(from DERECHO_DEVICE\)/);
  assert.equal(device('js').id, 'js');
});

test('without a GPU or a compiler, kernels run as JavaScript after one warning', () => {
  const { stdout, stderr } = runScript(SCRIPT, [], BARE_MACHINE);
  assert.equal(stdout, 'js js 6,8\n');
  assert.equal(stderr.match(/DerechoWarning/g).length, 1);
  assert.match(stderr, /Install/);
});

test('asking for the js device brings no warning', () => {
  const { stdout, stderr } = runScript(SCRIPT, [], { ...BARE_MACHINE, DERECHO_DEVICE: 'js' });
  assert.deepEqual([stdout, stderr], ['js js 6,8\n', '']);
});
