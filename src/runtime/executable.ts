import type { Signature } from '../ir/signature.ts';
import { type Build, kernelsOf } from './build.ts';
import { type ArrayInput, arrayInputs, watchArrays } from './pending-arrays.ts';
import { type Plan, type PlanContext, writePlan, writeSuspendingPlan } from './plan.ts';
import type { Queue, Steps } from './queue.ts';

let lastToken = 0;

/** A program that is loaded on one device. */
export class Executable {
  readonly #context: PlanContext;
  readonly #arrays: readonly ArrayInput[];
  #blocking: Plan<unknown> | undefined;
  #suspending: Plan<Steps<unknown>> | undefined;

  constructor({ program, code, layouts }: Build, signature: Signature, queue: Queue) {
    const module = code === undefined ? undefined : queue.driver.load(code);
    const entries = new Map(kernelsOf(program).map((kernel, position) => [kernel, module!.entry(layouts[position])]));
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
