export type NumericArray = Float32Array | Float64Array | Int32Array | Uint8Array;

/** Native peers take a whole number as `int`, any other as `float`, and an array as a pointer. */
export type Argument = NumericArray | number;

/** One output, and an independent way to compute any one of its elements in double precision. */
export interface Expectation {
  readonly output: NumericArray | 'returned';
  readonly at: (index: number) => number;
}

export interface Instance<Args extends Argument[]> {
  readonly args: [...Args];
  readonly expect: readonly Expectation[];
  /** Where arithmetic may be the limit: the float operators and `Math` calls that the loop spells out. */
  readonly flops?: number;
  /** The least memory traffic, where that is not each array once. */
  readonly bytes?: number;
}

export interface Workload<Args extends Argument[] = Argument[]> {
  readonly name: string;
  /** The natural loop. Native peers export a function of the same name and signature. */
  loop(this: void, ...args: Args): number | void;
  /** The workload whose peers it is held against, if it only spells that one differently. */
  readonly sameAs?: Workload;
  /** The functions that `loop` calls. */
  readonly helpers?: Readonly<Record<string, unknown>>;
  readonly size: { readonly gpu: number; readonly cpu: number };
  /** The power of the size with which the work grows. Default 1. */
  readonly order?: number;
  describe(size: number): string;
  setUp(size: number): Instance<Args>;
  /** The error allowed, relative to an element's magnitude plus that of a typical one. */
  readonly tolerance: number;
  /** The share of elements that may miss the tolerance, where rounding is amplified without bound. */
  readonly outliers?: number;
  /** Whether a call builds on the previous one's output, so that only the first can be checked. */
  readonly accumulates?: boolean;
  /** Whether `loop` returns a number. */
  readonly returns?: boolean;
}

/** Checks `setUp` against the signature of `loop`, which the harness then has no need of. */
export function workload<Args extends Argument[]>(definition: Workload<Args>): Workload {
  return definition;
}

export function powerOfTwo(size: number): string {
  return `2^${Math.log2(size)}`;
}

export function square(side: number): string {
  return `${side}²`;
}

export function cube(side: number): string {
  return `${side}³`;
}

export function sumOver(count: number, term: (index: number) => number): number {
  let total = 0;
  for (let index = 0; index < count; index++) total += term(index);
  return total;
}

/** Turns a function of row and column into one of the flat index. */
export function byCell(width: number, at: (row: number, column: number) => number): (index: number) => number {
  return (index) => at(Math.floor(index / width), index % width);
}
