// Who has touched which bytes. Iterations run in order and nest, so one earlier access of each kind is enough for a
// byte: if that one may run at the same time as the current access, it also may with any later access that the current
// one may; and if it may not, the current one takes its place.
import type { Access, Statement } from '../../ir/nodes.ts';
import { ELEMENT_BYTES } from '../../ir/types.ts';
import type { Memory } from './memory.ts';

/** One run of a parallel loop. */
export interface LoopRun {
  /** Of its variable. */
  readonly name: string;
  readonly outer: Iteration | undefined;
  /** Undefined once the loop has ended. */
  current: Iteration | undefined;
}

export interface Iteration {
  readonly run: LoopRun;
  /** Of the loop's variable. */
  value: number;
}

export interface Touch {
  /** A `peek` is a read that updates do not disturb, such as their own. */
  readonly kind: 'read' | 'write' | 'update' | 'peek';
  readonly statement: Statement & Access;
  readonly memory: Memory;
  readonly index: number;
  readonly iteration: Iteration;
}

/** Each cell of so many bytes has a place for each kind of access. */
interface Page {
  readonly cellBytes: number;
  readonly touches: (Touch | undefined)[];
}

const PAGE_BYTES = 256;
const PLACES = { read: 0, write: 1, update: 2, peek: 3 } as const;
const KINDS = 4;

function conflict(a: Touch['kind'], b: Touch['kind'], repeats: boolean): boolean {
  if (a === 'write' || b === 'write') return a !== b || !repeats;
  return a !== b && a !== 'peek' && b !== 'peek';
}

/** Whether an earlier iteration, or one around it, belongs to a loop that has since gone on to another. */
function isConcurrent(earlier: Iteration): boolean {
  let iteration: Iteration | undefined = earlier;
  while (iteration && !iteration.run.current) iteration = iteration.run.outer;
  return iteration !== undefined && iteration.run.current !== iteration;
}

/** Cells are as wide as the narrowest access to their page, since few buffers are viewed as two types. */
function withCells(cellBytes: number, coarser: Page | undefined): Page {
  const touches = Array<Touch | undefined>((KINDS * PAGE_BYTES) / cellBytes).fill(undefined);
  if (!coarser) return { cellBytes, touches };
  for (let at = 0; at < touches.length; at++) {
    const cell = Math.floor((Math.floor(at / KINDS) * cellBytes) / coarser.cellBytes);
    touches[at] = coarser.touches[KINDS * cell + (at % KINDS)];
  }
  return { cellBytes, touches };
}

export class History {
  /** Weak, so that an iteration's own arrays take their pages with them. */
  readonly #pages = new WeakMap<ArrayBufferLike, Map<number, Page>>();

  /** Notes an access, and gives an earlier one that it races with. `repeats` marks a write that changes nothing. */
  add(touch: Touch, repeats: boolean): Touch | undefined {
    const { kind, memory, index, statement } = touch;
    const size = ELEMENT_BYTES[statement.element];
    const start = memory.start + index * size;
    const own = PLACES[kind];
    for (let address = start; address < start + size;) {
      const { cellBytes, touches } = this.#pageAt(memory.buffer, address, start % size === 0 ? size : 1);
      const cell = (KINDS * (address % PAGE_BYTES)) / cellBytes;
      for (let place = 0; place < KINDS; place++) {
        const earlier = touches[cell + place];
        if (earlier && isConcurrent(earlier.iteration)) {
          if (conflict(earlier.kind, kind, repeats)) return earlier;
        } else if (place === own) touches[cell + own] = touch;
      }
      address += cellBytes;
    }
    return undefined;
  }

  #pageAt(buffer: ArrayBufferLike, address: number, cellBytes: number): Page {
    let pages = this.#pages.get(buffer);
    if (!pages) this.#pages.set(buffer, (pages = new Map()));
    const number = Math.floor(address / PAGE_BYTES);
    let page = pages.get(number);
    if (!page || page.cellBytes > cellBytes) pages.set(number, (page = withCells(cellBytes, page)));
    return page;
  }
}
