// The few tests that each compiling back end runs. Building their kernels takes most of the time, so each back end has a
// file of its own, and they run side by side.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { ALL_DTYPES, runSession } from './fuzz/session.ts';
import { assertEdges, assertHalves } from './numbers.ts';
import { assertPrecisions, assertProduct, LAYOUTS } from './products.ts';
import { assertFunction, assertGelu, assertOptimizer, assertTransformer, CASES } from './pytorch.ts';
import { assertNear, seeds, wave } from './support.ts';
import { masked } from '../support/masked.ts';
import { selectDevice } from '../../src/api/devices.ts';
import { devices } from '../../src/index.ts';
import { grad, ones, tensor } from '../../src/tensor/index.ts';

function assertIndexIsChecked(device) {
  const table = tensor([5, 6, 7], { device });
  const pick = (indices) => table.gather(tensor(indices, { dtype: 'i64', device }).neg());
  const wrong = pick([0, -3]);
  for (let count = 0; count < 2; count++) assert.throws(() => wrong.data(), /RangeError: The index 3 is outside/);
  assert.deepEqual(pick([-2, 0]).toArray(), [7, 5]);
}

/** The sum fuses with the product in some kernels and not in others. */
function assertExtremesAreFound(device) {
  const [a, b, c] = [0, 1, 2].map((phase) => wave([300, 9], phase, { device, requiresGrad: phase === 2 }));
  const product = a.mul(b);
  const best = product.add(c).max(1);
  best.data();
  const [shares] = grad(best, [c], { gradient: ones([300], { device }) });
  for (const row of shares.toArray()) assertNear(row.toSorted().slice(-2), [0, 1], 0);
}

function assertTwoStages(device) {
  const [rows, length] = [3, 40_001];
  const elements = Float32Array.from({ length: rows * length }, (_, at) => (at % 11) - 5 + (at % 3));
  const totals = (owner) => elements.reduce((sums, x, at) => ((sums[owner(at)] += x), sums), [0, 0, 0]);
  const x = tensor(elements, { device });
  assert.deepEqual(
    x.reshape([rows, length]).sum(1).toArray(),
    totals((at) => Math.floor(at / length)),
  );
  assert.deepEqual(
    x.reshape([length, rows]).sum(0).toArray(),
    totals((at) => at % rows),
  );
}

function testLibrary(device, useLibrary) {
  const isOld = device.found.generation < 8;
  for (const dtype of ['f32', 'f64', 'f16', 'bf16'])
    test(`cuBLAS takes ${dtype} in every layout`, { skip: dtype === 'bf16' && isOld }, () => {
      useLibrary();
      for (const layout of Object.keys(LAYOUTS)) assert.equal(assertProduct(device, layout, dtype), 'matmul (cuBLAS)');
    });
  test('cuBLAS keeps all bits unless precision allows less', { skip: isOld }, () => {
    useLibrary();
    assertPrecisions(device, { hasTf32: true });
  });
  test("a transformer block matches PyTorch's, with cuBLAS", () => {
    useLibrary();
    assertTransformer(device);
  });
}

/** `standIn` gives the back end a library of products, if it has none. */
export function testTensorsOn(backend, standIn) {
  if (!(process.env.TEST_BACKENDS?.includes(backend) ?? true)) return;
  if (!devices().some((each) => each.backend === backend))
    return test(`tensors [${backend}]`, { skip: `no ${backend} device` }, () => {});
  const device = selectDevice(backend);
  // Emulators build kernels slowly, and `cpu` has the same code to run.
  const isEmulated = backend !== 'cpu' && device.type === 'cpu';
  const skip = isEmulated && Boolean(process.env.TEST_ONE_EMULATOR) && 'emulated';
  const { driver } = device.queue;
  const library = driver.matrixLibrary?.();
  driver.matrixLibrary = undefined;

  describe(`tensors [${backend}]`, () => {
    test("a transformer block matches PyTorch's", () => assertTransformer(device));
    test("a convolution, a pool and Adam match PyTorch's", { skip }, () => {
      for (const wanted of ['conv2d', 'maxPool2d'])
        assertFunction(
          CASES.functions.findIndex(([name]) => name === wanted),
          device,
        );
      assertOptimizer(0, device, 'f32');
    });
    test('gelu keeps the digits of f32', { skip }, () => assertGelu(device, 'f32'));
    test("Derecho's own kernel multiplies in every layout", { skip }, () => {
      for (const layout of Object.keys(LAYOUTS)) assert.equal(assertProduct(device, layout), 'matmul');
      assert.equal(assertProduct(device, 'transposed right', 'f16'), 'matmul');
    });
    for (const dtype of ['f16', 'bf16'])
      test(`all of ${dtype} converts rightly`, { skip }, () => void assertHalves(device, dtype));
    test('folds and conversions at the edges', { skip }, () => assertEdges(device));
    test('long rows and columns are summed in two stages', { skip }, () => assertTwoStages(device));
    test('the gradient of max finds its element', { skip }, () => assertExtremesAreFound(device));
    test('an index that is computed is checked', () => assertIndexIsChecked(device));
    test('random programs give what the reference gives', { skip }, () => {
      for (const seed of seeds(1, 1)) runSession(seed, { device });
    });
    test('and so they do without f64', { skip }, () => {
      // Kernels are kept by the device's id.
      const weak = Object.assign(masked(backend, { features: { f64: false } }), { id: `${device.id} without f64` });
      for (const seed of seeds(2, 1))
        runSession(seed, { device: weak, dtypes: ALL_DTYPES.filter((each) => each !== 'f64') });
      const x = tensor([1, 2, 3, 4], { shape: [2, 2], device: weak, dtype: 'f64' });
      for (const use of [() => x.exp(), () => x.matmul(x), () => x.map((each) => each / 3)])
        assert.throws(() => use().data(), /needs f64.*\nUse arrays or tensors of f32, or/s);
    });
    if (standIn) testLibrary(device, standIn);
    else if (library) testLibrary(device, () => (driver.matrixLibrary = () => library));
    else if (backend === 'cuda') test('cuBLAS', { skip: 'cuBLAS is not installed' }, () => {});
  });
}
