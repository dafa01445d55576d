// A prebuilt kernel that is loaded on one device: moves a call's arrays, fills in its slots, and launches it.
import type { Entry } from '../backends/driver.ts';
import { type Parameter, type PrebuiltCode, slotsOf } from '../backends/prebuilt.ts';
import { ELEMENT_BYTES, SHARED_ALIGNMENT } from '../ir/types.ts';
import { CallMemory, type Setting } from '../runtime/call-memory.ts';
import { Site } from '../runtime/commands.ts';
import type { Resident } from '../runtime/device-array.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { Runnable } from '../runtime/executable.ts';
import type { Steps } from '../runtime/jobs.ts';
import type { Queue } from '../runtime/queue.ts';
import type { Span } from '../runtime/span.ts';
import { Arguments } from './arguments.ts';
import type { Launch } from './launch.ts';
import { Shaper } from './shape.ts';

/** Calls that suspend have their own, since one that blocks may come between their steps. */
interface Workspace {
  readonly memory: CallMemory;
  /** By slot. */
  readonly spans: Span[];
}

export class PrebuiltExecutable implements Runnable {
  readonly #queue: Queue;
  readonly #parameters: readonly Parameter[];
  /** Those that are read come first: the first use of an array decides whether it is uploaded. */
  readonly #arraySlots: readonly number[];
  readonly #localSlots: readonly number[];
  readonly #shaper: Shaper;
  readonly #direct: Arguments<Entry>;
  readonly #relayed: Arguments<Site>;
  readonly #writes: boolean;
  readonly #blocking: Workspace;
  readonly #suspending: Workspace;

  constructor(code: PrebuiltCode, device: RuntimeDevice) {
    const { parameters } = code;
    const queue = device.queue!;
    const { entry, group } = queue.driver.loadPrebuilt(code);
    this.#queue = queue;
    this.#parameters = parameters;
    this.#arraySlots = slotsOf(parameters, 'array').toSorted(
      (a, b) => Number(parameters[b].reads) - Number(parameters[a].reads),
    );
    this.#localSlots = slotsOf(parameters, 'local');
    this.#shaper = new Shaper(code.entry, device, group);
    this.#direct = new Arguments(entry, parameters);
    this.#relayed = new Arguments(new Site(entry, undefined, false), parameters);
    this.#writes = parameters.some(({ writes }) => writes);
    this.#blocking = { memory: new CallMemory(queue), spans: [] };
    this.#suspending = { memory: new CallMemory(queue), spans: [] };
  }

  /** Returns whether there is anything to launch, and throws if the device cannot. */
  fit(inputs: readonly unknown[]): boolean {
    const parameters = this.#parameters;
    let localBytes = 0;
    for (let at = 0; at < this.#localSlots.length; at++) {
      const slot = this.#localSlots[at];
      const bytes = (inputs[slot] as number) * ELEMENT_BYTES[parameters[slot].element];
      localBytes += Math.ceil(bytes / SHARED_ALIGNMENT) * SHARED_ALIGNMENT;
    }
    this.#shaper.fit(inputs[parameters.length] as Launch, localBytes);
    return !this.#shaper.isEmpty;
  }

  run(inputs: readonly unknown[], _seed: unknown, setting?: Setting): void {
    if (!this.fit(inputs)) return;
    if (!setting && this.#onlyEnqueues(inputs)) return this.#enqueue(inputs);
    const { memory } = this.#blocking;
    try {
      this.#attach(this.#blocking, inputs, setting);
      this.#launch(this.#blocking, inputs, setting, false);
      memory.finish();
    } catch (error) {
      // Queued work may still use the host's arrays.
      memory.wait();
      throw error;
    } finally {
      memory.release();
    }
  }

  *steps(inputs: readonly unknown[], _seed: unknown, setting?: Setting): Steps {
    if (!this.fit(inputs)) return;
    const { memory, spans } = this.#suspending;
    try {
      this.#attach(this.#suspending, inputs, setting);
      for (const slot of this.#arraySlots) yield* memory.prepare(spans[slot], this.#overwrites(slot, spans[slot]));
      // Another call may have been fitted meanwhile.
      this.fit(inputs);
      this.#launch(this.#suspending, inputs, setting, true);
      if (this.#queue.countLaunch()) yield* memory.idle();
      yield* memory.finishInSteps();
    } catch (error) {
      yield* memory.idle();
      throw error;
    } finally {
      memory.release();
    }
  }

  #overwrites(slot: number, span: Span): number {
    return this.#parameters[slot].reads ? 0 : span.bytes;
  }

  #attach({ memory, spans }: Workspace, inputs: readonly unknown[], setting: Setting | undefined): void {
    if (setting) memory.enter(setting);
    for (const slot of this.#arraySlots) spans[slot] = memory.attach(inputs[slot] as ArrayBufferView | Resident, slot);
    memory.joinOverlaps();
  }

  #launch(
    { memory, spans }: Workspace,
    inputs: readonly unknown[],
    setting: Setting | undefined,
    inBackground: boolean,
  ): void {
    const target = setting ? this.#relayed : this.#direct;
    for (const slot of this.#arraySlots) {
      const span = spans[slot];
      target.setArray(slot, memory.use(span, this.#parameters[slot].writes, this.#overwrites(slot, span)), span.bytes);
    }
    target.setRest(inputs, this.#shaper.shape);
    const { launch } = target;
    if (launch instanceof Site) memory.launch(launch, inBackground);
    else if (inBackground) launch.launchInBackground();
    else launch.launch();
  }

  /** A launch that writes a device array and has none of the host's needs no copy and no wait. */
  #onlyEnqueues(inputs: readonly unknown[]): boolean {
    const arraySlots = this.#arraySlots;
    for (let at = 0; at < arraySlots.length; at++) if (ArrayBuffer.isView(inputs[arraySlots[at]])) return false;
    return this.#writes;
  }

  #enqueue(inputs: readonly unknown[]): void {
    const [target, arraySlots] = [this.#direct, this.#arraySlots];
    for (let at = 0; at < arraySlots.length; at++) {
      const array = inputs[arraySlots[at]] as Resident;
      target.setArray(arraySlots[at], array, array.byteLength);
    }
    target.setRest(inputs, this.#shaper.shape);
    target.launch.launch();
  }
}
