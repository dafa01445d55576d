// Counts into bins of the work-group's own, and adds these to the array at the end. Atomics on a few
// elements, as in a histogram, would otherwise make all threads take turns. Integer sums come out the same.
// Those of floats are rounded otherwise than in any order of the updates, so they need `fastMath`.
import type { Builder } from '../../ir/builder.ts';
import type { Access, Atomic, Launch, Value } from '../../ir/nodes.ts';
import { type Element, ELEMENT_BYTES, type Float, isFloat } from '../../ir/types.ts';
import { constant, i32, int, isGlobal, scalarTypeOf } from '../../ir/values.ts';
import { accessesIn, flatten, operandsOf } from '../../ir/walk.ts';
import type { PassContext } from '../pass.ts';
import { strideThrough, type WorkGroup } from './work-group.ts';

/** So many of an array's first elements get a bin. Updates beyond go straight to the array. */
const BINS = 1024;
const MAX_ARRAYS = 4;

/** The arrays to which a launch does nothing but add 32-bit integers or these `floats`, with their elements. */
export function findTallies({ body, variant }: Launch, floats: readonly Element[] = []): Map<Value, Element> {
  // Without the guard, another array might be a view of the same memory.
  if (variant !== 'fast') return new Map();
  const used = new Set(flatten(body).flatMap(operandsOf));
  const accesses = accessesIn(body).filter(({ array }) => isGlobal(array));
  const tallies = new Map(accesses.map(({ array, element }) => [array, element]));
  for (const access of accesses) {
    const adds = access.kind === 'atomic' && access.operator === 'add' && !used.has(access);
    const { array, element } = access;
    if (!adds || element !== tallies.get(array) || !['i32', 'u32', ...floats].includes(element)) tallies.delete(array);
  }
  return new Map([...tallies].slice(0, MAX_ARRAYS));
}

/** Those for which a group has room, beside what other passes may want of its shared memory. */
export function groupTallies(launch: Launch, { target, fastMath }: PassContext): Map<Value, Element> {
  const floats = (['f32', 'f64'] as const).filter((type) => fastMath && target.hasAtomic('add', type, 'shared'));
  let room = target.sharedMemory / 3;
  return new Map(
    [...findTallies(launch, floats)].filter(([, element]) => (room -= BINS * ELEMENT_BYTES[element]) >= 0),
  );
}

const binOf = (element: Element): 'u32' | Float => (isFloat(element) ? element : 'u32');

export class Bins {
  readonly #bins = new Map<Value, Value>();

  /** Sets the bins aside and empties them. */
  constructor(
    readonly b: Builder,
    readonly tallies: ReadonlyMap<Value, Element>,
    readonly group: WorkGroup,
  ) {
    for (const [array, element] of tallies) {
      const space = group.maxSize === 1 ? 'private' : 'shared';
      const bins = { element: binOf(element), length: int(BINS), contents: 'undefined', name: 'bins' } as const;
      this.#bins.set(array, b.allocate({ space, ...bins }));
    }
    this.#forEachBin((bin, _, element) => b.store(bin, constant(binOf(element), 0)));
  }

  has({ array }: Atomic): boolean {
    return this.#bins.has(array);
  }

  add(access: Access, amount: Value): void {
    const { b } = this;
    const element = binOf(access.element);
    const bin: Access = { array: this.#bins.get(access.array)!, element, index: access.index };
    const addToBin = (): void => {
      if (this.group.maxSize === 1) b.store(bin, b.op('add', b.load(bin), b.convert(element, amount)));
      else b.atomic('add', bin, b.convert(element, amount));
    };
    b.if(b.op('lt', access.index, constant(scalarTypeOf(access.index), BINS)), addToBin, () =>
      b.atomic('add', access, amount),
    );
  }

  flush(): void {
    const { b } = this;
    this.#forEachBin((bin, array, element) => {
      const count = b.load(bin);
      // The bins past the array's end are among the empty ones.
      b.if(b.op('ne', count, constant(binOf(element), 0)), () =>
        b.atomic('add', { array, element, index: bin.index }, b.convert(element as 'i32', count)),
      );
    });
  }

  #forEachBin(visit: (bin: Access, array: Value, element: Element) => void): void {
    const { b, tallies, group } = this;
    const visitAll = (): void =>
      strideThrough(b, group.thread, group.size, i32(BINS), (index) => {
        for (const [array, element] of tallies)
          visit({ array: this.#bins.get(array)!, element: binOf(element), index }, array, element);
      });
    if (tallies.size > 0) b.phase(visitAll);
  }
}
