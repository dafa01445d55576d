/// <reference lib="esnext.disposable" preserve="true" />
// Objects that stay on a device between calls. The graph has one schema, which each kernel widens by the fields that it
// uses. So it is serialised again only when a kernel brings something new, or when much of its heap is garbage.
import { restorerOf } from '../heap/conclude.ts';
import type { Image, ImageResidence } from '../heap/image.ts';
import { likenessOf } from '../heap/likeness.ts';
import { ResidentGraph } from '../heap/resident-graph.ts';
import { type Column, Schema } from '../heap/schema.ts';
import { Walk } from '../heap/walk.ts';
import type { SourceReader } from '../source/reader.ts';
import { Resident } from './device-array.ts';
import type { Device, RuntimeDevice } from './devices.ts';

/** Objects that stay on a device between calls. Kernels take it as an argument wherever they take a `T`. */
export interface DeviceGraph<T extends object = object> extends Disposable {
  /** The device of the latest call that it was given to. */
  readonly device: Device;
  /** Waits for the device, gives the original objects the changes that kernels have made, and returns their root. */
  read(): T;
  /** Sends the objects again, after the host has changed them. Changes on the device that were not read are lost. */
  write(): void;
  /** Frees the device's memory. Changes that were not read are lost. */
  dispose(): void;
}

/** One serialisation of the graph. A column goes to the device when a kernel first needs it. */
class Copy implements ImageResidence {
  readonly version: number;
  readonly #arrays = new Map<Column, Resident>();
  /** Whether a call has been fitted to it since it was last read. */
  mayBeChanged = true;

  constructor(
    readonly graph: Graph,
    readonly image: Image,
    readonly heapBytes: number,
  ) {
    this.version = image.schema.version;
    image.residence = this;
  }

  get device(): RuntimeDevice | undefined {
    return [...this.#arrays.values()].at(-1)?.device;
  }

  arrayFor(column: Column): Resident {
    let array = this.#arrays.get(column);
    if (array) return array;
    const data = this.image.dataOf(column);
    this.#arrays.set(column, (array = Resident.on(this.graph.device, column.type, data.length)));
    array.write(data.subarray(0, this.image.usedRows(column.table)));
    return array;
  }

  /** The greatest share of a table's spare rows that kernels have taken. */
  takenShare(): number {
    const { image } = this;
    const { counters, tables } = image.schema;
    this.#download(counters);
    const shares = tables.map((table) => {
      const sent = image.counts[table.number];
      return table.grows ? (image.usedRows(table) - sent) / (image.capacityOf(table) - sent || 1) : 0;
    });
    return Math.max(...shares);
  }

  fetch(): void {
    for (const { block } of this.#arrays.values()) block.settle();
    if (!this.mayBeChanged) return;
    const hasMadeObjects = this.takenShare() > 0;
    for (const column of this.#arrays.keys()) this.#download(column);
    restorerOf(this.image).writeBack();
    this.mayBeChanged = false;
    // Those are now the host's, and need rows among its objects.
    if (hasMadeObjects) this.graph.write();
  }

  dispose(): void {
    for (const array of this.#arrays.values()) array.dispose();
    this.#arrays.clear();
    this.mayBeChanged = false;
  }

  #download(column: Column): void {
    const array = column.isWritten ? this.#arrays.get(column) : undefined;
    if (array)
      this.image.dataOf(column).set(array.subarray(0, this.image.usedRows(column.table)).read() as Float64Array);
  }
}

export class Graph extends ResidentGraph implements DeviceGraph {
  /** How many copies have been given up, by any graph. Calls that were fitted to one are out of date. */
  static discarded = 0;
  readonly schema: Schema;
  #root: object | undefined;
  #device: RuntimeDevice;
  #copy: Copy | undefined;

  constructor(root: object, device: RuntimeDevice, reader: SourceReader) {
    super();
    this.#root = root;
    this.#device = device;
    // The first kernel of the other precision widens it.
    this.schema = new Schema(reader, 'f32');
    this.schema.isShared = true;
    this.schema.roots.push(this.schema.newPool(likenessOf(root), 'the graph', undefined, true));
  }

  get root(): object {
    if (!this.#root) throw new TypeError('This device graph has been disposed.');
    return this.#root;
  }

  get device(): RuntimeDevice {
    return this.#copy?.device ?? this.#device;
  }

  send(heapBytes: number): Image | undefined {
    const copy = this.#copy;
    const isCurrent = copy?.version === this.schema.version && heapBytes <= copy.heapBytes;
    if (isCurrent && copy.takenShare() <= 1 / 2) {
      copy.mayBeChanged = true;
      return copy.image;
    }
    this.recall();
    const image = Walk.imageOf(this.schema, [this.root], heapBytes);
    this.#copy = image && new Copy(this, image, heapBytes);
    return image;
  }

  recall(): void {
    this.read();
    this.write();
  }

  read(): object {
    this.#copy?.fetch();
    return this.root;
  }

  write(): void {
    if (!this.#copy) return;
    this.#device = this.device;
    this.#copy.dispose();
    this.#copy = undefined;
    Graph.discarded++;
  }

  dispose(): void {
    this.write();
    this.#root = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `DeviceGraph on ${this.device.id}${this.#root ? '' : ', disposed'}`;
  }
}
