// What an OpenCL device says of itself.
import { DeviceError } from '../../errors.ts';
import { ALL_FEATURES, type FoundDevice } from '../driver.ts';
import { type OpenClApi, query, sizesIn, textOf } from './api.ts';
import { PADDING } from './buffers.ts';
import * as cl from './constants.ts';

export interface OpenClDevice extends FoundDevice {
  readonly isPocl: boolean;
  readonly isNvidia: boolean;
  /** Whether f32 division and square roots round correctly. Those of f64 always do. */
  readonly exactDivision: boolean;
  /** Of all the arguments of a kernel. */
  readonly argumentBytes: number;
}

export interface Probed {
  readonly description: Omit<OpenClDevice, 'open'>;
  readonly platform: bigint;
  readonly handle: bigint;
  /** What a program's binary depends on besides its source and options. */
  readonly identity: string;
  readonly isDiscrete: boolean;
  /** The most threads of a group along x, y and z. */
  readonly groupSizes: readonly number[];
  /** A sub-buffer starts at a multiple of so many bytes. */
  readonly baseAlignment: number;
}

export const TYPICAL_DEVICE: Omit<OpenClDevice, 'open'> = {
  backend: 'opencl',
  name: 'a typical GPU',
  type: 'gpu',
  limits: {
    memory: 2 ** 33,
    arrayBytes: 2 ** 31,
    computeUnits: 64,
    groupSize: 256,
    groupCounts: [2 ** 31 - 1, 65535, 65535],
    // No extension of OpenCL 1.2 says which threads make up a sub-group.
    subgroupSize: 1,
    sharedMemory: 32 * 1024,
  },
  features: { ...ALL_FEATURES, floatAtomics: false },
  exactDivision: true,
  argumentBytes: 4096,
  isPocl: false,
  isNvidia: false,
};

/** Launches keep to this along z. */
const THREADS_ALONG_Z = 64;

/** NVIDIA's driver takes so much of a work-group's local memory for itself. */
export const NVIDIA_LOCAL_BYTES = 16;

/** The first compute capability that adds both f32 and f64 indivisibly. */
const NVIDIA_FLOAT_ATOMICS = 6;

/** Throws a DeviceError if Derecho cannot use the device. */
export function probeDevice(api: OpenClApi, platform: bigint, handle: bigint): Probed {
  const info = (name: number): Buffer =>
    query('describe a device', (...answer) => api.clGetDeviceInfo(handle, name, ...answer));
  const text = (name: number): string => textOf(info(name));
  const number = (name: number): number => numberIn(info(name));

  const name = text(cl.CL_DEVICE_NAME);
  const extensions = new Set(text(cl.CL_DEVICE_EXTENSIONS).split(/\s+/));
  const language = text(cl.CL_DEVICE_OPENCL_C_VERSION);
  const needs = {
    'is not available': number(cl.CL_DEVICE_AVAILABLE),
    'has no compiler': number(cl.CL_DEVICE_COMPILER_AVAILABLE),
    [`has ${language}, and Derecho needs 1.2`]: Number(/\d+\.\d+/.exec(language)) >= 1.2,
    'is big-endian': number(cl.CL_DEVICE_ENDIAN_LITTLE),
    'has no 64-bit integers': text(cl.CL_DEVICE_PROFILE) === 'FULL_PROFILE' || extensions.has('cles_khr_int64'),
  };
  for (const [fault, isMet] of Object.entries(needs)) if (!isMet) throw new DeviceError(`${name} ${fault}.`);

  const type = number(cl.CL_DEVICE_TYPE);
  const isNvidia = extensions.has('cl_nv_device_attribute_query');
  const single = number(cl.CL_DEVICE_SINGLE_FP_CONFIG);
  const [x, y, z] = sizesIn(info(cl.CL_DEVICE_MAX_WORK_ITEM_SIZES));
  const groupSize = Math.min(number(cl.CL_DEVICE_MAX_WORK_GROUP_SIZE), x, y, z < THREADS_ALONG_Z ? z : Infinity);
  // The threads of a launch along one axis are counted in the device's own size_t.
  const mostGroups = Math.floor((2 ** number(cl.CL_DEVICE_ADDRESS_BITS) - 1) / groupSize);
  const [alongX, alongY, alongZ] = TYPICAL_DEVICE.limits.groupCounts;
  const platformName = textOf(
    query('describe a platform', (...answer) => api.clGetPlatformInfo(platform, cl.CL_PLATFORM_NAME, ...answer)),
  );
  return {
    description: {
      backend: 'opencl',
      name,
      // A simulator claims to be of every type.
      type: type & cl.CL_DEVICE_TYPE_GPU && !(type & cl.CL_DEVICE_TYPE_CPU) ? 'gpu' : 'cpu',
      limits: {
        ...TYPICAL_DEVICE.limits,
        memory: number(cl.CL_DEVICE_GLOBAL_MEM_SIZE),
        arrayBytes: Math.floor(number(cl.CL_DEVICE_MAX_MEM_ALLOC_SIZE) / PADDING) * PADDING,
        computeUnits: number(cl.CL_DEVICE_MAX_COMPUTE_UNITS),
        groupSize,
        groupCounts: [Math.min(alongX, mostGroups), alongY, alongZ],
        sharedMemory: number(cl.CL_DEVICE_LOCAL_MEM_SIZE) - (isNvidia ? NVIDIA_LOCAL_BYTES : 0),
      },
      features: {
        ...TYPICAL_DEVICE.features,
        f64: extensions.has('cl_khr_fp64'),
        fma: (single & cl.CL_FP_FMA) !== 0,
        atomics64: extensions.has('cl_khr_int64_base_atomics') && extensions.has('cl_khr_int64_extended_atomics'),
        floatAtomics: isNvidia && number(cl.CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= NVIDIA_FLOAT_ATOMICS,
      },
      exactDivision: (single & cl.CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) !== 0,
      argumentBytes: number(cl.CL_DEVICE_MAX_PARAMETER_SIZE),
      isPocl: platformName === 'Portable Computing Language',
      isNvidia,
    },
    platform,
    handle,
    identity: [platformName, name, text(cl.CL_DEVICE_VERSION), text(cl.CL_DRIVER_VERSION)].join('\n'),
    isDiscrete: number(cl.CL_DEVICE_HOST_UNIFIED_MEMORY) === 0,
    groupSizes: [x, y, z],
    baseAlignment: number(cl.CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8,
  };
}

function numberIn(answer: Buffer): number {
  return answer.length === 4 ? answer.readUInt32LE() : Number(answer.readBigUInt64LE());
}
