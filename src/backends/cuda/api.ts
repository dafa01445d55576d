// The part of CUDA's driver API that Derecho uses, as cuda.h declares it. Handles are BigInts, which koffi passes
// fastest; device addresses and sizes are numbers.

import type { KoffiFunc, LibraryHandle } from 'koffi';
import { DeviceError, OutOfMemoryError } from '../../errors.ts';

export const CUDA_SUCCESS = 0;
export const CUDA_ERROR_OUT_OF_MEMORY = 2;
export const CUDA_ERROR_NO_DEVICE = 100;
export const CUDA_ERROR_NO_BINARY_FOR_GPU = 209;
export const CUDA_ERROR_NOT_FOUND = 500;
export const CUDA_ERROR_NOT_READY = 600;
export const CU_EVENT_DEFAULT = 0;
export const CU_EVENT_DISABLE_TIMING = 2;
export const CU_MEMHOSTREGISTER_PORTABLE = 1;
export const CU_STREAM_NON_BLOCKING = 1;
export const CU_STREAM_CAPTURE_MODE_RELAXED = 2;
export const CU_MEMHOSTALLOC_DEVICEMAP = 2;
export const CU_JIT_ERROR_LOG_BUFFER = 5;
export const CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6;
export const CU_JIT_INPUT_PTX = 1;
export const CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1;
export const CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8;
export const CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97;
export const CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;
export const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75;
export const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;
export const CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES = 100;
export const CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
export const CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1;
export const CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
export const CU_FUNC_CACHE_PREFER_NONE = 0;
export const CU_FUNC_CACHE_PREFER_SHARED = 1;
export const CU_FUNC_CACHE_PREFER_L1 = 2;
export const CU_FUNC_CACHE_PREFER_EQUAL = 3;

/** A CUresult. */
type Status = number;
/** An output parameter. */
export type Out<T> = [T];

/** What drivers from CUDA 12.4 on tell of a binary. */
interface Reflection {
  cuModuleGetFunctionCount(count: Out<number>, module: bigint): Status;
  cuModuleEnumerateFunctions(kernels: BigUint64Array, count: number, module: bigint): Status;
  cuFuncGetName(name: Out<string>, kernel: bigint): Status;
  cuFuncGetParamInfo(kernel: bigint, index: number, offset: Out<number>, bytes: Out<number>): Status;
}

const FIRST_WITH_REFLECTION = 12_040;

