// A heap as lowering sees it: a schema that it widens, and the inputs through which a call hands over its columns.
import { CompileError } from '../../errors.ts';
import type { Image } from '../../heap/image.ts';
import type { Key } from '../../heap/keys.ts';
import { likenessOf } from '../../heap/likeness.ts';
import type { ResidentGraph } from '../../heap/resident-graph.ts';
import type { Column, Field, Pool, Schema, Table } from '../../heap/schema.ts';
import { Walk } from '../../heap/walk.ts';
import type { Body, Input, Value } from '../../ir/nodes.ts';
import type { Expectation, Step } from '../../ir/signature.ts';
import { input } from '../../ir/values.ts';
import { writtenArrays } from '../../ir/walk.ts';
import { gettersOf } from '../host/getters.ts';
import type { Inputs } from '../host/inputs.ts';
import type { Source } from '../host/source.ts';
import type { Storage } from '../values.ts';
import { type Promotion, RELOWER } from './residence.ts';

interface Root {
  readonly source: Source;
  readonly promotion: Promotion;
  /** Undefined for a string. */
  readonly pool: Pool | undefined;
  /** For a string, its position among the roots. */
  readonly row: number;
}

/** An input that is taken from the call's image. */
interface Derived {
  readonly input: Input;
  readonly expect: Expectation;
  compute(image: Image): unknown;
}

const INT32_BOUNDS = [0, 2 ** 31 - 1] as const;

export class Heap {
  readonly #roots: Root[] = [];
  readonly #derived = new Map<unknown, Derived>();
  #walk: Walk | undefined;
  #slot: number | undefined;
  #storage: Storage | undefined;

  /** The heap of a `graph` stays on the device, and all kernels that take it share its schema. */
  constructor(
    readonly inputs: Inputs,
    readonly schema: Schema,
    readonly graph?: Source,
  ) {}

  /** The input that is the image itself. */
  get slot(): number {
    return (this.#slot ??= this.inputs.newSlot());
  }

  /** Of its typed arrays. */
  get storage(): Storage {
    const array = this.array(this.schema.bytes);
    return (this.#storage ??= {
      array,
      made: undefined,
      source: undefined,
      bytes: undefined,
      plain: undefined,
      isHeap: true,
    });
  }

