import { type Device, devices, kernel, toDevice } from 'derecho';
import { arrayAt, type Contender, hostTrial, type Starter } from './contender.ts';
import type { Argument } from './workload.ts';

export const DERECHO = 'Derecho';
export const UNCHECKED = 'Derecho, no bounds checks';

function onDeviceArrays(device: Device, options: { boundsChecks?: boolean }): Starter {
  return ({ loop }, args) => {
    const run = kernel(loop, { device, ...options });
    const resident = args.map((arg) => (typeof arg === 'number' ? arg : toDevice(arg, device)));
    return {
      call: () => run(...(resident as unknown[] as Argument[])),
      wait: () => device.wait(),
      read: (position, index) =>
        arrayAt(resident, position)
          .subarray(index, index + 1)
          .read()[0],
      dispose() {
        for (const arg of resident) if (typeof arg !== 'number') arg.dispose();
      },
    };
  };
}

/** Derecho with default options, then the variants that show what bounds checks and host arrays cost. */
export function derechoContenders(device: Device): Contender[] {
  const onHostArrays: Starter = ({ loop }, args) => hostTrial(kernel(loop, { device }), args);
  return [
    { name: DERECHO, build: async () => onDeviceArrays(device, {}) },
    { name: UNCHECKED, build: async () => onDeviceArrays(device, { boundsChecks: false }) },
    { name: 'Derecho, host arrays', only: ['call'], build: async () => onHostArrays },
  ];
}

export function derechoOn(backend: string): string {
  return `${DERECHO}, ${backend}`;
}

/** Derecho on the same card as `device`, going by its name. Of several such cards, this takes the first. */
export function onOtherBackend(device: Device, backend: string): Contender {
  return {
    name: derechoOn(backend),
    async build() {
      const twin = devices().find((each) => each.backend === backend && each.name === device.name);
      if (twin === undefined) throw new Error(`${backend} has no device named ${device.name}`);
      return onDeviceArrays(twin, {});
    },
  };
}
