import { OutOfMemoryError } from '../errors.ts';
import {
  ResidentArray,
  TYPED_ARRAY_CLASSES,
  type TypedArray,
  type TypedArrayClass,
  type TypedArrayName,
  typedArrayName,
} from '../language/arrays.ts';
import type { Device, RuntimeDevice } from './devices.ts';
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

/** The memory that an array and its views share. The `js` device has a buffer instead of an address. */
interface Block {
  readonly address: number;
  readonly buffer: ArrayBuffer | undefined;
  release: (() => void) | undefined;
}

const collector = new FinalizationRegistry<() => void>((release) => release());

export function hostBuffer(bytes: number): ArrayBuffer {
  try {
    return new ArrayBuffer(bytes);
  } catch (cause) {
    throw new OutOfMemoryError(`The host is out of memory: ${bytes} bytes were asked for.`, { cause });
  }
}

export function requireAttached(array: TypedArray, name: string): void {
  if (array.length > 0) return;
  try {
    array.at(0);
  } catch (cause) {
    throw new TypeError(`${name} has no memory: its buffer was transferred or has shrunk.`, { cause });
  }
}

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
  readonly #block: Block;
  readonly #byteOffset: number;
  readonly #isView: boolean;
  #disposed = false;

  constructor(
    readonly device: RuntimeDevice,
    readonly type: TypedArrayName,
    readonly length: number,
    view?: { readonly block: Block; readonly byteOffset: number },
  ) {
    super();
    this.#block = view?.block ?? newBlock(device.queue, this.byteLength);
    this.#byteOffset = view?.byteOffset ?? 0;
    this.#isView = view !== undefined;
  }

  get #class(): TypedArrayClass {
    return TYPED_ARRAY_CLASSES[this.type];
  }

  get byteLength(): number {
    return this.length * this.#class.BYTES_PER_ELEMENT;
  }

  get address(): number {
    return this.#block.address + this.#byteOffset;
  }

  /** On the `js` device, the elements themselves. */
  get elements(): TypedArray | undefined {
    this.requireAlive();
    return this.#block.buffer && new this.#class(this.#block.buffer, this.#byteOffset, this.length);
  }

  requireAlive(name: string = 'This device array'): void {
    if (this.#disposed || !this.#block.release) throw new TypeError(`${name} has been disposed.`);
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
    yield* inSlices(queue, copy, (slice, offset) => queue.driver.download(slice, this.address + offset));
    return copy;
  }

  write(source: ArrayLike<number | bigint>, offset: number = 0): void {
    this.requireAlive();
    if (source instanceof Resident) return this.write(source.read(), offset);
    if (typeof source !== 'object' || typeof source?.length !== 'number')
      throw new TypeError('`write` takes an array of elements.');
    if (!Number.isInteger(offset) || offset < 0 || offset + source.length > this.length) {
      throw new RangeError(
        `${source.length} elements at offset ${offset} do not fit a device array of length ${this.length}.`,
      );
    }
    if (typedArrayName(source)) requireAttached(source as TypedArray, 'The array');
    const converted =
      typedArrayName(source) === this.type ? (source as TypedArray) : new this.#class(source as unknown as ArrayBuffer);
    const { queue } = this.device;
    if (!queue) return this.elements!.set(converted as never, offset);
    queue.drain();
    return queue.driver.upload(this.address + offset * this.#class.BYTES_PER_ELEMENT, converted);
  }

  subarray(start: number = 0, end: number = this.length): Resident {
    this.requireAlive();
    const [first, last] = [start, end].map((position) => {
      const whole = Math.trunc(position) || 0;
      return whole < 0 ? Math.max(this.length + whole, 0) : Math.min(whole, this.length);
    });
    const byteOffset = this.#byteOffset + first * this.#class.BYTES_PER_ELEMENT;
    return new Resident(this.device, this.type, Math.max(last - first, 0), { block: this.#block, byteOffset });
  }

  dispose(): void {
    this.#disposed = true;
    if (this.#isView) return;
    // Work that is already on the device is ahead of whatever reuses the memory.
    this.device.queue?.drain();
    collector.unregister(this.#block);
    this.#block.release?.();
    this.#block.release = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

function elementsFor(array: Resident): TypedArray {
  if (array.elements) return array.elements;
  throw new TypeError(
    `The elements of an array on ${array.device.id} can only be used in a kernel. On the host, use read() and write().`,
  );
}

const isIndex = (key: string | symbol): boolean => typeof key === 'string' && /^-?\d/.test(key);

// What a device array itself lacks ends up here, so that using one in plain JavaScript is never silently wrong.
Object.setPrototypeOf(
  Resident.prototype,
  new Proxy(ResidentArray.prototype, {
    getPrototypeOf: () => ResidentArray.prototype,
    get(base, key, array: Resident): unknown {
      const forwards =
        isIndex(key) ||
        (key in Uint8Array.prototype &&
          !(key in base) &&
          Object.hasOwn(array, 'device') &&
          !array.device.implementation);
      if (!forwards) return Reflect.get(base, key, array);
      const elements = elementsFor(array);
      const found: unknown = Reflect.get(elements, key);
      return typeof found === 'function' ? found.bind(elements) : found;
    },
    set: (base, key, value, array: Resident) =>
      isIndex(key) ? Reflect.set(elementsFor(array), key, value) : Reflect.set(base, key, value, array),
  }),
);
