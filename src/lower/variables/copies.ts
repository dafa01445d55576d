// A variable whose object depends on run-time control flow holds a copy of its fields. The program may go on
// to change that object through the variable, provided that it never sees the change through another name.
// This file watches for such a look, and then demands that the objects concerned keep their identity.
import type { Evaluator } from '../evaluator.ts';
import type { Place } from '../facts.ts';
import type { Region } from '../regions.ts';
import type { Scalarized, Storage } from '../values.ts';

/** A way to reach an object: the object itself, a copy of it, or a slot. */
export interface Alias {
  readonly region: Region;
  /** The evaluator's clock as it came to be. */
  readonly born: number;
}

interface Traffic {
  readonly uses: Map<Alias, number>;
  /** Each with the aliases that know of it. */
  readonly changes: { readonly time: number; readonly through: readonly Alias[] }[];
}

export class Copies {
  /** Of private arrays: those that a slot has copied, and when each was last written. */
  readonly copiedArrays = new Set<Storage>();
  readonly writtenArrays = new Map<Storage, number>();
  readonly #ev: Evaluator;
  readonly #traffic = new Map<Place, Traffic>();
  readonly #suspects = new Set<Place>();
  /** The order of evaluation says nothing about an object that several levels of a recursion reach, and one changes. */
  readonly #sharedByLevels = new Set<Place>();
  readonly #changedInRecursion = new Set<Place>();
  #lastProcedureCall = 0;

  constructor(ev: Evaluator) {
    this.#ev = ev;
  }

  noteUse(alias: Alias, origins: Iterable<Place>): void {
    const now = this.#ev.tick();
    for (const origin of origins) {
      this.#trafficOf(origin).uses.set(alias, now);
      if (this.#hasMissed(alias, origin)) this.#suspects.add(origin);
      if (this.#outlivesLevel(alias)) this.#sharedByLevels.add(origin);
    }
  }

  noteProcedureCall(): void {
    this.#lastProcedureCall = this.#ev.tick();
  }

  isCurrent(object: Scalarized): boolean {
    return (
      object.born > this.#lastProcedureCall && ![...object.origins].some((origin) => this.#hasMissed(object, origin))
    );
  }

  noteChange(through: readonly Alias[], origins: Iterable<Place>): void {
    const { region } = this.#ev;
    const time = this.#ev.tick();
    for (const origin of origins) {
      const traffic = this.#trafficOf(origin);
      traffic.changes.push({ time, through });
      if (region.recursion) this.#changedInRecursion.add(origin);
      if (through.some((alias) => this.#outlivesLevel(alias))) this.#sharedByLevels.add(origin);
      // A use earlier in the same loop comes after this change in the next round.
      for (const [alias, used] of traffic.uses) {
        if (!through.includes(alias) && used > (region.loopBeyond(alias.region)?.start ?? Infinity))
          this.#suspects.add(origin);
      }
    }
  }

  suspect(origins: Iterable<Place>): void {
    for (const origin of origins) this.#suspects.add(origin);
  }

  /** Only a pass that has learned nothing else shows what the program really does. */
  settle(): void {
    this.suspect([...this.#changedInRecursion].filter((origin) => this.#sharedByLevels.has(origin)));
    for (const origin of this.#suspects) {
      if (!origin.hasIdentity) origin.hasIdentity = this.#ev.learned = this.#ev.reshaped = true;
    }
  }

  #outlivesLevel(alias: Alias): boolean {
    return this.#ev.region.recursion?.encloses(alias.region) === false;
  }

  #hasMissed(alias: Alias, origin: Place): boolean {
    return this.#trafficOf(origin).changes.some(({ time, through }) => time > alias.born && !through.includes(alias));
  }

  #trafficOf(origin: Place): Traffic {
    let traffic = this.#traffic.get(origin);
    if (!traffic) this.#traffic.set(origin, (traffic = { uses: new Map(), changes: [] }));
    return traffic;
  }
}
