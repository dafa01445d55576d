// A prebuilt kernel that is loaded on one device: moves a call's arrays, fills in its slots, and launches it.
import { type CachePreference, type Entry, PARAMETER_BYTES } from '../backends/driver.ts';
import { writeAddress } from '../backends/native.ts';
import { CACHE_PREFERENCES, type Parameter, type PrebuiltCode, Slots, slotsOf } from '../backends/prebuilt.ts';
import { ELEMENT_BYTES, SHARED_ALIGNMENT } from '../ir/types.ts';
import { CallMemory, type Setting } from '../runtime/call-memory.ts';
import { Site } from '../runtime/commands.ts';
import type { Resident } from '../runtime/device-array.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import type { Runnable } from '../runtime/executable.ts';
import type { Steps } from '../runtime/jobs.ts';
import type { Queue } from '../runtime/queue.ts';
import type { Span } from '../runtime/span.ts';
import { INPUT, Shaper } from './shape.ts';

/** Where the arguments go: into the entry, or into a site of it for a call that is relayed. */
class Target {
  readonly slots: Slots;
  readonly #floats: Float32Array;
  readonly #doubles: Float64Array;

  constructor(
    readonly launch: Entry | Site,
    parameterCount: number,
  ) {
    this.slots = new Slots(parameterCount, launch.parameters);
    this.#floats = new Float32Array(launch.parameters);
    this.#doubles = new Float64Array(launch.parameters);
  }

  setValue(slot: number, { kind, element }: Parameter, value: number | bigint): void {
    const { words, buffer } = this.slots;
    if (typeof value === 'bigint') new DataView(buffer).setBigUint64(slot * PARAMETER_BYTES, value, true);
    else if (kind === 'local') writeAddress(words, slot, value * ELEMENT_BYTES[element]);
    else if (element === 'f32') this.#floats[2 * slot] = value;
    else if (element === 'f64') this.#doubles[slot] = value;
    else {
      words[2 * slot] = value;
      words[2 * slot + 1] = Math.floor(value / 2 ** 32);
    }
  }
}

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
  readonly #direct: Target;
  readonly #relayed: Target;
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
    this.#direct = new Target(entry, parameters.length);
    this.#relayed = new Target(new Site(entry, undefined, false), parameters.length);
    this.#blocking = { memory: new CallMemory(queue), spans: [] };
    this.#suspending = { memory: new CallMemory(queue), spans: [] };
  }

  /** Returns whether there is anything to launch, and throws if the device cannot. */
  fit(inputs: readonly unknown[]): boolean {
    const parameters = this.#parameters;
    let sharedBytes = inputs[parameters.length + INPUT.sharedMemory] as number;
    for (let at = 0; at < this.#localSlots.length; at++) {
      const slot = this.#localSlots[at];
      const bytes = (inputs[slot] as number) * ELEMENT_BYTES[parameters[slot].element];
      sharedBytes += Math.ceil(bytes / SHARED_ALIGNMENT) * SHARED_ALIGNMENT;
    }
    this.#shaper.fit(inputs, parameters.length, sharedBytes);
    return !this.#shaper.isEmpty;
  }

  run(inputs: readonly unknown[], _seed: unknown, setting?: Setting): void {
    if (!this.fit(inputs)) return;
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
    for (let at = 0; at < this.#arraySlots.length; at++) {
      const slot = this.#arraySlots[at];
      spans[slot] = memory.attach(inputs[slot] as ArrayBufferView | Resident, slot);
    }
    memory.joinOverlaps();
  }

  #launch(
    { memory, spans }: Workspace,
    inputs: readonly unknown[],
    setting: Setting | undefined,
    inBackground: boolean,
  ): void {
    const parameters = this.#parameters;
    const target = setting ? this.#relayed : this.#direct;
    const { launch, slots } = target;
    for (let at = 0; at < this.#arraySlots.length; at++) {
      const slot = this.#arraySlots[at];
      const span = spans[slot];
      launch.setAddress(slot, memory.use(span, parameters[slot].writes, this.#overwrites(slot, span)));
      writeAddress(slots.words, slots.lengthOf(slot), span.bytes);
    }
    for (let slot = 0; slot < parameters.length; slot++)
      if (parameters[slot].kind !== 'array') target.setValue(slot, parameters[slot], inputs[slot] as number);
    slots.words[2 * slots.shared] = inputs[parameters.length + INPUT.sharedMemory] as number;
    slots.words[2 * slots.cachePreference] = CACHE_PREFERENCES.indexOf(
      inputs[parameters.length + INPUT.cachePreference] as CachePreference,
    );
    const { shape } = this.#shaper;
    for (let at = 0; at < shape.length; at++) launch.shape[at] = shape[at];
    if (launch instanceof Site) memory.launch(launch, inBackground);
    else if (inBackground) launch.launchInBackground();
    else launch.launch();
  }
}
