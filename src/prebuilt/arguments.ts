// Fills in the slots of a prebuilt kernel.
import { type Entry, PARAMETER_BYTES, type Pointer } from '../backends/driver.ts';
import { writeUint64 } from '../backends/native.ts';
import { type Parameter, Slots } from '../backends/prebuilt.ts';
import { ELEMENT_BYTES } from '../ir/types.ts';
import type { Site } from '../runtime/commands.ts';
import type { Launch } from './launch.ts';

export class Arguments<Target extends Entry | Site> {
  readonly #slots: Slots;
  readonly #view: DataView;
  readonly #valueSlots: readonly number[];

  constructor(
    readonly launch: Target,
    readonly parameters: readonly Parameter[],
  ) {
    this.#slots = new Slots(parameters.length, launch.parameters);
    this.#view = new DataView(launch.parameters);
    this.#valueSlots = parameters.flatMap(({ kind }, slot) => (kind === 'array' ? [] : [slot]));
  }

  setArray(slot: number, pointer: Pointer, bytes: number): void {
    this.launch.setAddress(slot, pointer);
    writeUint64(this.#slots.words, this.#slots.lengthOf(slot), bytes);
  }

  setRest(inputs: readonly unknown[], shape: Uint32Array): void {
    const valueSlots = this.#valueSlots;
    for (let at = 0; at < valueSlots.length; at++) this.#setValue(valueSlots[at], inputs[valueSlots[at]] as number);
    const options = inputs[this.parameters.length] as Launch;
    const { words, shared, cachePreference } = this.#slots;
    words[2 * shared] = options.sharedMemory;
    words[2 * cachePreference] = options.preference;
    for (let at = 0; at < 6; at++) this.launch.shape[at] = shape[at];
  }

  #setValue(slot: number, value: number | bigint): void {
    const { kind, element } = this.parameters[slot];
    const [view, offset] = [this.#view, slot * PARAMETER_BYTES];
    if (typeof value === 'bigint') view.setBigUint64(offset, value, true);
    else if (kind === 'local') view.setUint32(offset, value * ELEMENT_BYTES[element], true);
    else if (element === 'f32') view.setFloat32(offset, value, true);
    else if (element === 'f64') view.setFloat64(offset, value, true);
    else {
      view.setUint32(offset, value, true);
      view.setUint32(offset + 4, Math.floor(value / 2 ** 32), true);
    }
  }
}