export interface CudaApi {
  readonly reflection: Reflection | undefined;
  cuInit(flags: number): Status;
  cuDriverGetVersion(version: Out<number>): Status;
  cuGetErrorName(status: Status, name: Out<string>): Status;
  cuGetErrorString(status: Status, text: Out<string>): Status;
  cuDeviceGetCount(count: Out<number>): Status;
  cuDeviceGet(device: Out<number>, ordinal: number): Status;
  cuDeviceGetName(name: Buffer, length: number, device: number): Status;
  cuDeviceGetAttribute(value: Out<number>, attribute: number, device: number): Status;
  cuDeviceTotalMem(bytes: Out<number>, device: number): Status;
  cuDevicePrimaryCtxRetain: KoffiFunc<(context: Out<bigint>, device: number) => Status>;
  cuCtxSetCurrent(context: bigint): Status;
  cuStreamCreate(stream: Out<bigint>, flags: number): Status;
  cuStreamSynchronize: KoffiFunc<(stream: bigint) => Status>;
  cuStreamQuery(stream: bigint): Status;
  cuEventCreate(event: Out<bigint>, flags: number): Status;
  cuEventRecord(event: bigint, stream: bigint): Status;
  cuEventSynchronize(event: bigint): Status;
  cuEventElapsedTime(milliseconds: Out<number>, start: bigint, end: bigint): Status;
  cuEventDestroy(event: bigint): Status;
  cuStreamWaitEvent(stream: bigint, event: bigint, flags: 0): Status;
  cuStreamBeginCapture(stream: bigint, mode: number): Status;
  cuStreamEndCapture(stream: bigint, graph: Out<bigint>): Status;
  cuGraphInstantiate(executable: Out<bigint>, graph: bigint, errorNode: null, log: null, logBytes: 0): Status;
  cuGraphLaunch(executable: bigint, stream: bigint): Status;
  cuGraphDestroy(graph: bigint): Status;
  cuGraphExecDestroy(executable: bigint): Status;
  cuLinkCreate(optionCount: number, options: Int32Array, values: BigUint64Array, link: Out<bigint>): Status;
  cuLinkAddData(
    link: bigint,
    type: number,
    data: Buffer,
    bytes: number,
    name: string,
    optionCount: 0,
    options: null,
    values: null,
  ): Status;
  cuLinkComplete(link: bigint, cubin: Out<bigint>, bytes: Out<number>): Status;
  cuLinkDestroy(link: bigint): Status;
  cuModuleLoadDataEx(
    module: Out<bigint>,
    image: Uint8Array,
    optionCount: number,
    options: Int32Array,
    values: BigUint64Array,
  ): Status;
  cuModuleGetFunction(kernel: Out<bigint>, module: bigint, name: string): Status;
  cuFuncGetAttribute(value: Out<number>, attribute: number, kernel: bigint): Status;
  cuFuncSetAttribute(kernel: bigint, attribute: number, value: number): Status;
  cuFuncSetCacheConfig(kernel: bigint, preference: number): Status;
  cuLaunchKernel(
    kernel: bigint,
    gridX: number,
    gridY: number,
    gridZ: number,
    blockX: number,
    blockY: number,
    blockZ: number,
    sharedBytes: number,
    stream: bigint,
    parameters: bigint,
    extra: 0n,
  ): Status;
  cuMemGetInfo(free: Out<number>, total: Out<number>): Status;
  cuMemAlloc(address: Out<number>, bytes: number): Status;
  cuMemFree(address: number): Status;
  cuMemHostAlloc(pointer: Out<bigint>, bytes: number, flags: number): Status;
  cuMemHostGetDevicePointer(address: Out<number>, pointer: bigint, flags: number): Status;
  cuMemHostRegister(pointer: bigint, bytes: number, flags: number): Status;
  cuMemHostUnregister(pointer: bigint): Status;
  cuMemcpyHtoDAsync(target: number, source: ArrayBufferView, bytes: number, stream: bigint): Status;
  cuMemcpyDtoHAsync(target: ArrayBufferView, source: number, bytes: number, stream: bigint): Status;
  cuMemsetD8Async(target: number, value: number, bytes: number, stream: bigint): Status;
  /** Addresses of functions that take one handle, to be called when a thread ends. */
  readonly hooks: Readonly<
    Record<
      | 'synchronize'
      | 'destroyStream'
      | 'destroyEvent'
      | 'destroyGraph'
      | 'unloadModule'
      | 'free'
      | 'freeHost'
      | 'unregister',
      bigint
    >
  >;
}

