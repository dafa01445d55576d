// Releases a driver's native resources when its JavaScript thread ends. A terminated worker runs no more
// JavaScript, not even 'exit' listeners, so the hooks are native functions that Node calls itself.

import { isMainThread } from 'node:worker_threads';
import { koffi, processLibrary } from './native.ts';

type Handle = number | bigint;
type HookCall = (environment: unknown, hook: bigint, argument: Handle) => number;

export class ExitHooks {
  readonly #add: HookCall = processLibrary().func('int napi_add_env_cleanup_hook(void *, void *, void *)');
  readonly #remove: HookCall = processLibrary().func('int napi_remove_env_cleanup_hook(void *, void *, void *)');
  readonly #environment: unknown = koffi().node.env;
  readonly #drain: bigint;
  readonly #queues: Handle[] = [];

  /** The C function `drain(queue)` runs before anything is released, the thread's array buffers included. */
  constructor(drain: bigint, queue: Handle) {
    this.#drain = drain;
    this.drainToo(queue);
  }

  drainToo(queue: Handle): void {
    this.#queues.push(queue);
    this.#add(this.#environment, this.#drain, queue);
  }

  /** Has the C function `release(resource)` called when this worker ends. The main thread leaves it to the system. */
  own(release: bigint, resource: Handle): void {
    if (isMainThread) return;
    this.#add(this.#environment, release, resource);
    // The newest hook runs first.
    this.cancel();
    for (const queue of this.#queues) this.#add(this.#environment, this.#drain, queue);
  }

  disown(release: bigint, resource: Handle): void {
    if (!isMainThread) this.#remove(this.#environment, release, resource);
  }

  /** For a queue that JavaScript has destroyed itself. */
  cancel(): void {
    for (const queue of this.#queues) this.#remove(this.#environment, this.#drain, queue);
  }
}
