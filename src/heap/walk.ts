// Fills an image from the objects that some roots reach. It goes column by column, and keeps for each how far it has
// come, so it needs no stack, takes linear time, and can go on when the schema has gained a field.
import { CompileError } from '../errors.ts';
import { isOnDevice, type TypedArray } from '../language/arrays.ts';
import { stretchesOf } from '../support/overlaps.ts';
import { type Access, accessTo, MISSING } from './access.ts';
import { type Collection, hashTableOf } from './hash-tables.ts';
import { type ColumnData, Image } from './image.ts';
import { ELEMENTS, KEYS, TABLE } from './keys.ts';
import {
  ABSENT,
  BOOLEAN,
  type Field,
  likenessOf,
  NUMBER,
  NumberKind,
  numberKindOf,
  type Pool,
  type Prototype,
  type Schema,
  STRING,
} from './schema.ts';

/** So many objects stay in the processor's cache while their fields are copied in turn. */
export const CHUNK = 2048;
/** Strings that recur are mostly a few tags. */
const SHARED_STRINGS = 256;
/** Ends the host's text, so that a kernel never takes what follows a string for room to append in. */
const STOP = 0;

const MISFIT: unique symbol = Symbol('misfit');
const NO_DATA = new Int32Array(0);

/** Fills the columns of one field. */
class Encoder {
  /** Of the owner's pool. */
  row = 0;
  #hasNumbers = false;
  #hasFractions = false;
  readonly #access: Access | undefined;
  #tagBits = 0;
  #words: ColumnData = NO_DATA;
  #numbers: ColumnData = NO_DATA;
  #lengths: ColumnData = NO_DATA;
  #reserved = 0;
  #lastPrototype: Prototype | undefined;
  #lastHome: Pool | undefined;

  constructor(
    readonly walk: Walk,
    readonly field: Field,
  ) {
    this.#access = field.key === ELEMENTS || field.key === TABLE ? undefined : accessTo(field);
  }

  /** Whether it may lead to more objects. */
  get mayRefer(): boolean {
    const { variants } = this.field;
    return variants.length === 0 || variants.some(({ kind }) => kind === 'object');
  }

  /** Under f32, integers are exact only in a column of their own kind, whatever earlier calls have held. */
  get wouldRoundIntegers(): boolean {
    const { numbers, numberKind, storesFractions, owner } = this.field;
    // A graph's columns may be wider than the precision of a kernel that reads them.
    const mayRound = owner.schema.isShared ? numberKind === NumberKind.real : numbers.type === 'Float32Array';
    return mayRound && !storesFractions && this.#hasNumbers && !this.#hasFractions;
  }

  encodeUpTo(end: number): void {
    const { field, walk } = this;
    const objects = walk.image.objectsOf(field.owner);
    if (field.key === ELEMENTS) for (; this.row < end; this.row++) this.#encodeElements(objects[this.row] as unknown[]);
    else if (this.row < end) this.#encodeField(objects, end);
  }

  #reserve(rows: number): void {
    if (rows <= this.#reserved) return;
    const { field } = this;
    const { image } = this.walk;
    // A walk that learns only looks.
    if (this.walk.learns) return;
    this.#reserved = Math.max(rows, 2 * this.#reserved);
    this.#tagBits = field.tagBits;
    if (field.hasWords) this.#words = image.reserve(field.words, this.#reserved);
    if (field.has(NUMBER)) this.#numbers = image.reserve(field.numbers, this.#reserved);
    if (field.has(STRING)) this.#lengths = image.reserve(field.lengths, this.#reserved);
  }

