import { type Device, devices, kernel, type KernelOptions, toDevice } from 'derecho';
import { arrayAt, type Contender, hostTrial, type Starter, type Trial } from './contender.ts';
import type { Argument } from './workload.ts';
import { GROUPS, namesOf } from './workloads/index.ts';

export const DERECHO = 'Derecho';
export const UNCHECKED = 'Derecho, no bounds checks';
export const ON_HOST = 'Derecho, host arrays';
export const GPU_BACKENDS = ['cuda', 'opencl', 'vulkan'];

/** `callOn` is given the arguments with a device array for each array. */
export function onResidents(
  device: Device,
  args: readonly Argument[],
  callOn: (residents: unknown[]) => Trial['call'],
): Trial {
  const residents = args.map((arg) => (typeof arg === 'number' ? arg : toDevice(arg, device)));
  return {
    call: callOn(residents),
    wait: () => device.wait(),
    read: (position, index) =>
      arrayAt(residents, position)
        .subarray(index, index + 1)
        .read()[0],
    dispose() {
      for (const arg of residents) if (typeof arg !== 'number') arg.dispose();
    },
  };
}

export function onDeviceArrays(device: Device, options: KernelOptions = {}): Starter {
  return ({ loop }, args) => {
    const run = kernel(loop, { device, ...options });
    return onResidents(device, args, (residents) => () => run(...(residents as Argument[])));
  };
}

export function derecho(device: Device): Contender {
  return { name: DERECHO, build: async () => onDeviceArrays(device) };
}

export function unchecked(device: Device): Contender {
  const only = namesOf(GROUPS.main, GROUPS.forms);
  return { name: UNCHECKED, only, build: async () => onDeviceArrays(device, { boundsChecks: false }) };
}

export function onHostArrays(device: Device): Contender {
  const start: Starter = ({ loop }, args) => hostTrial(kernel(loop, { device }), args);
  return { name: ON_HOST, only: namesOf(GROUPS.call, GROUPS.transfers), build: async () => start };
}

export function derechoOn(backend: string): string {
  return `${DERECHO}, ${backend}`;
}

/** Derecho on the same card as `device`, going by its name. Of several such cards, this takes the first. */
export function onOtherBackend(device: Device, backend: string): Contender {
  return {
    name: derechoOn(backend),
    only: namesOf(GROUPS.main, GROUPS.placed, GROUPS.call),
    async build() {
      const twin = devices().find((each) => each.backend === backend && each.name === device.name);
      if (twin === undefined) throw new Error(`${backend} has no device named ${device.name}`);
      return onDeviceArrays(twin);
    },
  };
}
