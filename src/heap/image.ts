// The columns that stand for one graph of the host's objects.
import { TYPED_ARRAY_CLASSES } from '../language/arrays.ts';
import { memoize } from '../support/memoize.ts';
import { shareBytes } from '../support/views.ts';
import type { Collection, HashTable } from './hash-tables.ts';
import { Rows } from './rows.ts';
import type { Column, Pool, Schema, Table } from './schema.ts';

export type ColumnData = Int32Array | Float32Array | Float64Array;

/** A run of one of the host's buffers, and the byte at which `Schema.bytes` has it. */
interface CopiedBytes {
  readonly host: Uint8Array;
  readonly at: number;
}

export interface ImageResidence {
  arrayFor(column: Column): unknown;
  /** Brings the image's columns, and the objects, up to date. */
  fetch(): void;
}

/** What the images of a schema leave to later ones. */
interface Estate {
  /** By the root that stands for a graph, with which they die. */
  readonly rows: WeakMap<object, Rows>;
  /** Any graph can use these, unless the garbage collector comes first. */
  data: WeakRef<Map<Column, ColumnData>> | undefined;
}

const estateOf = memoize((_schema: Schema): Estate => ({ rows: new WeakMap(), data: undefined }));

const bytesOf = ({ type }: Column): number => TYPED_ARRAY_CLASSES[type].BYTES_PER_ELEMENT;

export class Image {
  /** By table: the rows that the host has filled. */
  readonly counts: number[] = [];
  /** Of the roots that are strings. */
  readonly rootStarts: number[] = [];
  readonly rootLengths: number[] = [];
  readonly copiedBytes: CopiedBytes[] = [];
  readonly hashTables: Map<Collection, HashTable> = new Map();
  readonly rows: Rows;
  /** Set where the columns stay on a device from call to call. */
  residence: ImageResidence | undefined;
  /** The kernel runs on copies of the columns, only to be timed. */
  readonly isTrial: boolean = false;
  private readonly key: object;
  private readonly data: Map<Column, ColumnData>;
  private readonly capacities: number[] = [];

  constructor(
    readonly schema: Schema,
    roots: readonly object[],
  ) {
    const estate = estateOf(schema);
    this.key = roots.find(Array.isArray) ?? roots[0] ?? schema;
    this.rows = estate.rows.get(this.key) ?? new Rows();
    this.data = estate.data?.deref() ?? new Map();
    estate.rows.delete(this.key);
    estate.data = undefined;
  }

  asTrial(): Image {
    return Object.create(this, { isTrial: { value: true } });
  }

  /** Nothing may use it afterwards. */
  release(): void {
    const estate = estateOf(this.schema);
    estate.rows.set(this.key, this.rows);
    estate.data = new WeakRef(this.data);
  }

  /** The column's memory, with room for at least so many rows. */
  reserve(column: Column, rows: number): ColumnData {
    const { data } = this;
    const held = data.get(column);
    const Class = TYPED_ARRAY_CLASSES[column.type];
    if (held instanceof Class && held.length >= rows) return held;
    const larger = new Class(Math.max(rows, held instanceof Class ? 2 * held.length : 0));
    if (held instanceof Class) larger.set(held);
    data.set(column, larger);
    return larger;
  }

  /** Ends the filling, and shares so many bytes among the tables that the kernel adds to. */
  seal(heapBytes: number): void {
    const { schema, counts } = this;
    const { tables, columns, counters, mostRows } = schema;
    counts[counters.table.number] = tables.length;
    const share = heapBytes / tables.filter(({ grows }) => grows).length;
    for (const table of tables) {
      const own = columns.filter((column) => column.table === table);
      const rowBytes = Math.max(
        own.reduce((sum, column) => sum + bytesOf(column), 0),
        1,
      );
      // A typed array's start counts its own elements.
      const most = table === schema.bytes.table ? 2 ** 28 - 1 : mostRows;
      if (counts[table.number] > most)
        throw new RangeError(`A kernel's objects can have ${most} rows of \`${table.columns[0].name}\`.`);
      const spare = table.grows ? Math.floor(share / rowBytes) : 0;
      this.capacities[table.number] = Math.min(Math.max(counts[table.number] + spare, 1), most);
    }
    this.reserve(counters, tables.length).set(counts);
  }

  capacityOf({ number }: Table): number {
    return this.capacities[number];
  }

  /** The whole column, with its room for new rows. */
  dataOf(column: Column): ColumnData {
    const capacity = this.capacityOf(column.table);
    return this.reserve(column, capacity).subarray(0, capacity);
  }

  /** What a call passes for the column. */
  inputFor(column: Column): unknown {
    return this.residence ? this.residence.arrayFor(column) : this.dataOf(column);
  }

  /** The rows in use, going by the counters. An allocation that has failed leaves its counter past the end. */
  usedRows(table: Table): number {
    const counted = this.reserve(this.schema.counters, 0)[table.number];
    return counted < this.counts[table.number] ? this.capacityOf(table) : Math.min(counted, this.capacityOf(table));
  }

  usedBytes(column: Column): number {
    return this.usedRows(column.table) * bytesOf(column);
  }

  objectsOf<T extends object = object>(pool: Pool): T[] {
    return this.rows.objectsOf(pool) as T[];
  }

  /** Whether the kernel may change the object through this image. */
  mayChange(object: object): boolean {
    if (ArrayBuffer.isView(object)) return this.copiedBytes.some(({ host }) => shareBytes(host, object));
    if (this.rows.find(object, this.counts) === undefined) return false;
    return this.schema.pools.some((pool) => pool.table.number === this.rows.table && pool.isChanged);
  }

  holds(object: object): boolean {
    return this.rows.find(object, this.counts) !== undefined;
  }
}
