// A slot keeps a value whose choice depends on run-time control flow in IR locals. It has one variant for
// each sort of value that is ever written to it, and a tag if there are several. A number is one local;
// anything else is taken apart by `parts.ts`, and each part gets a slot of its own.
import type { Allocate, Constant, Local, Value } from '../../ir/nodes.ts';
import type { ScalarType, Type } from '../../ir/types.ts';
import { constant, same, scalarTypeOf } from '../../ir/values.ts';
import { forOption, UNREACHABLE } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Place, Site } from '../facts.ts';
import { demandHeap } from '../heap/escapes.ts';
import { OBJECT_DEPTH } from '../limits.ts';
import { joinNumberTypes, storedType, toType } from '../numbers.ts';
import { requireInstance } from '../objects/errors.ts';
import type { Region } from '../regions.ts';
import { mayHoldFractions, spellOut } from '../strings/chars.ts';
import {
  type ArrayName,
  type Choice,
  type Definite,
  type Instance,
  type JsValue,
  type List,
  type Plain,
  scalar,
  type Scalarized,
  typeOf,
} from '../values.ts';
import { takeApart } from './parts.ts';

interface ScalarVariant {
  readonly kind: 'scalar';
  readonly key: readonly unknown[];
  type: ScalarType;
  /** Its value, while only one has been written. */
  constant: Constant | undefined;
}

/** What a slot gives to the function that puts a value together again. */
export interface Assembly {
  readonly ev: Evaluator;
  readonly slot: Slot;
  readonly parts: readonly JsValue[];
  readonly origins: ReadonlySet<Place>;
  readonly predecessors: ReadonlySet<Place>;
  readonly readOnce: boolean;
  /** What the plain arrays among the values hold, and the sources of the host's typed arrays. */
  readonly contents: ReadonlySet<Plain>;
  /** Passes a change to the object that is put together on to the variable. */
  readonly writeBack: Scalarized['writeBack'];
  /** The array that was written with the parts. */
  array(): Value;
}

/** A value in pieces. Values with equal keys share a variant, whose first `assemble` serves every later pass. */
export interface Pieces {
  readonly key: readonly unknown[];
  readonly parts: readonly JsValue[];
  readonly names?: readonly string[];
  readonly array?: Value;
  readonly origins?: ReadonlySet<Place>;
  readonly predecessors?: ReadonlySet<Place>;
  readonly contents?: Iterable<Plain>;
  /** Undefined if the value is an object that this pass has not made yet. */
  assemble(assembly: Assembly): Definite | undefined;
}

interface CompoundVariant extends Pick<Pieces, 'key' | 'assemble'> {
  readonly kind: 'compound';
  readonly partCount: number;
  /** False if the pass that found it ended before all its parts were written. */
  complete: boolean;
  readonly names: readonly string[] | undefined;
  readonly origins: Set<Place>;
  readonly predecessors: Set<Place>;
  readonly contents: Set<Plain>;
}

export type Variant = ScalarVariant | CompoundVariant;

/** Whether a part of what the slot holds is more than a number. */
function holdsObjects(site: Site): boolean {
  return site.variants.some(
    (variant, tag) =>
      variant.kind === 'compound' &&
      Array.from({ length: variant.partCount }, (_, position) => site.child(tag).child(position)).some(({ variants }) =>
        variants.some(({ kind }) => kind === 'compound'),
      ),
  );
}

export class Slot {
  readonly born: number;
  readonly #ev: Evaluator;
  readonly #site: Site;
  /** The variants of the slots that this one is a part of, outermost first. */
  readonly #wholes: readonly CompoundVariant[];
  readonly #locals = new Map<unknown, Local>();
  readonly #children = new Map<Site, Slot>();
  /** When a read last passed over a variant whose object did not exist. */
  readonly #missed = new Map<Variant, number>();
  readonly #buffers = new Map<Site, Value>();
  #lastWrite = 0;
  /** The copies that have been changed. */
  readonly #changed = new Set<Scalarized>();
  /** The object that the last read gave, so that `add(v, v, w)` gets one object twice. */
  #recent: Instance | List | undefined;

  constructor(
    ev: Evaluator,
    site: Site,
    readonly region: Region,
    readonly name: string,
    /** A result is read `once`, so an object can move into it. */
    readonly use: 'variable' | 'once',
    wholes: readonly CompoundVariant[] = [],
  ) {
    this.#ev = ev;
    this.#site = site;
    this.#wholes = wholes;
    this.born = ev.tick();
  }

