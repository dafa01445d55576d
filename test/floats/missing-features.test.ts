import '../support/setup.ts';
import assert from 'node:assert/strict';
import { kernel, parallel } from '../../src/index.ts';
import { masked, testOnEachDevice } from '../support/devices.ts';

const lacking = (backend) => masked(backend, { features: { atomics64: false } });
const NEED = /update of `\w+` needs 64-bit atomics.*missing-features\.test\.ts:\d+.*features\.atomics64/s;

function scatter(keys, sums) {
  for (const i of parallel(keys.length)) sums[keys[i]] += 0.5;
}

function tickets(counter, out) {
  for (const i of parallel(out.length)) out[i] = Atomics.add(counter, 0, 1n);
}

function addTwice(x, y, n) {
  for (const i of parallel(n)) {
    x[i] += 1;
    y[i] += 2;
  }
}

testOnEachDevice('a kernel that needs 64-bit atomics is refused where there are none', (backend) => {
  const device = lacking(backend);
  const expected = { name: 'CompileError', message: NEED };
  assert.throws(() => kernel(scatter, { device })(Uint8Array.of(0, 0), new Float64Array(1)), expected);
  assert.throws(() => kernel(tickets, { device })(new BigInt64Array(1), new BigInt64Array(2)), expected);
  const sums = new Float32Array(1);
  kernel(scatter, { device })(Uint8Array.of(0, 0), sums);
  assert.deepEqual([...sums], [1]);
});

testOnEachDevice('what only the general variant needs is an error only when that would run', async (backend) => {
  const run = kernel(addTwice, { device: lacking(backend) });
  const [x, y] = [new Float64Array(4), new Float64Array(4)];
  const overlapping = [x.subarray(0, 3), x.subarray(1), 3];
  const expected = { name: 'CompileError', message: new RegExp(`${NEED.source}.*general variant.*overlap`, 's') };
  run(x, y, 4);
  assert.throws(() => run(...overlapping), expected);
  assert.throws(() => run.explain(...overlapping), expected);
  await assert.rejects(run.async(...overlapping), expected);
  assert.deepEqual(
    run.explain(x, y, 4).launches.map(({ variant }) => variant),
    ['fast'],
  );
  run(x, y, 4);
  assert.deepEqual([...x, ...y], [2, 2, 2, 2, 4, 4, 4, 4]);
});
