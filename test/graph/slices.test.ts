// Batches, and loops that are split among devices.
import { assertRanOn, combine, counting, gather, smooth, sum, testOnSeveralDevices, watchMemory } from './support.ts';
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { compiler } from '../../src/api/compiler.ts';
import { sliceProgram } from '../../src/compiler/slices.ts';
import { BACKENDS } from '../../src/backends/backend.ts';
import { groups, kernel, parallel, TaskGraph, threads } from '../../src/index.ts';
import { findAll } from '../../src/ir/walk.ts';
import { assertClose } from '../support/compare.ts';
import { integers, reals } from '../support/data.ts';
import { backends, testOnEachDevice } from '../support/devices.ts';

const N = 1003;
const BATCH = 1024;
const some = (length = N, seed = 1) => integers(Int32Array, length, seed, -99, 99);

function planOf(fn, args, options) {
  const arrays = args.filter(ArrayBuffer.isView);
  return new TaskGraph()
    .transferToDevice('every', ...arrays)
    .task('task', fn, ...args)
    .transferToHost('every', ...arrays)
    .plan(options);
}

/** Gives the task's profile. */
function assertMatches(fn, makeArgs, options, tolerance = 0) {
  const [want, got] = [makeArgs(), makeArgs()];
  using plan = planOf(fn, got, { ...options, profile: true });
  const result = plan.execute();
  assertClose([result.values.task, got], [fn(...want), want], tolerance);
  return result;
}

const PROGRAMS = {
  'the true index, a start, a step and a last partial batch': [
    (x, out, offset) => {
      for (const i of parallel(3, x.length, 2)) out[2 * i + 1] = x[i] * i + offset + x.length;
    },
    () => [some(), new Float64Array(2 * N).fill(0.5), 7],
  ],
  'halos in two dimensions, with a table': [
    (image, out, weights, width, height) => {
      for (const y of parallel(height))
        for (const x of parallel(width)) {
          let total = 0;
          for (let k = -1; k <= 1; k++)
            total += weights[k + 1] * image[Math.min(Math.max(y + k, 0), height - 1) * width + x];
          out[y * width + x] = total + (y > 0 ? image[y * width + x - 1] : image[0]);
        }
    },
    () => [some(17 * 59), some(17 * 59, 2), [1, 2, 1], 17, 59],
  ],
  'reductions, and what stands between their loops': [
    (x, out, summary) => {
      if (x.length === 0) return undefined;
      let [largest, total, bits, found] = [x[0], 0, 0, false];
      for (const i of parallel(x.length)) {
        if (x[i] > largest) largest = x[i];
        total += x[i];
        bits ^= x[i] * 1000;
        if (x[i] === x[i] * 2) found = true;
      }
      summary[1] = total;
      for (const i of parallel(x.length)) out[x.length - 1 - i] = (x[i] - total / x.length) / largest;
      return { bits, found, out };
    },
    () => [reals(Float64Array, N, 1), new Float64Array(N), new Float32Array(2)],
    1e-6,
  ],
  'boundaries that wrap around, and planes': [
    (x, out, n) => {
      for (const i of parallel(n)) {
        out[i] = x[(i + n - 1) % n] + 2 * x[i === n - 1 ? 0 : i + 1] + 3 * x[n + ((i - 2) & 511)];
        out[n + i] += x[(((i - 3) % n) + n) % n] - x[0];
      }
    },
    () => [some(2 * N), some(2 * N, 2), N],
  ],
  'views that overlap': [
    (bytes, words) => {
      for (const i of parallel(words.length)) {
        bytes[4 * i + 3] = i;
        words[i] += 7;
      }
    },
    (words = some()) => [new Uint8Array(words.buffer, 1), words.subarray(1)],
  ],
  'time steps that swap their arrays': [
    (a, b, steps) => {
      for (let step = 0; step < steps; step++) {
        smooth(a, b);
        [a, b] = [b, a];
      }
    },
    () => [some(), some(N, 2), 3],
  ],
  'groups with shared memory': [
    (x, out) => {
      for (const g of groups(out.length)) {
        const tile = new Int32Array(8);
        for (const t of threads(8)) tile[t] = x[8 * g + t];
        out[g] = tile[7] - tile[0];
      }
    },
    () => [some(8 * 301), some(301)],
  ],
};

for (const [name, [fn, makeArgs, tolerance]] of Object.entries(PROGRAMS)) {
  testOnEachDevice(`in batches: ${name}`, (device) => {
    const result = assertMatches(fn, makeArgs, { device, batch: BATCH }, tolerance);
    assertRanOn(result, device);
    assert.ok(result.profile.tasks[0].launches.length > 3);
  });
  testOnSeveralDevices(`split: ${name}`, () =>
    assertRanOn(assertMatches(fn, makeArgs, { device: backends }, tolerance), ...backends),
  );
}

function tally(x, bins, runs) {
  for (const i of parallel(x.length)) {
    bins[x[i] & 7]++;
    runs[Math.floor(i / 3)] += x[i];
  }
}

testOnEachDevice('batches may update the same elements', (device) =>
  assertRanOn(
    assertMatches(tally, () => [some(), some(8), some(400)], { device, batch: BATCH }),
    device,
  ),
);

