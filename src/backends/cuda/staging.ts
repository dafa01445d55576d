// Copies of ordinary host memory, through two pinned halves: the host fills or empties one while the bus carries the other.

/** Small enough to stay in the processor's cache between the host's copy and the device's. */
export const HALF_BYTES: number = 2 ** 20;
const ALIGNMENT = 256;

/** A point in the queue. */
export interface Marker {
  /** Moves it to the queue's end. */
  place(): void;
  /** Blocks until the work before it is done. */
  wait(): void;
}

/** Queued copies between the device and pinned memory. */
export interface Bus {
  allocate(bytes: number): ArrayBuffer;
  marker(): Marker;
  send(address: number, source: ArrayBufferView): void;
  fetch(target: ArrayBufferView, address: number): void;
}

interface Half {
  readonly bytes: Uint8Array;
  /** Stands after the last copy that uses it. */
  readonly marker: Marker;
}

function pieceOf({ buffer, byteOffset, byteLength }: ArrayBufferView, offset: number): Uint8Array {
  return new Uint8Array(buffer, byteOffset + offset, Math.min(HALF_BYTES, byteLength - offset));
}

export class Staging {
  readonly #bus: Bus;
  #current: Half;
  #other: Half;
  /** The bytes of the current half that queued uploads may still read. */
  #used = 0;

  constructor(bus: Bus) {
    const memory = bus.allocate(2 * HALF_BYTES);
    this.#bus = bus;
    this.#current = { bytes: new Uint8Array(memory, 0, HALF_BYTES), marker: bus.marker() };
    this.#other = { bytes: new Uint8Array(memory, HALF_BYTES), marker: bus.marker() };
  }

  /** Small uploads share a half, so they wait for nothing. */
  upload(address: number, source: ArrayBufferView): void {
    for (let offset = 0; offset < source.byteLength; offset += HALF_BYTES) {
      const piece = pieceOf(source, offset);
      if (this.#used + piece.length > HALF_BYTES) {
        this.#turn();
        this.#current.marker.wait();
      }
      const staged = this.#current.bytes.subarray(this.#used, this.#used + piece.length);
      staged.set(piece);
      this.#bus.send(address + offset, staged);
      this.#used += Math.ceil(piece.length / ALIGNMENT) * ALIGNMENT;
    }
  }

  /** Earlier uploads are ahead in the queue, so both halves are free to be overwritten. */
  download(target: ArrayBufferView, address: number): void {
    let arriving = this.#request(target, address, 0);
    for (let offset = 0; offset < target.byteLength; offset += HALF_BYTES) {
      const [staged, { marker }] = [arriving, this.#other];
      if (offset + HALF_BYTES < target.byteLength) arriving = this.#request(target, address, offset + HALF_BYTES);
      marker.wait();
      pieceOf(target, offset).set(staged);
    }
  }

  #request(target: ArrayBufferView, address: number, offset: number): Uint8Array {
    const staged = this.#current.bytes.subarray(0, Math.min(HALF_BYTES, target.byteLength - offset));
    this.#bus.fetch(staged, address + offset);
    this.#turn();
    return staged;
  }

  #turn(): void {
    this.#current.marker.place();
    [this.#current, this.#other] = [this.#other, this.#current];
    this.#used = 0;
  }
}