export function bindCuda(library: LibraryHandle): CudaApi {
  const bind = (prototype: string): ReturnType<LibraryHandle['func']> => library.func(`int ${prototype}`);
  const cuDriverGetVersion = bind('cuDriverGetVersion(_Out_ int *)');
  const version: Out<number> = [0];
  cuDriverGetVersion(version);
  return {
    reflection:
      version[0] < FIRST_WITH_REFLECTION
        ? undefined
        : {
            cuModuleGetFunctionCount: bind('cuModuleGetFunctionCount(_Out_ uint *, void *)'),
            cuModuleEnumerateFunctions: bind('cuModuleEnumerateFunctions(void *, uint, void *)'),
            cuFuncGetName: bind('cuFuncGetName(_Out_ const char **, void *)'),
            cuFuncGetParamInfo: bind('cuFuncGetParamInfo(void *, size_t, _Out_ size_t *, _Out_ size_t *)'),
          },
    cuInit: bind('cuInit(uint)'),
    cuDriverGetVersion,
    cuGetErrorName: bind('cuGetErrorName(int, _Out_ const char **)'),
    cuGetErrorString: bind('cuGetErrorString(int, _Out_ const char **)'),
    cuDeviceGetCount: bind('cuDeviceGetCount(_Out_ int *)'),
    cuDeviceGet: bind('cuDeviceGet(_Out_ int *, int)'),
    cuDeviceGetName: bind('cuDeviceGetName(void *, int, int)'),
    cuDeviceGetAttribute: bind('cuDeviceGetAttribute(_Out_ int *, int, int)'),
    cuDeviceTotalMem: bind('cuDeviceTotalMem_v2(_Out_ size_t *, int)'),
    cuDevicePrimaryCtxRetain: bind('cuDevicePrimaryCtxRetain(_Out_ void **, int)'),
    cuCtxSetCurrent: bind('cuCtxSetCurrent(void *)'),
    cuStreamCreate: bind('cuStreamCreate(_Out_ void **, uint)'),
    cuStreamSynchronize: bind('cuStreamSynchronize(void *)'),
    cuStreamQuery: bind('cuStreamQuery(void *)'),
    cuEventCreate: bind('cuEventCreate(_Out_ void **, uint)'),
    cuEventRecord: bind('cuEventRecord(void *, void *)'),
    cuEventSynchronize: bind('cuEventSynchronize(void *)'),
    cuEventElapsedTime: bind('cuEventElapsedTime(_Out_ float *, void *, void *)'),
    cuEventDestroy: bind('cuEventDestroy_v2(void *)'),
    cuStreamWaitEvent: bind('cuStreamWaitEvent(void *, void *, uint)'),
    cuStreamBeginCapture: bind('cuStreamBeginCapture_v2(void *, int)'),
    cuStreamEndCapture: bind('cuStreamEndCapture(void *, _Out_ void **)'),
    cuGraphInstantiate: bind('cuGraphInstantiate_v2(_Out_ void **, void *, void *, void *, size_t)'),
    cuGraphLaunch: bind('cuGraphLaunch(void *, void *)'),
    cuGraphDestroy: bind('cuGraphDestroy(void *)'),
    cuGraphExecDestroy: bind('cuGraphExecDestroy(void *)'),
    cuLinkCreate: bind('cuLinkCreate_v2(uint, void *, void *, _Out_ void **)'),
    cuLinkAddData: bind('cuLinkAddData_v2(void *, int, void *, size_t, const char *, uint, void *, void *)'),
    cuLinkComplete: bind('cuLinkComplete(void *, _Out_ void **, _Out_ size_t *)'),
    cuLinkDestroy: bind('cuLinkDestroy(void *)'),
    cuModuleLoadDataEx: bind('cuModuleLoadDataEx(_Out_ void **, const void *, uint, void *, void *)'),
    cuModuleGetFunction: bind('cuModuleGetFunction(_Out_ void **, void *, const char *)'),
    cuFuncGetAttribute: bind('cuFuncGetAttribute(_Out_ int *, int, void *)'),
    cuFuncSetAttribute: bind('cuFuncSetAttribute(void *, int, int)'),
    cuFuncSetCacheConfig: bind('cuFuncSetCacheConfig(void *, int)'),
    cuLaunchKernel: bind('cuLaunchKernel(void *, uint, uint, uint, uint, uint, uint, uint, void *, void *, void *)'),
    cuMemGetInfo: bind('cuMemGetInfo_v2(_Out_ size_t *, _Out_ size_t *)'),
    cuMemAlloc: bind('cuMemAlloc_v2(_Out_ uint64_t *, size_t)'),
    cuMemFree: bind('cuMemFree_v2(uint64_t)'),
    cuMemHostAlloc: bind('cuMemHostAlloc(_Out_ void **, size_t, uint)'),
    cuMemHostGetDevicePointer: bind('cuMemHostGetDevicePointer_v2(_Out_ uint64_t *, void *, uint)'),
    cuMemHostRegister: bind('cuMemHostRegister_v2(void *, size_t, uint)'),
    cuMemHostUnregister: bind('cuMemHostUnregister(void *)'),
    cuMemcpyHtoDAsync: bind('cuMemcpyHtoDAsync_v2(uint64_t, const void *, size_t, void *)'),
    cuMemcpyDtoHAsync: bind('cuMemcpyDtoHAsync_v2(void *, uint64_t, size_t, void *)'),
    cuMemsetD8Async: bind('cuMemsetD8Async(uint64_t, uint8_t, size_t, void *)'),
    hooks: {
      synchronize: library.symbol('cuStreamSynchronize'),
      destroyStream: library.symbol('cuStreamDestroy_v2'),
      destroyEvent: library.symbol('cuEventDestroy_v2'),
      destroyGraph: library.symbol('cuGraphExecDestroy'),
      unloadModule: library.symbol('cuModuleUnload'),
      free: library.symbol('cuMemFree_v2'),
      freeHost: library.symbol('cuMemFreeHost'),
      unregister: library.symbol('cuMemHostUnregister'),
    },
  };
}

/** Throws unless `status` is success. `action` completes "CUDA failed to". */
export function check(api: CudaApi, status: Status, action: string): void {
  if (status !== CUDA_SUCCESS) throw cudaError(api, status, action);
}

export function cudaError(api: CudaApi, status: Status, action: string, detail: string = ''): DeviceError {
  const name: Out<string> = [''];
  const text: Out<string> = [''];
  api.cuGetErrorName(status, name);
  api.cuGetErrorString(status, text);
  const reason = name[0] ? `${name[0]} (${text[0]})` : `error ${status}`;
  const message = `CUDA failed to ${action}: ${reason}.${detail}`;
  return status === CUDA_ERROR_OUT_OF_MEMORY ? new OutOfMemoryError(message) : new DeviceError(message);
}
