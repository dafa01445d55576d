// Fills an image from the objects that some roots reach. It goes column by column, and keeps for each how far it has
// come, so it needs no stack, takes linear time, and can go on when the schema has gained a field.
import type { TypedArray } from '../language/arrays.ts';
import { stretchesOf } from '../support/overlaps.ts';
import { Encoder } from './encoder.ts';
import { type Collection, hashTableOf } from './hash-tables.ts';
import { Image } from './image.ts';
import type { Field, Pool, Schema } from './schema.ts';

/** So many objects stay in the processor's cache while their fields are copied in turn. */
export const CHUNK = 2048;
/** Strings that recur are mostly a few tags. */
const SHARED_STRINGS = 256;
/** Ends the host's text, so that a kernel never takes what follows a string for room to append in. */
const STOP = 0;

const MISFIT: unique symbol = Symbol('misfit');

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
