import '../support/setup.ts';
import { readFileSync } from 'node:fs';
import { prebuilt } from '../../src/index.ts';

export { backendsUsed, counting, testKernels } from '../api/support.ts';

export const fixture = (name) => new URL(`./fixtures/${name}`, import.meta.url);
export const bytesOf = (name) => readFileSync(fixture(name));

export const codeOf = (entry) => ({
  cuda: fixture('kernels.ptx'),
  opencl: fixture('kernels.cl'),
  vulkan: fixture(`${entry}.spv`),
  cpu: fixture('kernels.c'),
});

export const define = (entry, ...params) => prebuilt({ entry, params, code: codeOf(entry) });

export const SCALE_PARAMS = ['in f32[]', 'out f32[]', 'f32', 'i32'];
export const scale = define('scale', ...SCALE_PARAMS);
export const bump = define('bump', 'inout i32[]', 'i32');
export const floats = (length) => Float32Array.from({ length }, (_, index) => index + 1);
