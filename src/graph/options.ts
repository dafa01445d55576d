import type { DeviceSelector } from '../api/devices.ts';
import { FASTEST_RULES, type FastestOptions, isSelector, isSelectorList } from '../api/options.ts';
import { parseBytes } from '../support/sizes.ts';
import { FLAG, requireOptions, type Rules } from '../support/rules.ts';

/** A list of devices splits each parallel loop among them. */
type Placement = DeviceSelector | readonly DeviceSelector[];

export interface PlanOptions<Name extends string = string> extends FastestOptions {
  /** For the tasks that name none. Default: the device of the graph's device arrays, else as for a kernel. */
  readonly device?: Placement | undefined;
  /** By the names of tasks. */
  readonly devices?: { readonly [Task in Name]?: Placement | undefined } | undefined;
  /** Larger arrays stay on the host, and pass through the device at most so much at a time. Bytes, or text such as `'512MB'`. */
  readonly batch?: number | string | undefined;
  /** The most memory that the plan may take on any one device. */
  readonly memoryLimit?: number | string | undefined;
  /** Gives each execution a `profile`. */
  readonly profile?: boolean | undefined;
}

/** In bytes, and infinite where none is given. */
export interface Sizes {
  readonly batch: number;
  readonly memoryLimit: number;
}

const isPlacement = (value: unknown): boolean => isSelector(value) || isSelectorList(value);
const SIZE = [
  "a number of bytes, or text such as '512MB'",
  (value: unknown) => parseBytes(value) !== undefined,
] as const;

const RULES: Rules<PlanOptions> = {
  device: ['a name, a device from devices(), a scoring function, or an array of these', isPlacement],
  devices: [
    "an object that gives tasks their devices, such as { blur: 'cpu' }",
    (value) =>
      typeof value === 'object' &&
      value !== null &&
      !Array.isArray(value) &&
      Object.values(value).every((each) => each === undefined || isPlacement(each)),
  ],
  batch: SIZE,
  memoryLimit: SIZE,
  profile: FLAG,
  ...FASTEST_RULES,
};

export function checkPlanOptions(options: PlanOptions): Sizes {
  requireOptions(options, RULES, "A plan's", "{ device: 'cpu' }");
  return { batch: parseBytes(options.batch) ?? Infinity, memoryLimit: parseBytes(options.memoryLimit) ?? Infinity };
}
