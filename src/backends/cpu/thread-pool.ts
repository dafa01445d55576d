// Loads the thread pool once for the whole process, and binds its functions for this JavaScript thread.

import { promisify } from 'node:util';
import type { KoffiFunc } from 'koffi';
import { cacheKey } from '../disk-cache.ts';
import { keepLoaded, koffi, processLibrary } from '../native.ts';
import { buildLibrary, openLibrary, type Compiler } from './compiler.ts';
import { THREAD_POOL_SOURCE } from './thread-pool-source.ts';

export interface ThreadPool {
  /** A new queue, or null if memory has run out. The pool grows to `threads`, counting the caller. */
  readonly open: (threads: number) => bigint | null;
  readonly launch: (launch: bigint) => void;
  /** False if the system refuses a thread. */
  readonly launchInBackground: (launch: bigint) => boolean;
  readonly wait: (queue: bigint) => void;
  readonly waitAsync: (queue: bigint) => Promise<void>;
  /** The address of the C function that closes a queue. */
  readonly close: bigint;
}

/** The pool's symbols are global, so that workers find them; each version of its source has its own. */
function symbolPrefix(): string {
  return `derecho_${cacheKey(THREAD_POOL_SOURCE).slice(0, 12)}_`;
}

export function buildThreadPool(compiler: Compiler): Buffer {
  return buildLibrary(compiler, THREAD_POOL_SOURCE.replaceAll('derecho_', symbolPrefix()));
}

export function loadThreadPool(library: Buffer): ThreadPool {
  const prefix = symbolPrefix();
  const symbols = processLibrary();
  // Workers that race here each load a copy, but every lookup finds the first.
  if (!isLoaded(`${prefix}open`)) {
    openLibrary(library, (path) => {
      const copy = koffi().load(path, { global: true });
      keepLoaded(path);
      copy.unload();
    });
  }
  const wait: KoffiFunc<(queue: bigint) => void> = symbols.func(`void ${prefix}wait(void *)`);
  return {
    open: symbols.func(`void *${prefix}open(uint32_t)`),
    launch: symbols.func(`void ${prefix}launch(void *)`),
    launchInBackground: symbols.func(`bool ${prefix}launch_in_background(void *)`),
    wait,
    waitAsync: promisify(wait.async),
    close: symbols.symbol(`${prefix}close`),
  };
}

function isLoaded(symbol: string): boolean {
  try {
    return Boolean(processLibrary().symbol(symbol));
  } catch {
    return false;
  }
}
