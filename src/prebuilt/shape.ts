// The groups that a launch makes on a device.
import type { GroupLimits } from '../backends/prebuilt.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { Launch } from './launch.ts';

const AXES = ['x', 'y', 'z'];
const USUAL_GROUP = 256;

const inThree = (sizes: readonly number[]): number[] => [sizes[0], sizes[1] ?? 1, sizes[2] ?? 1];

/** Remembers the last shape, since most launches repeat it. */
export class Shaper {
  /** Groups along x, y and z, then the threads of each. */
  readonly shape: Uint32Array = new Uint32Array(6);
  isEmpty = false;
  #launch: Launch | undefined;

  constructor(
    readonly entry: string,
    readonly device: RuntimeDevice,
    readonly limits: GroupLimits,
  ) {}

  /** Throws for a launch that the device cannot make. */
  fit(launch: Launch, localBytes: number): void {
    const sharedBytes = localBytes + launch.sharedMemory;
    if (sharedBytes > this.limits.sharedBytes)
      throw this.#refusal(
        `it asks for ${sharedBytes} bytes of shared memory, and has room for ${this.limits.sharedBytes}`,
      );
    if (launch !== this.#launch) this.#choose(launch);
  }

  #choose(launch: Launch): void {
    const { threads, sizes: most, fixed } = this.limits;
    const { groupCounts } = this.device.limits;
    const global = inThree(launch.global);
    const local = launch.local ? inThree(launch.local) : this.#usualGroup(global);
    this.#launch = undefined;
    if (local[0] * local[1] * local[2] > threads)
      throw this.#refusal(`a group has at most ${threads} work items, not ${local.join('×')}`);
    for (let axis = 0; axis < 3; axis++) {
      const [size, groups] = [local[axis], Math.ceil(global[axis] / local[axis])];
      if (size !== (fixed[axis] ?? size))
        throw this.#refusal(
          `its code has groups of ${fixed.map((each) => each ?? 'any').join('×')}, not ${local.join('×')}`,
        );
      if (size > most[axis])
        throw this.#refusal(`a group has at most ${most[axis]} work items along ${AXES[axis]}, not ${size}`);
      if (groups > groupCounts[axis])
        throw this.#refusal(
          `${global[axis]} work items in groups of ${size} make ${groups} groups along ${AXES[axis]}, and it takes ${groupCounts[axis]}`,
        );
      this.shape[axis] = groups;
      this.shape[3 + axis] = size;
    }
    this.isEmpty = global.includes(0);
    this.#launch = launch;
  }

  /** It divides the global size, so that code without a test of its index is safe. */
  #usualGroup(global: readonly number[]): number[] {
    const { threads, sizes: most, fixed } = this.limits;
    let room = Math.min(USUAL_GROUP, threads) / fixed.reduce((product: number, size = 1) => product * size, 1);
    return global.map((items, axis) => {
      if (fixed[axis] !== undefined) return fixed[axis];
      let size = Math.max(1, Math.floor(Math.min(room, most[axis])));
      while (items % size !== 0) size--;
      room /= size;
      return size;
    });
  }

  #refusal(reason: string): RangeError {
    return new RangeError(`${this.device.id} cannot launch \`${this.entry}\`: ${reason}.`);
  }
}
