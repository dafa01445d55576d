// A bundled kernel for one list of kinds, with its builds.
import { bestDevice } from '../api/devices.ts';
import { describeKinds } from '../api/kinds.ts';
import { Specialization } from '../api/specialization.ts';
import { cacheKey } from '../backends/disk-cache.ts';
import type { BackendName, Code } from '../backends/driver.ts';
import { DeviceError } from '../errors.ts';
import type { FailureSite } from '../ir/nodes.ts';
import type { Signature } from '../ir/signature.ts';
import type { ArrayUse } from '../runtime/array-uses.ts';
import { type Binder, makeBinder } from '../runtime/binder.ts';
import type { Build } from '../runtime/build.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { Executable } from '../runtime/executable.ts';
import { inspectorReader } from '../source/inspector-reader.ts';
import { BACKEND_NAMES, CACHE_PREFERENCES, SCALAR_TYPES } from './format.ts';
import { readElements } from './literals.ts';
import type { Part } from './part.ts';
import type { BundledInputs } from './read-inputs.ts';
import { readFailure, readSchedule, type ScheduleContext } from './read-schedule.ts';
import { obstacles, readTraits, type Traits, traitsOf } from './requirements.ts';

interface Candidate {
  readonly backend: BackendName;
  readonly requires: Traits;
  readonly program: Part;
}

function readSite(part: Part): FailureSite {
  const operandTypes = part
    .field('operands')
    .items()
    .map((type) => type.oneOf(SCALAR_TYPES));
  return { failure: readFailure(part.field('error'), operandTypes.length), operandTypes };
}

function readCode(blob: Part, backend: BackendName): Code {
  return backend === 'vulkan' ? (readElements(blob, 'Uint32Array') as Uint32Array) : blob.text();
}

export class Overload extends Specialization {
  /** The kinds that it takes, as errors list them. */
  readonly kinds: string;
  readonly bind: Binder;
  readonly arrayUses: readonly ArrayUse[];
  readonly drawsRandomNumbers: boolean;
  readonly #title: string;
  readonly #signature: Signature;
  readonly #context: ScheduleContext;
  readonly #candidates: readonly Candidate[];
  #digest: string | undefined;
  #automaticDevice: RuntimeDevice | undefined;

  constructor(
    kernel: Part,
    readonly part: Part,
    { kernelName, kinds, types, arrayUses, signature, blobs }: BundledInputs,
  ) {
    super(signature.inputCount);
    this.#signature = signature;
    this.kinds = describeKinds(kinds);
    // The signature has no closures, so the reader is never asked.
    this.bind = makeBinder(signature, inspectorReader);
    this.arrayUses = arrayUses;
    this.drawsRandomNumbers = part.field('random').flag();
    this.#title = `${kernelName}${this.kinds}`;
    this.#context = {
      inputTypes: types,
      blobs,
      cachePreference: kernel.field('cachePreference').oneOf(CACHE_PREFERENCES),
    };
    const programs = part.field('programs').items();
    this.#candidates = part
      .field('builds')
      .items()
      .map((build) => ({
        backend: build.field('backend').oneOf(BACKEND_NAMES),
        requires: readTraits(build.field('requires')),
        program: build.field('program').pick(programs),
      }));
  }

  get digest(): string {
    return (this.#digest ??= cacheKey(this.#title, JSON.stringify(this.part.json)));
  }

  get automaticDevice(): RuntimeDevice {
    return (this.#automaticDevice ??= bestDevice((gpu) => this.#ranked(gpu)[0]?.reasons.length === 0));
  }

  /** Only the program that runs is read, since a bundle has a dozen for each signature. */
  protected load(device: RuntimeDevice): Executable {
    const program = this.#programFor(device);
    const { body, layouts } = readSchedule(program.field('schedule'), this.#context);
    const failureSites = program.field('failures').items().map(readSite);
    const code =
      layouts.length > 0 ? readCode(program.field('code').pick(this.#context.blobs), device.backend) : undefined;
    // Only the passes heed a program's precision.
    const build: Build = { program: { body, failureSites, precision: 'f64' }, code, layouts };
    return new Executable(build, this.#signature, device.queue!);
  }

  /** The builds for the device's back end, with those that fit first. */
  #ranked({ backend, implementation, found }: RuntimeDevice): { program: Part; reasons: string[] }[] {
    const offered = traitsOf(implementation!, found!);
    return this.#candidates
      .filter((candidate) => candidate.backend === backend)
      .map(({ program, requires }) => ({ program, reasons: obstacles(requires, offered) }))
      .toSorted((a, b) => a.reasons.length - b.reasons.length);
  }

  #programFor(device: RuntimeDevice): Part {
    const [nearest] = this.#ranked(device);
    if (nearest?.reasons.length === 0) return nearest.program;
    const backends = [...new Set(this.#candidates.map(({ backend }) => backend))];
    const reason = nearest
      ? `For the nearest, ${nearest.reasons.join(', and ')}.`
      : `It has builds for: ${backends.join(', ')}.`;
    throw new DeviceError(`The bundle has no build of ${this.#title} for ${device.id} (${device.name}). ${reason}`);
  }
}
