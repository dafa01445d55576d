// Builds programs, through the disk cache.
import { cachedBytes, cacheKey } from '../disk-cache.ts';
import { koffi } from '../native.ts';
import { check, create, openClError, query, textOf } from './api.ts';
import { CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG, CL_SUCCESS } from './constants.ts';
import type { Probed } from './device.ts';
import { WHOLE_LOADS } from './preamble.ts';
import type { OpenClQueue } from './queue.ts';
import { reflect, type ReflectedKernel } from './reflect.ts';

const PREBUILT_OPTIONS = '-cl-kernel-arg-info -w';

function optionsFor({ description }: Probed): string {
  return [
    '-cl-std=CL1.2',
    // Some compilers count their warnings on the standard error stream.
    '-w',
    ...(description.exactDivision ? ['-cl-fp32-correctly-rounded-divide-sqrt'] : []),
    ...(description.type === 'gpu' ? [`-D ${WHOLE_LOADS}`] : []),
  ].join(' ');
}

interface Loaded {
  readonly program: bigint;
  readonly isFromSource: boolean;
}

function load(queue: OpenClQueue, source: string, options: string): Loaded {
  const { device } = queue;
  let built: Loaded | undefined;
  const afresh = (): Loaded => (built ??= { program: fromSource(queue, source, options), isFromSource: true });
  // PoCL compiles a kernel at its first launch, and has a disk cache of its own. Asked for a binary, it compiles
  // every kernel of the program once more, in a form that it does not even run.
  if (device.description.isPocl) return afresh();
  const binary = cachedBytes(cacheKey(device.identity, options, source), 'clbin', () =>
    binaryOf(queue, afresh().program),
  );
  // A driver need not offer binaries.
  if (built || binary.length === 0) return afresh();
  return { program: fromBinary(queue, binary, options), isFromSource: false };
}

export function loadProgram(queue: OpenClQueue, source: string): bigint {
  return load(queue, source, optionsFor(queue.device)).program;
}

export interface ReflectedProgram {
  readonly program: bigint;
  readonly kernels: readonly ReflectedKernel[];
}

/** A program from a binary tells nothing of its parameters, so they are cached beside it. */
export function loadReflected(queue: OpenClQueue, source: string): ReflectedProgram {
  const { program, isFromSource } = load(queue, source, PREBUILT_OPTIONS);
  const kernels = cachedBytes(cacheKey(queue.device.identity, PREBUILT_OPTIONS, source), 'json', () =>
    Buffer.from(JSON.stringify(reflect(queue, isFromSource ? program : fromSource(queue, source, PREBUILT_OPTIONS)))),
  );
  return { program, kernels: JSON.parse(kernels.toString()) };
}

function fromSource(queue: OpenClQueue, source: string, options: string): bigint {
  const { api, context } = queue;
  return build(
    queue,
    options,
    create('take a program', (status) => api.clCreateProgramWithSource(context, 1, [source], null, status)),
  );
}

function fromBinary(queue: OpenClQueue, binary: Buffer, options: string): bigint {
  const { api, context, device } = queue;
  const [devices, lengths] = [BigUint64Array.of(device.handle), BigUint64Array.of(BigInt(binary.length))];
  return build(
    queue,
    options,
    create('load compiled code', (status) =>
      api.clCreateProgramWithBinary(context, 1, devices, lengths, [binary], null, status),
    ),
  );
}

function build({ api, device, exitHooks }: OpenClQueue, options: string, program: bigint): bigint {
  const status = api.clBuildProgram(program, 0, null, options, null, null);
  if (status === CL_SUCCESS) {
    exitHooks.own(api.hooks.clReleaseProgram, program);
    return program;
  }
  try {
    const log = query("read its compiler's log", (...answer) =>
      api.clGetProgramBuildInfo(program, device.handle, CL_PROGRAM_BUILD_LOG, ...answer),
    );
    throw openClError(status, 'compile a program', `\n${textOf(log)}`.trimEnd());
  } finally {
    api.clReleaseProgram(program);
  }
}

function binaryOf({ api }: OpenClQueue, program: bigint): Buffer {
  const action = 'hand compiled code back';
  const size = new BigUint64Array(1);
  check(api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, size.byteLength, size, null), action);
  const binary = Buffer.alloc(Number(size[0]));
  const target = BigUint64Array.of(koffi().address(binary));
  check(api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, target.byteLength, target, null), action);
  return binary;
}
