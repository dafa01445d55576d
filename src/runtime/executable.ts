import type { CachePreference } from '../backends/driver.ts';
import { layoutOf } from '../backends/layout.ts';
import type { Kernel, Program } from '../ir/nodes.ts';
import type { Signature } from '../ir/signature.ts';
import { findAll } from '../ir/walk.ts';
import type { RuntimeDevice } from './devices.ts';
import { type ArrayInput, arrayInputs, watchArrays } from './pending-arrays.ts';
import { type Plan, type PlanContext, writePlan, writeSuspendingPlan } from './plan.ts';
import type { Steps } from './queue.ts';

let lastToken = 0;

export function kernelsOf({ body }: Program): Kernel[] {
  return findAll(body, 'dispatch').map(({ kernel }) => kernel);
}

/** A program that is loaded on one device. */
export class Executable {
  readonly #context: PlanContext;
  readonly #arrays: readonly ArrayInput[];
  #blocking: Plan<unknown> | undefined;
  #suspending: Plan<Steps<unknown>> | undefined;

  constructor(program: Program, signature: Signature, device: RuntimeDevice, cachePreference: CachePreference) {
    const queue = device.queue!;
    const kernels = kernelsOf(program);
    const module =
      kernels.length > 0 ? queue.driver.load(device.implementation!.emit(kernels, device.found)) : undefined;
    const entries = new Map(kernels.map((kernel) => [kernel, module!.entry(layoutOf(kernel, cachePreference))]));
    const fallible = { token: ++lastToken, failureSites: program.failureSites, suspected: false };
    this.#context = { program, signature, queue, fallible, entries };
    this.#arrays = arrayInputs(program, signature);
  }

  run(inputs: readonly unknown[], seed: number | undefined): unknown {
    this.#context.queue.drain();
    return (this.#blocking ??= writePlan(this.#context))(inputs, seed);
  }

  runAsync(inputs: readonly unknown[], seed: number | undefined): Promise<unknown> {
    this.#suspending ??= writeSuspendingPlan(this.#context);
    const { queue } = this.#context;
    return queue.submit(watchArrays(this.#suspending(inputs, seed), this.#arrays, inputs, queue));
  }
}
