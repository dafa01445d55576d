// The heaps of one lowering: the call's own, and one for each graph that it takes from `toDevice`.
import type { Key } from '../../heap/keys.ts';
import { areAlike, likenessOf } from '../../heap/likeness.ts';
import { ResidentGraph } from '../../heap/resident-graph.ts';
import { Schema } from '../../heap/schema.ts';
import type { Body } from '../../ir/nodes.ts';
import type { Step } from '../../ir/signature.ts';
import { int } from '../../ir/values.ts';
import { isOnDevice } from '../../language/arrays.ts';
import type { Settings } from '../evaluator.ts';
import type { Inputs } from '../host/inputs.ts';
import type { Source } from '../host/source.ts';
import type { Definite } from '../values.ts';
import { typedRoot } from './arrays.ts';
import { Heap } from './heap.ts';
import { RELOWER } from './residence.ts';

/** An object that is found through so many of its own kind is taken to be part of a linked structure. */
const LINKS = 2;

export function canPromote({ actual, step, value }: Source): boolean {
  if (step === undefined || value?.kind === 'stored' || (value?.kind === 'view' && value.stored)) return false;
  if (typeof actual === 'string') return true;
  return typeof actual === 'object' && !(isOnDevice(actual) || actual instanceof DataView);
}

export class Heaps {
  readonly #heaps = new Map<Schema, Heap>();
  #own: Heap | undefined;

  constructor(
    readonly inputs: Inputs,
    readonly settings: Settings,
  ) {}

  get own(): Heap {
    return (this.#own ??= this.#add(new Schema(this.inputs.reader, this.settings.precision)));
  }

  /** Where objects are made that may end up anywhere. */
  get home(): Heap {
    return [...this.#heaps.values()].find(({ graph }) => graph) ?? this.own;
  }

  get all(): Heap[] {
    return [...this.#heaps.values()];
  }

  /** Grows with any of their schemas. */
  get version(): number {
    return this.all.reduce((sum, { schema }) => sum + schema.version, 0);
  }

  of(schema: Schema): Heap {
    return this.#heaps.get(schema)!;
  }

  /** What a value from outside is, if it lives in a heap. */
  enter(source: Source): Definite | undefined {
    const { actual } = source;
    if (actual instanceof ResidentGraph) {
      // The device's copy can only be read while the schema is as it was.
      actual.recall();
      if (this.settings.precision === 'f64') actual.schema.widenToDoubles();
      this.#add(actual.schema, source);
      return { kind: 'stored', pool: actual.schema.roots[0]!, row: int(0) };
    }
    const promotion = source.traits.isPromoted
      ? { isLinked: true, assigned: new Set<Key>() }
      : this.inputs.residence.promotionOf(actual);
    if (!promotion || !canPromote(source) || (typeof actual === 'string' && source.traits.baked)) return undefined;
    const heap = this.own;
    const { pool, row } = heap.addRoot(source, promotion);
    if (pool)
      return pool.kind === 'record' || pool.kind === 'array'
        ? { kind: 'stored', pool, row: int(row) }
        : typedRoot(heap, pool, row);
    const start = heap.count(`start ${row}`, source.name, (image) => image.rootStarts[row]);
    const length = heap.count(`length ${row}`, `${source.name}.length`, (image) => image.rootLengths[row]);
    return { kind: 'chars', schema: heap.schema, start, length };
  }

  /** Specialising for a list or a tree would compile it anew for each, so it goes to the heap. Gives `found` back. */
  noteLink(holder: Source, found: Source): Source {
    if (found.holder || typeof found.actual !== 'object' || !found.actual) return found;
    for (let link: Source | undefined = holder; link; link = link.holder) if (link === found) return found;
    found.holder = holder;
    if (found.value.kind === 'view') return found;
    const likeness = likenessOf(found.actual);
    const alike: Source[] = [];
    for (let link: Source | undefined = holder; link && likeness.kind === 'record'; link = link.holder)
      if (typeof link.actual === 'object' && areAlike(likenessOf(link.actual!), likeness)) alike.push(link);
    if (alike.length < LINKS || !this.settings.strategy.prefersGeneral()) return found;
    this.inputs.residence.promote(alike.at(-1)!.actual).isLinked = true;
    throw RELOWER;
  }

  settle(): void {
    for (const heap of this.all) heap.settle(this.inputs.outsiders);
  }

  steps(first: number, body: Body): Step[] {
    const { outsiders } = this.inputs;
    const steps: Step[] = [];
    for (const heap of this.all)
      steps.push(...heap.steps(first + steps.length, body, outsiders, this.settings.heapSize));
    return steps;
  }

  #add(schema: Schema, graph?: Source): Heap {
    const heap = new Heap(this.inputs, schema, graph);
    this.#heaps.set(schema, heap);
    return heap;
  }
}