testOnSeveralDevices('a loop that cannot be split runs on the first device, and says so', async () => {
  const warned = once(process, 'warning');
  assertMatches(tally, () => [some(), some(8), some(400)], { device: backends });
  assert.match((await warned)[0].message, /runs on .* alone, because the devices might write the same part of `bins`/);
});

testOnSeveralDevices('a device that is listed twice takes two shares, each in batches', () => {
  const args = () => [counting(3000), counting(3000), counting(3000)];
  const [first, second] = backends;
  const { profile } = assertMatches(combine, args, { device: [first, second, first], batch: 400 });
  const launchesOn = (device) => profile.tasks[0].launches.filter((launch) => launch.device.startsWith(device)).length;
  assert.deepEqual([first, second].map(launchesOn), [20, 10]);
});

testOnEachDevice('random numbers and errors are those of the whole loop', (device) => {
  const noise = kernel(
    (x, shift) => {
      for (const i of parallel(x.length)) x[i + shift] = Math.random();
    },
    { seed: 5, device },
  );
  const [want, got] = [new Float64Array(N), new Float64Array(N)];
  using plan = planOf(noise, [got, 0], { batch: BATCH });
  plan.execute();
  noise(want, 0);
  assert.deepEqual(got, want);
  let expected;
  assert.throws(
    () => noise(want, 1),
    (error) => (expected = error) instanceof RangeError,
  );
  assert.throws(() => plan.rebind('task', got, 1).execute(), { message: expected.message });
});

testOnEachDevice(
  'batches stay within the memory limit, and send nothing that they overwrite',
  async (device, context) => {
    const [x, y, between, out] = [1, 2, 3, 4].map(() => counting(2 ** 16));
    const graph = new TaskGraph()
      .transferToDevice('every', x, y)
      .task('combine', combine, x, y, between)
      .task('again', combine, between, y, out)
      .task('sum', sum, out)
      .transferToHost('every', out);
    using plan = graph.plan({ device, batch: '128KB', memoryLimit: '200 KiB', profile: true }).warmUp();
    const memory = watchMemory(device, context);
    const { values, profile } = await plan.executeAsync();
    assert.deepEqual([values.sum, out[9], between[9]], [13 * 2 ** 15 * (2 ** 16 - 1), 117, 9]);
    assert.ok(Math.max(memory.peak, profile.peakBytes) <= 200 * 1024, `${memory.peak} bytes`);
    const { bytesIn, bytesOut } = profile.tasks[0];
    assert.deepEqual([bytesIn, bytesOut], device === 'cpu' ? [0, 0] : [2 * x.byteLength, x.byteLength]);
    using unbatched = graph.plan({ device, memoryLimit: '200 KiB' });
    assert.throws(() => unbatched.execute(), {
      name: 'OutOfMemoryError',
      message: /needs at least 256 KiB .* memoryLimit is 200 KiB/,
    });
  },
);

testOnSeveralDevices('a divisor that is not positive widens a window to the whole array', () => {
  const cycle = (table, out, period) => {
    for (const i of parallel(out.length)) out[i] = table[Math.trunc(out.length / period) + 200] + table[i % period];
  };
  assertRanOn(
    assertMatches(cycle, () => [some(), some(), -7], { device: backends }),
    ...backends,
  );
  assert.throws(() => planOf(cycle, [some(), some(), 0], { device: backends }).execute(), /Index Infinity/);
});

test(
  'what cannot run in batches is refused with the reason',
  { skip: backends.length === 0 && 'no compiling device' },
  () => {
    const transpose = (a, out) => {
      for (const i of parallel(32)) for (const j of parallel(31)) out[i * 31 + j] = a[j * 32 + i];
    };
    const refusals = [
      [gather, [some(), counting(N), some()], /an index of `table` depends on data[^]*table\[indices/],
      [transpose, [some(), some()], /one iteration reaches across 3.75\d KiB of `a`, and a batch holds 1 KiB/],
      [(x) => x.reduce((a, b) => a + b), [some()], /a loop over an array is not parallel/],
      [(x) => sum(x.slice()), [some()], /makes an array outside its parallel loops/],
      [combine, [some(), some(), [...some()]], /writes `out`, which is not a typed array/],
    ];
    for (const [fn, args, message] of refusals) {
      const before = structuredClone(args);
      assert.throws(() => planOf(fn, args, { device: backends[0], batch: BATCH }).execute(), {
        name: 'CompileError',
        message,
      });
      assert.deepEqual(args, before);
    }
  },
);

test('the checks of a window are proven before the launch', () => {
  const call = { fn: smooth, receiver: undefined, args: [some(), some()] };
  const { program } = compiler.lower(call, { precision: 'auto', boundsChecks: true, specialize: [] });
  const [{ piece }] = sliceProgram(program).loops.values();
  const { body } = compiler.schedulePiece(piece, BACKENDS[0].target(), { fastMath: false });
  assert.deepEqual(
    findAll(body, 'dispatch').map(({ variant, kernel: { fallible } }) => [variant, fallible]),
    [
      ['fast', false],
      ['general', true],
    ],
  );
});
