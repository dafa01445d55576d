import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compiler } from '../../src/api/compiler.ts';
import { CompileError, kernel, parallel, parallelFor } from '../../src/index.ts';
import { explain, grad, map, memory, noGrad, scope, tensor } from '../../src/tensor/index.ts';
import { backends, isEmulated } from '../support/devices.ts';
import { assertNear } from './support.ts';

const compiled = backends.filter((backend) => !isEmulated(backend));
const [device = 'js'] = compiled;

const values = (of) => [...of.data()];
const variable = (data, options) => tensor(data, { device, requiresGrad: true, ...options });

function damped(x, y, rounds) {
  for (let round = 0; round < rounds; round++) x = x > y ? Math.sin(x) * y : x * x + y;
  return x;
}

for (const each of [...compiled, 'js', 'check']) {
  test(`map broadcasts, and its gradients agree with finite differences [${each}]`, () => {
    const [xs, ys, rounds] = [
      [0.3, 1.4],
      [0.5, 0.9, 1.2],
      [1, 2, 3],
    ];
    const x = variable(xs, { shape: [2, 1], dtype: 'f64', device: each });
    const y = variable(ys, { dtype: 'f64', device: each });
    const result = map(
      (u, v, n, gain) => gain * damped(u, v, n),
      x,
      y,
      tensor(rounds, { dtype: 'u8', device: each }),
      2,
    );
    result.sum().backward();
    const plain = (us, vs) => us.flatMap((u) => vs.map((v, at) => 2 * damped(u, v, rounds[at])));
    const differences = (point, at) =>
      point.map((_, moved) => {
        const total = (step) => at(point.with(moved, point[moved] + step)).reduce((sum, term) => sum + term);
        return (total(1e-6) - total(-1e-6)) / 2e-6;
      });
    assert.deepEqual([result.shape, result.dtype, result.device.backend], [[2, 3], 'f64', each]);
    assertNear(values(result), plain(xs, ys), 1e-12);
    assertNear(
      values(x.grad),
      differences(xs, (us) => plain(us, ys)),
      1e-6,
    );
    assertNear(
      values(y.grad),
      differences(ys, (vs) => plain(xs, vs)),
      1e-6,
    );
  });

  test(`a kernel that writes a tensor changes that tensor alone [${each}]`, () => {
    const a = tensor([1, 2, 3], { device: each });
    const [view, later] = [a.reshape([3, 1]), a.add(1)];
    const addTo = kernel((target, source) => {
      for (const i of parallel(target.length)) target[i] += source[i];
      return target;
    });
    assert.equal(addTo(a, later), a);
    parallelFor(3, (i) => void (later[i] += a[i]), { device: each });
    assert.deepEqual([a, view, later].map(values), [
      [3, 5, 7],
      [1, 2, 3],
      [5, 8, 11],
    ]);
  });
}

test('map gives the value and the gradient for what it captured at the call', () => {
  let gain = 2;
  const settings = { gain: 2 };
  const table = Float32Array.of(2);
  const held = tensor([1], { device }).add(1);
  const x = variable([1, 2]);
  const results = [(v) => v * gain, (v) => v * settings.gain * table[0] * held[0]].map((fn) => x.map(fn));
  gain = settings.gain = table[0] = 3;
  held.assign(3);
  const total = results[0].add(results[1]);
  assert.deepEqual([total, ...grad(total.sum(), [x])].map(values), [
    [10, 20],
    [10, 10],
  ]);
});

