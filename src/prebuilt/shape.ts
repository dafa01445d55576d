// A launch's options: how they stand among a call's inputs, and what groups they make on a device.
import { inspect } from 'node:util';
import { isSelector, requireOptions, type Rules } from '../api/options.ts';
import type { CachePreference } from '../backends/driver.ts';
import { CACHE_PREFERENCES, type GroupLimits } from '../backends/prebuilt.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { LaunchOptions } from './interface.ts';

/** They follow the arguments. A local size of 0 is left open. */
export const INPUT = { global: 0, local: 3, sharedMemory: 6, cachePreference: 7, count: 8 } as const;

const AXES = ['x', 'y', 'z'];
const USUAL_GROUP = 256;

const isCount = (value: unknown, least: number): boolean => Number.isSafeInteger(value) && (value as number) >= least;

function areSizes(value: unknown, least: number): boolean {
  if (!Array.isArray(value) || value.length < 1 || value.length > 3) return false;
  for (let axis = 0; axis < value.length; axis++) if (!isCount(value[axis], least)) return false;
  return true;
}

const RULES: Rules<LaunchOptions & { signal: unknown }> = {
  global: ['one to three whole numbers in an array, none below zero', (value) => areSizes(value, 0)],
  local: ['one to three whole numbers in an array, all above zero', (value) => areSizes(value, 1)],
  device: ['a name, a device from devices() or a scoring function', isSelector],
  sharedMemory: ['a whole number of bytes', (value) => isCount(value, 0)],
  cachePreference: [
    "'none', 'shared', 'l1' or 'equal'",
    (value) => CACHE_PREFERENCES.includes(value as CachePreference),
  ],
  signal: ['an AbortSignal', (value) => value instanceof AbortSignal],
};

/** Passes the commonest options far sooner than the rules do. */
function isUsual(launch: LaunchOptions): boolean {
  for (const name in launch)
    if (name !== 'global' && name !== 'local' && name !== 'device' && name !== 'sharedMemory') return false;
  const { global, local, device, sharedMemory = 0 } = launch;
  return (
    areSizes(global, 0) &&
    (local === undefined || areSizes(local, 1)) &&
    (device === undefined || isSelector(device)) &&
    isCount(sharedMemory, 0)
  );
}

export function requireLaunch(launch: unknown): asserts launch is LaunchOptions {
  if (launch && isUsual(launch as LaunchOptions)) return;
  if (!ArrayBuffer.isView(launch)) requireOptions(launch as never, RULES, "A launch's", '{ global: [n] }');
  if ((launch as LaunchOptions).global !== undefined) return;
  throw new TypeError(
    `A launch starts with its sizes, as in { global: [n] }, not ${inspect(launch, { depth: 0, maxArrayLength: 3 })}.`,
  );
}

export function writeLaunch(launch: LaunchOptions, inputs: unknown[], first: number): void {
  const { global, local, cachePreference } = launch;
  for (let axis = 0; axis < 3; axis++) {
    inputs[first + INPUT.global + axis] = axis < global.length ? global[axis] : 1;
    inputs[first + INPUT.local + axis] = local === undefined ? 0 : axis < local.length ? local[axis] : 1;
  }
  inputs[first + INPUT.sharedMemory] = launch.sharedMemory ?? 0;
  inputs[first + INPUT.cachePreference] =
    cachePreference === undefined ? 0 : CACHE_PREFERENCES.indexOf(cachePreference);
}

/** Remembers the last shape, since most launches repeat it. */
export class Shaper {
  /** Groups along x, y and z, then the threads of each. */
  readonly shape: Uint32Array = new Uint32Array(6);
  isEmpty = false;
  readonly #sizes = new Float64Array(6).fill(-1);

  constructor(
    readonly entry: string,
    readonly device: RuntimeDevice,
    readonly limits: GroupLimits,
  ) {}

  /** Throws for a launch that the device cannot make. */
  fit(inputs: readonly unknown[], first: number, sharedBytes: number): void {
    if (sharedBytes > this.limits.sharedBytes)
      throw this.#refusal(
        `it asks for ${sharedBytes} bytes of shared memory, and has room for ${this.limits.sharedBytes}`,
      );
    for (let at = 0; at < 6; at++)
      if (this.#sizes[at] !== inputs[first + at]) return this.#choose(inputs.slice(first, first + 6) as number[]);
  }

  #choose(sizes: readonly number[]): void {
    const { threads, sizes: most, fixed } = this.limits;
    const global = sizes.slice(INPUT.global, 3);
    const local = sizes[INPUT.local] > 0 ? sizes.slice(INPUT.local) : this.#usualGroup(global);
    const groups = global.map((size, axis) => Math.ceil(size / local[axis]));
    const { groupCounts } = this.device.limits;
    if (local.some((size, axis) => size !== (fixed[axis] ?? size)))
      throw this.#refusal(
        `its code has groups of ${fixed.map((size) => size ?? 'any').join('×')}, not ${local.join('×')}`,
      );
    if (local[0] * local[1] * local[2] > threads)
      throw this.#refusal(`a group has at most ${threads} work items, not ${local.join('×')}`);
    for (const [axis, name] of AXES.entries()) {
      if (local[axis] > most[axis])
        throw this.#refusal(`a group has at most ${most[axis]} work items along ${name}, not ${local[axis]}`);
      if (groups[axis] > groupCounts[axis])
        throw this.#refusal(
          `${global[axis]} work items in groups of ${local[axis]} make ${groups[axis]} groups along ${name}, and it takes ${groupCounts[axis]}`,
        );
    }
    this.shape.set([...groups, ...local]);
    this.isEmpty = global.includes(0);
    this.#sizes.set(sizes);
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
