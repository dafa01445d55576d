import type { Pipeline } from './shader.ts';

export const AXES = 3;

/** A kernel's pipeline depends on the size of its group and those of its shared arrays. Most launches repeat them. */
export class PipelineChoice {
  readonly #words: Uint32Array;
  readonly #sizeSlots: readonly number[];
  readonly #choose: (sizes: Uint32Array) => Pipeline;
  /** What `#pipeline` was chosen for: the threads along each axis, and then what the slots held. */
  readonly #sizes: Uint32Array;
  #pipeline: Pipeline | undefined;

  /** `words` is the block of parameters. */
  constructor(words: Uint32Array, sizeSlots: readonly number[], choose: (sizes: Uint32Array) => Pipeline) {
    this.#words = words;
    this.#sizeSlots = sizeSlots;
    this.#choose = choose;
    this.#sizes = new Uint32Array(AXES + sizeSlots.length);
  }

  pipelineFor(shape: Uint32Array): Pipeline {
    const sizes = this.#sizes;
    for (let at = 0; at < sizes.length; at++) {
      const size = at < AXES ? shape[AXES + at] : this.#words[2 * this.#sizeSlots[at - AXES]];
      if (size !== sizes[at]) this.#pipeline = undefined;
      sizes[at] = size;
    }
    if (!this.#pipeline || this.#pipeline.lastUse < 0) this.#pipeline = this.#choose(sizes);
    return this.#pipeline;
  }
}
