import { DeviceError } from '../../errors.ts';
import { type Discovery, discovery, type Driver } from '../driver.ts';
import { keepLoaded, koffi } from '../native.ts';
import { bindOpenCl, check, type OpenClApi, type Out } from './api.ts';
import { CL_DEVICE_TYPE_ALL, ERRORS } from './constants.ts';
import { type OpenClDevice, type Probed, probeDevice } from './device.ts';
import { OpenClDriver } from './driver.ts';

const VENDOR_DRIVER = "Install the GPU maker's driver with its OpenCL support";

const SYSTEMS: Partial<Record<NodeJS.Platform, { library: string; advice: string }>> = {
  win32: { library: 'OpenCL.dll', advice: `${VENDOR_DRIVER}.` },
  darwin: { library: '/System/Library/Frameworks/OpenCL.framework/OpenCL', advice: 'OpenCL is a part of macOS.' },
};

const SYSTEM = SYSTEMS[process.platform] ?? {
  library: 'libOpenCL.so.1',
  advice:
    `${VENDOR_DRIVER}, and the ICD loader. On Debian, the loader is ocl-icd-libopencl1, ` +
    'and drivers include intel-opencl-icd, mesa-opencl-icd and, for the processor, pocl-opencl-icd.',
};

let loadedApi: OpenClApi | undefined;

export function discoverOpenCl(): Discovery {
  if (!process.arch.endsWith('64')) return { absent: 'The opencl device needs a 64-bit build of Node.' };
  const drivers = process.env.OCL_ICD_FILENAMES;
  try {
    return discovery(() => findDevices((loadedApi ??= loadApi())));
  } finally {
    // Khronos's loader splits this list in place, which would leave child processes with only the first driver.
    if (drivers) process.env.OCL_ICD_FILENAMES = drivers;
  }
}

function loadApi(): OpenClApi {
  const { library: name, advice } = SYSTEM;
  try {
    const library = koffi().load(name);
    keepLoaded(name);
    return bindOpenCl(library);
  } catch (cause) {
    throw new DeviceError(`OpenCL (${name}) could not be loaded. ${advice} (${(cause as Error).message})`, { cause });
  }
}

function findDevices(api: OpenClApi): OpenClDevice[] {
  const usable: Probed[] = [];
  const faults: string[] = [];
  // One broken driver or outdated device must not hide the others.
  const attempt = (action: () => void): void => {
    try {
      action();
    } catch (error) {
      if (!(error instanceof DeviceError)) throw error;
      faults.push(error.message);
    }
  };
  for (const platform of handles('list its platforms', api.clGetPlatformIDs)) {
    attempt(() => {
      const devices = handles('list devices', (...list) => api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, ...list));
      for (const device of devices) attempt(() => usable.push(probeDevice(api, platform, device)));
    });
  }
  if (usable.length === 0) throw new DeviceError(['OpenCL has no usable device.', ...faults, SYSTEM.advice].join(' '));
  return usable.toSorted(bestFirst).map((probed) => {
    let driver: Driver | undefined;
    return { ...probed.description, open: (): Driver => (driver ??= new OpenClDriver(api, probed)) };
  });
}

/** GPUs with memory of their own, then other GPUs, then the rest. */
function rank({ description, isDiscrete }: Probed): number {
  return description.type !== 'gpu' ? 0 : isDiscrete ? 2 : 1;
}

export function bestFirst(a: Probed, b: Probed): number {
  return rank(b) - rank(a) || b.description.limits.computeUnits - a.description.limits.computeUnits;
}

function handles(
  action: string,
  list: (room: number, into: BigUint64Array | null, count: Out<number> | null) => number,
): bigint[] {
  const count: Out<number> = [0];
  const status = list(0, null, count);
  if (status === ERRORS.CL_PLATFORM_NOT_FOUND_KHR || status === ERRORS.CL_DEVICE_NOT_FOUND) return [];
  check(status, action);
  const found = new BigUint64Array(count[0]);
  if (found.length > 0) check(list(found.length, found, null), action);
  return [...found];
}
