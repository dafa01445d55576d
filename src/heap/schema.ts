// How objects are laid out on a device. Objects of one class form a pool, in which each is a row and each field a column,
// so neighbouring threads read neighbouring words. Only the fields that a kernel asks for exist.
//
// A schema widens by what a walk finds on the host, and by what the kernel stores. It narrows only where a field of a
// device graph has lost its fractions.
import { CompileError } from '../errors.ts';
import type { SourceReader } from '../source/reader.ts';
import { ELEMENTS, isPrivate, type Key, nameOfKey } from './keys.ts';
import { areAlike, type Likeness, type Prototype } from './likeness.ts';

const MOST_VARIANTS = 64;
export const MOST_POOLS = 1024;
/** Arrays that nest deeper than this share a pool, so that a recursive structure of arrays has a finite schema. */
const ARRAY_DEPTH = 5;

/** Rows that are numbered together. The host's come first, and the kernel takes new ones from a counter. */
export class Table {
  readonly columns: Column[] = [];
  /** Whether the kernel adds rows. */
  grows = false;

  constructor(readonly number: number) {}
}

export class Column {
  isWritten = false;

  constructor(
    readonly table: Table,
    readonly name: string,
    public type: 'Int32Array' | 'Float32Array' | 'Float64Array' = 'Int32Array',
  ) {
    table.columns.push(this);
  }
}

/** A sort of value that a field may hold. An `absent` one is not an own property, or is a hole. */
export type Variant =
  | { readonly kind: 'absent' | 'boolean' | 'number' | 'string' }
  | { readonly kind: 'constant'; readonly value: unknown }
  | { readonly kind: 'object'; readonly pool: Pool };

export const ABSENT: Variant = { kind: 'absent' };
export const BOOLEAN: Variant = { kind: 'boolean' };
export const NUMBER: Variant = { kind: 'number' };
export const STRING: Variant = { kind: 'string' };

/** Each includes those before it. An `int` is whole, infinite or NaN, as in the IR. */
export const NumberKind = { int32: 0, int: 1, real: 2 } as const;
export type NumberKind = (typeof NumberKind)[keyof typeof NumberKind];

export function numberKindOf(value: number): NumberKind {
  if (Object.is(value | 0, value)) return NumberKind.int32;
  return Object.is(Math.trunc(value), value) ? NumberKind.int : NumberKind.real;
}

/**
 * A field of a pool's objects, or the elements of its arrays. A value is one word, whose low bits tell its variant and
 * whose other bits hold a row, a boolean or the start of a string. Numbers and the lengths of strings lie beside it.
 */
export class Field {
  readonly variants: Variant[] = [];
  readonly words: Column;
  readonly numbers: Column;
  readonly lengths: Column;
  numberKind: NumberKind = NumberKind.int32;
  /** Whether the kernel itself makes its numbers `real`. */
  storesFractions = false;
  /** Whether each row refers to the row of the same number in one pool, which takes no column and keeps indices affine. */
  isAligned = true;
  /** Whether the kernel changes it in objects that exist. */
  isAssigned = false;
  /** The pool for an object that is first met here, by its prototype. */
  readonly homes: Map<Prototype, Pool> = new Map();
  readonly #tags = new Map<unknown, number>();

  constructor(
    readonly owner: Pool,
    readonly key: Key,
    readonly table: Table,
    readonly name: string,
  ) {
    [this.words, this.numbers, this.lengths] = Array.from({ length: 3 }, () => new Column(table, name));
  }

  get tagBits(): number {
    return this.variants.length > 1 ? 32 - Math.clz32(this.variants.length - 1) : 0;
  }

  get hasWords(): boolean {
    const [first] = this.variants;
    if (this.variants.length !== 1) return this.variants.length > 1;
    return first.kind === 'object' ? !this.isAligned : first === BOOLEAN || first === STRING;
  }

  /** Those that hold its values. */
  get columns(): Column[] {
    const { words, numbers, lengths } = this;
    return [this.hasWords && words, this.has(NUMBER) && numbers, this.has(STRING) && lengths].filter(
      (column) => column !== false,
    );
  }

  /** `sort` is one of the four plain variants, a pool, or a constant. */
  tagOf(sort: unknown): number | undefined {
    return this.#tags.get(sort);
  }

  has(sort: unknown): boolean {
    return this.#tags.has(sort);
  }

