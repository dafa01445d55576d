import type { Caller } from './commands.ts';
import { Resident } from './device-array.ts';
import type { RuntimeDevice } from './devices.ts';
import type { Steps } from './jobs.ts';
import type { Queue } from './queue.ts';

/** Whether a call on this device can use its device arrays as they are. */
export function areAtHome(inputs: readonly unknown[], device: RuntimeDevice): boolean {
  for (let slot = 0; slot < inputs.length; slot++) {
    const input = inputs[slot];
    if (input instanceof Resident && !input.block.isKnownOnlyTo(device)) return false;
  }
  return true;
}

/** The device arrays of one call, on their way to its device. */
export class Visit {
  readonly queues: readonly Queue[];
  readonly #arrays: readonly (readonly [array: Resident, isWritten: boolean])[];

  constructor(
    readonly device: RuntimeDevice,
    inputs: readonly unknown[],
    isWritten: (slot: number) => boolean,
  ) {
    this.#arrays = inputs.flatMap((input, slot) =>
      input instanceof Resident ? [[input, isWritten(slot)] as const] : [],
    );
    for (const [array] of this.#arrays) array.requireAlive();
    for (const [{ block }] of this.#arrays) block.follow(device);
    const own = device.queue ? [device.queue] : [];
    this.queues = [...new Set([...own, ...this.#arrays.flatMap(([{ block }]) => block.queues)])];
  }

  get bytes(): number {
    return [...new Set(this.#arrays.map(([{ block }]) => block))].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  *arrive(caller: Caller): Steps {
    for (const [{ block }] of this.#arrays) yield* block.bring(this.device, caller);
    for (const [{ block }, isWritten] of this.#arrays) if (isWritten) block.changedOn(this.device);
  }
}
