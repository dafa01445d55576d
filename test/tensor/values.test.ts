import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertEdges, assertHalves } from './numbers.ts';
import { assertPrecisions, assertProduct, LAYOUTS } from './products.ts';
import { assertNear } from './support.ts';
import { toDevice } from '../../src/index.ts';
import {
  arange,
  concat,
  evaluate,
  eye,
  full,
  linspace,
  ones,
  rand,
  randn,
  tensor,
  where,
  zeros,
} from '../../src/tensor/index.ts';

process.env.DERECHO_DEVICE = 'js';

const of = (dtype, data = [1]) => tensor(data, { dtype });
const assertIs = (result, dtype, elements) => assert.deepEqual([result.dtype, result.toArray()], [dtype, elements]);

test('data suggests its dtype and shape', () => {
  assertIs(tensor(0.5), 'f32', 0.5);
  assertIs(tensor([[], []]), 'f32', [[], []]);
  assertIs(tensor([true, false]), 'bool', [true, false]);
  assertIs(tensor([2n ** 62n]), 'i64', [2n ** 62n]);
  assertIs(tensor(Int16Array.of(1, 2), { shape: [2, 1] }), 'i16', [[1], [2]]);
  assertIs(tensor([Float64Array.of(0.1), Float64Array.of(0.2)]), 'f64', [[0.1], [0.2]]);
  assertIs(tensor(Buffer.from([1, 2, 3]).subarray(1)), 'u8', [2, 3]);
  assertIs(tensor(Uint8ClampedArray.of(255)), 'u8', [255]);
  assertIs(tensor(Uint8Array.of(0, 7), { dtype: 'bool' }).sum(), 'i64', 1n);
  assertIs(tensor(Uint16Array.of(3), { dtype: 'f16' }), 'f16', [3]);
});

test('a tensor is a copy, and so is its data', () => {
  const source = Float32Array.of(1, 2);
  const resident = toDevice(source, 'check');
  const [x, y] = [tensor(source), tensor(resident, { dtype: 'i8', shape: [1, 2] })];
  resident.write(source.fill(0));
  x.data().fill(0);
  x.shape.push(7);
  assert.deepEqual([x.toArray(), y.toArray(), y.device.id, y.length], [[1, 2], [[1, 2]], 'check', 2]);
});

test('the constructors', () => {
  assertIs(zeros([2], { dtype: 'u64' }), 'u64', [0n, 0n]);
  assertIs(ones([1, 2], { dtype: 'bool' }), 'bool', [[true, true]]);
  assertIs(full([], 0.1, { dtype: 'bf16' }), 'bf16', 0.10009765625);
  assertIs(full([1], -0), 'f32', [-0]);
  assertIs(eye(2, { dtype: 'i8' }), 'i8', [
    [1, 0],
    [0, 1],
  ]);
  assertIs(arange(3, { dtype: 'i64' }), 'i64', [0n, 1n, 2n]);
  assertIs(arange(1, 0, -0.25), 'f32', [1, 0.75, 0.5, 0.25]);
  assertIs(arange(3, 1), 'f32', []);
  assertIs(linspace(0, 0.3, 4, { dtype: 'f64' }).slice([0, 4, 3]), 'f64', [0, 0.3]);
  assertIs(linspace(2, 5, 1), 'f32', [2]);
  assert.equal(eye(100_000).slice(99_999, 99_999).item(), 1);
});

test('random tensors follow their seed and their distribution', () => {
  const [uniform, normal] = [rand([10_000], { seed: 1 }), randn([10_000], { seed: 1 })];
  const moments = [uniform, normal].flatMap((x) => [x.mean().item(), x.variance().item()]);
  assertNear(moments, [0.5, 1 / 12, 0, 1], 0.04);
  assert.deepEqual(rand([10_000], { seed: 1 }).data(), uniform.data());
  assert.notDeepEqual(rand([4]).data(), rand([4]).data());
  assert.equal(rand([10_000], { seed: 1, dtype: 'bf16' }).max().item(), 1 - 2 ** -8);
  assert.deepEqual(randn([0, 2]).shape, [0, 2]);
});