  /** Its tag, once the field may hold it. */
  admit(sort: unknown): number {
    const known = this.#tags.get(sort);
    if (known !== undefined) return known;
    if (this.variants.length === MOST_VARIANTS) {
      throw new CompileError(
        `\`${this.name}\` holds more than ${MOST_VARIANTS} different functions or classes, and a kernel has code for each.\nUse methods, or a number that says which function to call.`,
      );
    }
    const isPlain = sort === ABSENT || sort === BOOLEAN || sort === NUMBER || sort === STRING;
    this.#tags.set(sort, this.variants.length);
    this.variants.push(
      sort instanceof Pool
        ? { kind: 'object', pool: sort }
        : isPlain
          ? (sort as Variant)
          : { kind: 'constant', value: sort },
    );
    if (this.variants.length > 1) this.isAligned = false;
    this.owner.schema.version++;
    return this.variants.length - 1;
  }

  admitNumbers(kind: NumberKind): void {
    if (kind <= this.numberKind) return;
    const { schema } = this.owner;
    this.numberKind = kind;
    this.numbers.type = kind === NumberKind.real && schema.precision === 'f32' ? 'Float32Array' : 'Float64Array';
    schema.version++;
  }

  forgetFractions(): void {
    this.numberKind = NumberKind.int;
    this.numbers.type = 'Float64Array';
    this.owner.schema.version++;
  }

  /** The pool for objects like this one that are first met here. */
  homeFor(likeness: Likeness): Pool {
    let home = this.homes.get(likeness.prototype);
    if (!home) this.homes.set(likeness.prototype, (home = this.#newHome(likeness)));
    return home;
  }

  // A pool of their own tells the compiler that `body.position` and `body.velocity` are different memory.
  #newHome(likeness: Likeness): Pool {
    const { owner, name } = this;
    const { schema } = owner;
    const lineage = [...owner.lineage()];
    if (likeness.kind !== 'record') {
      const isDeep = lineage.slice(0, ARRAY_DEPTH).filter(({ kind }) => kind === 'array').length === ARRAY_DEPTH;
      return isDeep && likeness.kind === 'array' ? owner : schema.newPool(likeness, name, this, owner.isApart);
    }
    const ancestor = lineage.find((pool) => pool.isLike(likeness));
    if (ancestor) return ancestor;
    return owner.isApart && this.variants.length === 0
      ? schema.newPool(likeness, name, this, true)
      : schema.commonPool(likeness, name, this);
  }
}

export class Pool {
  readonly kind: Likeness['kind'];
  readonly prototype: Prototype;
  readonly table: Table;
  readonly fields: Map<Key, Field> = new Map();
  /** In the order of the code that assigns them, which is the order of the keys that an object gains. */
  readonly assigned: Set<Field> = new Set();
  /** Of arrays: where their elements lie. */
  readonly starts: Column;
  readonly lengths: Column;
  readonly capacities: Column;
  /** Whether the kernel changes the length of its arrays, or the entries of its Maps or Sets. */
  isResized = false;
  /** The orders in which the kernel gives new objects their keys, and which of them each has. */
  readonly layouts: (readonly Key[])[] = [];
  readonly layout: Column;

  constructor(
    readonly schema: Schema,
    readonly likeness: Likeness,
    readonly name: string,
    /** Where its first object was met. */
    readonly parent: Field | undefined,
    /** Whether what its fields refer to may have pools of its own. Linked structures do without, to keep code small. */
    readonly isApart: boolean,
  ) {
    ({ kind: this.kind, prototype: this.prototype } = likeness);
    this.table = schema.newTable();
    [this.starts, this.lengths, this.capacities, this.layout] = ['start', 'length', 'capacity', 'keys'].map(
      (part) => new Column(this.table, `${name}.${part}`),
    );
  }

  /** Those that describe its rows, apart from the fields. */
  get columns(): Column[] {
    if (this.kind === 'record') return this.layouts.length > 1 ? [this.layout] : [];
    return [this.starts, this.lengths, ...(this.isResized ? [this.capacities] : [])];
  }

  /** Whether the kernel may change one of the host's objects in it. */
  get isChanged(): boolean {
    return this.isResized || [...this.fields.values()].some(({ isAssigned }) => isAssigned);
  }

  isLike(likeness: Likeness): boolean {
    return areAlike(this.likeness, likeness);
  }

  *lineage(): Generator<Pool> {
    yield this;
    if (this.parent) yield* this.parent.owner.lineage();
  }