  #encodeElements(array: readonly unknown[]): void {
    const { counts, rows } = this.walk.image;
    const { length } = array;
    const start = counts[this.field.table.number];
    counts[this.field.table.number] += length;
    this.#reserve(start + length);
    for (let at = 0; at < length; at++) {
      const home = this.#lastHome;
      // Nothing is stored for an aligned field.
      if (home && this.field.isAligned && this.field.has(home) && counts[home.table.number] === start + at) {
        at = rows.placeKnown(array, at, home, counts);
        if (at === length) break;
      }
      const item = array[at];
      this.#encode(start + at, item === undefined && !(at in array) ? MISSING : item);
    }
  }

  #encodeField(objects: readonly object[], end: number): void {
    const { field, walk } = this;
    const access = this.#access;
    this.#reserve(Math.max(end, walk.image.counts[field.table.number]));
    for (let { row } = this; row < end; row++) {
      if (this.#hasNumbers && field.variants.length === 1) {
        const kind = this.#hasFractions ? NumberKind.real : Math.min(field.numberKind, NumberKind.int);
        row = access!.gather[kind](objects, row, end, this.#numbers);
        if (row === end) break;
      }
      this.#encode(row, access ? access.read(objects[row]) : walk.hashTableOf(objects[row] as Collection));
    }
    this.row = end;
  }

  #encode(index: number, value: unknown): void {
    switch (typeof value) {
      case 'number':
        return this.#encodeNumber(index, value);
      case 'boolean':
        return this.#put(index, BOOLEAN, Number(value));
      case 'string':
        if (this.field.key === KEYS) return this.#put(index, value, 0);
        this.#put(index, STRING, this.walk.addText(value));
        return void (this.#lengths[index] = value.length);
      case 'bigint':
        return this.#refuse('a BigInt', 'Keep BigInts in a BigInt64Array.');
      default:
        if (typeof value === 'object' && value !== null) return this.#encodeObject(index, value);
        return this.#put(index, value === MISSING ? ABSENT : value, 0);
    }
  }

  #encodeNumber(index: number, value: number): void {
    const kind = numberKindOf(value);
    if (kind > this.field.numberKind) {
      this.walk.requireLearning();
      this.field.admitNumbers(kind);
    }
    this.#hasNumbers = true;
    this.#hasFractions ||= kind === NumberKind.real;
    this.#put(index, NUMBER, 0);
    this.#numbers[index] = value;
  }

  #encodeObject(index: number, object: object): void {
    const { field, walk } = this;
    const { rows, counts } = walk.image;
    const prototype: Prototype = Object.getPrototypeOf(object);
    if (prototype !== this.#lastPrototype || !this.#lastHome)
      [this.#lastPrototype, this.#lastHome] = [prototype, field.homes.get(prototype)];
    const home = this.#lastHome;
    const row = (home ? rows.place(object, home, counts) : rows.find(object, counts)) ?? this.#placeNew(object);
    this.#put(index, walk.pools[rows.table], row);
    if (!field.isAligned || row === index) return;
    walk.requireLearning();
    walk.schema.note(field, 'isAligned', false);
  }

  #placeNew(object: object): number {
    const { walk } = this;
    walk.requireLearning();
    if (isOnDevice(object))
      this.#refuse('a device array', 'Use typed arrays in it, and give the whole graph to `toDevice`.');
    const home = this.field.homeFor(likenessOf(object));
    walk.catchUp();
    return walk.image.rows.place(object, home, walk.image.counts);
  }

  #put(index: number, sort: unknown, payload: number): void {
    let tag = this.field.tagOf(sort);
    if (tag === undefined) {
      this.walk.requireLearning();
      tag = this.field.admit(sort);
    }
    if (this.#words !== NO_DATA) this.#words[index] = (payload << this.#tagBits) | tag;
  }

  #refuse(what: string, hint: string): never {
    this.walk.requireLearning();
    throw new CompileError(
      `\`${this.field.name}\` holds ${what}, which cannot go to a device inside an object.\n${hint}`,
    );
  }
}

export class Walk {
  readonly image: Image;
  /** By the number of their table. */
  readonly pools: Pool[] = [];
  readonly #encoders: Encoder[] = [];
  readonly #strings = new Map<string, number>();

  /** One that `learns` widens the schema to fit what it finds, and fills no columns. */
  private constructor(
    readonly schema: Schema,
    readonly learns: boolean,
    roots: readonly unknown[],
  ) {
    this.image = new Image(schema, roots.filter((root) => typeof root !== 'string') as object[]);
    this.catchUp();
  }

  static learning(schema: Schema, roots: readonly unknown[]): Walk {
    const walk = new Walk(schema, true, roots);
    walk.#start(roots);
    return walk;
  }

  /** Undefined unless the objects fit the schema. */
  static imageOf(schema: Schema, roots: readonly unknown[], heapBytes: number): Image | undefined {
    const walk = new Walk(schema, false, roots);
    try {
      walk.#start(roots);
      walk.finish();
    } catch (thrown) {
      walk.image.release();
      if (thrown === MISFIT) return undefined;
      throw thrown;
    }
    walk.image.seal(heapBytes);
    return walk.image;
  }

  /** The fields that are laid out for fractions, and no longer hold any. */
  get wholeAgain(): Field[] {
    return this.#encoders.filter(({ wouldRoundIntegers }) => wouldRoundIntegers).map(({ field }) => field);
  }

  requireLearning(): void {
    if (!this.learns) throw MISFIT;
  }

