// A Vulkan queue runs commands side by side unless a barrier stands between them. So streams share the one queue, and
// a command gets its barrier only if something that it follows has been recorded since the last.
import { InternalError } from '../../errors.ts';
import type { Streams } from '../driver.ts';

export class VulkanStreams implements Streams {
  readonly sharesAllocations: boolean = true;
  #selected = 0;
  /** A bit for each stream whose next command needs a barrier. */
  #behind = 0;

  select(stream: number): void {
    this.#selected = stream;
  }

  order(later: number, earlier: number): void {
    if (this.#behind & (1 << earlier)) this.#behind |= 1 << later;
  }

  /** All copies go through staging memory. */
  reaches(): boolean {
    return false;
  }

  copy(): void {
    throw new InternalError('Vulkan was asked for a copy beside other work');
  }

  /** Notes one more command, and returns whether a barrier must precede it. */
  admit(isExclusive: boolean): boolean {
    const own = 1 << this.#selected;
    const needsBarrier = isExclusive || (this.#behind & own) !== 0;
    this.#behind = isExclusive ? -1 : needsBarrier ? own : this.#behind | own;
    return needsBarrier;
  }
}
