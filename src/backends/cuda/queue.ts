// A stream in a device's primary context, and the kernels launched on it.

import { promisify } from 'node:util';
import {
  type CachePreference,
  describeShape,
  type Entry,
  type KernelLayout,
  PARAMETER_BYTES,
  type Pointer,
} from '../driver.ts';
import { koffi, writePointer } from '../native.ts';
import { pooledWait } from '../pooled-wait.ts';
import { dynamicSharedBytes } from './shared-memory.ts';
import {
  check,
  CU_FUNC_CACHE_PREFER_EQUAL,
  CU_FUNC_CACHE_PREFER_L1,
  CU_FUNC_CACHE_PREFER_NONE,
  CU_FUNC_CACHE_PREFER_SHARED,
  CU_STREAM_NON_BLOCKING,
  CUDA_SUCCESS,
  cudaError,
  type CudaApi,
  type Out,
} from './api.ts';

const CACHE_CONFIGURATIONS: Readonly<Record<CachePreference, number>> = {
  none: CU_FUNC_CACHE_PREFER_NONE,
  shared: CU_FUNC_CACHE_PREFER_SHARED,
  l1: CU_FUNC_CACHE_PREFER_L1,
  equal: CU_FUNC_CACHE_PREFER_EQUAL,
};

/** A context is current for one thread, and each worker has its own copy of this module. */
let currentQueue: CudaQueue | undefined;

export class CudaQueue {
  readonly api: CudaApi;
  readonly stream: bigint;
  readonly waitAsync: () => Promise<void>;
  /** The stream for launches, clears and copies. */
  selected: bigint;
  readonly #context: bigint;
  readonly #sides: bigint[] = [];

  /** The context is never released: it is slow to make, and other workers may follow. */
  constructor(api: CudaApi, device: number) {
    const context: Out<bigint> = [0n];
    check(api, api.cuDevicePrimaryCtxRetain(context, device), 'open the device');
    this.api = api;
    this.#context = context[0];
    this.selected = this.stream = this.newStream();
    // No context is current on a pool thread, but a stream knows its own.
    const synchronize: (stream: bigint) => Promise<number> = promisify(api.cuStreamSynchronize.async);
    this.waitAsync = pooledWait(async () => check(api, await synchronize(this.stream), 'finish queued work'));
  }

  /** For calls that name no stream, and would silently use a context that another library has made current. */
  makeCurrent(): void {
    check(this.api, this.api.cuCtxSetCurrent(this.#context), 'select the device');
    // oxlint-disable-next-line typescript/no-this-alias
    currentQueue = this;
  }

  enter(): void {
    if (currentQueue !== this) this.makeCurrent();
  }

  wait(): void {
    check(this.api, this.api.cuStreamSynchronize(this.stream), 'finish queued work');
  }

  /** `argumentList` is the address of a pointer to each argument. */
  launch(name: string, kernel: bigint, shape: Uint32Array, sharedBytes: number, argumentList: bigint): void {
    const { api, selected } = this;
    this.enter();
    // oxfmt-ignore
    const status = api.cuLaunchKernel(kernel, shape[0], shape[1], shape[2], shape[3], shape[4], shape[5], sharedBytes, selected, argumentList, 0n);
    if (status !== CUDA_SUCCESS) throw cudaError(api, status, `launch ${name} with ${describeShape(shape)}`);
  }

  divideCache(kernel: bigint, preference: CachePreference): void {
    this.enter();
    check(this.api, this.api.cuFuncSetCacheConfig(kernel, CACHE_CONFIGURATIONS[preference]), 'divide the cache');
  }

  newStream(): bigint {
    const stream: Out<bigint> = [0n];
    this.makeCurrent();
    check(this.api, this.api.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING), 'create a stream');
    return stream[0];
  }

  newEvent(flags: number): bigint {
    const event: Out<bigint> = [0n];
    this.makeCurrent();
    check(this.api, this.api.cuEventCreate(event, flags), 'create an event');
    return event[0];
  }

  addSide(stream: bigint): void {
    this.#sides.push(stream);
  }

  /** Its own and those beside it. */
  get streams(): bigint[] {
    return [this.stream, ...this.#sides];
  }
}

export class CudaEntry implements Entry {
  readonly parameters: ArrayBuffer;
  readonly shape: Uint32Array = new Uint32Array(6).fill(1);
  readonly #words: Uint32Array;
  readonly #queue: CudaQueue;
  readonly #kernel: bigint;
  readonly #layout: KernelLayout;
  /** The driver takes a list of pointers to arguments, and the whole block is the only argument. */
  readonly #argumentList: BigUint64Array;
  readonly #argumentListAddress: bigint;

  constructor(queue: CudaQueue, kernel: bigint, layout: KernelLayout) {
    queue.divideCache(kernel, layout.cachePreference);
    this.parameters = new ArrayBuffer(layout.slots.length * PARAMETER_BYTES);
    this.#words = new Uint32Array(this.parameters);
    this.#queue = queue;
    this.#kernel = kernel;
    this.#layout = layout;
    this.#argumentList = BigUint64Array.of(koffi().address(this.parameters));
    this.#argumentListAddress = koffi().address(this.#argumentList);
  }

  setAddress(slot: number, pointer: Pointer): void {
    writePointer(this.#words, slot, pointer);
  }

  launch(): void {
    const sharedBytes = dynamicSharedBytes(this.#layout, this.#words);
    this.#queue.launch(this.#layout.name, this.#kernel, this.shape, sharedBytes, this.#argumentListAddress);
  }

  launchInBackground(): void {
    this.launch();
  }
}
