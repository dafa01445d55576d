// A file of its own, because what V8 optimises away depends on all that a process has run. It leaves out
// support/devices.ts, whose hooks allocate.
import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { devices, kernel, parallel, toDevice } from '../../src/index.ts';

// As in a user's process.
setFlagsFromString('--turbo-inlining');

const CALLS = 2000;

/** The fewest bytes for each call in any round, once V8 has optimised. A round with a collection in it does not count. */
async function bytesPerCall(round) {
  let least = Infinity;
  for (let attempt = 0; attempt < 300 && least >= 1; attempt++) {
    await setImmediate();
    const before = getHeapStatistics().used_heap_size;
    round();
    const grown = getHeapStatistics().used_heap_size - before;
    if (grown > 0) least = Math.min(least, grown / CALLS);
  }
  return least;
}

function blend(share, x, y, n) {
  for (const i of parallel(n)) y[i] += share * (x[i] - y[i]);
}

const device = devices().find(({ backend }) => backend === 'cuda' || backend === 'cpu');

test('a call on device arrays allocates nothing', { skip: !device && 'neither cuda nor cpu' }, async () => {
  const run = kernel(blend, { device });
  const [x, y] = [1, 0].map((value) => toDevice(new Float32Array(32).fill(value), device));
  const bytes = await bytesPerCall(() => {
    for (let call = 0; call < CALLS; call++) run(0.5, x, y, 32);
    device.wait();
  });
  assert.ok(bytes < 1, `${bytes} bytes for each call`);
  assert.ok(y.read()[31] > 0.99);
});
