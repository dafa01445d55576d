// Which keys an object has.
import { isPrivate, type Key, KEYS, nameOfKey } from '../../heap/keys.ts';
import type { Value } from '../../ir/nodes.ts';
import { FALSE, TRUE } from '../../ir/values.ts';
import { lengthOf, readOptionalElement } from '../arrays/indexing.ts';
import { isPlainArray } from '../builtins/plain-arrays.ts';
import { mapOption, selectOption, whether } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { failWithTypeError, requireHere } from '../failures.ts';
import { isStoredArray } from '../heap/arrays.ts';
import { hasOwnField, ownField, storedKeyLists, storedKeys } from '../heap/records.ts';
import { nullish, truthy } from '../operators.ts';
import {
  type Definite,
  describe,
  isNullish,
  isNumber,
  isObject,
  isUndefined,
  type JsValue,
  mayBe,
  optionsOf,
  primitiveOf,
  scalar,
} from '../values.ts';
import { requireInstance } from './errors.ts';
import { asSubscript, staticsOf } from './members.ts';
import { prototypeOf } from './prototypes.ts';

export function staticKey(ev: Evaluator, key: JsValue): Key {
  if (isNumber(key)) ev.demandConstant(key.value);
  const known = primitiveOf(key);
  if (!known)
    return ev.refuseRolled(
      'The name of a property must be known at compile time.',
      'Use an array, or a `switch` over the names.',
    );
  return typeof known.value === 'symbol' ? known.value : String(known.value);
}

function refuseUncertain(ev: Evaluator, key: Key): never {
  return ev.refuse(
    `Whether this object has the field \`${nameOfKey(key)}\` is only known at run time.`,
    'Give the field a value where the object is made.',
  );
}

type Reach = 'own' | 'inherited';

function hasKey(ev: Evaluator, holder: Definite, key: Key, reach: Reach): boolean {
  if (holder.kind === 'known') return false;
  if (holder.kind === 'error') requireInstance(ev, holder);
  if (holder.kind === 'host') {
    const { reader } = ev.inputs;
    const has = reach === 'own' ? Object.hasOwn : Reflect.has;
    const isIn = (actual: object): boolean =>
      isPrivate(key) ? reader.readPrivate(actual, nameOfKey(key)) !== undefined : has(actual, key);
    return ev.inputs.question(`${reach === 'own' ? 'own' : 'has'} ${String(key)}`, [holder.source], isIn);
  }
  if (holder.kind === 'instance' && holder.uncertain.has(key)) refuseUncertain(ev, key);
  const own = holder.kind === 'closure' ? staticsOf(ev, holder) : holder;
  if (own.kind === 'instance' ? own.fields.has(key) : key === 'length' && isPlainArray(ev, own)) return true;
  return reach === 'inherited' && hasKey(ev, prototypeOf(ev, holder), key, reach);
}

/** `key in object`, or `Object.hasOwn`. */
export function hasProperty(ev: Evaluator, object: JsValue, key: JsValue, reach: Reach = 'inherited'): Value {
  if (mayBe(object, isNullish) || (object.kind === 'choice' && mayBe(object, ({ kind }) => kind === 'stored'))) {
    const test = (holder: Definite): JsValue =>
      isObject(holder)
        ? scalar(hasProperty(ev, holder, key, reach))
        : failWithTypeError(ev, `Cannot use 'in' on ${describe(holder)}`);
    return truthy(ev, mapOption(ev, object, test));
  }
  return selectOption(ev, object, (holder) => {
    if (!isObject(holder)) ev.refuse(`The right side of \`in\` is ${describe(holder)}, not an object.`);
    const subscript =
      (holder.kind === 'view' || holder.kind === 'list' || isStoredArray(holder)) && asSubscript(ev, key, 'array');
    if (subscript && object.kind !== 'choice')
      return whether(ev, readOptionalElement(ev, holder, subscript), (item) => !isUndefined(item));
    const name = staticKey(ev, key);
    if (hasKey(ev, holder, name, reach)) return TRUE;
    return holder.kind === 'stored' ? hasOwnField(ev, holder, name) : FALSE;
  });
}

/** What `for ... in` visits. */
export function enumerableKeys(ev: Evaluator, object: Definite): string[] {
  const own = ownKeys(ev, object);
  return isObject(object) ? [...new Set([...own, ...enumerableKeys(ev, prototypeOf(ev, object))])] : own;
}

/** Runs `use` on the value and its keys. Where only the run can tell which they are, it does so for each possibility. */
export function withOwnKeys(
  ev: Evaluator,
  object: JsValue,
  use: (object: JsValue, keys: string[]) => JsValue,
): JsValue {
  const lists = optionsOf(object).flatMap((option) =>
    option.kind === 'stored' ? storedKeyLists(ev, option) : JSON.stringify(ownKeys(ev, option)),
  );
  if (new Set(lists).size === 1) return use(object, JSON.parse(lists[0]));
  return mapOption(ev, object, (option) => {
    if (option.kind !== 'stored') return use(option, ownKeys(ev, option));
    return mapOption(ev, ownField(ev, option, KEYS).read(), (list) =>
      use(option, JSON.parse(primitiveOf(list)!.value as string)),
    );
  });
}

/** The enumerable own keys, in JavaScript's order. */
export function ownKeys(ev: Evaluator, object: JsValue): string[] {
  if (object.kind === 'host')
    return JSON.parse(
      ev.inputs.question('keys', [object.source], (actual: object) => JSON.stringify(Object.keys(actual))),
    );
  if (object.kind === 'error') requireInstance(ev, object);
  if (object.kind === 'stored') return storedKeys(ev, object);
  if (object.kind === 'instance') {
    for (const key of object.uncertain) refuseUncertain(ev, key);
    return Object.keys(Object.fromEntries(object.fields)).filter((key) => !object.hidden.has(key));
  }
  if (object.kind === 'choice') {
    // Whether a variable is still empty, the program has mostly tested before.
    const [first, ...others] = object.options
      .filter(({ value }) => !isNullish(value))
      .map(({ value }) => ownKeys(ev, value));
    const message = 'In a kernel, the keys of a value that is null or undefined cannot be listed. Test it first.';
    requireHere(ev, ev.b.op('not', nullish(ev, object)), {
      reason: 'other',
      description: 'keys of null',
      class: TypeError,
      message,
    });
    if (first && others.every((keys) => JSON.stringify(keys) === JSON.stringify(first))) return first;
  }
  if (object.kind === 'scalar' || (object.kind === 'known' && object.value == null)) return [];
  if (object.kind === 'range') ev.refuse('A range has no keys.', 'Loop over it with `of`, in place of `in`.');
  const count = object.kind === 'list' || object.kind === 'view' ? ev.demandConstant(lengthOf(ev, object)) : undefined;
  if (count === undefined)
    return ev.refuse(`The keys of ${describe(object)} are only known at run time.`, 'Use a counting loop.');
  return Array.from({ length: count }, (_, position) => String(position));
}