test('map is lazy, and fuses, exactly where nothing that it reads can change', () => {
  const x = tensor([1, 2], { device: 'js' });
  const fixed = Number('2');
  let changing = 2;
  const [settings, list] = [{ gain: 2 }, [2]];
  const twice = (v) => v * fixed;
  const indirect = (v) => v * changing;
  globalThis.mappedGain = changing++;
  const launches = (fn) => explain(x.add(1).map(fn)).length;
  for (const fn of [
    Math.sqrt,
    (v) => twice(v) * Math.PI,
    (v) => [v, Math.max(v, 1)].reduce((a, b) => a + b),
    (v) => damped(v, 1, v),
  ])
    assert.equal(launches(fn), 1, String(fn));
  for (const fn of [
    (v) => indirect(v),
    (v) => v * settings.gain,
    (v) => v * list[0],
    (v) => v * mappedGain,
    Math.random,
  ])
    assert.equal(launches(fn), 0, String(fn));
  delete globalThis.mappedGain;
  assert.equal(explain(x.add(1).map(twice).mul(x).sum()).length, 1);
});

test('a fresh closure at each step compiles nothing, and leaves no memory behind', (context) => {
  const x = variable([1, 2]);
  let drift = 0.5;
  const step = (gain) =>
    scope(() => {
      drift++;
      const result = x.map((v) => v * v * gain).map((v) => v + drift);
      return values(grad(result.sum(), [x])[0]);
    });
  step(0.5);
  const [lower, before] = [context.mock.method(compiler, 'lower'), memory().arrays];
  for (const gain of [1.5, 2.5]) assert.deepEqual(step(gain), [2 * gain, 4 * gain]);
  assert.deepEqual([lower.mock.callCount(), memory().arrays], [0, before]);
});

test('map gives floats, and passes integers exactly', () => {
  const big = tensor([2 ** 24 + 1, 2 ** 24 + 2], { dtype: 'i32', device: 'js' });
  const odd = big.map((v) => v % 2 === 1);
  assert.deepEqual([odd.dtype, values(odd)], ['f32', [1, 0]]);
  assert.deepEqual(
    values(
      tensor([1.5], { dtype: 'f64', device: 'js' })
        .map((v) => v > 1)
        .eq(1),
    ),
    [1],
  );
  assert.deepEqual(tensor([], { device: 'js' }).map(Math.random).shape, [0]);
});

test('map keeps the checks of its function', () => {
  const table = Float32Array.of(5, 6);
  assert.throws(
    () => tensor([0, 2], { device }).map((v) => table[v]),
    /RangeError: Index 2 is outside `table`[^]*map.test.ts/,
  );
});

test('map refuses at the call', () => {
  const x = variable([1, 2], { device: 'js' });
  const compileError = (message) => (error) =>
    error instanceof CompileError &&
    message.test(error.message) &&
    /^ {2}test.tensor.map.test.ts:\d+/m.test(error.message);
  const bits = (v) => new Int32Array(Float32Array.of(v).buffer)[0];
  assert.throws(() => x.map((v) => JSON.parse(v)), compileError(/not available in a kernel/));
  assert.throws(() => x.map(bits), compileError(/bits of a number/));
  assert.deepEqual(values(noGrad(() => x.map(bits))), [0x3f80_0000, 0x4000_0000]);
  assert.throws(() => x.map((v) => v * Math.random()), /Give it rand\(shape\) as an operand/);
  assert.throws(() => x.map((v) => v * x[0]), /captures a tensor that requires gradients/);
  assert.throws(() => x.map((v, index) => v * index), /has 2 parameters, but map gives it 1/);
  assert.throws(() => x.map((v) => v / x.shape[0]), compileError(/a typed array, which has no `shape`/));
  assert.throws(() => map(x, Math.abs), /map takes a function first/);
  assert.throws(() => map(Math.abs, 1), /at least one tensor/);
  assert.throws(() => map(Math.max, x, tensor([1, 2, 3], { device: 'js' })), /RangeError: map.*\[2\].*\[3\]/);
});

test('what only the passes refuse is thrown at the call too', { skip: device === 'js' }, () => {
  const factorial = (v) => {
    let product = 1n;
    for (let k = 1; k < v; k++) product *= BigInt(k);
    return Number(product);
  };
  assert.throws(() => tensor([3], { device }).map(factorial), /CompileError[^]*BigInt[^]*map.test.ts/);
});
