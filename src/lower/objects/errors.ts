// Most errors are only thrown, or caught for their class and a field. Such a one stays a `PendingError`, whose constructor
// runs where it is needed. One that is treated as an object in other ways is made at once, like any instance.
import type { Evaluator } from '../evaluator.ts';
import type { Place } from '../facts.ts';
import {
  type Definite,
  type Host,
  type Instance,
  type JsValue,
  mayBe,
  optionsOf,
  type PendingError,
} from '../values.ts';
import { constructWhole } from './classes.ts';
import { newRecord, placesOf } from './objects.ts';

export function newError(ev: Evaluator, Class: Host, args: readonly JsValue[]): JsValue {
  const extras = newRecord(ev);
  return extras.site.place.isInspected
    ? constructWhole(ev, Class, args)
    : { kind: 'error', class: Class, args, extras };
}

export function placesOfError({ extras }: PendingError): Place[] {
  return optionsOf(extras).flatMap((option) => placesOf(option as Instance));
}

/** Starts again with the error as an instance. */
export function requireInstance(ev: Evaluator, error: PendingError): never {
  for (const place of placesOfError(error)) place.isInspected = true;
  return ev.restart();
}

/** Its constructor has to see the arguments as they were. */
export function requireUnchangedArguments(ev: Evaluator, error: PendingError): void {
  const { extras, args } = error;
  const isChanged = (arg: Definite): boolean => 'lastWrite' in arg && 'born' in extras && arg.lastWrite > extras.born;
  if (args.some((arg) => mayBe(arg, isChanged))) requireInstance(ev, error);
}

export function isErrorInstance({ prototype }: Instance): boolean {
  if (prototype.kind === 'instance') return isErrorInstance(prototype);
  return (
    prototype.kind === 'host' &&
    (prototype.source.actual === Error.prototype || prototype.source.actual instanceof Error)
  );
}