  field(key: Key): Field {
    let field = this.fields.get(key);
    if (field) return field;
    const table = key === ELEMENTS ? this.schema.newTable() : this.table;
    const suffix = key === ELEMENTS ? '[…]' : typeof key === 'string' || isPrivate(key) ? `.${nameOfKey(key)}` : '';
    this.fields.set(key, (field = new Field(this, key, table, this.name + suffix)));
    this.schema.fields.push(field);
    this.schema.version++;
    return field;
  }

  /** The number of this order of keys. */
  layoutOf(keys: readonly Key[]): number {
    const found = this.layouts.findIndex(
      (layout) => layout.length === keys.length && layout.every((key, at) => key === keys[at]),
    );
    if (found >= 0) return found;
    this.schema.version++;
    return this.layouts.push(keys) - 1;
  }
}

/** A call of `console.log` or its kin. */
interface Message {
  readonly operands: number;
  print(operands: ArrayLike<number>, inputs: readonly unknown[]): void;
}

type Flags<T> = { [Name in keyof T]: T[Name] extends boolean ? Name : never }[keyof T];

export class Schema {
  /** Grows whenever anything changes that code depends on. */
  version = 0;
  readonly tables: Table[] = [];
  readonly pools: Pool[] = [];
  readonly fields: Field[] = [];
  /** The pool of each value that a walk starts from, or undefined for a string. */
  readonly roots: (Pool | undefined)[] = [];
  /** For each table, how many rows are in use. */
  readonly counters: Column = new Column(this.newTable(), 'heap');
  /** The code units of all strings, a word each. The kernel's literals come first. */
  readonly text: Column = new Column(this.newTable(), 'strings');
  readonly literals: Map<string, number> = new Map();
  /** The elements of all typed arrays, which may overlap as they do on the host. A row is 8 bytes. */
  readonly bytes: Column = new Column(this.newTable(), 'typed arrays', 'Float64Array');
  /** What the kernel has printed: for each message its number, and then its operands. */
  readonly log: Column = new Column(this.newTable(), 'console', 'Float64Array');
  readonly messages: Message[] = [];
  /** Whether it belongs to a device graph, and so serves many kernels. */
  isShared = false;
  /** Whether an error may refer to its objects or strings. */
  isReported = false;
  #literalLength = 0;
  readonly #placed = new Map<string, Pool>();

  constructor(
    readonly reader: SourceReader,
    /** Of the columns of fractions. */
    public precision: 'f32' | 'f64',
  ) {}

  widenToDoubles(): void {
    if (this.precision === 'f64') return;
    this.precision = 'f64';
    for (const { numbers } of this.fields) if (numbers.type === 'Float32Array') numbers.type = 'Float64Array';
    this.version++;
  }

  /** The columns that hold anything. */
  get columns(): Column[] {
    const parts = [...this.pools, ...this.fields];
    return [this.counters, this.text, this.bytes, this.log, ...parts.flatMap(({ columns }) => columns)];
  }

  /** Rows and the starts of strings have to leave room for the tag in a word. */
  get mostRows(): number {
    return 2 ** (31 - Math.max(1, ...this.fields.map(({ tagBits }) => tagBits))) - 1;
  }

  /** Sets a flag that code depends on. */
  note<T>(part: T, flag: Flags<T>, value: boolean = true): void {
    if (part[flag] === value) return;
    (part[flag] as boolean) = value;
    this.version++;
  }

  newTable(): Table {
    const table = new Table(this.tables.length);
    this.tables.push(table);
    return table;
  }

  newPool(likeness: Likeness, name: string, parent: Field | undefined, isApart: boolean): Pool {
    if (this.pools.length === MOST_POOLS)
      throw new CompileError(`The kernel reaches more than ${MOST_POOLS} sorts of object, the last at \`${name}\`.`);
    const pool = new Pool(this, likeness, name, parent, isApart);
    this.pools.push(pool);
    this.version++;
    return pool;
  }

  commonPool(likeness: Likeness, name: string, parent?: Field): Pool {
    return this.pools.find((pool) => pool.isLike(likeness)) ?? this.newPool(likeness, name, parent, false);
  }

  /** The pool for the arrays that one place in the code makes. */
  poolAt(place: string, likeness: Likeness): Pool {
    const key = `${likeness.kind} ${place}`;
    if (!this.#placed.has(key)) this.#placed.set(key, this.newPool(likeness, 'array', undefined, false));
    return this.#placed.get(key)!;
  }

  /** Where the string starts in `text`. */
  literal(string: string): number {
    if (!this.literals.has(string)) {
      this.literals.set(string, this.#literalLength);
      this.#literalLength += string.length;
      this.version++;
    }
    return this.literals.get(string)!;
  }
}
