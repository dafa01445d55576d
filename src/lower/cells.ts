import type { Evaluator } from './evaluator.ts';
import type { Site } from './facts.ts';
import type { Region } from './regions.ts';
import { Slot } from './slots.ts';
import type { JsValue } from './values.ts';

/**
 * A variable, field or element. It simply holds its latest value for as long as that is certain, and
 * turns into a slot once a read could see one of several assignments: after the region of an
 * assignment has ended, or in the next round of a loop.
 */
export class Cell {
  readonly #ev: Evaluator;
  readonly #site: Site;
  readonly #home: Region;
  #slot: Slot | undefined;
  /** Every value so far, and the region of the last. */
  readonly #history: JsValue[] = [];
  #assignedIn: Region;
  #lastRead = 0;

  constructor(
    ev: Evaluator,
    site: Site,
    readonly name: string,
    initial: JsValue | undefined,
    home: Region = ev.region,
  ) {
    this.#ev = ev;
    this.#site = site;
    this.#home = this.#assignedIn = home;
    if (site.needsSlot) this.#slot = new Slot(ev, site, home, name, 'variable');
    if (initial === undefined) return;
    this.#history.push(initial);
    ev.b.within(home.body, () => this.#slot?.write(initial, home));
  }

  get initialized(): boolean {
    return this.#history.length > 0;
  }

  read(): JsValue {
    if (!this.#slot && !this.#assignedIn.open && this.#assignedIn !== this.#home) this.#becomeSlot();
    this.#lastRead = this.#ev.tick();
    return this.#slot ? this.#slot.read() : this.#history[this.#history.length - 1];
  }

  write(value: JsValue): void {
    const { region } = this.#ev;
    if (!this.#slot && this.#lastRead > (region.loopBeyond(this.#assignedIn)?.start ?? Infinity)) this.#becomeSlot();
    this.#history.push(value);
    this.#assignedIn = region;
    this.#slot?.write(value);
  }

  #becomeSlot(): void {
    this.#site.needsSlot = this.#ev.learned = true;
    const slot = new Slot(this.#ev, this.#site, this.#home, this.name, 'variable');
    this.#slot = slot;
    for (const value of this.#history) slot.write(value);
  }
}
