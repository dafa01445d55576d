// A file that is being loaded. Nothing is allocated for bytes that it does not have.
import fs from 'node:fs';
import { TYPED_ARRAY_CLASSES, type TypedArray } from '../../language/arrays.ts';
import { hostBuffer } from '../../runtime/host-arrays.ts';
import { piecesOf } from '../../support/views.ts';
import { bytesOf, type DType, DTYPES } from '../dtypes.ts';
import { MAX_RANK, showShape, sizeOf } from '../shapes.ts';
import { PIECE_BYTES } from './stored.ts';

const SWAPS: Readonly<Record<number, 'swap16' | 'swap32' | 'swap64'>> = { 2: 'swap16', 4: 'swap32', 8: 'swap64' };

export class InputFile {
  readonly #descriptor: number;
  readonly #path: string;
  readonly size: number;

  private constructor(descriptor: number, path: string) {
    this.#descriptor = descriptor;
    this.#path = path;
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) throw this.refusal(stats.isDirectory() ? 'it is a folder' : 'it is not a regular file');
    if (stats.size === 0) throw this.refusal('it is empty');
    this.size = stats.size;
  }

  /** The file is open until `load` returns. */
  static open<T>(path: string, load: (file: InputFile) => T): T {
    // Opening a pipe would wait for its writer.
    const descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    try {
      return load(new InputFile(descriptor, path));
    } finally {
      fs.closeSync(descriptor);
    }
  }

  refusal(reason: string, Kind: ErrorConstructor = Error): Error {
    return new Kind(`Cannot load ${JSON.stringify(this.#path)}: ${reason}.`);
  }

  /** Throws unless the file goes on to `end`, where `what` ends. */
  require(end: number, what: string): void {
    if (end > this.size)
      throw this.refusal(`it is truncated. It has ${this.size} bytes, and needs ${end} to hold ${what}`);
  }

  bytes(position: number, length: number, what: string): Buffer {
    this.require(position + length, what);
    const bytes = Buffer.alloc(length);
    this.#fill(bytes, position);
    return bytes;
  }

  /** Its first bytes, one to a character. */
  start(length: number): string {
    return this.bytes(0, Math.min(length, this.size), 'its start').toString('latin1');
  }

  /** `owner` is whatever claims to have this shape. */
  checkShape(shape: unknown, owner: string): number[] {
    if (!Array.isArray(shape) || !shape.every((length) => Number.isInteger(length) && length >= 0))
      throw this.refusal(`the shape of ${owner} is not a list of lengths`);
    if (shape.length > MAX_RANK)
      throw this.refusal(`${owner} has ${shape.length} axes, and the limit is ${MAX_RANK}`, RangeError);
    if (!Number.isSafeInteger(sizeOf(shape.filter((length) => length > 0))))
      throw this.refusal(`the shape of ${owner}, ${showShape(shape)}, is impossibly large`, RangeError);
    return shape;
  }

  /** The caller has required them. */
  elements(position: number, dtype: DType, count: number, isBigEndian: boolean = false): TypedArray {
    const width = bytesOf(dtype);
    const elements = this.#allocate(dtype, count);
    for (const piece of piecesOf(elements, PIECE_BYTES)) {
      this.#fill(piece, position);
      position += piece.length;
      if (isBigEndian && width > 1) Buffer.from(piece.buffer, piece.byteOffset, piece.length)[SWAPS[width]]();
      if (dtype === 'bool') for (let at = 0; at < piece.length; at++) if (piece[at] > 1) piece[at] = 1;
    }
    return elements;
  }

  #allocate(dtype: DType, count: number): TypedArray {
    const buffer = hostBuffer(count * bytesOf(dtype));
    try {
      return new TYPED_ARRAY_CLASSES[DTYPES[dtype].array](buffer);
    } catch {
      throw this.refusal(`${count} elements are more than a typed array holds in Node ${process.version}`, RangeError);
    }
  }

  #fill(target: Uint8Array, position: number): void {
    for (let done = 0; done < target.length;) {
      const read = fs.readSync(this.#descriptor, target, done, target.length - done, position + done);
      if (read === 0) throw this.refusal('it was truncated while it was being read');
      done += read;
    }
  }
}
