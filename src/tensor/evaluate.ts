// Computes expressions. Graphs of one form share a plan, so a repeated step only walks its graph and launches.
import { withLibraryAdvice } from '../algorithms/kernels.ts';
import type { Resident } from '../runtime/device-array.ts';
import { RecentlyUsed } from '../support/recently-used.ts';
import type { Expression } from './expression.ts';
import { type Allocation, allocate } from './memory.ts';
import { describe, type Form } from './plan/form.ts';
import { makePlan, type Step } from './plan/plan.ts';

const plans = new RecentlyUsed<number, { form: Form; steps: readonly Step[] }>(1024);

/** What the wanted expressions reach, operands first, and the plan for it. */
function planFor(wanted: ReadonlySet<Expression>): { order: readonly Expression[]; steps: readonly Step[] } {
  const { order, form } = describe(wanted);
  const { steps } = plans.obtain(
    form.hash,
    () => ({ form, steps: makePlan(order, wanted) }),
    (known) => known.form.equals(form),
  );
  return { order, steps };
}

function run({ outputs, launches }: Step, order: readonly Expression[], arrays: (Resident | undefined)[]): void {
  const allocations: Allocation[] = [];
  try {
    for (const place of outputs) {
      const { device, dtype, size } = order[place];
      const allocation = allocate(device, dtype, size);
      allocation.holders++;
      allocations.push(allocation);
      arrays[place] = allocation.array;
    }
    for (const launch of launches) launch(order, arrays);
    // After a failure launches do nothing, and what they leave must not pass for a value.
    const { device } = order[outputs[0]];
    if (device.queue?.mayHaveFailed) device.wait();
    allocations.forEach((allocation, at) => order[outputs[at]].settle({ allocation, array: allocation.array }));
  } catch (error) {
    throw withLibraryAdvice(error);
  } finally {
    for (const allocation of allocations) allocation.release();
  }
}

const unstored = (expressions: readonly Expression[]): Set<Expression> =>
  new Set(expressions.map(({ origin }) => origin).filter(({ storage }) => !storage));

/** Gives storage to expressions that are held. Each intermediate is freed as its last user is done, unless it is held too. */
export function evaluate(expressions: readonly Expression[]): void {
  const wanted = unstored(expressions);
  if (wanted.size > 0) {
    const { order, steps } = planFor(wanted);
    const arrays = order.map(({ storage }) => storage?.array);
    for (const step of steps) run(step, order, arrays);
  }
  for (const expression of expressions) if (!expression.storage) expression.settle(expression.origin.storage!);
}

/** The kernels that `evaluate` would launch. */
export function sourcesFor(expressions: readonly Expression[]): string[] {
  return planFor(unstored(expressions)).steps.flatMap(({ sources }) => sources);
}