  get place(): Place {
    return this.#site.place;
  }

  holdsView(type: ArrayName): boolean {
    return this.#site.variants.some(({ key }) => key[0] === 'view' && key[1] === type);
  }

  /** The lengths of the lists that it may hold. */
  get listLengths(): number[] {
    return this.#site.variants.flatMap((variant) =>
      variant.kind === 'compound' && variant.key[0] === 'list' ? variant.partCount : [],
    );
  }

  /** Memory that lives as long as the slot. */
  buffer(key: Site, model: Allocate): Value {
    const { b } = this.#ev;
    if (!this.#buffers.has(key))
      this.#buffers.set(
        key,
        b.within(this.region.body, () => b.allocate(model)),
      );
    return this.#buffers.get(key)!;
  }

  write(value: JsValue, from: Region = this.#ev.region, moved: Set<object> = new Set()): void {
    const ev = this.#ev;
    this.#lastWrite = ev.tick();
    this.#recent = undefined;
    for (const copy of this.#changed) {
      if (copy.lastWrite > (from.loopBeyond(copy.region)?.start ?? Infinity)) ev.copies.suspect(copy.origins);
    }
    forOption(ev, value, (option) => {
      const variant = option.kind === 'scalar' ? this.#writeScalar(option) : this.#writeCompound(option, from, moved);
      const { variants } = this.#site;
      if (variants.length > 1) ev.b.set(this.#local('tag', 'i32'), constant('i32', variants.indexOf(variant)));
    });
  }

  read(): JsValue {
    const value = this.#readIfMade();
    if (!value) throw UNREACHABLE;
    return value;
  }

  /** Undefined if it can hold only objects that this pass has not made yet. */
  #readIfMade(): JsValue | undefined {
    const recent = this.#recent;
    if (recent?.region === this.#ev.region && this.#ev.copies.isCurrent(recent)) return recent;
    const options: Choice['options'][number][] = [];
    this.#site.variants.forEach((variant, tag) => {
      if (variant.kind === 'compound' && !variant.complete) return;
      const value = this.#readVariant(variant, tag);
      if (value) options.push({ tag, value });
      else this.#missed.set(variant, this.#ev.tick());
    });
    if (options.length === 0) return undefined;
    if (options.length > 1) {
      const tag = this.#get('tag', 'i32');
      this.#ev.tagCounts.set(tag, this.#site.variants.length);
      return { kind: 'choice', tag, options };
    }
    const [{ value }] = options;
    if ('copied' in value && value.writeBack && !holdsObjects(this.#site)) this.#recent = value;
    return value;
  }

  #writeScalar(option: Definite & { kind: 'scalar' }): Variant {
    const ev = this.#ev;
    const { value } = option;
    const type = this.region.parallel ? storedType(ev, value) : scalarTypeOf(value);
    const known = value.kind === 'constant' ? value : undefined;
    const variant = this.#variant<ScalarVariant>({ kind: 'scalar', key: [typeOf(option)], type, constant: known });
    const joined = joinNumberTypes(variant.type, type);
    if (joined !== variant.type || (variant.constant && !same(variant.constant, value))) {
      variant.type = joined;
      variant.constant = undefined;
      ev.learned = true;
    }
    if (!variant.constant) ev.b.set(this.#local(variant, variant.type), toType(ev, value, variant.type));
    return variant;
  }

  #writeCompound(value: Exclude<Definite, { kind: 'scalar' }>, from: Region, moved: Set<object>): Variant {
    const ev = this.#ev;
    this.#limitNesting(value);
    const { key, parts, names, array, origins, predecessors, contents, assemble } = takeApart(
      ev,
      value,
      this,
      from,
      moved,
    );
    const partCount = parts.length;
    const variant = this.#variant<CompoundVariant>({
      kind: 'compound',
      key,
      assemble,
      partCount,
      complete: false,
      names,
      origins: new Set(),
      predecessors: new Set(),
      contents: new Set(),
    });
    if ((this.#missed.get(variant) ?? 0) > (from.loopBeyond(this.region)?.start ?? Infinity)) {
      const message = `\`${this.name}\` carries a value that is made in a loop into the loop's next round.`;
      if (value.kind === 'instance' || value.kind === 'list' || value.kind === 'view') demandHeap(ev, value, message);
      ev.refuseRolled(message, 'Make it before the loop.');
    }
    const known = variant.origins.size + variant.contents.size;
    for (const origin of origins ?? []) variant.origins.add(origin);
    for (const place of predecessors ?? []) variant.predecessors.add(place);
    for (const plain of contents ?? []) variant.contents.add(plain);
    if (variant.origins.size + variant.contents.size > known) ev.learned = true;
    const tag = this.#site.variants.indexOf(variant);
    parts.forEach((part, position) => this.#child(variant, tag, position).write(part, from, moved));
    if (!variant.complete) variant.complete = ev.learned = true;
    if (array) ev.b.set(this.#local(variant, 'array'), array);
    return variant;
  }

  /** What holds its own kind, as a list or a growing string does, needs the heap. */
  #limitNesting(value: Definite): void {
    const ev = this.#ev;
    const message = `\`${this.name}\` holds values that nest without limit.`;
    const isTooDeep = this.#wholes.length > OBJECT_DEPTH;
    if (!('origins' in value)) {
      if (isTooDeep && value.kind === 'error') requireInstance(ev, value);
      if (isTooDeep && value.kind === 'closure') ev.refuseRolled(message, 'Use objects in place of functions.');
      return;
    }
    const repeats = this.#wholes.filter(({ origins }) => [...value.origins].some((origin) => origins.has(origin)));
    if (!isTooDeep && repeats.length < 2) return;
    if (value.kind !== 'text') demandHeap(ev, value, message);
    // Only the host spells out fractions, which it can if the loop is unrolled.
    if (!mayHoldFractions(value) && ev.settings.strategy.prefersGeneral()) spellOut(ev, value, true);
    if (!isTooDeep) return;
    if (ev.learned) ev.refuse(message);
    if (ev.specialize('any')) ev.restart();
    spellOut(ev, value, true);
  }

  #readVariant(variant: Variant, tag: number): Definite | undefined {
    if (variant.kind === 'scalar') return scalar(variant.constant ?? this.#get(variant, variant.type));
    const ev = this.#ev;
    const parts = Array.from({ length: variant.partCount }, (_, position) =>
      this.#child(variant, tag, position).#readIfMade(),
    );
    if (!parts.every((part) => part !== undefined)) return undefined;
    // No parallel loop assigns an array variable, so all its iterations can share one read.
    const outside = ev.region.parallel?.parent ?? ev.region;
    const array = (): Value => ev.b.within(outside.body, () => this.#get(variant, 'array'));
    const { origins, predecessors, contents } = variant;
    const readOnce = this.use === 'once';
    const writeBack: Scalarized['writeBack'] = (copy, position, value) => {
      if (this.#lastWrite > copy.born) ev.copies.suspect(origins);
      this.#changed.add(copy);
      ev.copies.noteChange([copy, this], origins);
      this.#child(variant, tag, position).write(value);
    };
    ev.copies.noteUse(this, origins);
    return variant.assemble({
      ev,
      slot: this,
      parts,
      origins,
      predecessors,
      contents,
      readOnce,
      array,
      writeBack: readOnce ? undefined : writeBack,
    });
  }

  #variant<T extends Variant>(wanted: T): T {
    const { variants } = this.#site;
    const isWanted = ({ key }: Variant): boolean =>
      key.length === wanted.key.length && key.every((item, position) => item === wanted.key[position]);
    const found = variants.find(isWanted);
    if (found) return found as T;
    variants.push(wanted);
    this.#ev.learned = true;
    return wanted;
  }

  #child(variant: CompoundVariant, tag: number, position: number): Slot {
    const site = this.#site.child(tag).child(position);
    let child = this.#children.get(site);
    if (!child) {
      const name = this.name + (variant.names?.[position] ?? '');
      this.#children.set(
        site,
        (child = new Slot(this.#ev, site, this.region, name, this.use, [...this.#wholes, variant])),
      );
    }
    return child;
  }

  #get(key: unknown, type: Type): Value {
    return this.#ev.noteRead(this.#ev.b.get(this.#local(key, type)));
  }

  #local(key: unknown, type: Type): Local {
    let local = this.#locals.get(key);
    if (local?.type !== type) {
      const { b } = this.#ev;
      this.#locals.set(key, (local = b.within(this.region.body, () => b.declare(type, this.name))));
    }
    return local;
  }
}
