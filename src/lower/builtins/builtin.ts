import type { AnyFunction } from '../../source/reader.ts';
import type { Evaluator } from '../evaluator.ts';
import type { JsValue } from '../values.ts';

export type Call = (ev: Evaluator, args: readonly JsValue[], receiver: JsValue) => JsValue;

/** How the evaluator handles a function that it knows by identity. */
export interface Builtin {
  readonly call?: Call;
  /** Stands for a call that spreads an array of any length. */
  readonly ofArray?: AnyFunction;
  readonly construct?: (ev: Evaluator, args: readonly JsValue[]) => JsValue;
}

export type Entry = readonly [fn: unknown, builtin: Builtin];

/** Entries for the functions that `holder` has under the table's names. */
export function entriesFor(holder: object, table: Readonly<Record<string, Call>>): Entry[] {
  return Object.entries(table)
    .map(([name, call]): Entry => [(holder as Record<string, unknown>)[name], { call }])
    .filter(([fn]) => fn !== undefined);
}