  /** Takes in what the schema has gained. */
  catchUp(): void {
    const { tables, pools, fields } = this.schema;
    const { counts } = this.image;
    while (counts.length < tables.length) counts.push(0);
    for (const pool of pools) this.pools[pool.table.number] = pool;
    for (const field of fields.slice(this.#encoders.length)) this.#encoders.push(new Encoder(this, field));
  }

  /** Where the string starts. */
  addText(string: string): number {
    if (this.learns) return 0;
    const known = this.#strings.get(string);
    if (known !== undefined) return known;
    const start = this.#append(string);
    if (this.#strings.size < SHARED_STRINGS) this.#strings.set(string, start);
    return start;
  }

  hashTableOf(collection: Collection): object {
    const table = hashTableOf(collection);
    this.image.hashTables.set(collection, table);
    return table;
  }

  /** Encodes all that it has not yet. */
  advance(): void {
    this.catchUp();
    const { counts } = this.image;
    const countOf = ({ field }: Encoder): number => counts[field.owner.table.number];
    for (let version = -1; version !== this.schema.version;) {
      ({ version } = this.schema);
      const referring = this.#encoders.filter(({ mayRefer }) => mayRefer);
      for (let isBehind = true; isBehind;) {
        isBehind = false;
        for (const encoder of referring) {
          if (encoder.row === countOf(encoder)) continue;
          encoder.encodeUpTo(countOf(encoder));
          isBehind = true;
        }
      }
      let behind = this.#encoders.filter((encoder) => encoder.row < countOf(encoder));
      for (; behind.length > 0; behind = behind.filter((encoder) => encoder.row < countOf(encoder)))
        for (const encoder of behind) encoder.encodeUpTo(Math.min(encoder.row + CHUNK, countOf(encoder)));
    }
  }

  finish(): void {
    const { schema, image } = this;
    this.advance();
    image.rows.trim(image.counts);
    this.#placeTypedArrays();
    if (this.learns) return;
    if (this.wholeAgain.length > 0) throw MISFIT;
    this.#append(String.fromCharCode(STOP));
    for (const pool of schema.pools) if (pool.kind === 'array') this.#describeArrays(pool);
  }

  #start(roots: readonly unknown[]): void {
    const { schema, image } = this;
    if (!this.learns) for (const string of schema.literals.keys()) this.#strings.set(string, this.#append(string));
    schema.roots.forEach((pool, position) => {
      const root = roots[position];
      if (!pool) {
        image.rootStarts[position] = this.addText(root as string);
        image.rootLengths[position] = (root as string).length;
        return;
      }
      const row = image.counts[pool.table.number];
      const isAlike = Object.getPrototypeOf(root) === pool.prototype;
      if (!isAlike || image.holds(root as object) || image.rows.place(root as object, pool, image.counts) !== row)
        throw MISFIT;
    });
  }

  #append(string: string): number {
    const { text } = this.schema;
    const { counts } = this.image;
    const start = counts[text.table.number];
    const codes = this.image.reserve(text, (counts[text.table.number] += string.length));
    for (let at = 0; at < string.length; at++) codes[start + at] = string.charCodeAt(at);
    return start;
  }

  #describeArrays(pool: Pool): void {
    const { image } = this;
    const arrays = image.objectsOf<unknown[]>(pool);
    const [starts, lengths, capacities] = pool.columns.map((column) => image.reserve(column, arrays.length));
    for (let row = 0, start = 0; row < arrays.length; start += lengths[row++]) {
      starts[row] = start;
      lengths[row] = arrays[row].length;
    }
    capacities?.set(lengths.subarray(0, arrays.length));
  }

  /** Views that overlap on the host are copied as one stretch. */
  #placeTypedArrays(): void {
    const { schema, image } = this;
    const pools = schema.pools.filter(({ kind }) => kind !== 'record' && kind !== 'array');
    const starts = new Map<ArrayBufferView, number>();
    let end = 0;
    for (const stretch of stretchesOf(pools.flatMap((pool) => image.objectsOf<TypedArray>(pool)))) {
      const at = 8 * Math.ceil(end / 8) + (stretch.start % 8);
      image.copiedBytes.push({ host: new Uint8Array(stretch.buffer, stretch.start, stretch.end - stretch.start), at });
      for (const view of stretch.views) starts.set(view, at + view.byteOffset - stretch.start);
      end = at + stretch.end - stretch.start;
    }
    if (this.learns) return;
    const { buffer } = image.reserve(schema.bytes, (image.counts[schema.bytes.table.number] = Math.ceil(end / 8)));
    const bytes = new Uint8Array(buffer);
    for (const { host, at } of image.copiedBytes) bytes.set(host, at);
    for (const pool of pools) {
      const arrays = image.objectsOf<TypedArray>(pool);
      const [firsts, lengths] = pool.columns.map((column) => image.reserve(column, arrays.length));
      arrays.forEach((array, row) => {
        firsts[row] = (starts.get(array) ?? 0) / array.BYTES_PER_ELEMENT;
        lengths[row] = array.length;
      });
    }
  }
}
