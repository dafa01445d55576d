// The contract between the runtime and a device. A driver knows nothing of the compiler.
//
// Order: a driver has one queue. Launches, copies and clears take effect in the order of the calls.
// Ownership: memory is named by address, a whole number below 2^53 to which byte offsets may be added
// (a driver without addresses invents them). The caller keeps what queued work uses alive until `wait`.

import { DeviceError } from '../errors.ts';
import type { LoadedPrebuilt, PrebuiltCode } from './prebuilt.ts';

export type BackendName = 'cuda' | 'opencl' | 'vulkan' | 'cpu' | 'js' | 'check';

/** Generated code: text, or the words of SPIR-V. */
export type Code = string | Uint32Array;

export interface DeviceLimits {
  /** Bytes of memory on the device. */
  readonly memory: number;
  /** Bytes in one array. */
  readonly arrayBytes: number;
  /** Processor cores, or a GPU's multiprocessors. */
  readonly computeUnits: number;
  /** The most threads in a work-group. */
  readonly groupSize: number;
  /** The most work-groups in one launch, along x, y and z. Longer loops take turns. */
  readonly groupCounts: readonly [x: number, y: number, z: number];
  /** The threads that can exchange registers, such as NVIDIA's warp. It is 1 if none can. */
  readonly subgroupSize: number;
  /** Bytes of shared memory that a work-group may use. */
  readonly sharedMemory: number;
}

export interface DeviceFeatures {
  readonly f64: boolean;
  /** Whether a fused multiply-add is one instruction. */
  readonly fma: boolean;
  /** Whether 64-bit elements can be updated indivisibly. */
  readonly atomics64: boolean;
  /** Whether an indivisible addition of f32 is one instruction. */
  readonly floatAtomics: boolean;
  /** Whether it loads and stores single bytes. */
  readonly storage8: boolean;
  /** The same for 16-bit elements. */
  readonly storage16: boolean;
}

export const ALL_FEATURES: DeviceFeatures = {
  f64: true,
  fma: true,
  atomics64: true,
  floatAtomics: true,
  storage8: true,
  storage16: true,
};

export interface DeviceDescription {
  readonly backend: BackendName;
  readonly name: string;
  readonly type: 'gpu' | 'cpu';
  readonly limits: DeviceLimits;
  readonly features: DeviceFeatures;
}

/**
 * A device that was found. Finding it is cheap; contexts and threads come with `open`. A back end may add fields
 * for its own `target`. Tests mask features and lower limits in a copy, so code is generated from these fields alone.
 */
export interface FoundDevice extends DeviceDescription {
  open(): Driver;
  /** Where `open` is slow: begins it on another thread, so that the caller can do something else meanwhile. */
  startOpening?(): void;
}

/** The devices of one back end, best first, or why there are none and what to install. */
export type Discovery = { readonly devices: readonly FoundDevice[] } | { readonly absent: string };

/** `find` throws a DeviceError that says why there are none. */
export function discovery(find: () => readonly FoundDevice[]): Discovery {
  try {
    return { devices: find() };
  } catch (error) {
    if (error instanceof DeviceError) return { absent: error.message };
    throw error;
  }
}

export const PARAMETER_BYTES = 8;

export type CachePreference = 'none' | 'shared' | 'l1' | 'equal';

/** What a driver has to know of a kernel besides its code. */
export interface KernelLayout {
  readonly name: string;
  /** For each slot; there is at least one. An `array` is filled by `setAddress`, with 0 if it is never accessed. */
  readonly slots: readonly ('array' | 'scalar')[];
  /** The bytes of its shared arrays of constant length, each rounded up to 16. */
  readonly sharedBytes: number;
  /** Its other shared arrays, in the code's order. At each launch, the slot holds the number of elements as a u32. */
  readonly sizedAtLaunch: readonly { readonly slot: number; readonly elementBytes: number }[];
  /** For each slot, how many of an array's first bytes it may change. Without this, any. */
  readonly writtenBytes?: readonly number[];
  /** A hint for devices that divide one memory between their cache and shared arrays. */
  readonly cachePreference: CachePreference;
}

/** Device memory. V8 would allocate a box for a bare address, at each call that it has not inlined. */
export interface Pointer {
  readonly address: number;
}

/** A loaded kernel with the block that holds its next launch's arguments. */
export interface Entry {
  /** One slot of PARAMETER_BYTES for each parameter; a 4-byte scalar fills the slot's first half. */
  readonly parameters: ArrayBuffer;
  /** Work-groups along x, y and z, then threads in a group along x, y and z. Each is at least 1. */
  readonly shape: Uint32Array;
  setAddress(slot: number, pointer: Pointer): void;
  /** Queues the kernel. The caller may refill `parameters` and `shape` as soon as this returns. */
  launch(): void;
  /** The same without computing on the calling thread. At most `queueDepth` may pass without a wait. */
  launchInBackground(): void;
}

