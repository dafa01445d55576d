import type { Entry } from '../backends/driver.ts';
import type { Kernel } from '../ir/nodes.ts';
import type { Signature } from '../ir/signature.ts';
import { type Build, kernelsOf } from './build.ts';
import type { Setting } from './call-memory.ts';
import type { Steps } from './jobs.ts';
import { type Plan, type PlanContext, writePlan } from './plan.ts';
import type { Queue } from './queue.ts';

let lastToken = 0;

/** A kernel that is loaded on one device. The caller has the device's turn. */
export interface Runnable {
  run(inputs: readonly unknown[], seed: number | undefined, setting?: Setting): unknown;
  steps(inputs: readonly unknown[], seed: number | undefined, setting?: Setting): Steps<unknown>;
}

/** A host schedule with its generated kernels. */
export class Executable implements Runnable {
  readonly #context: PlanContext;
  #blocking: Plan<unknown> | undefined;
  #suspending: Plan<Steps<unknown>> | undefined;
  #relayed: Plan<unknown> | undefined;
  #relayedSuspending: Plan<Steps<unknown>> | undefined;

  constructor({ program, code, layouts }: Build, signature: Signature, queue: Queue) {
    const module = code === undefined ? undefined : queue.driver.load(code);
    const entries = new Map<Kernel, Entry>(
      kernelsOf(program).map((kernel, position) => [kernel, module!.entry(layouts[position])]),
    );
    const fallible = { token: ++lastToken, failureSites: program.failureSites, suspected: false };
    this.#context = { program, signature, queue, fallible, entries };
  }

  run(inputs: readonly unknown[], seed: number | undefined, setting?: Setting): unknown {
    const plan = setting
      ? (this.#relayed ??= writePlan(this.#context, { suspends: false, isRelayed: true }))
      : (this.#blocking ??= writePlan(this.#context, { suspends: false, isRelayed: false }));
    return plan(inputs, seed, setting);
  }

  steps(inputs: readonly unknown[], seed: number | undefined, setting?: Setting): Steps<unknown> {
    const plan = setting
      ? (this.#relayedSuspending ??= writePlan(this.#context, { suspends: true, isRelayed: true }))
      : (this.#suspending ??= writePlan(this.#context, { suspends: true, isRelayed: false }));
    return plan(inputs, seed, setting);
  }
}
