// What the passes on a lowered program get from the compiler around them.
import type { Program, Value } from '../../ir/nodes.ts';
import type { Rewriter } from '../../ir/rewriter.ts';

/** Where an array lies, in bytes from the start of another. */
export interface Overlap {
  readonly array: Value;
  readonly start: number;
  readonly end: number;
}

export interface Holder {
  /** Whether an installed package keeps it at the top of a module, where the user cannot see how it is shared. */
  readonly isInPackage: boolean;
}

/** What the host knows about a program's arrays. An answer that could change between calls becomes a guard. */
export interface HostArrays {
  /** Whether the kernel captures the array or, if it is a column, any object in it. */
  isCaptured(array: Value): boolean;
  /** Whether each element is a field of another object. */
  isColumn(array: Value): boolean;
  /** Whether it is an array from outside, or the part of a heap in which such arrays lie. */
  holdsElements(array: Value): boolean;
  /** The captured array or object that an element belongs to. */
  holderOf(array: Value, index: number): Holder | undefined;
  /** As the user would write it. */
  nameOf(array: Value, index: number): string;
  /** Undefined if the array has more than `most`. */
  bytesOf(array: Value, most: number): number | undefined;
  /** Those of the others that share bytes with it. */
  overlapsOf(array: Value, others: readonly Value[]): Overlap[];
}

/** A lowered program, with the variables of the user's parallel loops by the index that counts their rounds. */
export interface NamedLoops {
  readonly program: Program;
  readonly loopVariables: Map<Value, { readonly name: string; readonly index: Value }>;
}

export function rewritten({ program, loopVariables }: NamedLoops, rewriter: Rewriter): NamedLoops {
  return {
    program: rewriter.program(program),
    loopVariables: new Map(
      [...loopVariables].map(([counter, { name, index }]) => [
        rewriter.value(counter),
        { name, index: rewriter.value(index) },
      ]),
    ),
  };
}
