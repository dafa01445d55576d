// A launch's options, checked and copied.
import { inspect } from 'node:util';
import { isSelector, requireOptions, type Rules } from '../api/options.ts';
import type { CachePreference } from '../backends/driver.ts';
import { CACHE_PREFERENCES } from '../backends/prebuilt.ts';
import type { LaunchOptions } from './interface.ts';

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

function hasOnlyKeptNames(options: object): boolean {
  for (const name in options)
    if (
      name !== 'global' &&
      name !== 'local' &&
      name !== 'device' &&
      name !== 'sharedMemory' &&
      name !== 'cachePreference'
    )
      return false;
  return true;
}

function areSame(given: unknown, kept: readonly number[] | undefined): boolean {
  if (kept === undefined) return given === undefined;
  if (!Array.isArray(given) || given.length !== kept.length) return false;
  for (let axis = 0; axis < kept.length; axis++) if (given[axis] !== kept[axis]) return false;
  return true;
}

/** It never changes, so whoever has worked something out from one knows it again by its identity. */
export class Launch {
  readonly global: readonly number[];
  readonly local: readonly number[] | undefined;
  readonly device: LaunchOptions['device'];
  readonly sharedMemory: number;
  /** Its place in CACHE_PREFERENCES. */
  readonly preference: number;

  private constructor({ global, local, device, sharedMemory = 0, cachePreference = 'none' }: LaunchOptions) {
    this.global = global.slice();
    this.local = local?.slice();
    this.device = device;
    this.sharedMemory = sharedMemory;
    this.preference = CACHE_PREFERENCES.indexOf(cachePreference);
  }

  /** Most launches repeat the `last`, which then serves again, or differ from it in their global size alone. */
  static from(options: unknown, last?: Launch): Launch {
    if (options && last && last.#isAlike(options as LaunchOptions)) {
      const { global } = options as LaunchOptions;
      if (areSame(global, last.global)) return last;
      if (areSizes(global, 0)) return new Launch(options as LaunchOptions);
    }
    if (!ArrayBuffer.isView(options)) requireOptions(options as never, RULES, "A launch's", '{ global: [n] }');
    if ((options as LaunchOptions).global !== undefined) return new Launch(options as LaunchOptions);
    const given = inspect(options, { depth: 0, maxArrayLength: 3 });
    throw new TypeError(`A launch starts with its sizes, as in { global: [n] }, not ${given}.`);
  }

  #isAlike(options: LaunchOptions): boolean {
    const { local, device, sharedMemory = 0, cachePreference = 'none' } = options;
    if (
      device !== this.device ||
      sharedMemory !== this.sharedMemory ||
      cachePreference !== CACHE_PREFERENCES[this.preference]
    )
      return false;
    return areSame(local, this.local) && hasOnlyKeptNames(options);
  }
}
