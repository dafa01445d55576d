import './ptxas.ts';
import './spirv-val.ts';
import { test } from 'node:test';
import { selectDevice } from '../../src/api/devices.ts';
import { BACKENDS } from '../../src/backends/backend.ts';
import { devices } from '../../src/index.ts';

const present = new Set(devices().map(({ backend }) => backend));

/** `TEST_BACKENDS=cpu,vulkan` narrows a run. */
const wanted = BACKENDS.map(({ name }) => name).filter((name) => process.env.TEST_BACKENDS?.includes(name) ?? true);

/** The compiling back ends that this machine has. */
export const backends = wanted.filter((backend) => present.has(backend));

// CI has no GPU, but must have the rest.
for (const backend of process.env.CI ? wanted : [])
  if (backend !== 'cuda' && !present.has(backend)) throw new Error(`CI needs the ${backend} device.`);

export { masked } from './masked.ts';

/** One test for each back end, skipped by name where it is absent. */
export function testOnEachDevice(name, body) {
  for (const device of wanted) {
    test(`${name} [${device}]`, { skip: !present.has(device) && `no ${device} device` }, (context) =>
      body(device, context),
    );
  }
}

/** Whether a GPU's back end runs on the processor here, where sheer size takes too long. */
export function isEmulated(backend) {
  return !['cpu', 'js', 'check'].includes(backend) && selectDevice(backend).type === 'cpu';
}
