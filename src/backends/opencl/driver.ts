// An opencl device.
import { OutOfMemoryError } from '../../errors.ts';
import { cacheKey } from '../disk-cache.ts';
import type { Clock, Driver, Mailbox, Module, Streams } from '../driver.ts';
import { koffi } from '../native.ts';
import { type LoadedPrebuilt, type PrebuiltCode, sourceOf } from '../prebuilt.ts';
import { check, create, type OpenClApi, openClError } from './api.ts';
import { type Block, padded, PADDING } from './buffers.ts';
import { OpenClClock } from './clock.ts';
import * as cl from './constants.ts';
import type { Probed } from './device.ts';
import { type LoadedKernel, OpenClEntry } from './entry.ts';
import { clearByKernel, FILL_REACH } from './far-clear.ts';
import { loadPrebuiltOpenCl } from './prebuilt.ts';
import { loadProgram, loadReflected, type ReflectedProgram } from './program.ts';
import { OpenClQueue, touch } from './queue.ts';
import { OpenClStreams } from './streams.ts';

const ZEROS = new Uint8Array(PADDING);

export class OpenClDriver implements Driver {
  readonly worksInPlace: boolean = false;
  readonly queueDepth: number = 256;
  readonly streams: Streams;
  readonly #api: OpenClApi;
  readonly #queue: OpenClQueue;
  readonly #modules = new Map<string, Module>();
  readonly #prebuilt = new Map<string, ReflectedProgram>();

  constructor(api: OpenClApi, device: Probed) {
    this.#api = api;
    this.#queue = new OpenClQueue(api, device);
    this.streams = new OpenClStreams(this.#queue);
  }

  load(code: string): Module {
    const key = cacheKey(code);
    if (!this.#modules.has(key)) this.#modules.set(key, this.#loadModule(code));
    return this.#modules.get(key)!;
  }

  loadPrebuilt(code: PrebuiltCode): LoadedPrebuilt {
    const source = sourceOf(code);
    const key = cacheKey(source);
    if (!this.#prebuilt.has(key)) this.#prebuilt.set(key, loadReflected(this.#queue, source));
    return loadPrebuiltOpenCl(code, this.#queue, this.#prebuilt.get(key)!);
  }

  allocate(bytes: number): number {
    return this.#allocate(bytes).start;
  }

  free(address: number): void {
    // Queued work would keep the buffer, and the next allocation may need the room.
    this.wait();
    this.#release(this.#queue.addresses.remove(address).buffer);
  }

  upload(address: number, source: ArrayBufferView): void {
    if (source.byteLength > 0) this.#queue.copy('up', address, source, cl.CL_TRUE);
  }

  download(target: ArrayBufferView, address: number): void {
    if (target.byteLength > 0) this.#queue.copy('down', address, target, cl.CL_TRUE);
  }

  clear(address: number, bytes: number): void {
    if (bytes === 0) return;
    const { addresses, device, selected } = this.#queue;
    const block = addresses.find(address);
    const offset = address - block.start;
    if (device.description.isNvidia && offset + bytes >= FILL_REACH)
      return clearByKernel(this, device.description.limits.groupSize, address, bytes);
    // The longest pattern that fits is the quickest.
    const units = offset | bytes | PADDING;
    const pattern = units & -units;
    const status = this.#api.clEnqueueFillBuffer(selected, block.buffer, ZEROS, pattern, offset, bytes, 0, null, null);
    check(status, 'clear memory');
    return touch(block, offset + bytes);
  }

  mailbox(bytes: number): Mailbox {
    const block = this.#allocate(bytes);
    // The host's copy is a second buffer that stays mapped, because drivers copy fastest to such memory.
    const copy = this.#createBuffer(cl.CL_MEM_READ_WRITE | cl.CL_MEM_ALLOC_HOST_PTR, block.bytes);
    const access = cl.CL_MAP_READ | cl.CL_MAP_WRITE;
    const host = create('map host memory', (status) =>
      this.#api.clEnqueueMapBuffer(this.#queue.handle, copy, cl.CL_TRUE, access, 0, block.bytes, 0, null, null, status),
    );
    block.mirror = { host, stale: 0 };
    this.#queue.mailboxes.push(block);
    this.clear(block.start, block.bytes);
    this.wait();
    return { address: block.start, bytes: koffi().view(host, bytes) };
  }

  wait(): void {
    this.#queue.wait();
  }

  waitAsync(): Promise<void> {
    return this.#queue.waitAsync();
  }

  clock(): Clock {
    return new OpenClClock(this.#queue);
  }

  #loadModule(source: string): Module {
    const [api, queue] = [this.#api, this.#queue];
    const program = loadProgram(queue, source);
    const kernels = new Map<string, LoadedKernel>();
    function findKernel(name: string): LoadedKernel {
      const handle = create(`find the kernel ${name}`, (status) => api.clCreateKernel(program, name, status));
      queue.exitHooks.own(api.hooks.clReleaseKernel, handle);
      return kernels.set(name, { handle, bound: [] }).get(name)!;
    }
    return { entry: (layout) => new OpenClEntry(queue, kernels.get(layout.name) ?? findKernel(layout.name), layout) };
  }

  #allocate(bytes: number): Block {
    const { addresses, device, handle } = this.#queue;
    const { memory, arrayBytes } = device.description.limits;
    const size = padded(bytes);
    const free = memory - addresses.usedBytes;
    if (!(size <= Math.min(arrayBytes, free))) {
      throw new OutOfMemoryError(
        `OpenCL cannot allocate ${bytes} bytes: ${device.description.name} allows ${arrayBytes} in one array, ` +
          `and at most ${free} are free.`,
      );
    }
    const buffer = this.#createBuffer(cl.CL_MEM_READ_WRITE, size);
    // Drivers set memory aside only when a buffer is first used, which is too late to make room.
    const flags = cl.CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    const status = this.#api.clEnqueueMigrateMemObjects(handle, 1, BigUint64Array.of(buffer), flags, 0, null, null);
    if (status === cl.CL_SUCCESS) return addresses.add(buffer, size);
    this.#release(buffer);
    throw openClError(status, `allocate ${bytes} bytes`, ` At most ${free} are free.`);
  }

  #createBuffer(flags: number, bytes: number): bigint {
    const buffer = create(`allocate ${bytes} bytes`, (status) =>
      this.#api.clCreateBuffer(this.#queue.context, flags, bytes, null, status),
    );
    this.#queue.exitHooks.own(this.#api.hooks.clReleaseMemObject, buffer);
    return buffer;
  }

  #release(buffer: bigint): void {
    this.#queue.exitHooks.disown(this.#api.hooks.clReleaseMemObject, buffer);
    check(this.#api.clReleaseMemObject(buffer), 'free memory');
  }
}
