// Chooses the unit, usually a 32-bit word, through which an array is reached where the target cannot take its
// accesses as they are.
import type { Builder } from '../../ir/builder.ts';
import type { Access, Allocate, Body, Statement, Value } from '../../ir/nodes.ts';
import { type Element, ELEMENT_ARRAYS, ELEMENT_BYTES, isWide, type Literal } from '../../ir/types.ts';
import { int, isGlobal, numberOf, spaceOf } from '../../ir/values.ts';
import { accessesIn } from '../../ir/walk.ts';
import type { Target } from '../target.ts';

type Use = Statement & Access;

export interface Units {
  /** For each array that has one. */
  readonly unitOf: ReadonlyMap<Value, Element>;
  /** The accesses that have to go through it. */
  readonly rerouted: ReadonlySet<Statement>;
}

const bytesOf = ({ element }: Access): number => ELEMENT_BYTES[element];

function lacks(target: Target, use: Use): boolean {
  const space = spaceOf(use.array);
  if (bytesOf(use) >= 4) return false;
  if (!target.hasAccess(use.element, space)) return true;
  return use.kind === 'atomic' && !target.hasAtomic(use.operator, use.element, space);
}

/** An atomic cannot be split, and is quickest on its own element. */
function commonUnit(uses: readonly Use[]): Element {
  const atomics = uses.filter(({ kind }) => kind === 'atomic');
  const [first] = atomics;
  const agrees = (use: Use): boolean =>
    use.kind === 'atomic' ? use.element === first.element : bytesOf(use) === bytesOf(first);
  if (first && bytesOf(first) >= 4 && uses.every(agrees)) return first.element;
  return uses.every((use) => bytesOf(use) === 8) || atomics.some((use) => bytesOf(use) === 8) ? 'u64' : 'u32';
}

export function chooseUnits(body: Body, target: Target): Units {
  const unitOf = new Map<Value, Element>();
  const rerouted = new Set<Statement>();
  const accesses = accessesIn(body);
  for (const array of new Set(accesses.map((access) => access.array))) {
    const uses = accesses.filter((access) => access.array === array);
    const lacking = uses.filter((use) => lacks(target, use));
    if (target.typedArrays && array.kind === 'allocate' && !isGlobal(array)) {
      if (lacking.length === 0 && uses.every(({ element }) => element === array.element)) continue;
      unitOf.set(array, commonUnit(uses));
      for (const use of uses) rerouted.add(use);
    } else if (lacking.length > 0) {
      unitOf.set(array, isGlobal(array) ? 'word' : 'u32');
      // Loads follow the atomics that they prepare, so that a back end can tell that the two may meet.
      const loads = uses.filter((use) => use.kind === 'load' && lacking.some(({ element }) => element === use.element));
      for (const use of [...lacking, ...loads]) rerouted.add(use);
    }
  }
  return { unitOf, rerouted };
}

function repack(contents: readonly Literal[], from: Element, to: Element): Literal[] {
  const buffer = new ArrayBuffer(unitsFor(contents.length, from, to) * ELEMENT_BYTES[to]);
  new ELEMENT_ARRAYS[from](buffer).set(contents.map((item) => (isWide(from) ? BigInt(item) : Number(item))) as never[]);
  return [...new ELEMENT_ARRAYS[to](buffer)];
}

function unitsFor(length: number, from: Element, to: Element): number {
  return Math.ceil((length * ELEMENT_BYTES[from]) / ELEMENT_BYTES[to]);
}

/** The same bytes as an array of `unit`. */
export function allocateAs(b: Builder, array: Allocate, unit: Element): Value {
  const { element, length, contents } = array;
  const known = numberOf(length);
  return b.allocate({
    ...array,
    element: unit,
    length:
      known === undefined
        ? b.op('divCeil', b.op('mul', length, int(ELEMENT_BYTES[element])), int(ELEMENT_BYTES[unit]))
        : int(unitsFor(known, element, unit)),
    contents: typeof contents === 'string' ? contents : repack(contents, element, unit),
  });
}
