// Turns an image that a kernel has changed back into the host's objects. Those that came from the host keep their
// identity and get only the values that differ. Those that the kernel has made are built if anything refers to them.
import { CompileError } from '../errors.ts';
import { TYPED_ARRAY_CLASSES, type TypedArrayClass } from '../language/arrays.ts';
import { accessTo, MISSING } from './access.ts';
import { type Collection, type HashTable, isCollectionClass, refill } from './hash-tables.ts';
import type { ColumnData, Image } from './image.ts';
import { ELEMENTS, IDENTITY, type Key, KEYS, TABLE } from './keys.ts';
import { type Column, type Field, NUMBER, type Pool } from './schema.ts';
import { CHUNK } from './walk.ts';

/** Code units that are passed to one call as arguments. */
const TEXT_PIECE = 4096;

type Decoder = (index: number) => unknown;

function differs(field: Field, before: unknown, value: unknown): boolean {
  const isRounded = field.numbers.type === 'Float32Array' && typeof before === 'number';
  return !Object.is(isRounded ? Math.fround(before) : before, value);
}

export class Restorer {
  readonly #made = new Map<Pool, Map<number, object>>();
  /** Made objects that are still blank. A queue in place of recursion lets a list be of any length. */
  readonly #blank: (readonly [pool: Pool, row: number, object: object])[] = [];
  readonly #decoders = new Map<Field, Decoder>();
  readonly #refilled: Collection[] = [];

  constructor(readonly image: Image) {}

