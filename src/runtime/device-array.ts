/// <reference lib="esnext.disposable" preserve="true" />
import {
  ResidentArray,
  TYPED_ARRAY_CLASSES,
  type TypedArray,
  type TypedArrayClass,
  type TypedArrayName,
  typedArrayName,
} from '../language/arrays.ts';
import type { Device, RuntimeDevice } from './devices.ts';
import { elementAccess } from './element-access.ts';
import { hostBuffer, requireAttached } from './host-arrays.ts';
import type { Queue, Steps } from './queue.ts';
import { inSlices } from './transfer.ts';

/** A typed array that stays on a device between calls. Kernels take it wherever they take a `T`. */
export interface DeviceArray<T extends TypedArray = TypedArray> extends Disposable {
  /** Elements can be used inside kernels only. */
  [index: number]: T[number];
  readonly length: number;
  readonly device: Device;
  /** Waits for the device, and copies the elements into a new typed array. */
  read(): T;
  readAsync(): Promise<T>;
  /** Overwrites the elements from `offset` on, after all earlier calls. */
  write(source: ArrayLike<T[number]>, offset?: number): void;
  /** A view of the same memory. It lasts until the whole array is disposed. */
  subarray(start?: number, end?: number): DeviceArray<T>;
  /** Frees the memory once pending calls are done with it. The garbage collector does the same, eventually. */
  dispose(): void;
}

/** The memory that an array and its views share. On the `js` device, addresses count from the start of `buffer`. */
interface Block {
  readonly address: number;
  readonly buffer: ArrayBuffer | undefined;
  release: (() => void) | undefined;
}

const collector = new FinalizationRegistry<() => void>((release) => {
  try {
    release();
  } catch {
    // Nobody could catch this. A device that cannot free memory reports its fault at the next call.
  }
});

function releaser({ pool }: Queue, address: number, bytes: number): () => void {
  return () => pool.give(address, bytes);
}

function newBlock(queue: Queue | undefined, bytes: number): Block {
  if (!queue) return { address: 0, buffer: hostBuffer(bytes), release: () => undefined };
  const address = queue.pool.take(bytes);
  const block = { address, buffer: undefined, release: releaser(queue, address, bytes) };
  collector.register(block, block.release, block);
  return block;
}

export class Resident extends ResidentArray implements DeviceArray {
  [index: number]: number | bigint;
  readonly byteLength: number;
  readonly address: number;
  readonly #block: Block;
  readonly #elements: TypedArray | undefined;
  readonly #isView: boolean;
  #disposed = false;

  constructor(
    readonly device: RuntimeDevice,
    readonly type: TypedArrayName,
    readonly length: number,
    view?: { readonly block: Block; readonly address: number },
  ) {
    super();
    this.byteLength = length * this.#class.BYTES_PER_ELEMENT;
    const block = view?.block ?? newBlock(device.queue, this.byteLength);
    this.address = view?.address ?? block.address;
    this.#block = block;
    this.#elements = block.buffer && new this.#class(block.buffer, this.address, length);
    this.#isView = view !== undefined;
    // Kernels trust the length and the address.
    Object.freeze(this);
  }

  get #class(): TypedArrayClass {
    return TYPED_ARRAY_CLASSES[this.type];
  }

  get #isAlive(): boolean {
    return !this.#disposed && this.#block.release !== undefined;
  }

  /** On the `js` device, the elements themselves. */
  get elements(): TypedArray | undefined {
    this.requireAlive();
    return this.#elements;
  }

  /** The device array that stands for a typed array, if that lies in this one's memory on the `js` device. */
  enclose(elements: TypedArray): Resident | undefined {
    if (elements === this.#elements) return this;
    if (elements.buffer !== this.#block.buffer) return undefined;
    const view = { block: this.#block, address: elements.byteOffset };
    return new Resident(this.device, typedArrayName(elements)!, elements.length, view);
  }

  requireAlive(name: string = 'This device array'): void {
    if (!this.#isAlive) throw new TypeError(`${name} has been disposed.`);
  }

  read(): TypedArray {
    this.requireAlive();
    const { queue } = this.device;
    if (!queue) return this.elements!.slice();
    const copy = new this.#class(hostBuffer(this.byteLength));
    this.device.wait();
    queue.driver.download(copy, this.address);
    return copy;
  }

  async readAsync(): Promise<TypedArray> {
    this.requireAlive();
    const { queue } = this.device;
    return queue ? queue.submit(this.#download(queue)) : this.read();
  }

  *#download(queue: Queue): Steps<TypedArray> {
    const copy = new this.#class(hostBuffer(this.byteLength));
    if (this.length === 0) yield* queue.idle();
    yield* inSlices(queue, copy, (slice, offset) => queue.driver.download(slice, this.address + offset));
    return copy;
  }

  write(source: ArrayLike<number | bigint>, offset: number = 0): void {
    this.requireAlive();
    if (source instanceof Resident) return this.write(source.read(), offset);
    if (typeof source !== 'object' || typeof source?.length !== 'number')
      throw new TypeError('`write` takes an array of elements.');
    const { queue } = this.device;
    // A pending call may still have to fill the source.
    queue?.drain();
    const type = typedArrayName(source);
    if (type) requireAttached(source as TypedArray, 'The array');
    const converted = type === this.type ? (source as TypedArray) : new this.#class(source as unknown as ArrayBuffer);
    if (!Number.isInteger(offset) || offset < 0 || offset + converted.length > this.length) {
      throw new RangeError(
        `${converted.length} elements at offset ${offset} do not fit a device array of length ${this.length}.`,
      );
    }
    if (!queue) return this.elements!.set(converted as never, offset);
    return queue.driver.upload(this.address + offset * this.#class.BYTES_PER_ELEMENT, converted);
  }

  subarray(start: number = 0, end: number = this.length): Resident {
    this.requireAlive();
    const [first, last] = [start, end].map((position) => {
      const whole = Math.trunc(position) || 0;
      return whole < 0 ? Math.max(this.length + whole, 0) : Math.min(whole, this.length);
    });
    const address = this.address + first * this.#class.BYTES_PER_ELEMENT;
    return new Resident(this.device, this.type, Math.max(last - first, 0), { block: this.#block, address });
  }

  dispose(): void {
    this.#disposed = true;
    if (this.#isView || !this.#block.release) return;
    // Work that is already on the device is ahead of whatever reuses the memory.
    this.device.queue?.drain();
    collector.unregister(this.#block);
    const { release } = this.#block;
    this.#block.release = undefined;
    release();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  override toString(): string {
    return `DeviceArray<${this.type}>(${this.length}) on ${this.device.id}${this.#isAlive ? '' : ', disposed'}`;
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return this.toString();
  }
}

// Above `ResidentArray`, so that `instanceof` finds its answer before it meets a proxy.
Object.setPrototypeOf(ResidentArray.prototype, elementAccess);
