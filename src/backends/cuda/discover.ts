import { DeviceError } from '../../errors.ts';
import {
  ALL_FEATURES,
  type DeviceLimits,
  type Discovery,
  discovery,
  type Driver,
  type FoundDevice,
} from '../driver.ts';
import { keepLoaded, koffi } from '../native.ts';
import {
  bindCuda,
  check,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
  CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
  CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
  CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
  CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
  CUDA_ERROR_NO_DEVICE,
  CUDA_SUCCESS,
  cudaError,
  type CudaApi,
  type Out,
} from './api.ts';
import { CudaDriver, type CudaDevice } from './driver.ts';
import { STATIC_SHARED_BYTES } from './shared-memory.ts';

export interface FoundCudaDevice extends FoundDevice {
  /** The first number of its compute capability. */
  readonly generation: number;
}

const LIBRARY_NAME = process.platform === 'win32' ? 'nvcuda.dll' : 'libcuda.so.1';
/** CUDA 11.0, the first that reads PTX 7.0. */
const OLDEST_DRIVER = 11_000;
/** The PTX targets sm_60, unless it is for a device that has more to offer. */
const OLDEST_CAPABILITY = 6;

/** What every GPU from that capability on has, at a typical size. */
export const COMMON_LIMITS: DeviceLimits = {
  memory: 2 ** 33,
  arrayBytes: 2 ** 33,
  computeUnits: 100,
  groupSize: 1024,
  groupCounts: [2 ** 31 - 1, 65535, 65535],
  subgroupSize: 32,
  sharedMemory: STATIC_SHARED_BYTES,
};

let loadedApi: CudaApi | undefined;

export function discoverCuda(): Discovery {
  return discovery(() => findDevices((loadedApi ??= loadApi())));
}

function loadApi(): CudaApi {
  try {
    const library = koffi().load(LIBRARY_NAME);
    keepLoaded(LIBRARY_NAME);
    return bindCuda(library);
  } catch (cause) {
    throw new DeviceError(
      `NVIDIA's driver (${LIBRARY_NAME}) could not be loaded. If this machine has an NVIDIA GPU, install its ` +
        `driver; the CUDA toolkit is not needed. (${(cause as Error).message})`,
      { cause },
    );
  }
}

/** CUDA lists the fastest device first, unless the user has set another order. */
function findDevices(api: CudaApi): FoundDevice[] {
  const version = driverVersion(api);
  const handles = deviceHandles(api);
  if (handles.length === 0) {
    const visible = process.env.CUDA_VISIBLE_DEVICES;
    const hint = visible === undefined ? '' : ` CUDA_VISIBLE_DEVICES is "${visible}".`;
    throw new DeviceError(`NVIDIA's driver is installed, but it finds no GPU.${hint}`);
  }
  const usable = handles.filter(
    (handle) => attribute(api, handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= OLDEST_CAPABILITY,
  );
  if (usable.length === 0) {
    const found = handles.map((handle) => `${deviceName(api, handle)} has ${capability(api, handle)}`).join(', ');
    throw new DeviceError(`Derecho needs a GPU of compute capability ${OLDEST_CAPABILITY}.0 or later; ${found}.`);
  }
  return usable.map((handle) => describeDevice(api, handle, version));
}

function driverVersion(api: CudaApi): number {
  const out: Out<number> = [0];
  check(api, api.cuDriverGetVersion(out), 'report its version');
  const [version] = out;
  if (version >= OLDEST_DRIVER) return version;
  throw new DeviceError(
    `NVIDIA's driver is too old: it supports CUDA ${Math.floor(version / 1000)}.${(version % 1000) / 10}, ` +
      'and Derecho needs 11.0. Install driver 450 or later.',
  );
}

function deviceHandles(api: CudaApi): number[] {
  const status = api.cuInit(0);
  if (status === CUDA_ERROR_NO_DEVICE) return [];
  if (status !== CUDA_SUCCESS) throw cudaError(api, status, 'start', ' Check that `nvidia-smi` works.');
  const count: Out<number> = [0];
  check(api, api.cuDeviceGetCount(count), 'count devices');
  return Array.from({ length: count[0] }, (_, ordinal) => {
    const handle: Out<number> = [0];
    check(api, api.cuDeviceGet(handle, ordinal), `find device ${ordinal}`);
    return handle[0];
  });
}

function describeDevice(api: CudaApi, handle: number, version: number): FoundCudaDevice {
  const name = deviceName(api, handle);
  const memory: Out<number> = [0];
  check(api, api.cuDeviceTotalMem(memory, handle), 'describe a device');
  const device: CudaDevice = {
    handle,
    memory: memory[0],
    sharedMemory: Math.max(
      attribute(api, handle, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
      attribute(api, handle, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    ),
    architecture: Number(capability(api, handle).replace('.', '')),
    identity: `${version} ${name} ${capability(api, handle)}`,
    readsHostMemory: attribute(api, handle, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) !== 0,
  };
  let driver: Driver | undefined;
  return {
    backend: 'cuda',
    name,
    type: 'gpu',
    limits: {
      ...COMMON_LIMITS,
      memory: device.memory,
      arrayBytes: device.memory,
      computeUnits: attribute(api, handle, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      groupSize: attribute(api, handle, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      sharedMemory: device.sharedMemory,
    },
    features: ALL_FEATURES,
    generation: attribute(api, handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
    open: (): Driver => (driver ??= new CudaDriver(api, device)),
    // `open` asks for the same context, and so waits for it and meets any error.
    startOpening: () => api.cuDevicePrimaryCtxRetain.async([0n], handle, () => {}),
  };
}

function deviceName(api: CudaApi, handle: number): string {
  const name = Buffer.alloc(256);
  check(api, api.cuDeviceGetName(name, name.length - 1, handle), 'describe a device');
  return name.toString('utf8', 0, name.indexOf(0));
}

function capability(api: CudaApi, handle: number): string {
  const major = attribute(api, handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  return `${major}.${attribute(api, handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)}`;
}

function attribute(api: CudaApi, handle: number, which: number): number {
  const value: Out<number> = [0];
  check(api, api.cuDeviceGetAttribute(value, which, handle), 'describe a device');
  return value[0];
}
