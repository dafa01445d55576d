import type { Argument, Workload } from './workload.ts';

/** One implementation of one workload, holding its own copy of the arguments where it computes. */
export interface Trial {
  /** Runs the workload once. It may only enqueue. */
  call(): unknown;
  /** Blocks until every call is done, or promises that. */
  wait(): void | Promise<void>;
  /** One element of the array that is the argument at `position`. */
  read(position: number, index: number): number;
  dispose(): void;
}

export type Starter = (workload: Workload, args: readonly Argument[]) => Trial;

/** A column of the results: Derecho or a peer. */
export interface Contender {
  readonly name: string;
  /** The workloads it implements, where that is not all of them. */
  readonly only?: readonly string[];
  /** Builds whatever it needs. A rejection says why the contender is missing. */
  build(): Promise<Starter>;
}

export function competes({ only }: Contender, workload: Workload): boolean {
  return only?.includes((workload.sameAs ?? workload).name) ?? true;
}

/** A trial of a function that works in place on host arrays and returns when it is done. */
export function hostTrial(run: (...args: Argument[]) => unknown, args: readonly Argument[]): Trial {
  const copies = args.map((arg) => (typeof arg === 'number' ? arg : arg.slice()));
  return {
    call: () => run(...copies),
    wait() {},
    read: (position, index) => arrayAt(copies, position)[index],
    dispose() {},
  };
}

export function arrayAt<Item>(args: readonly (Item | number)[], position: number): Item {
  const arg = args[position];
  if (typeof arg === 'number') throw new TypeError(`Argument ${position + 1} is not an array.`);
  return arg;
}
