import type { AnyFunction } from '../../source/reader.ts';
import { arrayOf } from '../arrays/allocation.ts';
import type { Evaluator } from '../evaluator.ts';
import { throwValue } from '../failures.ts';
import { newExpression } from '../objects/classes.ts';
import { type JsValue, literal, type Primitive, primitiveOf, UNDEFINED } from '../values.ts';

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

/** A function without effects, which is run now if all its operands are known. Otherwise `later` stands in. */
export function onConstants(fn: AnyFunction, later: Call): Call {
  return (ev, args, receiver) => {
    const known = [receiver.kind === 'host' ? UNDEFINED : receiver, ...args].map(primitiveOf);
    if (!known.every((each) => each !== undefined)) return later(ev, args, receiver);
    const [self, ...rest] = known.map(({ value }) => value);
    let result: Primitive | Primitive[];
    try {
      result = Reflect.apply(fn, self, rest);
    } catch (error) {
      const { constructor, message } = error as Error;
      return throwValue(ev, newExpression(ev, ev.inputs.fixed(constructor), [literal(message)]));
    }
    return Array.isArray(result) ? arrayOf(ev, 'Array', result.map(literal)) : literal(result);
  };
}
