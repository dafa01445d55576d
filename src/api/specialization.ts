// A kernel for one kind of arguments: a function that has been lowered, a part of a bundle, or prebuilt code.
import type { ArrayUse } from '../runtime/array-uses.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { Runnable } from '../runtime/executable.ts';

export abstract class Specialization<Loaded extends Runnable = Runnable> {
  /** The inputs of the current call. */
  readonly inputs: unknown[];
  /** For `'fastest'`: which candidate has won each contest that it opens. */
  readonly winners: Map<string, number> = new Map();
  readonly #executables = new Map<RuntimeDevice, Loaded>();

  constructor(inputCount: number) {
    this.inputs = Array.from({ length: inputCount });
  }

  abstract get arrayUses(): readonly ArrayUse[];
  /** Tells it from others across processes, well enough for what only speed depends on. */
  abstract get digest(): string;
  /** The best device that can run it. */
  abstract get automaticDevice(): RuntimeDevice;
  abstract get drawsRandomNumbers(): boolean;
  protected abstract load(device: RuntimeDevice): Loaded;

  /** Throws if the call could not run there, which a plan asks before it runs any task. */
  admit(_device: RuntimeDevice, _inputs: readonly unknown[]): void {}

  isLoadedOn(device: RuntimeDevice): boolean {
    return this.#executables.has(device);
  }

  on(device: RuntimeDevice): Loaded {
    let executable = this.#executables.get(device);
    if (!executable) {
      executable = this.load(device);
      this.#executables.set(device, executable);
    }
    return executable;
  }

  /** Lets go of the call's arrays. */
  forgetInputs(): void {
    for (let slot = 0; slot < this.inputs.length; slot++) this.inputs[slot] = undefined;
  }
}
