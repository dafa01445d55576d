// The part of OpenCL 1.2 that Derecho uses. Handles are BigInts, which koffi passes fastest; sizes are numbers.
import type { KoffiFunc, LibraryHandle } from 'koffi';
import { DeviceError, OutOfMemoryError } from '../../errors.ts';
import { CL_SUCCESS, ERRORS } from './constants.ts';

type Status = number;
type Handle = bigint;
type Memory = ArrayBufferView | bigint | null;
/** An output parameter. */
export type Out<T> = [T];
/** Queues are in order, so only markers and barriers deal in events. */
type NoEvents = [count: 0, waitList: null, event: null];
type Info = [name: number, bytes: number, value: Memory, needed: Out<number> | null];
type Copy = [queue: Handle, buffer: Handle, blocks: number, offset: number, bytes: number, host: Memory, ...NoEvents];

interface Functions {
  clGetPlatformIDs(room: number, platforms: Memory, count: Out<number> | null): Status;
  clGetPlatformInfo(platform: Handle, ...info: Info): Status;
  clGetDeviceIDs(platform: Handle, type: number, room: number, devices: Memory, count: Out<number> | null): Status;
  clGetDeviceInfo(device: Handle, ...info: Info): Status;
  clCreateContext(properties: Memory, count: 1, devices: Memory, notify: null, data: null, status: Out<Status>): Handle;
  clCreateCommandQueue(context: Handle, device: Handle, properties: number, status: Out<Status>): Handle;
  clCreateBuffer(context: Handle, flags: number, bytes: number, host: Memory, status: Out<Status>): Handle;
  clCreateSubBuffer(buffer: Handle, flags: 0, type: number, region: Memory, status: Out<Status>): Handle;
  clReleaseMemObject(buffer: Handle): Status;
  clCreateProgramWithSource(context: Handle, count: 1, texts: [string], lengths: null, status: Out<Status>): Handle;
  clCreateProgramWithBinary(
    context: Handle,
    count: 1,
    devices: Memory,
    lengths: Memory,
    binaries: [Buffer],
    statuses: null,
    status: Out<Status>,
  ): Handle;
  clBuildProgram(program: Handle, count: 0, devices: null, options: string, notify: null, data: null): Status;
  clGetProgramInfo(program: Handle, ...info: Info): Status;
  clGetProgramBuildInfo(program: Handle, device: Handle, ...info: Info): Status;
  clReleaseProgram(program: Handle): Status;
  clCreateKernel(program: Handle, name: string, status: Out<Status>): Handle;
  clGetKernelInfo(kernel: Handle, ...info: Info): Status;
  clGetKernelArgInfo(kernel: Handle, index: number, ...info: Info): Status;
  clGetKernelWorkGroupInfo(kernel: Handle, device: Handle, ...info: Info): Status;
  clReleaseKernel(kernel: Handle): Status;
  clSetKernelArg(kernel: Handle, index: number, bytes: number, value: Memory): Status;
  clEnqueueNDRangeKernel(
    queue: Handle,
    kernel: Handle,
    dimensions: 3,
    offsets: null,
    globalSizes: Memory,
    localSizes: Memory,
    ...events: NoEvents
  ): Status;
  clEnqueueReadBuffer(...copy: Copy): Status;
  clEnqueueWriteBuffer(...copy: Copy): Status;
  clEnqueueCopyBuffer(
    queue: Handle,
    source: Handle,
    target: Handle,
    sourceOffset: number,
    targetOffset: number,
    bytes: number,
    ...events: NoEvents
  ): Status;
  clEnqueueFillBuffer(
    queue: Handle,
    buffer: Handle,
    pattern: Memory,
    patternBytes: number,
    offset: number,
    bytes: number,
    ...events: NoEvents
  ): Status;
  clEnqueueMapBuffer(
    queue: Handle,
    buffer: Handle,
    blocks: number,
    flags: number,
    offset: number,
    bytes: number,
    ...rest: [...NoEvents, status: Out<Status>]
  ): bigint;
  clEnqueueMigrateMemObjects(queue: Handle, count: 1, buffers: Memory, flags: number, ...events: NoEvents): Status;
  clEnqueueMarkerWithWaitList(queue: Handle, count: 0, waitList: null, event: BigUint64Array): Status;
  clEnqueueBarrierWithWaitList(queue: Handle, count: 1, waitList: BigUint64Array, event: null): Status;
  clGetEventProfilingInfo(event: Handle, ...info: Info): Status;
  clReleaseEvent(event: Handle): Status;
  clFlush(queue: Handle): Status;
  clFinish: KoffiFunc<(queue: Handle) => Status>;
}

const EVENTS = 'uint32_t, void *, void *';
const INFO = 'uint32_t, size_t, void *, _Out_ size_t *';
const STATUS = '_Out_ int32_t *';
const COPY = `void *, void *, uint32_t, size_t, size_t, void *, ${EVENTS}`;

