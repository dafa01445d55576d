// What the kernels of a module need ahead of them. It names only what they use, since a device may lack the rest.
import type { Float } from '../../ir/types.ts';

/** The macro that a build defines where an aligned load is known never to tear. */
export const WHOLE_LOADS = 'WHOLE_LOADS';

// OpenCL 1.2 has no atomic load, so by its rules one that may meet an atomic update has to be an update too.
const CONCURRENT_LOAD = `#ifdef ${WHOLE_LOADS}
#define CONCURRENT_LOAD(or, address) *address
#else
#define CONCURRENT_LOAD(or, address) or(address, 0)
#endif`;

export class Preamble {
  readonly #pragmas = new Set(['#pragma OPENCL FP_CONTRACT OFF']);
  readonly #definitions = new Set<string>();
  /** Equal tables are one, because constant memory is scarce. */
  readonly #tables = new Map<string, string>();

  get text(): string {
    return [...this.#pragmas, ...this.#definitions].join('\n');
  }

  enable(...extensions: string[]): void {
    for (const extension of extensions) this.#pragmas.add(`#pragma OPENCL EXTENSION ${extension} : enable`);
  }

  /** The type under a name that may alias any other. No build option turns C's aliasing rules off. */
  aliasing(type: string): string {
    this.#definitions.add(`typedef ${type} __attribute__((may_alias)) any_${type};`);
    return `any_${type}`;
  }

  concurrentLoad(): string {
    this.#definitions.add(CONCURRENT_LOAD);
    return 'CONCURRENT_LOAD';
  }

  /** OpenCL 1.2 has no atomics on floats, but NVIDIA's compiler takes PTX, and only its devices claim them. */
  floatAddition(name: string, type: Float): string {
    const register = type === 'f32' ? 'f' : 'd';
    this.#definitions.add(`${name} add_to_${name}(__global ${name} *address, ${name} amount) {
  ${name} old;
  __asm__ volatile("atom.global.add.${type} %0, [%1], %2;" : "=${register}"(old) : "l"((ulong)address), "${register}"(amount) : "memory");
  return old;
}`);
    return `add_to_${name}`;
  }

  table(type: string, items: readonly string[]): string {
    const data = `{${items.join(', ') || 0}}`;
    const name = this.#tables.get(type + data) ?? `table${this.#tables.size}`;
    this.#tables.set(type + data, name);
    this.#definitions.add(`__constant ${type} ${name}[] __attribute__((aligned(8))) = ${data};`);
    return name;
  }
}
