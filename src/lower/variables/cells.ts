import type { Evaluator } from '../evaluator.ts';
import type { Site } from '../facts.ts';
import type { Region } from '../regions.ts';
import { isUndefined, type JsValue } from '../values.ts';
import { Slot } from './slots.ts';

/**
 * A variable, field or element. It simply holds its latest value for as long as that is certain, and
 * turns into a slot once a read could see one of several assignments: after the region of an
 * assignment has ended, or in the next round of a loop.
 */
export class Cell {
  /** Told of each read, if the cell is part of an object. */
  onRead: (() => void) | undefined;
  readonly #ev: Evaluator;
  readonly #site: Site;
  readonly #home: Region;
  #slot: Slot | undefined;
  /** Every value so far, and the region of the last. */
  readonly #history: JsValue[] = [];
  #assignedIn: Region;
  #lastRead = 0;
  #sealed = false;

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
    if (initial) this.#start(initial);
  }

  get initialized(): boolean {
    return this.#history.length > 0;
  }

  /** Forbids further assignments. Tells whether none of those so far can run again. */
  seal(): boolean {
    this.#sealed = true;
    return this.#history.length === 1 || (this.initialized && !this.#ev.region.loopBeyond(this.#home));
  }

  read(): JsValue {
    const ev = this.#ev;
    if (!this.#slot && !this.#assignedIn.open && this.#assignedIn !== this.#home) this.#becomeSlot();
    this.#lastRead = ev.tick();
    this.onRead?.();
    if (!this.#slot) return ev.path.narrow(this.#history[this.#history.length - 1]);
    if (!this.#site.readVacant && ev.path.vacant.includes(this)) {
      this.#site.readVacant = ev.learned = true;
      this.#slot.write(this.#history[0]);
    }
    return this.#slot.read();
  }

  write(value: JsValue): void {
    const ev = this.#ev;
    const { region } = ev;
    if (this.#sealed) {
      ev.refuse(
        `\`${this.name}\` is assigned to, but a function that sees it has outlived the run-time condition that made it.`,
        'Define the variable and the function before the condition.',
      );
    }
    if (!this.initialized && isUndefined(value)) return this.#start(value);
    // A read after a recursive call sees the assignments of deeper levels, wherever they stand in the code.
    const isShared = region.recursion !== undefined && !region.recursion.encloses(this.#home);
    const isReadAgain = this.#lastRead > (region.loopBeyond(this.#assignedIn)?.start ?? Infinity);
    if (!this.#slot && (isShared || isReadAgain)) this.#becomeSlot();
    this.#history.push(value);
    this.#assignedIn = region;
    ev.path = ev.path.withAssigned(this);
    this.#slot?.write(value);
  }

  /** Most variables that start as `undefined` are assigned before any read. Leaving it out spares their slot a tag. */
  #start(initial: JsValue): void {
    const ev = this.#ev;
    this.#history.push(initial);
    if (isUndefined(initial) && !this.#site.readVacant && ev.region === this.#home) {
      if (this.#slot) ev.path = ev.path.withVacant(this);
    } else ev.b.within(this.#home.body, () => this.#slot?.write(initial, this.#home));
  }

  #becomeSlot(): void {
    this.#site.needsSlot = this.#ev.learned = true;
    const slot = new Slot(this.#ev, this.#site, this.#home, this.name, 'variable');
    this.#slot = slot;
    const [first] = this.#history;
    for (const value of this.#history.slice(first && isUndefined(first) ? 1 : 0)) slot.write(value);
  }
}