/** The result and the parameters of each. */
export const PROTOTYPES: Readonly<Record<keyof Functions, readonly [string, string]>> = {
  clGetPlatformIDs: ['int32_t', 'uint32_t, void *, _Out_ uint32_t *'],
  clGetPlatformInfo: ['int32_t', `void *, ${INFO}`],
  clGetDeviceIDs: ['int32_t', 'void *, uint64_t, uint32_t, void *, _Out_ uint32_t *'],
  clGetDeviceInfo: ['int32_t', `void *, ${INFO}`],
  clCreateContext: ['void *', `void *, uint32_t, void *, void *, void *, ${STATUS}`],
  clCreateCommandQueue: ['void *', `void *, void *, uint64_t, ${STATUS}`],
  clCreateBuffer: ['void *', `void *, uint64_t, size_t, void *, ${STATUS}`],
  clCreateSubBuffer: ['void *', `void *, uint64_t, uint32_t, void *, ${STATUS}`],
  clReleaseMemObject: ['int32_t', 'void *'],
  clCreateProgramWithSource: ['void *', `void *, uint32_t, const char **, void *, ${STATUS}`],
  clCreateProgramWithBinary: ['void *', `void *, uint32_t, void *, void *, const uint8_t **, void *, ${STATUS}`],
  clBuildProgram: ['int32_t', 'void *, uint32_t, void *, const char *, void *, void *'],
  clGetProgramInfo: ['int32_t', `void *, ${INFO}`],
  clGetProgramBuildInfo: ['int32_t', `void *, void *, ${INFO}`],
  clReleaseProgram: ['int32_t', 'void *'],
  clCreateKernel: ['void *', `void *, const char *, ${STATUS}`],
  clGetKernelInfo: ['int32_t', `void *, ${INFO}`],
  clGetKernelArgInfo: ['int32_t', `void *, uint32_t, ${INFO}`],
  clGetKernelWorkGroupInfo: ['int32_t', `void *, void *, ${INFO}`],
  clReleaseKernel: ['int32_t', 'void *'],
  clSetKernelArg: ['int32_t', 'void *, uint32_t, size_t, void *'],
  clEnqueueNDRangeKernel: ['int32_t', `void *, void *, uint32_t, void *, void *, void *, ${EVENTS}`],
  clEnqueueReadBuffer: ['int32_t', COPY],
  clEnqueueWriteBuffer: ['int32_t', COPY],
  clEnqueueCopyBuffer: ['int32_t', `void *, void *, void *, size_t, size_t, size_t, ${EVENTS}`],
  clEnqueueFillBuffer: ['int32_t', `void *, void *, void *, size_t, size_t, size_t, ${EVENTS}`],
  clEnqueueMapBuffer: ['void *', `void *, void *, uint32_t, uint64_t, size_t, size_t, ${EVENTS}, ${STATUS}`],
  clEnqueueMigrateMemObjects: ['int32_t', `void *, uint32_t, void *, uint64_t, ${EVENTS}`],
  clEnqueueMarkerWithWaitList: ['int32_t', `void *, ${EVENTS}`],
  clEnqueueBarrierWithWaitList: ['int32_t', `void *, ${EVENTS}`],
  clGetEventProfilingInfo: ['int32_t', `void *, ${INFO}`],
  clReleaseEvent: ['int32_t', 'void *'],
  clFlush: ['int32_t', 'void *'],
  clFinish: ['int32_t', 'void *'],
};

/** Functions that take one handle, to be called when a thread ends. */
export const HOOKS = [
  'clFinish',
  'clReleaseContext',
  'clReleaseCommandQueue',
  'clReleaseMemObject',
  'clReleaseProgram',
  'clReleaseKernel',
] as const;

export interface OpenClApi extends Functions {
  readonly hooks: Readonly<Record<(typeof HOOKS)[number], bigint>>;
}

export function bindOpenCl(library: LibraryHandle): OpenClApi {
  const functions = Object.entries(PROTOTYPES).map(([name, [result, parameters]]) => [
    name,
    library.func(`${result} ${name}(${parameters})`),
  ]);
  const hooks = Object.fromEntries(HOOKS.map((name) => [name, library.symbol(name)]));
  return { ...Object.fromEntries(functions), hooks };
}

export function openClError(status: Status, action: string, detail: string = ''): DeviceError {
  const [name] = Object.entries(ERRORS).find(([, code]) => code === status) ?? [`error ${status}`];
  const message = `OpenCL failed to ${action}: ${name}.${detail}`;
  const exhausted = status === ERRORS.CL_MEM_OBJECT_ALLOCATION_FAILURE || status === ERRORS.CL_OUT_OF_HOST_MEMORY;
  return exhausted ? new OutOfMemoryError(message) : new DeviceError(message);
}

/** Throws unless `status` is success. `action` completes "OpenCL failed to". */
export function check(status: Status, action: string): void {
  if (status !== CL_SUCCESS) throw openClError(status, action);
}

/** The same for a function that returns what it makes. */
export function create(action: string, make: (status: Out<Status>) => Handle): Handle {
  const status: Out<Status> = [CL_SUCCESS];
  const handle = make(status);
  check(status[0], action);
  return handle;
}

/** The answer of one of the `clGet...Info` functions, which is asked for its size first. */
export function query(action: string, ask: (bytes: number, value: Memory, needed: Out<number>) => Status): Buffer {
  const needed: Out<number> = [0];
  check(ask(0, null, needed), action);
  const value = Buffer.alloc(needed[0]);
  if (value.length > 0) check(ask(value.length, value, needed), action);
  return value;
}

/** Of an answer that is a list of size_t. */
export function sizesIn(answer: Buffer): number[] {
  return Array.from({ length: answer.length / 8 }, (_, at) => Number(answer.readBigUInt64LE(8 * at)));
}

export function textOf(answer: Buffer): string {
  return answer.toString().replaceAll('\0', '').trim();
}
