import type { Allocate } from '../../ir/nodes.ts';
import { type Element, ELEMENT_BYTES, type Literal } from '../../ir/types.ts';
import { shareBytes } from '../../support/views.ts';

type Accessors = readonly [
  get: (this: DataView, at: number, littleEndian: true) => Literal,
  set: (this: DataView, at: number, value: never, littleEndian: true) => void,
];

const { prototype: data } = DataView;

/** Only later passes make a `word`. */
const ACCESSORS: Readonly<Partial<Record<Element, Accessors>>> = {
  i8: [data.getInt8, data.setInt8],
  u8: [data.getUint8, data.setUint8],
  i16: [data.getInt16, data.setInt16],
  u16: [data.getUint16, data.setUint16],
  i32: [data.getInt32, data.setInt32],
  u32: [data.getUint32, data.setUint32],
  i64: [data.getBigInt64, data.setBigInt64],
  u64: [data.getBigUint64, data.setBigUint64],
  f32: [data.getFloat32, data.setFloat32],
  f64: [data.getFloat64, data.setFloat64],
};

/** An array of the IR, over the host's bytes. Arrays that overlap there do so here. */
export class Memory {
  readonly buffer: ArrayBufferLike;
  readonly start: number;
  readonly #view: DataView;

  constructor(
    { buffer, byteOffset, byteLength }: ArrayBufferView,
    /** The name of an input, or the statement that made the array. */
    readonly origin: string | Allocate,
  ) {
    this.buffer = buffer;
    this.start = byteOffset;
    this.#view = new DataView(buffer, byteOffset, byteLength);
  }

  get bytes(): Uint8Array {
    return new Uint8Array(this.buffer, this.start, this.#view.byteLength);
  }

  load(element: Element, index: number): Literal {
    return ACCESSORS[element]![0].call(this.#view, index * ELEMENT_BYTES[element], true);
  }

  store(element: Element, index: number, value: Literal): void {
    ACCESSORS[element]![1].call(this.#view, index * ELEMENT_BYTES[element], value as never, true);
  }

  overlaps(other: Memory): boolean {
    return shareBytes(this.#view, other.#view);
  }
}
