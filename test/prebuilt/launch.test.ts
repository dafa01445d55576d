import assert from 'node:assert/strict';
import { test } from 'node:test';
import { device as deviceOf, kernel, prebuilt, profile, toDevice } from '../../src/index.ts';
import { add } from '../api/support.ts';
import { backends } from '../support/devices.ts';
import {
  backendsUsed,
  bump,
  codeOf,
  counting,
  define,
  fixture,
  floats,
  scale,
  SCALE_PARAMS,
  testKernels,
} from './support.ts';

testKernels('host arrays go to the device, and those that are written come back', (device) => {
  const [x, y] = [floats(1000), new Float32Array(1000)];
  scale.launch({ global: [1000], local: [256], device }, x, y, 0.5, 1000);
  assert.deepEqual([x, y], [floats(1000), floats(1000).map((value) => value / 2)]);
});

testKernels('without a local size, exactly the work items asked for run', (device) => {
  for (const count of [1, 7, 256, 257, 1000, 1031]) {
    const x = new Int32Array(count + 300);
    bump.launch({ global: [count], device }, x, -3);
    assert.deepEqual(x, new Int32Array(count + 300).fill(-3, 0, count));
  }
});

testKernels('no work items make no launch, and arrays may be empty', (device) => {
  const x = counting(4);
  bump.launch({ global: [0], device }, x, 1);
  bump.launch({ global: [4, 0], device }, x, 1);
  scale.launch({ global: [8], device }, new Float32Array(0), new Float32Array(0), 2, 0);
  assert.deepEqual(x, counting(4));
});

testKernels('sizes have three dimensions', (device) => {
  const out = new Uint32Array(8 * 6 * 4);
  define('places', 'out u32[]').launch({ global: [8, 6, 3], local: [4, 3, 2], device }, out);
  const expected = out.map((_, at) => (at % 4) + 10 * (Math.floor(at / 8) % 3) + 100 * (Math.floor(at / 48) % 2));
  assert.deepEqual(out, expected);
});

const TYPES = ['i8', 'u8', 'i16', 'u16', 'i32', 'u32', 'i64', 'u64', 'f32', 'f64'];

testKernels('scalars of every type arrive whole', (device) => {
  const scalars = define('scalars', 'out i64[]', 'out f64[]', ...TYPES);
  const [whole, real] = [new BigInt64Array(8), new Float64Array(2)];
  for (const integers of [
    [-128, 255, -32768, 65535, -(2 ** 31), 2 ** 32 - 1, -(2n ** 63n), 2n ** 64n - 1n],
    [127, 0, 32767, 1, 2 ** 31 - 1, 2, -(2 ** 53) + 1, 2 ** 53 - 1],
  ]) {
    scalars.launch({ global: [1], device }, whole, real, ...integers, 0.1, -0.1);
    assert.deepEqual([whole, real], [BigInt64Array.from(integers, BigInt), Float64Array.of(Math.fround(0.1), -0.1)]);
  }
});

testKernels('arrays of every type are updated', (device) => {
  // oxfmt-ignore
  const classes = [Int8Array, Uint8Array, Int16Array, Uint16Array, Int32Array, Uint32Array, BigInt64Array, BigUint64Array, Float32Array, Float64Array];
  const from = (values) => classes.map((Type) => Type.from(values, Type.name.startsWith('Big') ? BigInt : Number));
  const arrays = from([0, 1, 100]);
  define('elements', ...TYPES.map((type) => `inout ${type}[]`)).launch({ global: [3], device }, ...arrays);
  assert.deepEqual(arrays, from([-1, 0, 99]));
});

const reversed = (length, size) => counting(length).map((at) => at - (at % size) + size - 1 - (at % size));

testKernels('local memory is sized by its argument', (device) => {
  const reverse = define('reverse', 'inout i32[]', 'local i32[]');
  for (const size of [4, 64, 4]) {
    const x = counting(256);
    reverse.launch({ global: [256], local: [size], device }, x, size);
    assert.deepEqual(x, reversed(256, size));
  }
});

for (const device of backends.filter((name) => name !== 'cpu')) {
  test(`dynamic shared memory is sized by the launch, up to the device's limit [${device}]`, () => {
    const reverse = define('reverse', 'inout i32[]');
    const most = Math.min(deviceOf(device).limits.sharedMemory - 64, 200_000);
    for (const [sharedMemory, cachePreference] of [
      [256, 'l1'],
      [most, 'shared'],
    ]) {
      const x = counting(128);
      reverse.launch({ global: [128], local: [64], sharedMemory, cachePreference, device }, x);
      assert.deepEqual(x, reversed(128, 64));
    }
  });
}

test(
  'an array that is given no elements keeps its declared length [vulkan]',
  { skip: !backends.includes('vulkan') && 'no vulkan device' },
  () => {
    const params = ['out i32[]', 'local i32[]', 'local i32[]'];
    const lengths = prebuilt({ entry: 'main', params, code: { vulkan: fixture('lengths.spv') } });
    const out = new Int32Array(2);
    lengths.launch({ global: [1], device: 'vulkan' }, out, 8, 0);
    assert.deepEqual([...out], [8, 1]);
    lengths.launch({ global: [1], device: 'vulkan' }, out, 0, 8);
    assert.deepEqual([...out], [1, 8]);
  },
);

const FIXED_PTX = `.version 7.0
.target sm_60
.address_size 64
.visible .entry fixed(.param .u64 out) .reqntid 64 {
  .reg .b32 %r<3>; .reg .b64 %a;
  ld.param.u64 %a, [out];
  mov.u32 %r0, %tid.x; mov.u32 %r1, %ctaid.x;
  mad.lo.u32 %r2, %r1, 64, %r0;
  mad.wide.u32 %a, %r2, 4, %a;
  st.u32 [%a], %r0;
  ret;
}`;

