// The contract between the runtime and a device. A driver knows nothing of the compiler.
//
// Order: a driver has one queue. Launches, copies and clears take effect in the order of the calls.
// Ownership: memory is named by address, a whole number below 2^53 to which byte offsets may be added
// (a driver without addresses invents them). The caller keeps what queued work uses alive until `wait`.

export type BackendName = 'cuda' | 'cpu' | 'js';

export interface DeviceLimits {
  /** Bytes of memory on the device. */
  readonly memory: number;
  /** Processor cores, or a GPU's multiprocessors. */
  readonly computeUnits: number;
  /** The most threads in a work-group. */
  readonly groupSize: number;
  /** Bytes of shared memory that a work-group may use. */
  readonly sharedMemory: number;
}

export interface DeviceFeatures {
  readonly f64: boolean;
  /** Whether a fused multiply-add is one instruction. */
  readonly fma: boolean;
}

export interface DeviceDescription {
  readonly backend: BackendName;
  readonly name: string;
  readonly type: 'gpu' | 'cpu';
  readonly limits: DeviceLimits;
  readonly features: DeviceFeatures;
}

/** A device that was found. Finding it is cheap; contexts and threads come with `open`. */
export interface FoundDevice extends DeviceDescription {
  open(): Driver;
}

/** The devices of one back end, best first, or why there are none and what to install. */
export type Discovery = { readonly devices: readonly FoundDevice[] } | { readonly absent: string };

export const PARAMETER_BYTES = 8;

/** A loaded kernel with the block that holds its next launch's arguments. */
export interface Entry {
  /** One slot of PARAMETER_BYTES for each parameter; a 4-byte scalar fills the slot's first half. */
  readonly parameters: ArrayBuffer;
  /** Work-groups along x, y and z, then threads in a group along x, y and z. Each is at least 1. */
  readonly shape: Uint32Array;
  setAddress(slot: number, address: number): void;
  /** Queues the kernel. The caller may refill `parameters` and `shape` as soon as this returns. */
  launch(): void;
  /** The same without computing on the calling thread. At most `queueDepth` may pass without a wait. */
  launchInBackground(): void;
}

export interface Module {
  entry(name: string, parameterCount: number): Entry;
}

/** Memory that kernels write and the host reads in place, after `wait`. It starts zeroed and lasts with the driver. */
export interface Mailbox {
  readonly address: number;
  readonly bytes: ArrayBuffer;
}

export interface Driver {
  /** Where kernels work in place on host arrays: the address of a view's first byte. */
  readonly addressOf: ((view: ArrayBufferView) => number) | undefined;
  /** How many background launches may be queued before the caller has to wait. */
  readonly queueDepth: number;
  /** Builds and loads generated code. Equal code is built once, across processes too. */
  load(code: string): Module;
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
}
