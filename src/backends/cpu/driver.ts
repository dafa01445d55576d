// The cpu device: C built by the system's compiler, run in place on host memory.

import type { LibraryHandle } from 'koffi';
import { DeviceError, OutOfMemoryError } from '../../errors.ts';
import type { Clock, DeviceLimits, Driver, Entry, Mailbox, Module } from '../driver.ts';
import { ExitHooks } from '../exit-hooks.ts';
import { hostAddress, koffi, processLibrary } from '../native.ts';
import type { LoadedPrebuilt, PrebuiltCode } from '../prebuilt.ts';
import { CpuClock } from './clock.ts';
import { buildLibrary, libraryKey, openLibrary, type Compiler } from './compiler.ts';
import { loadPrebuiltC } from './prebuilt.ts';
import { CpuEntry, CpuQueue } from './queue.ts';
import type { ThreadPool } from './thread-pool.ts';

/** A cache line, and the widest vector. */
const ALIGNMENT = 64;
/** Linux backs memory with pages of this size if asked, which spares scattered and strided accesses most misses of the TLB. */
const HUGE_PAGE = 2 ** 21;
const MADV_HUGEPAGE = 14;

/** Holding a library keeps koffi from unloading it. */
const loadedLibraries = new Map<string, LibraryHandle>();

interface CMemory {
  readonly allocate: (alignment: number, bytes: number) => number;
  readonly advise: (address: number, bytes: number, advice: number) => number;
  readonly free: (address: number) => void;
  readonly freeHook: bigint;
  readonly move: (target: number, source: number, bytes: number) => void;
  readonly fill: (target: number, value: number, bytes: number) => void;
}

function bindMemory(): CMemory {
  const symbols = processLibrary();
  return {
    allocate: symbols.func('uintptr_t aligned_alloc(size_t, size_t)'),
    advise: symbols.func('int madvise(uintptr_t, size_t, int)'),
    free: symbols.func('void free(uintptr_t)'),
    freeHook: symbols.symbol('free'),
    move: symbols.func('void memmove(uintptr_t, uintptr_t, size_t)'),
    fill: symbols.func('void memset(uintptr_t, int, size_t)'),
  };
}

export class CpuDriver implements Driver {
  readonly worksInPlace: boolean = true;
  readonly queueDepth: number = 1;
  readonly streams: undefined = undefined;
  readonly #memory: CMemory = bindMemory();
  readonly #compiler: Compiler;
  readonly #limits: DeviceLimits;
  readonly #queue: CpuQueue;
  readonly #exitHooks: ExitHooks;
  readonly #blockSizes = new Map<number, number>();
  #freeBytes: number;

  constructor(compiler: Compiler, pool: ThreadPool, limits: DeviceLimits) {
    this.#compiler = compiler;
    this.#limits = limits;
    this.#queue = new CpuQueue(pool, limits.computeUnits);
    this.#exitHooks = new ExitHooks(pool.close, this.#queue.handle);
    this.#freeBytes = limits.memory;
  }

  load(code: string): Module {
    const library = loadLibrary(this.#compiler, code);
    return {
      entry: ({ name, slots }): Entry => new CpuEntry(this.#queue, findKernel(library, name), slots.length),
    };
  }

  loadPrebuilt(code: PrebuiltCode): LoadedPrebuilt {
    return loadPrebuiltC(
      code,
      this.#compiler,
      this.#limits,
      (compiler, source, name, slotCount) =>
        new CpuEntry(this.#queue, findKernel(loadLibrary(compiler, source), name), slotCount),
    );
  }

  allocate(bytes: number): number {
    const size = Math.max(1, Math.ceil(bytes / ALIGNMENT)) * ALIGNMENT;
    // A system that overcommits grants more than it has, and kills the process that touches it.
    const address = size <= this.#freeBytes ? this.#memory.allocate(ALIGNMENT, size) : 0;
    if (address === 0) {
      throw new OutOfMemoryError(
        `The cpu device is out of memory: ${bytes} bytes were asked for, and at most ${this.#freeBytes} are free.`,
      );
    }
    const firstPage = Math.ceil(address / HUGE_PAGE) * HUGE_PAGE;
    const hugePages = Math.floor((address + size - firstPage) / HUGE_PAGE);
    if (hugePages > 0 && process.platform === 'linux')
      this.#memory.advise(firstPage, hugePages * HUGE_PAGE, MADV_HUGEPAGE);
    this.#blockSizes.set(address, size);
    this.#freeBytes -= size;
    this.#exitHooks.own(this.#memory.freeHook, address);
    return address;
  }

  free(address: number): void {
    const size = this.#blockSizes.get(address);
    if (size === undefined) throw new DeviceError(`The cpu device has no block of memory at address ${address}.`);
    this.#queue.wait();
    this.#exitHooks.disown(this.#memory.freeHook, address);
    this.#memory.free(address);
    this.#blockSizes.delete(address);
    this.#freeBytes += size;
  }

  upload(address: number, source: ArrayBufferView): void {
    this.#queue.wait();
    if (source.byteLength > 0) this.#memory.move(address, hostAddress(source), source.byteLength);
  }

  download(target: ArrayBufferView, address: number): void {
    this.#queue.wait();
    if (target.byteLength > 0) this.#memory.move(hostAddress(target), address, target.byteLength);
  }

  clear(address: number, bytes: number): void {
    this.#queue.wait();
    if (bytes > 0) this.#memory.fill(address, 0, bytes);
  }

  mailbox(bytes: number): Mailbox {
    const address = this.allocate(bytes);
    this.#memory.fill(address, 0, bytes);
    return { address, bytes: koffi().view(address, bytes) };
  }

  wait(): void {
    this.#queue.wait();
  }

  waitAsync(): Promise<void> {
    return this.#queue.waitAsync();
  }

  clock(): Clock {
    return new CpuClock(this.#queue);
  }
}

function loadLibrary(compiler: Compiler, source: string): LibraryHandle {
  const key = libraryKey(compiler, source);
  const library = loadedLibraries.get(key) ?? openLibrary(buildLibrary(compiler, source), (path) => koffi().load(path));
  loadedLibraries.set(key, library);
  return library;
}

function findKernel(library: LibraryHandle, name: string): bigint {
  try {
    return library.symbol(name);
  } catch (cause) {
    throw new DeviceError(`The compiled code has no kernel named ${name}.`, { cause });
  }
}
