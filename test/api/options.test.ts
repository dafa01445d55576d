import { add, compilationsIn, gather, ints, testKernels, throwsEachTime } from './support.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { device as select, kernel, parallel, parallelFor } from '../../src/index.ts';
import { backends, testOnEachDevice } from '../support/devices.ts';
import { intercept } from '../support/intercept.ts';

test('wrong options are refused by name', () => {
  const refusals = [
    [null, /options are an object/],
    ['cpu', /options are an object/],
    [['cpu'], /options are an object/],
    [new Float32Array(4), /options are an object/],
    [{ devise: 'cpu' }, /no option `devise`.*device, precision/],
    [{ device: {} }, /`device` must be/],
    [{ precision: 'f16' }, /`precision` must be .* not 'f16'/],
    [{ fastMath: 'true' }, /`fastMath` must be true or false, not 'true'/],
    [{ boundsChecks: Object.create(null) }, /`boundsChecks` must be/],
    [{ specialize: 'n' }, /`specialize` must be/],
    [{ specialize: [-1] }, /`specialize` must be/],
    [{ groupSize: 0 }, /`groupSize` must be a whole number above zero, not 0/],
    [{ cachePreference: 'L2' }, /`cachePreference` must be 'none', 'shared', 'l1' or 'equal'/],
    [{ seed: 0.5 }, /`seed` must be a whole number/],
  ];
  for (const [options, message] of refusals) assert.throws(() => kernel(add, options), { name: 'TypeError', message });
  assert.throws(() => kernel(null), /takes a function, not null/);
  kernel(add, { device: undefined, seed: undefined });
});

testKernels('precision decides how each step is rounded', (device) => {
  function residue(x) {
    for (const i of parallel(x.length)) x[i] = x[i] + 2 ** -30 - x[i];
  }
  for (const [Type, precision, used] of [
    [Float32Array, 'auto', 'f32'],
    [Float32Array, 'f64', 'f64'],
    [Float64Array, 'auto', 'f64'],
    [Float64Array, 'f32', 'f32'],
  ]) {
    const run = kernel(residue, { device, precision });
    const x = Type.of(1);
    run(x);
    assert.deepEqual([run.explain(x).precision, x[0]], [used, used === 'f32' ? 0 : 2 ** -30]);
  }
});

testKernels('fastMath changes the code and stays close', (device) => {
  function wave(x) {
    for (const i of parallel(x.length)) x[i] = Math.sin(x[i]);
  }
  const x = Float32Array.of(0.5);
  const fast = kernel(wave, { device, fastMath: true });
  assert.notDeepEqual(fast.emit('ptx', x), kernel(wave).emit('ptx', x));
  fast(x);
  assert.ok(Math.abs(x[0] - Math.sin(0.5)) < 1e-5);
});

testKernels('boundsChecks: false leaves no checks, in that kernel alone', (device) => {
  const args = [ints(5, 6), ints(1, 0), ints(0, 0)];
  const unchecked = kernel(gather, { device, boundsChecks: false });
  unchecked(...args);
  assert.deepEqual(args[2], ints(6, 5));
  const checksOf = (run) => run.explain(...args).launches[0].checks.filter((check) => !check.includes('loop cap'));
  assert.deepEqual(checksOf(unchecked), []);
  assert.equal(checksOf(kernel(gather, { device })).length, 1);
});

testKernels('specialize compiles once for each value', (device) => {
  for (const specialize of [['amount'], [1]]) {
    const run = kernel(add, { device, specialize });
    const x = ints(0);
    run(x, 12_345);
    assert.match(run.emit('c', x, 12_345)[0], /12345/);
    assert.ok(compilationsIn(() => run(x, 1)) > 0);
    assert.equal(
      compilationsIn(() => run(x, 12_345)),
      0,
    );
    assert.deepEqual(x, ints(24_691));
  }
  const misspelt = kernel(add, { device, specialize: ['amonut'] });
  throwsEachTime(() => misspelt(ints(0), 1), { name: 'CompileError', message: /`amonut`.* x, amount/ });
});

async function checkSeeds(device) {
  function draw() {
    const x = new Float64Array(64);
    for (const i of parallel(x.length)) x[i] = Math.random();
    return x;
  }
  const { random } = Math;
  const seeded = (seed) => kernel(draw, { device, seed });
  for (const seed of [0, -1, 2 ** 53 - 1]) {
    assert.deepEqual(await seeded(seed).async(), seeded(seed)());
    assert.notDeepEqual(seeded(seed)(), seeded(1)());
    assert.equal(new Set(seeded(seed)().filter((value) => value >= 0 && value < 1)).size, 64);
  }
  assert.notDeepEqual(seeded()(), seeded()());
  assert.equal(Math.random, random);
}

testKernels('a seed makes Math.random repeat', checkSeeds);
test('a seed makes Math.random repeat [js]', () => checkSeeds('js'));

test('a seed gives the same numbers on every compiling device', { skip: backends.length < 2 && 'one device' }, () => {
  const draw = () =>
    Float64Array.from({ length: 2 }, () => {
      let total = 0;
      for (const _ of parallel(1000)) total += Math.floor(Math.random() * 2 ** 30);
      return total;
    });
  const [first, second] = backends.map((device) => kernel(draw, { device, seed: 7 })());
  assert.deepEqual(first, second);
  assert.notEqual(first[0], first[1]);
});

testOnEachDevice('groupSize and cachePreference reach the driver', (backend) => {
  const { driver } = select(backend).queue;
  const launched = [];
  const load = driver.load;
  driver.load = (code) => ({
    entry(layout) {
      const entry = load.call(driver, code).entry(layout);
      intercept(entry, 'launch', () => launched.push([layout.cachePreference, ...entry.shape.subarray(3)]));
      return entry;
    },
  });
  try {
    const x = new Int32Array(1000);
    parallelFor(x.length, (i) => void (x[i] = i), { device: backend, groupSize: 96, cachePreference: 'equal' });
    assert.deepEqual([launched, x[999]], [[['equal', backend === 'cpu' ? 1 : 96, 1, 1]], 999]);
  } finally {
    delete driver.load;
  }
});
