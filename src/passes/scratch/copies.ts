// An iteration's own copy of some scratch, with a note of the elements that it has written, and of those that it has
// needed before that.
import type { Builder } from '../../ir/builder.ts';
import type { Access, Local, Value } from '../../ir/nodes.ts';
import { type Element, registerType } from '../../ir/types.ts';
import { arrayName, FALSE, i32, int, TRUE } from '../../ir/values.ts';
import { cut } from '../integers/cut.ts';
import type { Scratch } from './plan.ts';

/** What an iteration has done with one element. */
export interface Outcome {
  readonly index: Value;
  readonly isWritten: Value;
  readonly isNeeded: Value;
}

export interface Copy {
  readonly scratch: Scratch;
  isWritten(index: Value): Value;
  load(element: Element, index: Value): Value;
  store(element: Element, index: Value, value: Value): void;
  /** Notes that the iteration needs what the shared element holds. */
  need(index: Value): void;
  /** Visits at least the elements that have been written or needed. */
  forEach(visit: (outcome: Outcome) => void): void;
}

/** Of one element. */
export class RegisterCopy implements Copy {
  readonly #value: Local;
  readonly #written: Local;
  readonly #needed: Local;

  constructor(
    readonly b: Builder,
    readonly scratch: Scratch,
  ) {
    const name = arrayName(scratch.array);
    this.#value = b.declare(registerType(scratch.element), name);
    this.#written = b.declare('bool', 'written', FALSE);
    this.#needed = b.declare('bool', 'needed', FALSE);
  }

  isWritten(index: Value): Value {
    return this.b.op('and', this.#isAt(index), this.b.get(this.#written));
  }

  load(element: Element): Value {
    const { b } = this;
    return cut(b, element, b.bitcast(registerType(element), b.get(this.#value)));
  }

  store(_element: Element, index: Value, value: Value): void {
    const { b } = this;
    b.if(this.#isAt(index), () => {
      b.set(this.#value, b.bitcast(registerType(this.scratch.element), value));
      b.set(this.#written, TRUE);
    });
  }

  need(index: Value): void {
    this.b.if(this.#isAt(index), () => this.b.set(this.#needed, TRUE));
  }

  forEach(visit: (outcome: Outcome) => void): void {
    const { b, scratch } = this;
    const isNeeded = scratch.exposed ? b.get(this.#needed) : FALSE;
    visit({ index: int(scratch.start), isWritten: b.get(this.#written), isNeeded });
  }

  #isAt(index: Value): Value {
    return this.b.op('eq', this.b.convert('int', index), int(this.scratch.start));
  }
}

/** A private array of flags, 32 to a word. */
class Bits {
  readonly #array: Value;

  constructor(
    readonly b: Builder,
    readonly words: number,
    name: string,
  ) {
    this.#array = b.allocate({ space: 'private', element: 'i32', length: int(words), contents: 'undefined', name });
    this.forEachWord((position) => b.store(this.#at(position), i32(0)));
  }

  forEachWord(visit: (position: Value) => void): void {
    if (this.words === 1) visit(int(0));
    else this.b.for(int(0), int(this.words), visit);
  }

  word(position: Value): Value {
    return this.b.load(this.#at(position));
  }

  has(index: Value): Value {
    const { b } = this;
    return b.op('ne', b.op('and', this.word(this.#positionOf(index)), this.#bitOf(index)), i32(0));
  }

  add(index: Value): void {
    const position = this.#positionOf(index);
    this.b.store(this.#at(position), this.b.op('or', this.word(position), this.#bitOf(index)));
  }

  #at(index: Value): Access {
    return { array: this.#array, element: 'i32', index };
  }

  #positionOf(index: Value): Value {
    const { b } = this;
    return this.words === 1 ? int(0) : b.convert('int', b.op('shr', b.op('wrap', index), i32(5)));
  }

  #bitOf(index: Value): Value {
    const { b } = this;
    return b.op('shl', i32(1), b.op('and', b.op('wrap', index), i32(31)));
  }
}

/** Of a whole array. */
export class ArrayCopy implements Copy {
  readonly #array: Value;
  readonly #written: Bits;
  readonly #needed: Bits;

  constructor(
    readonly b: Builder,
    readonly scratch: Scratch,
  ) {
    const { array, element, end } = scratch;
    const name = arrayName(array);
    this.#array = b.allocate({ space: 'private', element, length: int(end), contents: 'undefined', name });
    this.#written = new Bits(b, Math.ceil(end / 32), 'written');
    this.#needed = new Bits(b, Math.ceil(end / 32), 'needed');
  }

  isWritten(index: Value): Value {
    return this.#written.has(index);
  }

  load(element: Element, index: Value): Value {
    return this.b.load({ array: this.#array, element, index });
  }

  store(element: Element, index: Value, value: Value): void {
    this.b.store({ array: this.#array, element, index }, value);
    this.#written.add(index);
  }

  need(index: Value): void {
    this.#needed.add(index);
  }

  forEach(visit: (outcome: Outcome) => void): void {
    const { b } = this;
    this.#written.forEachWord((position) => {
      const touched = b.op('or', this.#written.word(position), this.#needed.word(position));
      const first = b.op('mul', position, int(32));
      b.if(b.op('ne', touched, i32(0)), () =>
        b.for(first, b.op('min', b.op('add', first, int(32)), int(this.scratch.end)), (index) =>
          visit({ index, isWritten: this.#written.has(index), isNeeded: this.#needed.has(index) }),
        ),
      );
    });
  }
}