  get #rootValues(): unknown[] {
    return this.graph ? [(this.graph.actual as ResidentGraph).root] : this.#roots.map(({ source }) => source.actual);
  }

  addRoot(source: Source, promotion: Promotion): Root {
    const { schema } = this;
    const { actual, name } = source;
    const likeness = typeof actual === 'string' ? undefined : likenessOf(actual as object);
    const isShared = promotion.isLinked && likeness?.kind === 'record';
    const pool =
      likeness && (isShared ? schema.commonPool(likeness, name) : schema.newPool(likeness, name, undefined, true));
    const row = pool ? schema.roots.filter((other) => other === pool).length : schema.roots.length;
    schema.roots.push(pool);
    this.#roots.push({ source, promotion, pool, row });
    this.#endWalk();
    return this.#roots.at(-1)!;
  }

  rootAt(pool: Pool, row: number | undefined): Root | undefined {
    return this.#roots.find((root) => root.pool === pool && root.row === row);
  }

  /** The field, with all that the host's objects hold in it. */
  field(pool: Pool, key: Key): Field {
    if (this.#walk && pool.fields.has(key)) return pool.fields.get(key)!;
    const field = pool.field(key);
    try {
      this.#currentWalk().advance();
    } catch (error) {
      // The next pass has to meet the same obstacle.
      this.#endWalk();
      throw error;
    }
    return field;
  }

  array(column: Column): Value {
    const expect: Expectation = { kind: 'column', column, imageSlot: this.slot, isResident: this.graph !== undefined };
    const compute = (image: Image): unknown => image.inputFor(column);
    return this.#derive(column, () => ({ input: input('array', this.inputs.newSlot(), column.name), expect, compute }));
  }

  /** A count that the host knows, once it has made the image. `key` names it. */
  count(key: unknown, name: string, compute: (image: Image) => number): Value {
    return this.#derive(key, () => ({
      input: input('int', this.inputs.newSlot(), name, INT32_BOUNDS),
      expect: { kind: 'whole' },
      compute,
    }));
  }

  capacity(table: Table): Value {
    return this.count(table, 'room in the heap', (image) => image.capacityOf(table));
  }

  /** Walks all objects in the order that a call will. `outsiders` are the objects that the kernel reads without the heap. */
  settle(outsiders: readonly Source[]): void {
    this.#endWalk();
    const walk = this.#currentWalk();
    walk.finish();
    const { residence } = this.inputs;
    const shared = outsiders.filter((source) => conflicts(walk.image, source.actual as object, source.written));
    if (shared.length > 0 && this.graph) {
      throw new CompileError(
        `\`${shared[0].name}\` is part of \`${this.graph.name}\`, which is on a device.\nReach it through that graph.`,
      );
    }
    for (const { actual } of shared) residence.promote(actual);
    const stale = this.#roots.flatMap(({ source, promotion, pool }) =>
      [...source.properties.keys()]
        .filter((key) => pool?.fields.get(key as Key)?.isAssigned)
        .map((key) => promotion.assigned.add(key as Key)),
    );
    for (const heir of [...outsiders, ...this.#roots.map(({ source }) => source)])
      for (const key of this.#inheritedChanges(heir)) stale.push(residence.promote(heir.actual).assigned.add(key));
    const changesObjects = this.schema.pools.some((pool) => pool.isChanged && walk.image.counts[pool.table.number] > 0);
    const getters = changesObjects ? outsiders.flatMap(gettersOf).filter((get) => !residence.getters.has(get)) : [];
    for (const get of getters) residence.getters.add(get);
    const { wholeAgain } = walk;
    for (const field of wholeAgain) field.forgetFractions();
    if (shared.length + stale.length + getters.length + wholeAgain.length > 0) throw RELOWER;
    this.#refuseOwnAccessors(walk.image);
  }

  /** The keys that the host reads through this object, and that the kernel assigns on one of its prototypes. */
  #inheritedChanges({ actual, properties }: Source): Key[] {
    const prototypes = this.#roots.filter(({ source }) =>
      Object.prototype.isPrototypeOf.call(source.actual, actual as object),
    );
    return ([...properties.keys()] as Key[]).filter(
      (key) =>
        !Object.hasOwn(actual as object, key) && prototypes.some(({ pool }) => pool?.fields.get(key)?.isAssigned),
    );
  }

  /** The steps that make the image and take it apart. The first will have this number. */
  steps(first: number, body: Body, outsiders: readonly Source[], heapBytes: number): Step[] {
    const { schema, graph } = this;
    this.#endWalk();
    const written = writtenArrays(body);
    for (const { input: array, expect } of this.#derived.values())
      if (expect.kind === 'column' && written.has(array)) expect.column.isWritten = true;

    const roots = graph ? [graph] : this.#roots.map(({ source }) => source);
    const compute = imageMaker(
      schema,
      graph !== undefined,
      outsiders.map((source) => source.written),
      heapBytes,
    );
    const of = [...outsiders, ...roots].map(({ step }) => step!);
    const name = roots[0]?.name ?? 'the heap';
    return [
      {
        read: { kind: 'computed', key: 'heap', of, compute },
        expect: { kind: 'image', schema },
        slot: this.slot,
        name,
      },
      ...[...this.#derived.values()].map((derived): Step => ({
        read: { kind: 'computed', key: 'heap', of: [first], compute: derived.compute },
        expect: derived.expect,
        slot: derived.input.slot,
        name: derived.input.name,
      })),
    ];
  }

  #derive(key: unknown, make: () => Derived): Value {
    if (!this.#derived.has(key)) this.#derived.set(key, make());
    return this.#derived.get(key)!.input;
  }

  #currentWalk(): Walk {
    return (this.#walk ??= Walk.learning(this.schema, this.#rootValues));
  }

  #endWalk(): void {
    this.#walk?.image.release();
    this.#walk = undefined;
  }

  /** The walk runs them before the kernel, where they would miss its changes. */
  #refuseOwnAccessors(image: Image): void {
    for (const pool of this.schema.pools.filter(({ kind, isChanged }) => kind === 'record' && isChanged)) {
      const [sample = {}] = image.objectsOf(pool);
      const keys = [...pool.fields.keys(), ...(this.rootAt(pool, 0)?.source.properties.keys() ?? [])] as Key[];
      const key = keys.find((each) => 'get' in (Object.getOwnPropertyDescriptor(sample, each) ?? {}));
      if (key === undefined) continue;
      throw new CompileError(
        `The kernel changes \`${pool.name}\`, which has a getter or setter of its own for \`${String(key)}\`.\nDeclare it in a class.`,
      );
    }
  }
}

/** Whether a change through the image, or beside it, would be missed by the other. */
function conflicts(image: Image, outsider: object, isWritten: boolean): boolean {
  return image.mayChange(outsider) || (isWritten && image.holds(outsider));
}

/** Apart from the class, so that a program does not keep its lowering alive. */
function imageMaker(
  schema: Schema,
  isResident: boolean,
  outsidersWritten: readonly boolean[],
  heapBytes: number,
): (...values: unknown[]) => Image | undefined {
  const { version } = schema;
  return (...values) => {
    const roots = values.slice(outsidersWritten.length);
    if (isResident && ((roots[0] as ResidentGraph).schema !== schema || schema.version !== version)) return undefined;
    const image = isResident ? (roots[0] as ResidentGraph).send(heapBytes) : Walk.imageOf(schema, roots, heapBytes);
    return image && outsidersWritten.some((isWritten, at) => conflicts(image, values[at] as object, isWritten))
      ? undefined
      : image;
  };
}
