// Chooses the devices of a plan's tasks.
import { deviceOfArrays, type DeviceSelector, isAutomatic, isFastest, selectDevice } from '../api/devices.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { Call, Declaration, Task } from './declarations.ts';
import type { PlanOptions } from './options.ts';
import { slicedFormFor, warnOfUnsplit } from './slices/sliced-task.ts';

/** What is left open is settled by timing, or else as for a kernel. */
type Choice = readonly RuntimeDevice[] | 'fastest' | 'auto';

function choiceOf(placement: PlanOptions['device']): Choice {
  if (Array.isArray(placement)) {
    const devices = placement.map(selectDevice);
    const uncompiled = new Set(devices).size > 1 && devices.find(({ implementation }) => !implementation);
    if (uncompiled) throw new TypeError(`'${uncompiled.id}' compiles nothing, so it cannot take a share of a loop.`);
    return devices;
  }
  const selector = placement as DeviceSelector | undefined;
  return isFastest(selector) ? 'fastest' : isAutomatic(selector) ? 'auto' : [selectDevice(selector)];
}

export class Placer {
  readonly #choices = new Map<string, Choice>();
  /** The device of the graph's device arrays, as the plan is made. */
  readonly #home: RuntimeDevice | undefined;

  constructor(declarations: readonly Declaration[], { device, devices = {} }: PlanOptions, calls: readonly Call[]) {
    const tasks = declarations.filter((step): step is Task => step.kind === 'task');
    const stranger = Object.keys(devices).find((name) => !tasks.some((task) => task.name === name));
    if (stranger !== undefined) {
      throw new TypeError(
        `The option \`devices\` names '${stranger}', which is no task that runs on a device. Those are: ${tasks.map(({ name }) => name).join(', ')}.`,
      );
    }
    this.#home = deviceOfArrays(calls.flatMap(({ inputs }) => inputs));
    const common = device === undefined && this.#home ? 'auto' : choiceOf(device);
    for (const { name, launcher } of tasks) {
      const { device: own } = launcher.options;
      const given =
        (Object.hasOwn(devices, name) ? devices[name] : undefined) ??
        (own === undefined || isAutomatic(own) ? undefined : own);
      this.#choices.set(name, given === undefined ? common : choiceOf(given));
    }
  }

  get needsTiming(): boolean {
    return [...this.#choices.values()].includes('fastest');
  }

  /** Tells its choices from others. */
  get description(): string {
    return [...this.#choices.values()]
      .map((choice) => (typeof choice === 'string' ? choice : choice.map(({ id }) => id).join('+')))
      .join();
  }

  /** `fastest` is the winner, once there is one. */
  place(call: Call, fastest: RuntimeDevice | undefined): Call {
    const placed = this.#choose(call, fastest);
    placed.specialization.admit(placed.devices[0], placed.inputs);
    return placed;
  }

  #choose(call: Call, fastest: RuntimeDevice | undefined): Call {
    const choice = this.#choices.get(call.name)!;
    if (choice === 'fastest') return { ...call, devices: [fastest ?? call.specialization.automaticDevice] };
    if (choice === 'auto') return { ...call, devices: [this.#home ?? call.specialization.automaticDevice] };
    const placed = { ...call, devices: choice };
    const sliced = new Set(choice).size > 1 && slicedFormFor(call);
    if (!sliced || !('reason' in sliced)) return placed;
    warnOfUnsplit(placed, sliced.reason);
    return { ...call, devices: choice.slice(0, 1) };
  }
}
