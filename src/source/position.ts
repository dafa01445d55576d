import type { FunctionCode } from './reader.ts';

/** A span of the user's code, with the chain of calls that led to it. */
export interface Position {
  readonly code: FunctionCode;
  readonly start: number;
  readonly end: number;
  /** The name of the function that holds the span; empty if it has none. */
  readonly functionName: string;
  readonly caller: Position | undefined;
}
