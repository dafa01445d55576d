// The way into native code. Nothing native is loaded until one of these functions is called.

import { constants } from 'node:os';
import type { LibraryHandle } from 'koffi';
import { DeviceError } from '../errors.ts';
import { requireLibrary } from '../support/require.ts';
import type { Pointer } from './driver.ts';

type Koffi = (typeof import('koffi'))['default'];

let loadedKoffi: Koffi | undefined;
let loadedProcess: LibraryHandle | undefined;

export function koffi(): Koffi {
  return (loadedKoffi ??= loadKoffi());
}

function loadKoffi(): Koffi {
  try {
    return requireLibrary('koffi') as Koffi;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_DLOPEN_DISABLED') throw cause;
    throw new DeviceError(
      'Derecho reaches devices through a native addon, and this process forbids addons. ' +
        'Leave out --no-addons, or add --allow-addons to --permission.',
      { cause },
    );
  }
}

/** The symbols that the whole process sees: Node's, the C library's, and those of libraries loaded globally. */
export function processLibrary(): LibraryHandle {
  return (loadedProcess ??= koffi().load(null));
}

/** Keeps a library that has threads of its own loaded for good: koffi unloads it with the worker that loaded it. */
export function keepLoaded(path: string): void {
  if (process.platform === 'win32') koffi().load('kernel32.dll').func('void *LoadLibraryW(str16)')(path);
  else processLibrary().func('void *dlopen(const char *, int)')(path, constants.dlopen.RTLD_NOW);
}

/**
 * The address of a view's first byte, which holds while its buffer is alive and attached. Asking moves a small
 * array out of V8's heap, where the collector could move it. An empty view's address may be 0.
 */
export function hostAddress(view: ArrayBufferView): number {
  return Number(koffi().address(view));
}

/** Stores an address or a size in a 64-bit slot without making a BigInt. */
export function writeUint64(words: Uint32Array, slot: number, value: number): void {
  words[2 * slot] = value;
  words[2 * slot + 1] = value / 0x1_0000_0000;
}

/** The same, without passing a bare address on. */
export function writePointer(words: Uint32Array, slot: number, { address }: Pointer): void {
  words[2 * slot] = address;
  words[2 * slot + 1] = address / 0x1_0000_0000;
}
