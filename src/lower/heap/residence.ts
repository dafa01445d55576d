// Which objects live in the heap. None does until the code shows a need. These facts outlast all others, and even
// the inputs, since what was read from an object before it moved would only make the guards too strict.
import type { Node } from 'acorn';
import type { Key } from '../../heap/keys.ts';
import type { Field } from '../../heap/schema.ts';
import type { Position } from '../../source/position.ts';
import type { Place } from '../facts.ts';

/** Thrown to lower the kernel afresh. */
export const RELOWER: unique symbol = Symbol('relower');

/** Of one of the host's objects or strings. */
export interface Promotion {
  /** It leads to more of its kind. Otherwise the fields that the kernel leaves alone are still read on the host. */
  isLinked: boolean;
  readonly assigned: Set<Key>;
}

/** Of the objects that one place in the code makes. */
export interface Escape {
  /** Where they are stored, if that is the reason. */
  readonly field: Field | undefined;
  /** Their keys, if they are needed in the heap before their constructor has ended. */
  earlyKeys?: readonly Key[];
}

/** A place in the code with its chain of calls. The node tells places in Derecho's own code apart. */
export interface Birthplace {
  readonly position: Position | undefined;
  readonly node: Node | undefined;
  readonly isInternal: boolean;
}

const codeNumbers = new WeakMap<object, number>();
let lastCodeNumber = 0;

/** The same in every lowering. */
export function nameOfPlace({ position, node }: Birthplace): string {
  let name = `${node?.start}-${node?.end}`;
  for (let link = position; link; link = link.caller) {
    if (!codeNumbers.has(link.code)) codeNumbers.set(link.code, ++lastCodeNumber);
    name += ` ${codeNumbers.get(link.code)}:${link.start}-${link.end}`;
  }
  return name;
}

/** Views of one buffer may overlap, so they move together. */
const identityOf = (value: unknown): unknown => (ArrayBuffer.isView(value) ? value.buffer : value);

export class Residence {
  readonly escapes: Map<string, Escape> = new Map();
  /** The places whose objects go to the heap if specialising the code for them does not end well. */
  lastResort: readonly string[] = [];
  /** The places whose arrays have been read before anything was stored in them, and so taken to hold numbers. */
  readonly readEmpty: Set<Place> = new Set();
  /** The host's arrays whose items the iterations of a parallel loop choose among. Each item seems shared by all. */
  readonly dealtOut: Set<unknown> = new Set();
  /** Getters of the host's objects that run in the kernel, since on the host they would miss its changes. */
  readonly getters: Set<unknown> = new Set();
  readonly #promotions = new Map<unknown, Promotion>();

  promotionOf(value: unknown): Promotion | undefined {
    return this.#promotions.size === 0 ? undefined : this.#promotions.get(identityOf(value));
  }

  /** The caller goes on to throw `RELOWER`. */
  promote(value: unknown): Promotion {
    const promotion = this.promotionOf(value) ?? { isLinked: false, assigned: new Set() };
    this.#promotions.set(identityOf(value), promotion);
    return promotion;
  }

  escapeAt(birthplace: Birthplace): Escape | undefined {
    return this.escapes.size === 0 ? undefined : this.escapes.get(nameOfPlace(birthplace));
  }

  /** Tells whether any of the places is new. */
  force(places: readonly string[]): boolean {
    const news = places.filter((place) => !this.escapes.has(place));
    for (const place of news) this.escapes.set(place, { field: undefined });
    return news.length > 0;
  }

  /**
   * Tells whether there are any more arrays that may stay empty. In the heap, code for their elements is unreachable.
   * That one holds numbers by now proves nothing, since `reverse` stores what it has read.
   */
  forceEmpty(): boolean {
    return this.force([...this.readEmpty].flatMap(({ birthplace }) => (birthplace ? nameOfPlace(birthplace) : [])));
  }

  /** A program must not keep the objects of its first call alive. */
  forgetObjects(): void {
    this.#promotions.clear();
  }

  /** The next lowering has other fields, and finds again what is stored in them. */
  forgetFields(): void {
    for (const [place, { field }] of this.escapes) if (field) this.escapes.delete(place);
    this.lastResort = [];
    this.readEmpty.clear();
    this.dealtOut.clear();
  }
}
