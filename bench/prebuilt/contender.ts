// The smallest workload as a prebuilt kernel, to set the cost of its launch beside that of a generated one.
import { type Device, type DeviceArray, prebuilt } from 'derecho';
import type { Contender } from '../contender.ts';
import { onResidents } from '../derecho.ts';
import { GROUPS, namesOf } from '../workloads/index.ts';

export const PREBUILT = 'Derecho, prebuilt';

const inC = (kernel: string, global: string): string =>
  `${kernel} void saxpy(float a, ${global} const float *x, ${global} float *y, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
  }`;

const saxpy = prebuilt({
  entry: 'saxpy',
  params: ['f32', 'in f32[]', 'inout f32[]', 'i32'],
  code: {
    cuda: './saxpy.ptx',
    vulkan: './saxpy.spv',
    opencl: { text: inC('__kernel', '__global') },
    cpu: { text: inC('', '') },
  },
});

type Floats = DeviceArray<Float32Array>;

export function prebuiltOn(device: Device): Contender {
  return {
    name: PREBUILT,
    only: namesOf(GROUPS.call),
    build: async () => (_, args) =>
      onResidents(device, args, (residents) => {
        const [a, x, y, n] = residents as [number, Floats, Floats, number];
        return () => saxpy.launch({ global: [n], device }, a, x, y, n);
      }),
  };
}
