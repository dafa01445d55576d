// Lowering is optimistic. It treats every variable as a constant, every array as a few registers and
// every loop as unrollable, until the code shows otherwise. It then records a fact at the place concerned,
// carries on to find more, and runs again. Facts only accumulate, so this ends; the first pass that learns
// nothing has produced the program.
import type { Value } from '../ir/nodes.ts';
import { freshId } from '../ir/values.ts';
import type { PlainElements } from '../language/plain-arrays.ts';
import type { Birthplace } from './heap/residence.ts';
import type { Variant } from './variables/slots.ts';

/** The keys, within the place of a loop, of its body as unrolled and as rolled. */
export const UNROLLED_ROUND = 'round';
export const ROLLED_ROUNDS = 'rounds';

/** Facts about a place in the code and chain of calls, whichever unrolled iteration reaches it. */
export class Place {
  /** The loop here is not unrolled. */
  rolled = false;
  /** The loop here only compiles if it is unrolled, so it may grow well past the usual size. */
  mustUnroll = false;
  /** The loop here has too many rounds to be unrolled even so. */
  isTooLong = false;
  /** The first test of the loop here that was not a constant. */
  test: Value | undefined;
  /** The plain array made here changes its length at run time. */
  growable = false;
  /** The plain array made here holds more than numbers, so it cannot live in memory. */
  inRegisters = false;
  /** The array made here lives in memory. */
  inMemory = false;
  /** The object made here is changed or compared after being stored, so a copy cannot stand for it. */
  hasIdentity = false;
  /** What the plain array made here holds. */
  elements: PlainElements | undefined;
  holey = false;
  blank = false;
  /** The plain array made here is filled at once, so its holes are never seen. */
  filled = false;
  /** The string built here is written to the heap, and may be built from its own earlier value. */
  isSpelled = false;
  accumulates = false;
  /** The error made here is used as an object. */
  isInspected = false;
  /** Of an object or array that is made here. */
  birthplace: Birthplace | undefined;
  readonly #children = new Map<unknown, Place>();

  child(key: unknown): Place {
    let child = this.#children.get(key);
    if (!child) this.#children.set(key, (child = new Place()));
    return child;
  }

  /** Leaves rolled the loops within this place that are rolled within another place of the same code. */
  rollLoopsLike(model: Place): void {
    if (model.rolled && !this.mustUnroll) [this.rolled, this.test] = [true, model.test];
    for (const [key, child] of model.#children)
      if (!(model.rolled && key === UNROLLED_ROUND)) this.child(key).rollLoopsLike(child);
  }
}

/** One evaluation of a place. It is the same object in every pass. */
export class Site {
  readonly id = freshId();
  /** Control leaves the construct here conditionally, so it needs a label. */
  labelled = false;
  /** The variable here depends on run-time control flow. */
  needsSlot = false;
  /** It may be read while it still holds its first `undefined`. */
  readVacant = false;
  /** What its slot may hold. */
  variants: Variant[] = [];
  readonly #children = new Map<unknown, Site>();

  constructor(readonly place: Place) {}

  child(key: unknown): Site {
    return this.#lookUp(key, this.place.child(key));
  }

  /** Another evaluation of the same place. */
  repetition(count: number): Site {
    return this.#lookUp(-1 - count, this.place);
  }

  forgetSlots(): void {
    this.needsSlot = this.readVacant = false;
    this.variants = [];
    for (const child of this.#children.values()) child.forgetSlots();
  }

  #lookUp(key: unknown, place: Place): Site {
    let child = this.#children.get(key);
    if (!child) this.#children.set(key, (child = new Site(place)));
    return child;
  }
}

/** Thrown to abandon a pass, after a fact that changes how values are held. */
export const RESTART: unique symbol = Symbol('restart');
