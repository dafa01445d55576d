// A prebuilt kernel in the terms that calls and task graphs have for any kernel. Its arguments are a `Launch` and one
// for each parameter, and its inputs the same with the `Launch` last.
import { devices, type DeviceSelector, isFastest, preferredDevices } from '../api/devices.ts';
import { Launcher } from '../api/launcher.ts';
import { Specialization } from '../api/specialization.ts';
import { cacheKey } from '../backends/disk-cache.ts';
import type { Parameter } from '../backends/prebuilt.ts';
import { DeviceError } from '../errors.ts';
import type { ArrayUse } from '../runtime/array-uses.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { PrebuiltExecutable } from './executable.ts';
import { Launch } from './launch.ts';
import { type Check, checkFor } from './params.ts';
import type { Sources } from './sources.ts';

export class PrebuiltKernel extends Specialization<PrebuiltExecutable> {
  readonly arrayUses: readonly ArrayUse[];
  readonly drawsRandomNumbers: boolean = false;
  readonly digest: string;
  readonly #checks: readonly Check[];
  readonly #byName = new Map<string | undefined, Launcher>();
  readonly #byObject = new WeakMap<object, Launcher>();
  #last: Launch | undefined;
  #lastLauncher: Launcher | undefined;
  #automatic: RuntimeDevice | undefined;

  constructor(
    readonly entry: string,
    readonly parameters: readonly Parameter[],
    readonly sources: Sources,
  ) {
    super(parameters.length + 1);
    this.#checks = parameters.map((parameter, slot) => checkFor(parameter, slot, entry));
    this.digest = cacheKey(entry, ...sources.backends, ...parameters.map(({ text }) => text));
    this.arrayUses = parameters.flatMap(({ kind, reads, writes }, slot) => {
      const use = { slot, name: `params[${slot}]`, isPlain: false, isCaptured: false, isAccessed: true };
      return kind === 'array' ? [{ ...use, isWritten: writes, isReadFirst: reads }] : [];
    });
  }

  /** A driver that plays a GPU on the processor is the last resort. */
  get automaticDevice(): RuntimeDevice {
    if (this.#automatic) return this.#automatic;
    for (const device of preferredDevices()) if (this.hasCodeFor(device)) return (this.#automatic = device);
    const present = devices() as RuntimeDevice[];
    this.#automatic = present.find((device) => this.hasCodeFor(device));
    if (this.#automatic) return this.#automatic;
    throw this.noCodeFor(`any device here (${present.map(({ id }) => id).join(', ')})`);
  }

  hasCodeFor({ backend }: RuntimeDevice): boolean {
    return this.sources.backends.includes(backend);
  }

  noCodeFor(what: string): DeviceError {
    return new DeviceError(
      `The prebuilt kernel \`${this.entry}\` has no code for ${what}. It has code for: ${this.sources.backends.join(', ')}.`,
    );
  }

  override admit(device: RuntimeDevice, inputs: readonly unknown[]): void {
    this.on(device).fit(inputs);
  }

  /** Turns the options among a call's arguments into a `Launch`, and gives the launcher for its device. */
  prepare(args: unknown[]): Launcher {
    const launch = (args[0] = Launch.from(args[0], this.#last));
    if (launch !== this.#last) this.#lastLauncher = this.launcherFor(launch);
    this.#last = launch;
    return this.#lastLauncher!;
  }

  launcherFor({ device }: Launch): Launcher {
    const isName = device === undefined || typeof device === 'string';
    let launcher = isName ? this.#byName.get(device) : this.#byObject.get(device);
    if (launcher) return launcher;
    launcher = new PrebuiltLauncher(this, device);
    if (isName) this.#byName.set(device, launcher);
    else this.#byObject.set(device, launcher);
    return launcher;
  }

  bind(launch: Launch, args: readonly unknown[]): this {
    const { inputs, parameters } = this;
    if (args.length !== parameters.length + 1)
      throw new TypeError(
        `\`${this.entry}\` takes ${parameters.length} arguments after the launch's options (${parameters.map(({ text }) => text).join(', ')}), not ${args.length - 1}.`,
      );
    for (let slot = 0; slot < parameters.length; slot++) this.#checks[slot](args[slot + 1]);
    for (let slot = 0; slot < parameters.length; slot++) inputs[slot] = args[slot + 1];
    inputs[parameters.length] = launch;
    return this;
  }

  protected load(device: RuntimeDevice): PrebuiltExecutable {
    const { entry, parameters, sources } = this;
    if (!this.hasCodeFor(device)) throw this.noCodeFor(`the device ${device.id}`);
    return new PrebuiltExecutable({ ...sources.read(device.backend), entry, parameters }, device);
  }
}

function candidatesOf(kernel: PrebuiltKernel): RuntimeDevice[] {
  return [...new Set([kernel.automaticDevice, ...preferredDevices()])].filter((device) => kernel.hasCodeFor(device));
}

class PrebuiltLauncher extends Launcher {
  readonly lowerings: number = 0;

  constructor(
    readonly kernel: PrebuiltKernel,
    device: DeviceSelector | undefined,
  ) {
    super(kernel.entry, { device, candidates: isFastest(device) ? candidatesOf(kernel) : undefined });
  }

  bind(_receiver: unknown, args: readonly unknown[]): PrebuiltKernel {
    return this.kernel.bind(args[0] as Launch, args);
  }

  runPlainly(_receiver: unknown, _args: readonly unknown[], device: RuntimeDevice): never {
    throw this.kernel.noCodeFor(`the device ${device.id}`);
  }
}
