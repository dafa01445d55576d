// The stack of a recursion: an array of words, and the number of them in use. A frame is what the caller keeps,
// with a header on top that tells where it goes on.
import type { Access, Local, Value } from '../../ir/nodes.ts';
import { constant, int, STACK_NAME } from '../../ir/values.ts';
import { compileError } from '../../source/diagnostics.ts';
import type { Position } from '../../source/position.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireHere } from '../failures.ts';
import { SERIAL_STACK_BYTES, TAIL_CALLS } from '../limits.ts';

const WORD_BYTES = 4;

/** A header has the state to go on with in its low bits, and above them counts the tail calls made since. */
export const STATES = 2 ** 31 / TAIL_CALLS;
/** The state in which a recursion ends. */
export const DONE = constant('u32', STATES - 1);

const i32 = (value: number): Value => constant('i32', value);

export class Stack {
  readonly height: Local;
  readonly #ev: Evaluator;
  readonly #bytes: number;
  readonly #array: Value;

  /** It starts with the header of the first call. */
  constructor(ev: Evaluator) {
    const { b, region, settings } = ev;
    const home = region.iteration;
    this.#ev = ev;
    this.#bytes = region.parallel ? settings.stackSize : Math.max(settings.stackSize, SERIAL_STACK_BYTES);
    const allocate = (): Value =>
      b.allocate({
        space: region.parallel ? 'private' : 'global',
        element: 'u32',
        length: int(Math.max(this.#capacity, 1)),
        contents: 'undefined',
        name: STACK_NAME,
      });
    this.#array = ev.stacks.get(home) ?? b.within(home.body, allocate);
    ev.stacks.set(home, this.#array);
    // Serial code moves to the device from its first access on. The variables that follow then stay there.
    b.store(this.#at(i32(0), 0), DONE);
    this.height = b.declare('i32', 'stack height', i32(1));
  }

  static refuseParallelLoop(position: Position | undefined): never {
    throw compileError(
      'A recursion whose depth depends on data cannot hold a parallel loop.',
      position,
      'Make this an ordinary loop, or write the recursion around it as a loop.',
    );
  }

  get #capacity(): number {
    return Math.floor(this.#bytes / WORD_BYTES);
  }

  push(words: readonly Value[]): void {
    const { b } = this.#ev;
    const height = b.get(this.height);
    this.#requireRoom(b.op('le', height, i32(this.#capacity - words.length)));
    words.forEach((word, offset) => b.store(this.#at(height, offset), word));
    b.set(this.height, b.op('add', height, i32(words.length)));
  }

  /** Takes off the header and so many words under it, and gives these. */
  pop(count: number): Value[] {
    const { b } = this.#ev;
    const height = b.op('sub', b.get(this.height), i32(count + 1));
    b.set(this.height, height);
    return Array.from({ length: count }, (_, offset) => b.load(this.#at(height, offset)));
  }

  header(): Access {
    return this.#at(this.#ev.b.get(this.height), -1);
  }

  #requireRoom(condition: Value): void {
    const message = `Maximum call stack size exceeded. The stack has ${this.#bytes} bytes; the option \`stackSize\` gives it more.`;
    requireHere(this.#ev, condition, { reason: 'other', description: 'stack size', class: RangeError, message });
  }

  #at(height: Value, offset: number): Access {
    return { array: this.#array, element: 'u32', index: this.#ev.b.op('add', height, i32(offset)) };
  }
}
