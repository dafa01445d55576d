// The choice of 'auto', on a machine with two pretended GPUs: the cpu's driver under the names of other back ends.
import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Specialization } from '../../src/api/specialization.ts';
import { BACKENDS } from '../../src/backends/backend.ts';
import { cpu } from '../../src/backends/cpu/backend.ts';
import { Compiler } from '../../src/compiler/compile.ts';
import { device, devices, kernel, parallel, parallelFor, toDevice } from '../../src/index.ts';
import { intercept } from '../support/intercept.ts';

const [processor] = cpu.discover().devices ?? [];
const skip = !processor && !process.env.CI && 'no cpu device';
const discovered = [];

function pretend(name, ...kinds) {
  const discover = () => {
    discovered.push(name);
    return {
      devices: kinds.map(({ type, ...features }) => ({
        ...processor,
        backend: name,
        type,
        features: { ...processor.features, ...features },
      })),
    };
  };
  return { ...cpu, name, discover };
}

BACKENDS.splice(
  0,
  Infinity,
  pretend('opencl', { type: 'gpu', f64: false, atomics64: false }, { type: 'cpu' }),
  pretend('vulkan', { type: 'gpu', atomics64: false }),
  cpu,
);

let [ran, scheduled] = [undefined, 0];
intercept(Specialization.prototype, 'on', ({ id }) => (ran = id));
intercept(Compiler.prototype, 'schedule', () => scheduled++);

function halve(x) {
  for (const i of parallel(x.length)) x[i] /= 2;
}

function gatherHalves(x) {
  for (const i of parallel(10)) x[i >> 4] += 0.5;
}

test('the first GPU is found without starting the other back ends', { skip }, () => {
  assert.deepEqual([device().id, device('gpu').id], ['opencl:0', 'opencl:0']);
  kernel(halve)(Float32Array.of(1));
  assert.deepEqual([ran, discovered], ['opencl:0', ['opencl']]);
});

test('devices that play a GPU on the processor come after cpu', { skip }, () => {
  const ids = devices().map(({ id }) => id);
  assert.deepEqual(ids.slice(0, 4), ['opencl:0', 'vulkan:0', 'cpu', 'opencl:1']);
  assert.equal(device('gpu:1').id, 'vulkan:0');
});

test("'auto' takes the best GPU that has what each kind of call needs, else cpu", { skip }, async () => {
  for (const options of [{}, { device: 'auto' }]) {
    for (const [fn, Type, id, result] of [
      [halve, Float64Array, 'vulkan:0', 0.5],
      [halve, Float32Array, 'opencl:0', 0.5],
      [gatherHalves, Float64Array, 'cpu', 6],
    ]) {
      const [run, x, y] = [kernel(fn, options), Type.of(1), Type.of(1)];
      assert.equal(run.explain(x).backend, device(id).backend);
      run(x);
      assert.deepEqual([ran, x[0]], [id, result]);
      const before = scheduled;
      await run.async(y);
      assert.deepEqual([ran, y[0], scheduled], [id, result, before]);
    }
  }
  const x = Float64Array.of(3);
  parallelFor(1, (i) => void (x[i] /= 2));
  assert.deepEqual([ran, x[0]], ['vulkan:0', 1.5]);
});

test('a device that is named, or that holds an array, never gives way', { skip }, (context) => {
  for (const selector of ['opencl', 'gpu', device(), () => true])
    assert.throws(() => kernel(halve, { device: selector })(Float64Array.of(1)), /needs f64/);
  using pinned = toDevice(Float64Array.of(1));
  assert.throws(() => kernel(halve)(pinned), /needs f64/);
  assert.throws(
    kernel(() => halve(pinned)),
    /needs f64/,
  );
  process.env.DERECHO_DEVICE = 'opencl';
  context.after(() => delete process.env.DERECHO_DEVICE);
  assert.throws(() => kernel(halve)(Float64Array.of(1)), /needs f64/);
});