export function describeShape(shape: Entry['shape']): string {
  return `${shape.subarray(0, 3).join('×')} groups of ${shape.subarray(3).join('×')} threads`;
}

export interface Module {
  entry(layout: KernelLayout): Entry;
}

/** Memory that kernels and `clear` write, and the host reads in place after `wait`. It starts zeroed and lasts with the driver. */
export interface Mailbox {
  readonly address: number;
  readonly bytes: ArrayBuffer;
}

export type Direction = 'up' | 'down';

/** Launches and clears that the device has been handed once, and repeats at one call. */
export interface Capture {
  /** Queues them on stream 0. */
  launch(): void;
  /** It may still be running. */
  dispose(): void;
}

/**
 * Further queues, whose work may overlap. Stream 0 is the driver's own: only it may be selected for `upload` and
 * `download`, and `wait` covers only it.
 */
export interface Streams {
  /** Whether streams may work on different parts of one allocation at a time. */
  readonly sharesAllocations: boolean;
  /** Later launches, clears and copies go to this stream, which is below 32. */
  select(stream: number): void;
  /** Holds back what one stream is given from now on, until all that the other has so far is done. */
  order(later: number, earlier: number): void;
  /** Whether `copy` may be given this memory now. `recurs` promises many such copies of its buffer. */
  reaches(view: ArrayBufferView, direction: Direction, recurs: boolean): boolean;
  /** Only queues the copy. The view is not empty, and is left alone until that is done. */
  copy(direction: Direction, address: number, view: ArrayBufferView): void;
  /** `enqueue` must end with stream 0 behind all others. Nothing runs yet. */
  capture?(enqueue: () => void): Capture | undefined;
}

/** The device's own times. */
export interface Clock {
  /** `command` queues one launch, copy or clear. */
  time(command: () => void): void;
  /** After a wait: the start and the end of each, in milliseconds from the first start. */
  read(): number[];
  /** After a wait too. */
  dispose(): void;
}

/** In elements. */
export interface MatrixStrides {
  readonly batchStride: number;
  readonly rowStride: number;
  readonly columnStride: number;
}

export interface MatrixOperand extends MatrixStrides {
  readonly address: number;
}

export interface MatrixShape {
  readonly batches: number;
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
  readonly inputs: 'f32' | 'f64' | 'f16' | 'bf16';
  /** Also the type that sums are kept in. */
  readonly output: 'f32' | 'f64';
  /** Whether inputs of f32 may be rounded to 10 bits of fraction. */
  readonly tf32: boolean;
}

/** For each batch, C = A·B, where A has `rows` × `depth` elements and B has `depth` × `columns`. */
export interface MatrixProduct extends MatrixShape {
  readonly a: MatrixOperand;
  readonly b: MatrixOperand;
  /** The address of a contiguous [batches, rows, columns]. */
  readonly c: number;
}

/** A vendor's matrix products. */
export interface MatrixLibrary {
  readonly name: string;
  /** Whether it takes these sizes, strides and types, at any addresses. */
  accepts(product: MatrixProduct): boolean;
  /** Queues on stream 0 a product that it accepts. The caller may change `product` as soon as this returns. */
  multiply(product: MatrixProduct): void;
}

export interface Driver {
  /** Whether kernels can use a host array where it is, at its `hostAddress`. */
  readonly worksInPlace: boolean;
  /** How many background launches may be queued before the caller has to wait. */
  readonly queueDepth: number;
  /** Builds and loads generated code. Equal code is built once, across processes too. */
  load(code: Code): Module;
  /** The same for code from elsewhere, which it holds against the parameters as far as its format allows. */
  loadPrebuilt(code: PrebuiltCode): LoadedPrebuilt;
  /** Uninitialised memory, aligned and padded to 16 bytes or more. Throws OutOfMemoryError. */
  allocate(bytes: number): number;
  /** Waits for queued work if it has to. */
  free(address: number): void;
  /** The source may change as soon as this returns. */
  upload(address: number, source: ArrayBufferView): void;
  /** Returns once the target is filled. */
  download(target: ArrayBufferView, address: number): void;
  clear(address: number, bytes: number): void;
  mailbox(bytes: number): Mailbox;
  /** Blocks until the queue is empty. It may be called while a `waitAsync` is pending. */
  wait(): void;
  waitAsync(): Promise<void>;
  /** Undefined where one launch takes the whole device. */
  readonly streams: Streams | undefined;
  clock(): Clock;
  /** Loads it at the first call. Undefined where none is installed. */
  matrixLibrary?(): MatrixLibrary | undefined;
}
