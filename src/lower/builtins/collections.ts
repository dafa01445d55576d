// Map and Set. The methods are in `collection-prelude.ts`.
import { identityOf } from '../../heap/access.ts';
import { IDENTITY, TABLE } from '../../heap/keys.ts';
import { isConstant } from '../../ir/values.ts';
import type { AnyFunction } from '../../source/reader.ts';
import { arrayOf } from '../arrays/allocation.ts';
import { callPrelude } from '../calls.ts';
import { mapOption } from '../control.ts';
import type { Evaluator } from '../evaluator.ts';
import { failWithTypeError } from '../failures.ts';
import { isShared } from '../heap/arrays.ts';
import { demandRow, promote } from '../heap/escapes.ts';
import { ownField } from '../heap/records.ts';
import { toNumber } from '../numbers.ts';
import { getMember } from '../objects/members.ts';
import { newInstance, settled } from '../objects/objects.ts';
import { instanceOf } from '../objects/prototypes.ts';
import { truthy } from '../operators.ts';
import type { Sequence } from '../syntax/iteration.ts';
import {
  type ArrayIterator,
  type Definite,
  describe,
  isNullish,
  type JsValue,
  literal,
  scalar,
  UNDEFINED,
} from '../values.ts';
import { type Builtin, type Call, entriesFor, type Entry } from './builtin.ts';
import * as prelude from './collection-prelude.ts';
import * as intrinsics from './intrinsics.ts';
import { iteratorMethods } from './iterators.ts';

/** Which of the two it is, if either. */
export function collectionClassOf(ev: Evaluator, value: JsValue): MapConstructor | SetConstructor | undefined {
  if (value.kind !== 'host' && value.kind !== 'stored' && value.kind !== 'instance') return undefined;
  return [Map, Set].find((Class) => isConstant(instanceOf(ev, value, ev.inputs.fixed(Class)), true));
}

function tableOf(ev: Evaluator, collection: Definite): JsValue {
  if (!collectionClassOf(ev, collection))
    failWithTypeError(ev, `A method of Map or Set is called on ${describe(collection)}`);
  if (collection.kind === 'host') promote(ev, collection.source);
  return collection.kind === 'stored'
    ? ownField(ev, collection, TABLE).read()
    : getMember(ev, collection, literal(TABLE));
}

function changedTableOf(ev: Evaluator, collection: Definite): JsValue {
  const table = tableOf(ev, collection);
  const isRaced =
    collection.kind === 'stored'
      ? isShared(ev, collection)
      : 'region' in collection && ev.region.inParallelBeyond(collection.region);
  if (isRaced) {
    ev.refuse(
      'The iterations of a parallel loop cannot change a Map or Set that they share.',
      'Give each iteration its own, or count in a typed array: counts[key]++.',
    );
  }
  if (collection.kind === 'stored') collection.pool.schema.note(collection.pool, 'isResized');
  return table;
}

export function entriesOf(ev: Evaluator, collection: Definite, yields?: ArrayIterator['yields']): Sequence {
  const isMap = collectionClassOf(ev, collection) === Map;
  const table = tableOf(ev, collection);
  const [keys, values] = ['keys', isMap ? 'values' : 'keys'].map(
    (name) => (): JsValue => getMember(ev, table, literal(name)),
  );
  const wanted = yields ?? (isMap ? 'entries' : 'values');
  return {
    length: () => toNumber(ev, getMember(ev, keys(), literal('length'))),
    has: (position) => truthy(ev, callPrelude(ev, prelude.isLive, UNDEFINED, [collection, scalar(position)])),
    item(position) {
      const from = (list: () => JsValue): JsValue => getMember(ev, list(), scalar(position));
      return wanted === 'entries'
        ? arrayOf(ev, 'Array', [from(keys), from(values)])
        : from(wanted === 'keys' ? keys : values);
    },
    unroll: false,
  };
}

function constructorOf(Class: MapConstructor | SetConstructor, fill: AnyFunction): Builtin {
  return {
    construct(ev, [items = UNDEFINED]) {
      const table = callPrelude(ev, prelude.emptyTable, UNDEFINED, []);
      const collection = settled(ev, newInstance(ev, ev.inputs.fixed(Class.prototype), [[TABLE, table]]));
      mapOption(ev, items, (option) =>
        isNullish(option) ? UNDEFINED : callPrelude(ev, fill, UNDEFINED, [collection, option]),
      );
      return collection;
    },
  };
}

const inlined =
  (fn: AnyFunction): Call =>
  (ev, args, receiver) =>
    callPrelude(ev, fn, receiver, args);

function methodsOf(prototype: object, methods: Readonly<Record<string, AnyFunction>>): Entry[] {
  const calls = Object.fromEntries(Object.entries(methods).map(([name, fn]) => [name, inlined(fn)]));
  return [
    ...entriesFor(prototype, { ...iteratorMethods(), ...calls }),
    [Object.getOwnPropertyDescriptor(prototype, 'size')!.get, { call: inlined(prelude.size.get) }],
  ];
}

const hashOfObject: Call = (ev, [key]) =>
  mapOption(ev, key, (object) => {
    if (object.kind === 'known' || object.kind === 'scalar' || object.kind === 'chars') return literal(0);
    return ownField(ev, { kind: 'stored', ...demandRow(ev, object) }, IDENTITY).read();
  });

export function collectionBuiltins(): Entry[] {
  return [
    [Map, constructorOf(Map, prelude.fillMap)],
    [Set, constructorOf(Set, prelude.fillSet)],
    ...methodsOf(Map.prototype, prelude.mapMethods),
    ...methodsOf(Set.prototype, prelude.setMethods),
    [identityOf, { call: hashOfObject }],
    ...entriesFor(intrinsics, {
      tableOf: (ev, [collection]) => mapOption(ev, collection, (option) => tableOf(ev, option)),
      changedTableOf: (ev, [collection]) => mapOption(ev, collection, (option) => changedTableOf(ev, option)),
    }),
  ];
}
