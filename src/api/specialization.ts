// A kernel for one kind of arguments: a function that has been lowered, a part of a bundle, or prebuilt code.
import type { Signature } from '../ir/signature.ts';
import type { ArrayUse } from '../runtime/array-uses.ts';
import type { Build } from '../runtime/build.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { Executable } from '../runtime/executable.ts';

export abstract class Specialization {
  /** The inputs of the current call. */
  readonly inputs: unknown[];
  /** For `'fastest'`: which candidate has won each contest that it opens. */
  readonly winners: Map<string, number> = new Map();
  readonly #executables = new Map<RuntimeDevice, Executable>();

  constructor(readonly signature: Signature) {
    this.inputs = Array.from({ length: signature.inputCount });
  }

  abstract get arrayUses(): readonly ArrayUse[];
  /** Tells it from others across processes, well enough for what only speed depends on. */
  abstract get digest(): string;
  /** The best device that can run it. */
  abstract get automaticDevice(): RuntimeDevice;
  abstract get drawsRandomNumbers(): boolean;
  protected abstract build(device: RuntimeDevice): Build;

  isLoadedOn(device: RuntimeDevice): boolean {
    return this.#executables.has(device);
  }

  on(device: RuntimeDevice): Executable {
    let executable = this.#executables.get(device);
    if (!executable) {
      executable = new Executable(this.build(device), this.signature, device.queue!);
      this.#executables.set(device, executable);
    }
    return executable;
  }

  /** Lets go of the call's arrays. */
  forgetInputs(): void {
    for (let slot = 0; slot < this.inputs.length; slot++) this.inputs[slot] = undefined;
  }
}