  writeBack(): void {
    const { image } = this;
    const { pools, bytes } = image.schema;
    for (const pool of pools) {
      if (pool.kind === 'record') this.#writeRecords(pool);
      else if (pool.kind === 'array' && pool.isChanged)
        image.objectsOf<unknown[]>(pool).forEach((array, row) => this.#writeArray(pool, row, array));
    }
    if (bytes.isWritten) {
      const all = new Uint8Array(this.#data(bytes).buffer);
      for (const { host, at } of image.copiedBytes) host.set(all.subarray(at, at + host.length));
    }
    this.#complete();
  }

  /** The object in a row, with all that it refers to. */
  object(pool: Pool, row: number): object {
    const object = this.#objectAt(pool, row);
    this.#complete();
    return object;
  }

  string(start: number, length: number): string {
    const codes = this.#data(this.image.schema.text);
    let string = '';
    for (let at = start; at < start + length; at += TEXT_PIECE)
      string += Reflect.apply(
        String.fromCharCode,
        undefined,
        codes.subarray(at, Math.min(at + TEXT_PIECE, start + length)),
      );
    return string;
  }

  #data(column: Column): ColumnData {
    return this.image.reserve(column, 0);
  }

  #complete(): void {
    for (let next = this.#blank.pop(); next; next = this.#blank.pop()) {
      const [pool, row, object] = next;
      if (pool.kind === 'array') this.#writeArray(pool, row, object as unknown[]);
      else this.#fillRecord(pool, row, object);
    }
    for (const collection of this.#refilled.splice(0)) refill(collection, this.image.hashTables.get(collection)!);
  }

  #objectAt(pool: Pool, row: number): object {
    if (row < this.image.counts[pool.table.number]) return this.image.objectsOf(pool)[row];
    if (!this.#made.has(pool)) this.#made.set(pool, new Map());
    const made = this.#made.get(pool)!;
    let object = made.get(row);
    if (object) return object;
    made.set(row, (object = this.#newObject(pool, row)));
    if (pool.kind === 'record' || pool.kind === 'array') this.#blank.push([pool, row, object]);
    return object;
  }

  #newObject(pool: Pool, row: number): object {
    const { kind, prototype, schema } = pool;
    if (kind === 'array') return [];
    if (kind !== 'record') {
      const Class: TypedArrayClass = TYPED_ARRAY_CLASSES[kind];
      const first = this.#data(pool.starts)[row] * Class.BYTES_PER_ELEMENT;
      const end = first + this.#data(pool.lengths)[row] * Class.BYTES_PER_ELEMENT;
      return new Class(this.#data(schema.bytes).buffer.slice(first, end));
    }
    if (pool.likeness.isLocal) {
      throw new CompileError(
        `An instance of a class that the kernel declares would outlive it, in \`${pool.name}\`.\nDeclare the class outside the kernel.`,
      );
    }
    if (prototype === Map.prototype) return new Map();
    if (prototype === Set.prototype) return new Set();
    return prototype === null
      ? Object.create(null)
      : prototype === Object.prototype
        ? {}
        : schema.reader.blankInstance(prototype);
  }

  #fillRecord(pool: Pool, row: number, object: object): void {
    const { layouts, fields } = pool;
    const keys = layouts[layouts.length > 1 ? this.#data(pool.layout)[row] : 0];
    for (const key of keys) this.#fillField(fields.get(key)!, row, object);
    if (fields.size > keys.length)
      for (const field of pool.assigned) if (!keys.includes(field.key)) this.#fillField(field, row, object);
  }

  #fillField(field: Field, row: number, object: object): void {
    const { key } = field;
    const value = key === KEYS || key === IDENTITY ? MISSING : this.#decoderOf(field)(row);
    if (value === MISSING) return;
    if (key === TABLE) {
      this.image.hashTables.set(object as Collection, value as HashTable);
      this.#refilled.push(object as Collection);
    } else if (object instanceof Error && (key === 'message' || key === 'cause'))
      Object.defineProperty(object, key, { value, writable: true, configurable: true });
    else accessTo(field).write(object, value);
  }

  #writeRecords(pool: Pool): void {
    const objects = this.image.objectsOf(pool);
    const assigned = [...pool.assigned];
    for (let row = 0; assigned.length > 0 && row < objects.length; row += CHUNK)
      for (const field of assigned) this.#writeField(field, objects, row, Math.min(row + CHUNK, objects.length));
    if (pool.isResized && isCollectionClass(pool.prototype))
      for (const collection of objects) this.#refilled.push(collection as Collection);
  }

  #writeField(field: Field, objects: readonly object[], start: number, end: number): void {
    const access = accessTo(field);
    const { variants, numbers } = field;
    if (variants.length === 1 && variants[0] === NUMBER)
      return access.scatter(objects, start, end, this.#data(numbers), numbers.type === 'Float32Array');
    const decode = this.#decoderOf(field);
    for (let row = start; row < end; row++) {
      const value = decode(row);
      if (!differs(field, access.read(objects[row]), value)) continue;
      if (value === MISSING) delete (objects[row] as Record<Key, unknown>)[field.key];
      else access.write(objects[row], value);
    }
  }

  #writeArray(pool: Pool, row: number, array: unknown[]): void {
    const [start, length] = [this.#data(pool.starts)[row], this.#data(pool.lengths)[row]];
    const field = pool.fields.get(ELEMENTS);
    if (!field) return;
    const decode = this.#decoderOf(field);
    for (let at = 0; at < length; at++) {
      const value = decode(start + at);
      if (value === MISSING) delete array[at];
      else if (differs(field, array[at], value) || !(at in array)) array[at] = value;
    }
    if (array.length !== length) array.length = length;
  }

  #decoderOf(field: Field): Decoder {
    if (!this.#decoders.has(field)) this.#decoders.set(field, this.#newDecoder(field));
    return this.#decoders.get(field)!;
  }

  #newDecoder(field: Field): Decoder {
    const { variants, tagBits, hasWords } = field;
    const [words, numbers, lengths] = [field.words, field.numbers, field.lengths].map((column) => this.#data(column));
    return (index) => {
      const word = hasWords ? words[index] : index;
      const variant = variants[word & ((1 << tagBits) - 1)];
      switch (variant.kind) {
        case 'number':
          return numbers[index];
        case 'object':
          return this.#objectAt(variant.pool, word >> tagBits);
        case 'boolean':
          return word >> tagBits !== 0;
        case 'string':
          return this.string(word >> tagBits, lengths[index]);
        case 'constant':
          return variant.value;
        case 'absent':
          return MISSING;
      }
    };
  }
}
