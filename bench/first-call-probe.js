// Starts the driver, waits for its turn, and reports the milliseconds of one small kernel's first call.
// It is JavaScript so that no loader adds its own work.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { device, kernel, parallel, toDevice } from 'derecho';

function saxpy(a, x, y, n) {
  for (const i of parallel(n)) y[i] += a * x[i];
}

const target = device(process.argv[2]);
const [input, output] = [2, 1].map((value) => toDevice(new Float32Array(32).fill(value), target));
target.wait();
process.send('ready');
await once(process, 'message');

const start = performance.now();
kernel(saxpy, { device: target })(0.5, input, output, 32);
target.wait();
const ms = performance.now() - start;
assert.deepEqual(output.read(), new Float32Array(32).fill(2));
process.send(ms);
// Ending would free its context, which can hold up the next probe's driver.
process.on('message', () => {});
