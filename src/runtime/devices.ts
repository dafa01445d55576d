import type { Backend } from '../backends/backend.ts';
import type { BackendName, DeviceDescription, DeviceFeatures, DeviceLimits, FoundDevice } from '../backends/driver.ts';
import { Queue } from './queue.ts';

/** Something that runs kernels. */
export interface Device extends DeviceDescription {
  /** The selector that names it, such as `'cuda:0'` or `'cpu'`. */
  readonly id: string;
  /** Blocks until all its queued work is done, and throws the error of any call that only enqueued. */
  wait(): void;
}

export class RuntimeDevice implements Device {
  readonly backend: BackendName;
  readonly name: string;
  readonly type: 'gpu' | 'cpu';
  readonly limits: DeviceLimits;
  readonly features: DeviceFeatures;
  readonly #native: { readonly implementation: Backend; readonly found: FoundDevice } | undefined;
  #queue: Queue | undefined;
  #isOpening = false;

  /** Without `native` it is `js` or `check`, which have no queue. */
  constructor(
    readonly id: string,
    description: DeviceDescription,
    native?: { readonly implementation: Backend; readonly found: FoundDevice },
  ) {
    this.backend = description.backend;
    this.name = description.name;
    this.type = description.type;
    this.limits = description.limits;
    this.features = description.features;
    this.#native = native;
  }

  get implementation(): Backend | undefined {
    return this.#native?.implementation;
  }

  get found(): FoundDevice | undefined {
    return this.#native?.found;
  }

  get queue(): Queue | undefined {
    return this.#native && (this.#queue ??= new Queue(this.#native.found.open(), this.limits));
  }

  /** Says that the queue will be needed. Returns whether it has now begun to open on another thread. */
  startOpening(): boolean {
    if (this.#queue || this.#isOpening || !this.found?.startOpening) return false;
    this.#isOpening = true;
    this.found.startOpening();
    return true;
  }

  wait(): void {
    this.#queue?.drain();
    this.#queue?.wait();
  }
}
