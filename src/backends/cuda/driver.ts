// The cuda device, through NVIDIA's driver alone.

import type { DeviceError } from '../../errors.ts';
import { cachedBytes, cacheKey, hashOf } from '../disk-cache.ts';
import type { Clock, Driver, Entry, Mailbox, MatrixLibrary, Module, Streams } from '../driver.ts';
import { ExitHooks } from '../exit-hooks.ts';
import { koffi } from '../native.ts';
import type { LoadedPrebuilt, PrebuiltCode } from '../prebuilt.ts';
import {
  check,
  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
  CUDA_ERROR_OUT_OF_MEMORY,
  CUDA_SUCCESS,
  cudaError,
  type CudaApi,
  type Out,
} from './api.ts';
import { CudaBus } from './bus.ts';
import { CudaClock } from './clock.ts';
import { cublasNames, loadCublas } from './cublas-api.ts';
import { Cublas } from './cublas.ts';
import { compilePtx, loadImage } from './jit.ts';
import { pinningLimit, Pins } from './pins.ts';
import { loadPrebuiltCuda } from './prebuilt.ts';
import { CudaEntry, CudaQueue } from './queue.ts';
import { dynamicSharedRoom } from './shared-memory.ts';
import { Staging } from './staging.ts';
import { CudaStreams } from './streams.ts';

const PADDING = 16;

export interface CudaDevice {
  readonly handle: number;
  readonly memory: number;
  readonly sharedMemory: number;
  /** Its compute capability, as 90 for 9.0. */
  readonly architecture: number;
  /** The driver's version and the kind of device: what a cubin depends on besides its PTX. */
  readonly identity: string;
  /** Whether the device reads ordinary host memory directly, so that a copy from it need not be staged. */
  readonly readsHostMemory: boolean;
}

export class CudaDriver implements Driver {
  readonly worksInPlace: boolean = false;
  /** Well below the depth at which a launch starts to block. */
  readonly queueDepth: number = 256;
  readonly #api: CudaApi;
  readonly #device: CudaDevice;
  readonly #queue: CudaQueue;
  readonly #exitHooks: ExitHooks;
  readonly #modules = new Map<string, bigint>();
  readonly #bus: CudaBus;
  readonly #pins: Pins;
  readonly #staging: Staging;
  #streams: Streams | undefined;
  #cublas: { readonly found: MatrixLibrary | undefined } | undefined;

  constructor(api: CudaApi, device: CudaDevice) {
    this.#api = api;
    this.#device = device;
    this.#queue = new CudaQueue(api, device.handle);
    this.#exitHooks = new ExitHooks(api.hooks.synchronize, this.#queue.stream);
    this.#exitHooks.own(api.hooks.destroyStream, this.#queue.stream);
    this.#bus = new CudaBus(this.#queue, this.#exitHooks);
    this.#pins = new Pins(this.#bus, pinningLimit());
    this.#staging = new Staging(this.#bus);
  }

  load(code: string): Module {
    const key = cacheKey(this.#device.identity, code);
    const module = this.#module(key, () => cachedBytes(key, 'cubin', () => compilePtx(this.#api, code)));
    return {
      entry: (layout): Entry => {
        const { name } = layout;
        const kernel: Out<bigint> = [0n];
        this.#queue.makeCurrent();
        check(this.#api, this.#api.cuModuleGetFunction(kernel, module, name), `find the kernel ${name}`);
        const room = dynamicSharedRoom(layout, this.#device.sharedMemory);
        const status = this.#api.cuFuncSetAttribute(kernel[0], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, room);
        check(this.#api, status, `allow ${name} its shared memory`);
        return new CudaEntry(this.#queue, kernel[0], layout);
      },
    };
  }

  loadPrebuilt(code: PrebuiltCode): LoadedPrebuilt {
    return loadPrebuiltCuda(code, this.#queue, this.#device, (image) => this.#module(hashOf(image), () => image));
  }

  allocate(bytes: number): number {
    const size = Math.max(1, Math.ceil(bytes / PADDING)) * PADDING;
    const address: Out<number> = [0];
    this.#queue.makeCurrent();
    // An absurd size would not survive conversion to size_t.
    const status = size <= this.#device.memory ? this.#api.cuMemAlloc(address, size) : CUDA_ERROR_OUT_OF_MEMORY;
    if (status !== CUDA_SUCCESS) throw this.#allocationError(status, bytes);
    this.#exitHooks.own(this.#api.hooks.free, address[0]);
    return address[0];
  }

  free(address: number): void {
    this.#queue.makeCurrent();
    this.#queue.wait();
    check(this.#api, this.#api.cuMemFree(address), 'free memory');
    this.#exitHooks.disown(this.#api.hooks.free, address);
  }

  upload(address: number, source: ArrayBufferView): void {
    if (source.byteLength === 0) return;
    if (!this.#reaches(source, 'up', false)) return this.#staging.upload(address, source);
    this.#bus.send(address, source);
    return this.#queue.wait();
  }

  download(target: ArrayBufferView, address: number): void {
    if (target.byteLength === 0) return;
    if (!this.#reaches(target, 'down', false)) return this.#staging.download(target, address);
    this.#bus.fetch(target, address);
    return this.#queue.wait();
  }

  clear(address: number, bytes: number): void {
    if (bytes === 0) return;
    this.#queue.enter();
    check(this.#api, this.#api.cuMemsetD8Async(address, 0, bytes, this.#queue.selected), 'clear memory');
  }

  mailbox(bytes: number): Mailbox {
    const buffer = this.#bus.allocate(bytes);
    const address: Out<number> = [0];
    check(this.#api, this.#api.cuMemHostGetDevicePointer(address, koffi().address(buffer), 0), 'map host memory');
    new Uint8Array(buffer).fill(0);
    return { address: address[0], bytes: buffer };
  }

  wait(): void {
    this.#queue.wait();
  }

  waitAsync(): Promise<void> {
    return this.#queue.waitAsync();
  }

  get streams(): Streams {
    return (this.#streams ??= new CudaStreams(this.#queue, this.#bus, this.#exitHooks, this.#reaches));
  }

  clock(): Clock {
    return new CudaClock(this.#queue);
  }

  matrixLibrary(): MatrixLibrary | undefined {
    return (this.#cublas ??= { found: this.#openCublas() }).found;
  }

  #openCublas(): MatrixLibrary | undefined {
    const { architecture } = this.#device;
    const version: Out<number> = [0];
    check(this.#api, this.#api.cuDriverGetVersion(version), 'tell its version');
    const api = loadCublas(cublasNames(version[0], architecture));
    return api && new Cublas(api, this.#queue, this.#exitHooks, architecture);
  }

  /** Whether the device can copy to and from this memory itself. */
  readonly #reaches: Streams['reaches'] = (view, direction, recurs) =>
    this.#device.readsHostMemory || this.#pins.admit(view, direction, recurs);

  #module(key: string, image: () => Uint8Array): bigint {
    if (this.#modules.has(key)) return this.#modules.get(key)!;
    this.#queue.makeCurrent();
    const module = loadImage(this.#api, image());
    this.#exitHooks.own(this.#api.hooks.unloadModule, module);
    this.#modules.set(key, module);
    return module;
  }

  #allocationError(status: number, bytes: number): DeviceError {
    const free: Out<number> = [0];
    const total: Out<number> = [0];
    const known = this.#api.cuMemGetInfo(free, total) === CUDA_SUCCESS;
    const detail = known ? ` The device has ${free[0]} of its ${total[0]} bytes free.` : '';
    return cudaError(this.#api, status, `allocate ${bytes} bytes`, detail);
  }
}
