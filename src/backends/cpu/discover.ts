import { endianness } from 'node:os';
import { DeviceError } from '../../errors.ts';
import { usableMemory } from '../../support/host-memory.ts';
import {
  ALL_FEATURES,
  type DeviceLimits,
  type Discovery,
  discovery,
  type Driver,
  type FoundDevice,
} from '../driver.ts';
import { findCompiler, INSTALL_ADVICE, type Compiler } from './compiler.ts';
import { CpuDriver } from './driver.ts';
import { describeProcessor, usableThreads, type Vectors } from './processor.ts';
import { buildThreadPool, loadThreadPool } from './thread-pool.ts';

/** A group is one call of the kernel, and its shared memory is that call's stack. It holds as much as a GPU's group can
 * in shared memory and registers together. */
const KERNEL_STACK_BYTES = 512 * 1024;

export interface CpuDevice extends FoundDevice, Vectors {}

export function hostLimits(memory: number, computeUnits: number): DeviceLimits {
  return {
    memory,
    arrayBytes: memory,
    computeUnits,
    groupSize: 1,
    groupCounts: [2 ** 31 - 1, 65535, 65535],
    subgroupSize: 1,
    sharedMemory: KERNEL_STACK_BYTES,
  };
}

export function discoverCpu(): Discovery {
  if (process.platform === 'win32') {
    return { absent: 'The cpu device needs POSIX threads. On Windows, run Node under WSL with gcc installed.' };
  }
  if (!process.arch.endsWith('64') || endianness() !== 'LE') {
    return { absent: 'The cpu device needs a 64-bit, little-endian build of Node.' };
  }
  if (process.permission?.has('child') === false) {
    return {
      absent: "Node's permission model forbids running a C compiler. Add --allow-child-process.",
    };
  }
  return discovery(() => [findDevice()]);
}

function findDevice(): CpuDevice {
  const processor = describeProcessor();
  const limits = hostLimits(usableMemory(), usableThreads());
  const compiler = findCompiler(processor.identity);
  const poolLibrary = proveCompiler(compiler);
  let driver: Driver | undefined;
  return {
    backend: 'cpu',
    name: processor.name,
    type: 'cpu',
    limits,
    ...processor.vectors,
    features: { ...ALL_FEATURES, fma: processor.fma, floatAtomics: false },
    open: (): Driver => (driver ??= new CpuDriver(compiler, loadThreadPool(poolLibrary), limits)),
  };
}

/** Building the thread pool shows that the compiler works, and costs one read once it is cached. */
function proveCompiler(compiler: Compiler): Buffer {
  try {
    return buildThreadPool(compiler);
  } catch (cause) {
    if (!(cause instanceof DeviceError)) throw cause;
    const settings = ['CC', 'DERECHO_CFLAGS'].filter((name) => process.env[name]);
    const check = settings.length > 0 ? `Check ${settings.join(' and ')}. ` : '';
    throw new DeviceError(`${cause.message}\n${check}${INSTALL_ADVICE}`, { cause });
  }
}
