import './ptxas.ts';
import { test } from 'node:test';
import { devices } from '../../src/index.ts';

const present = new Set(devices().map(({ backend }) => backend));

/** The compiling back ends that this machine has. CI has no GPU, but must have the rest. */
export const backends = (['cpu', 'cuda'] as const).filter((backend) => present.has(backend));

if (process.env.CI && !present.has('cpu')) throw new Error('CI needs the cpu device.');

/** One test for each back end, skipped by name where it is absent. */
export function testOnEachDevice(name, body) {
  for (const device of ['cpu', 'cuda'] as const) {
    test(`${name} [${device}]`, { skip: !present.has(device) && `no ${device} device` }, (context) =>
      body(device, context),
    );
  }
}
