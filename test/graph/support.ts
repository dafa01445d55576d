import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { selectDevice } from '../../src/api/devices.ts';
import { parallel } from '../../src/index.ts';
import { backends, testOnEachDevice } from '../support/devices.ts';
import { intercept } from '../support/intercept.ts';

export { add, copy, counting, gather, ints, scale, sum } from '../api/support.ts';

export function combine(x, y, out) {
  for (const i of parallel(out.length)) out[i] = x[i] * 3 + y[i];
}

/** It leaves both ends of `out` as they are. */
export function smooth(x, out) {
  for (const i of parallel(1, out.length - 1)) out[i] = x[i - 1] + 2 * x[i] - x[i + 1];
}

/** Asserts where the tasks of a profiled execution ran. */
export function assertRanOn({ profile }, ...devices) {
  const ids = devices.map((device) => selectDevice(device).id);
  assert.deepEqual([...new Set(profile.tasks.flatMap((task) => task.devices))].sort(), [...new Set(ids)].sort());
}

/** On the compiling devices, and on those that run JavaScript. */
export function testEverywhere(name, body) {
  testOnEachDevice(name, body);
  for (const device of ['js', 'check']) test(`${name} [${device}]`, (context) => body(device, context));
}

export function testOnSeveralDevices(name, body) {
  test(name, { skip: backends.length < 2 && 'fewer than two devices' }, body);
}

export const driverOf = (device) => selectDevice(device).queue.driver;

/** The bytes that the driver has handed out since, and not got back. */
export function watchMemory(device, context) {
  const driver = driverOf(device);
  const live = new Map();
  const memory = { bytes: 0, peak: 0, allocations: 0 };
  const { allocate } = driver;
  driver.allocate = (bytes) => {
    const address = allocate.call(driver, bytes);
    live.set(address, bytes);
    memory.allocations++;
    memory.peak = Math.max(memory.peak, (memory.bytes += bytes));
    return address;
  };
  context.after(() => void (driver.allocate = allocate));
  context.after(
    intercept(driver, 'free', (address) => {
      memory.bytes -= live.get(address) ?? 0;
      live.delete(address);
    }),
  );
  return memory;
}
