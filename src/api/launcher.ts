// One call of a kernel, from its arguments to its device.
import { type Backend, BACKENDS, type CodeFormat } from '../backends/backend.ts';
import type { Code } from '../backends/driver.ts';
import { DeviceError } from '../errors.ts';
import { Resident } from '../runtime/device-array.ts';
import type { RuntimeDevice } from '../runtime/devices.ts';
import { kernelsOf } from '../runtime/build.ts';
import { runAsJavaScript } from '../runtime/javascript.ts';
import { settlePlainArrays } from '../runtime/pending-arrays.ts';
import type { AnyFunction } from '../source/reader.ts';
import { rehearseCall } from './check.ts';
import { type DeviceSelector, hasMadeDeviceArrays, isAutomatic, selectDevice } from './devices.ts';
import { explainProgram, type Explanation } from './explain.ts';
import type { KernelOptions } from './options.ts';
import type { Family, Specialization } from './specialization.ts';

export class Launcher {
  readonly #selector: DeviceSelector | undefined;
  readonly #seed: number | undefined;
  readonly #followsArrays: boolean;
  #selected: RuntimeDevice | undefined;
  #isAutomatic = false;
  #hasRun = false;

  constructor(
    readonly fn: AnyFunction,
    readonly family: Family,
    { device, seed }: KernelOptions,
  ) {
    this.#selector = device;
    this.#seed = seed;
    this.#followsArrays = device === undefined || isAutomatic(device);
  }

  run(receiver: unknown, args: readonly unknown[]): unknown {
    if (!this.#hasRun) this.#beforeFirstRun();
    const specialization = this.#bind(receiver, args);
    if (!specialization) return this.#runPlainly(receiver, args);
    try {
      const device = this.#deviceFor(specialization.inputs, specialization);
      return device.implementation
        ? specialization.on(device).run(specialization.inputs, this.#seed)
        : this.#runPlainly(receiver, args);
    } finally {
      specialization.forgetInputs();
    }
  }

  async runAsync(receiver: unknown, args: readonly unknown[]): Promise<unknown> {
    if (!this.#hasRun) this.#beforeFirstRun();
    const call = this.#prepare(receiver, args);
    return call
      ? call.specialization.on(call.device).runAsync(call.inputs, this.#seed)
      : this.#runPlainly(receiver, args);
  }

  explain(receiver: unknown, args: readonly unknown[]): Explanation {
    const call = this.#prepare(receiver, args);
    if (!call) return explainProgram(this.#isChecked(receiver, args) ? 'check' : 'js');
    const { specialization, device, inputs } = call;
    return explainProgram({ program: specialization.schedule(device.implementation!, device), device, inputs });
  }

  emit(format: CodeFormat, receiver: unknown, args: readonly unknown[]): Code[] {
    const backend: Backend | undefined = BACKENDS.find((candidate) => candidate.format === format);
    if (!backend)
      throw new TypeError(
        `Derecho cannot emit '${String(format)}'. The targets are: ${BACKENDS.map((each) => each.format).join(', ')}.`,
      );
    const specialization = this.family.bind(this.fn, receiver, args);
    specialization.forgetInputs();
    const kernels = kernelsOf(specialization.schedule(backend));
    return kernels.length > 0 ? [backend.emit(kernels)] : [];
  }

  /** The device opens while the kernel compiles, unless an array that it captures may yet name another. */
  #beforeFirstRun(): void {
    if (!this.#followsArrays || !hasMadeDeviceArrays()) this.#select().startOpening();
    this.#hasRun = true;
  }

  #runPlainly(receiver: unknown, args: readonly unknown[]): unknown {
    const { fn, family } = this;
    const seed = this.#isChecked(receiver, args)
      ? rehearseCall({ fn, receiver, args }, family.options, this.#seed, (inputs) => this.#deviceFor(inputs))
      : this.#seed;
    return runAsJavaScript(fn, receiver, args, seed);
  }

  /** Of a call that runs as JavaScript. An array that the function captures may decide. */
  #isChecked(receiver: unknown, args: readonly unknown[]): boolean {
    const specialization = this.#bind(receiver, args);
    const { backend } = this.#deviceFor(specialization?.inputs ?? args);
    specialization?.forgetInputs();
    return backend === 'check';
  }

  /** Undefined if the call is to run as JavaScript. */
  #prepare(
    receiver: unknown,
    args: readonly unknown[],
  ): { specialization: Specialization; device: RuntimeDevice; inputs: unknown[] } | undefined {
    const specialization = this.#bind(receiver, args);
    if (!specialization) return undefined;
    const inputs = [...specialization.inputs];
    specialization.forgetInputs();
    const device = this.#deviceFor(inputs, specialization);
    return device.implementation && { specialization, device, inputs };
  }

  /** The `js` device needs no compiler, and so takes any function. */
  #bind(receiver: unknown, args: readonly unknown[]): Specialization | undefined {
    const isCompiled = this.#selected?.implementation && !this.#followsArrays;
    if (!isCompiled && !this.#deviceFor(args).implementation) return undefined;
    const specialization = this.family.bind(this.fn, receiver, args);
    if (!settlePlainArrays(specialization.inputs)) return specialization;
    specialization.forgetInputs();
    return this.#bind(receiver, args);
  }

  #deviceFor(values: readonly unknown[], specialization?: Specialization): RuntimeDevice {
    let device = this.#followsArrays ? undefined : this.#select();
    for (let position = 0; position < values.length; position++) {
      const value = values[position];
      if (!(value instanceof Resident)) continue;
      device ??= value.device;
      if (value.device !== device) {
        throw new DeviceError(
          `A kernel that runs on ${device.id} was given an array on ${value.device.id}. Move it with toDevice(array.read(), '${device.id}').`,
        );
      }
    }
    if (device) return device;
    const selected = this.#select();
    return this.#isAutomatic && specialization ? specialization.automaticDevice : selected;
  }

  #select(): RuntimeDevice {
    if (!this.#selected) {
      this.#selected = selectDevice(this.#selector);
      this.#isAutomatic = isAutomatic(this.#selector);
    }
    return this.#selected;
  }
}