for (const device of backends.filter((name) => name !== 'cpu')) {
  test(`a size of group that the code has is the default, and no other is taken [${device}]`, () => {
    const fixed = prebuilt({
      entry: 'fixed',
      params: ['out u32[]'],
      code: { ...codeOf('fixed'), cuda: { text: FIXED_PTX } },
    });
    const out = new Uint32Array(128);
    fixed.launch({ global: [100], device }, out);
    assert.deepEqual(
      out,
      Uint32Array.from(out.keys(), (at) => at % 64),
    );
    assert.throws(() => fixed.launch({ global: [128], local: [32], device }, out), {
      name: 'RangeError',
      message: /its code has groups of 64×1×1, not 32×1×1/,
    });
  });
}

testKernels('it shares device arrays with generated kernels, in call order', (device) => {
  const x = toDevice(counting(500), device);
  const generated = kernel(add);
  for (let round = 1; round <= 200; round++) {
    bump.launch({ global: [500] }, x, round);
    generated(x, 1);
  }
  assert.deepEqual(
    x.read(),
    counting(500).map((value) => value + 20_300),
  );
});

testKernels('many launches may be queued with other arrays each', (device) => {
  const arrays = [0, 1, 2].map(() => toDevice(new Int32Array(64), device));
  for (let round = 0; round < 600; round++) bump.launch({ global: [64] }, arrays[round % 3], 1 + (round % 3));
  assert.deepEqual(
    arrays.map((array) => array.read()),
    [200, 400, 600].map((sum) => new Int32Array(64).fill(sum)),
  );
});

testKernels('parts of a device array start anywhere', (device) => {
  for (const start of [1, 3, 64, 1024]) {
    const x = toDevice(new Int32Array(2000), device);
    bump.launch({ global: [10] }, x.subarray(start, start + 10), 7);
    assert.deepEqual(x.read(), new Int32Array(2000).fill(7, start, start + 10));

    const y = toDevice(floats(3000), device);
    scale.launch({ global: [start] }, y.subarray(0, start), y.subarray(start, 2 * start), -1, start);
    const part = y.subarray(start, 2 * start);
    scale.launch({ global: [start] }, part, part, 2, start);
    assert.deepEqual(
      y.read(),
      floats(3000).map((value, at) => (at >= start && at < 2 * start ? -2 * (value - start) : value)),
    );
  }
});

testKernels('one host array may be both input and output', (device) => {
  const x = floats(100);
  scale.launch({ global: [100], device }, x, x, 3, 100);
  assert.deepEqual(
    x,
    floats(100).map((value) => 3 * value),
  );
});

testKernels('arrays that overlap in part give the right answer, or are refused', (device) => {
  const x = toDevice(floats(8), device);
  const launch = () => scale.launch({ global: [1] }, x.subarray(0, 4), x.subarray(1, 5), 10, 1);
  if (device === 'opencl' || device === 'vulkan')
    assert.throws(launch, /params\[0\] and params\[1\] .* overlap in part/);
  else launch();
  assert.deepEqual([...x.read().subarray(0, 3)], [1, device === 'opencl' || device === 'vulkan' ? 2 : 10, 3]);
});

testKernels(
  'asynchronous launches run in call order, and a signal cancels one that has not started',
  async (device) => {
    const [x, y] = [toDevice(floats(64), device), new Float32Array(64)];
    const controller = new AbortController();
    const pending = [
      scale.launchAsync({ global: [64] }, x, x, 2, 64),
      scale.launchAsync({ global: [32], signal: controller.signal }, x, x, 100, 64),
      scale.launchAsync({ global: [64], local: [16] }, x, y, 3, 64),
    ];
    controller.abort();
    const outcomes = await Promise.allSettled(pending);
    assert.deepEqual(
      outcomes.map(({ status }) => status),
      ['fulfilled', 'rejected', 'fulfilled'],
    );
    assert.deepEqual(
      y,
      floats(64).map((value) => 6 * value),
    );
  },
);

testKernels('a profile shows its launch, and that `out` is not uploaded nor `in` brought back', (device) => {
  const {
    profile: { tasks },
  } = profile(() => scale.launch({ global: [512], local: [64], device }, floats(512), new Float32Array(1024), 1, 512));
  const [{ name, launches, bytesIn, bytesOut }] = tasks;
  assert.deepEqual(
    [name, launches.length, bytesIn, bytesOut],
    ['scale', 1, ...(device === 'cpu' ? [0, 0] : [2048, 4096])],
  );
});

for (const device of backends) {
  for (const selector of [undefined, 'fastest']) {
    test(`${selector ?? 'the default'} is a device that there is code for [${device}]`, async () => {
      const only = prebuilt({ entry: 'scale', params: SCALE_PARAMS, code: { [device]: codeOf('scale')[device] } });
      const y = new Float32Array(4);
      assert.deepEqual(await backendsUsed(() => only.launch({ global: [4], device: selector }, floats(4), y, 1, 4)), [
        device,
      ]);
      assert.deepEqual(y, floats(4));
    });
  }
}

test('a device array follows its launches from device to device', () => {
  const x = toDevice(new Int32Array(32), backends[0]);
  for (const device of backends) {
    bump.launch({ global: [32], device }, x, 1);
    assert.equal(x.device.backend, device);
  }
  assert.deepEqual(x.read(), new Int32Array(32).fill(backends.length));
});
