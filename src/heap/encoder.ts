import { CompileError } from '../errors.ts';
import { isOnDevice } from '../language/arrays.ts';
import { type Access, accessTo, MISSING } from './access.ts';
import type { Collection } from './hash-tables.ts';
import type { ColumnData } from './image.ts';
import { ELEMENTS, KEYS, TABLE } from './keys.ts';
import { likenessOf, type Prototype } from './likeness.ts';
import { ABSENT, BOOLEAN, type Field, NUMBER, NumberKind, numberKindOf, type Pool, STRING } from './schema.ts';
import type { Walk } from './walk.ts';

const NO_DATA = new Int32Array(0);

/** A walk's progress through one field. It fills the field's columns, or widens it if the walk learns. */
export class Encoder {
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
