import type { PlainElements } from '../../language/plain-arrays.ts';
import type { FunctionFacts } from '../../source/reader.ts';
import type { JsValue } from '../values.ts';

export interface Traits {
  /** Its scalars become constants. */
  readonly baked?: boolean;
  /** It is reached from a constant at the top of a file, so a short array in it has a settled length. */
  readonly settled?: boolean;
  /** It is one of several numbers that are not all whole, so its own wholeness is of no interest. */
  readonly real?: boolean;
  /** It is made anew for each call, in order to go to the heap. */
  readonly isPromoted?: boolean;
}

/** A host value, and the way to it. */
export class Source {
  value!: JsValue;
  /** What has been read from it. Properties are kept apart, since they may have any name. */
  readonly properties = new Map<unknown, Source>();
  readonly children = new Map<unknown, Source>();
  /** For a plain array: whether the kernel writes to it, and what it holds. */
  written = false;
  elements: PlainElements | undefined;
  holey = false;
  blank = false;
  facts: FunctionFacts | undefined;
  /** The object in which it was first found. */
  holder: Source | undefined;
  /** For the elements of a table, laid end to end. */
  table: Source | undefined;

  constructor(
    public actual: unknown,
    readonly name: string,
    /** Undefined for the language's and Derecho's own values, which never change and need no guard. */
    readonly step: number | undefined,
    readonly traits: Traits,
  ) {}
}