test('operands meet in the dtype that the manual gives', () => {
  assertIs(of('u8', [200]).add(of('i8', [100])), 'i16', [300]);
  assertIs(of('u32', [2 ** 32 - 1]).sub(of('i32', [-1])), 'i64', [2n ** 32n]);
  assertIs(of('u8', [200]).add(100), 'u8', [44]);
  assertIs(of('i64').add(of('f16')), 'f32', [2]);
  assertIs(of('f16').add(of('f16')), 'f32', [2]);
  assertIs(of('i32').mul(0.5), 'f32', [0.5]);
  assertIs(of('i32').mul(-0), 'i32', [0]);
  assertIs(of('f64').mul(0.1), 'f64', [0.1]);
  assertIs(of('bool').add(true), 'i32', [2]);
  assertIs(of('u8', [255]).lt(256).and(of('u8').gt(-1)).not().or(false), 'bool', [false]);
  assertIs(of('i64', [2n ** 63n - 1n]).lt(2n ** 63n), 'bool', [true]);
  assertIs(of('u64', [2n ** 64n - 1n]).eq(2 ** 64), 'bool', [false]);
  assertIs(of('u8', [128]).div(256), 'f32', [0.5]);
  assertIs(of('u8', [4]).pow(-1), 'f32', [0.25]);
  assertIs(of('u64').div(of('i8', [2])), 'f32', [0.5]);
  assertIs(concat([of('u64'), of('i8'), of('f32')]), 'f32', [1, 1, 1]);
  assertIs(of('u8', [255, 254]).mean(), 'f32', 254.5);
  assertIs(of('i8', [100, 100]).dot(of('i8', [100, 100])), 'i64', 20_000n);
  assertIs(of('i64', [-5, 5, 0]).clamp(-1, 2n), 'i64', [-1n, 2n, 0n]);
  assertIs(where(of('bool'), 2n ** 60n + 1n, 0n), 'i64', [2n ** 60n + 1n]);
});

test('a cast converts as a typed array does', () => {
  const values = [-1.9, 300.7, 2 ** 31 + 5, -(2 ** 40) - 3, 1e300, NaN, -Infinity];
  const classes = {
    i8: Int8Array,
    u8: Uint8Array,
    i16: Int16Array,
    u16: Uint16Array,
    i32: Int32Array,
    u32: Uint32Array,
    f32: Float32Array,
  };
  for (const [dtype, Type] of Object.entries(classes))
    assert.deepEqual(of('f64', values).data(dtype), Type.from(values));
  assertIs(tensor([0, -0, NaN, 0.1]).cast('bool'), 'bool', [false, false, true, true]);
  assert.throws(() => tensor(2n ** 60n).item(), /does not fit a number/);
});

test('activations are finite where their limits are', () => {
  const x = tensor([-200, 200, -1e30, 1e30], { requiresGrad: true });
  const rising = [0, 1, 0, 1];
  for (const [activate, slopes] of [
    ...['relu', 'elu', 'softplus', 'silu', 'gelu'].map((name) => [() => x[name](), rising]),
    [() => x.gelu({ approximate: true }), rising],
    ...['tanh', 'sigmoid'].map((name) => [() => x[name](), [0, 0, 0, 0]]),
  ]) {
    x.grad = undefined;
    const y = activate();
    assert.ok(y.data().every(Number.isFinite));
    y.sum().backward();
    assertNear(x.grad.data(), slopes, 0);
  }
});

test('tensors of several devices are evaluated together', () => {
  const results = ['js', 'check'].map((device) => tensor([1, 2], { device }).mul(2));
  evaluate(...results);
  assert.deepEqual(
    results.map((each) => [each.device.id, each.toArray()]),
    [
      ['js', [2, 4]],
      ['check', [2, 4]],
    ],
  );
});

test('a product copies no operand, and reads none outside its array [check]', () => {
  for (const layout of Object.keys(LAYOUTS)) assert.equal(assertProduct('check', layout), 'matmul');
});

test('precision rounds the operands, of a product with a vector too', () => {
  for (const columns of [1, 2]) assertPrecisions('js', { columns });
});

test('folds and conversions at the edges [check]', () => assertEdges('check'));

for (const dtype of ['f16', 'bf16'])
  test(`all of ${dtype} converts rightly, in a kernel and on the host`, () => {
    const { inputs, wanted } = assertHalves('js', dtype);
    assert.deepEqual([...tensor(inputs, { dtype }).data()], [...wanted]);
  });
