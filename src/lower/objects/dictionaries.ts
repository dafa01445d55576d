// Objects that are read by a key that only the run knows, such as enums and tables of names.
import type { Value } from '../../ir/nodes.ts';
import { FALSE, int } from '../../ir/values.ts';
import type { Reference } from '../arrays/indexing.ts';
import { call } from '../calls.ts';
import { chooseAmong } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { requireHere } from '../failures.ts';
import { CHOICE_LENGTH } from '../limits.ts';
import { strictlyEqual } from '../operators.ts';
import { type Definite, describe, isNumber, type JsValue, literal, UNDEFINED } from '../values.ts';
import { ownKeys } from './keys.ts';
import { asIndexable, getProperty, member } from './members.ts';
import { prototypeOf } from './prototypes.ts';

const isRecord = ({ kind }: Definite): boolean => kind === 'host' || kind === 'instance' || kind === 'stored';
const isNumeric = (name: string): boolean => String(Number(name)) === name;
const byName = (object: object): Map<string, unknown> => new Map(Object.entries(object));
const byNumber = (object: object): Map<number, unknown> =>
  new Map(Object.entries(object).flatMap(([name, value]) => (isNumeric(name) ? [[Number(name), value]] : [])));
const isEmptyRecord = (object: object): boolean =>
  [null, Object.prototype].includes(Object.getPrototypeOf(object)) && Reflect.ownKeys(object).length === 0;
const hasManyKeys = (object: object): boolean => Object.keys(object).length > CHOICE_LENGTH;

function refuseIndex(ev: Evaluator, object: Definite): never {
  return ev.refuseRolled(
    `Only an array can be indexed at run time, and ${object.kind === 'host' ? `\`${object.source.name}\`` : 'this'} is ${describe(object)}.`,
    'Use a typed array, an array or a Map.',
  );
}

/** The keys that it may be, and its position among them, which is their number if it is none. */
function locate(ev: Evaluator, object: Definite, key: Definite): [names: string[], position: Value] {
  const names = isRecord(object) ? ownKeys(ev, object).filter((name) => !isNumber(key) || isNumeric(name)) : [];
  if (names.length === 0 || names.length > CHOICE_LENGTH) return refuseIndex(ev, object);
  const position = names.reduce<Value>(
    (otherwise, name, at) =>
      ev.b.select(strictlyEqual(ev, key, literal(isNumber(key) ? Number(name) : name)), int(at), otherwise),
    int(names.length),
  );
  return [names, position];
}

function read(ev: Evaluator, object: Definite, key: Definite): JsValue {
  const { inputs } = ev;
  if (object.kind === 'host' && inputs.question('many keys', [object.source], hasManyKeys)) {
    const asMap = isNumber(key) ? byNumber : byName;
    const map = inputs.computed(asMap, [object.source], asMap, { isPromoted: true }).value;
    return call(ev, inputs.fixed(Map.prototype.get), map, [key]);
  }
  const isEmpty = object.kind === 'host' && isNumber(key) && inputs.question('empty', [object.source], isEmptyRecord);
  if (isEmpty) return UNDEFINED;
  const [names, position] = locate(ev, object, key);
  return chooseAmong(ev, position, [...names.keys(), names.length], (at) =>
    at < names.length ? getProperty(ev, object, names[at]) : missing(ev, object, key),
  );
}

const namesAsText = (object: object): string => JSON.stringify(Object.getOwnPropertyNames(object));

/** The names of what an object inherits, short of `Object.prototype`. */
function inheritedNames(ev: Evaluator, object: Definite): string[] {
  const link = prototypeOf(ev, object);
  if (link.kind === 'instance')
    return [...link.fields.keys()].filter((key) => typeof key === 'string').concat(inheritedNames(ev, link));
  if (link.kind !== 'host' || link.source.actual === Object.prototype) return [];
  return [...JSON.parse(ev.inputs.question('names', [link.source], namesAsText)), ...inheritedNames(ev, link)];
}

/** For a key that names none of the object's own properties. */
function missing(ev: Evaluator, object: Definite, key: Definite): JsValue {
  for (const name of isNumber(key) ? [] : new Set(inheritedNames(ev, object)))
    requireHere(ev, ev.b.op('not', strictlyEqual(ev, key, literal(name))), {
      reason: 'other',
      description: 'inherited property',
      class: TypeError,
      message: `In a kernel, a key that only the run knows cannot find the inherited \`${name}\`. Use a \`switch\`.`,
    });
  return UNDEFINED;
}

function requireOwn(ev: Evaluator, isOwn: Value): void {
  const message = 'A kernel cannot add a property whose name only the run knows. Use a Map.';
  requireHere(ev, isOwn, { reason: 'other', description: 'new property', class: TypeError, message });
}

/** For a run-time index into an object that has no elements, where a run may well have another key or object. */
export function strayElement(ev: Evaluator, object: Definite, key: JsValue): Reference | undefined {
  if (!isNumber(key) || key.value.kind === 'constant' || !isRecord(object) || asIndexable(ev, object)) return undefined;
  if (object.kind === 'host' && ev.inputs.question('many keys', [object.source], hasManyKeys)) return undefined;
  if ([...ownKeys(ev, object), ...inheritedNames(ev, object)].some(isNumeric)) return undefined;
  return { read: () => UNDEFINED, write: () => requireOwn(ev, FALSE) };
}

/** The key as a choice among the object's, for an assignment. */
export function knownKey(ev: Evaluator, object: Definite, key: Definite): JsValue {
  const [names, position] = locate(ev, object, key);
  requireOwn(ev, ev.b.op('lt', position, int(names.length)));
  return chooseAmong(ev, position, [...names.keys()], (at) => literal(names[at]));
}

/** The key is a number or a string. */
export function dictionaryEntry(ev: Evaluator, object: Definite, key: Definite): Reference {
  return {
    read: () => read(ev, object, key),
    write: (value) => member(ev, object, knownKey(ev, object, key)).write(value),
  };
}
