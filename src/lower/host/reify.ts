// Turns a value that leaves the kernel, by `return`, `throw` or the console, into IR operands and a recipe
// by which the host builds the real thing from them.
import { readFrom } from '../../heap/conclude.ts';
import type { Image } from '../../heap/image.ts';
import { isPrivate, TABLE } from '../../heap/keys.ts';
import type { Restorer } from '../../heap/restore.ts';
import type { Pool, Schema } from '../../heap/schema.ts';
import type { Value } from '../../ir/nodes.ts';
import {
  applied,
  type ErrorClass,
  type Field,
  known,
  type Maker,
  makerOf,
  operand,
  type Recipe,
} from '../../ir/recipes.ts';
import { isGlobal } from '../../ir/values.ts';
import { elementsOf, unusualModel } from '../arrays/views.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Place } from '../facts.ts';
import { copyToHeap } from '../heap/arrays.ts';
import { demandRow, promote } from '../heap/escapes.ts';
import { isErrorInstance, placesOfError, requireInstance, requireUnchangedArguments } from '../objects/errors.ts';
import { prototypeOf } from '../objects/prototypes.ts';
import {
  describe,
  HOLE,
  type Instance,
  type JsValue,
  type List,
  mayBe,
  type PendingError,
  scalar,
  type Stored,
  type View,
} from '../values.ts';
import { Cell } from '../variables/cells.ts';

interface Reified {
  readonly operands: readonly Value[];
  readonly build: Maker;
}

type Read = (restorer: Restorer, ...numbers: number[]) => unknown;

// These stand apart from `reify`, whose closures would keep the whole lowering alive.
const readerFor =
  (read: Read) =>
  (image: unknown, args: readonly number[]): unknown =>
    readFrom(image as Image, (restorer) => read(restorer, ...args));
const objectReader =
  (pool: Pool): Read =>
  (restorer, row) =>
    restorer.object(pool, row);
const readString: Read = (restorer, start, length) => restorer.string(start, length);

export function reify(ev: Evaluator, root: JsValue, how: 'returned' | 'thrown' | 'printed'): Reified {
  const operands: Value[] = [];
  const recipes = new Map<JsValue, Recipe>();
  const copies: (Instance | List)[] = [];
  const errorPlaces: Place[] = [];

  let needsHeap = false;

  function fromHeap(schema: Schema, numbers: readonly Value[], read: Read, isError: boolean = false): Recipe {
    needsHeap = true;
    if (how === 'thrown') schema.isReported = true;
    const args = numbers.map((number) => recipeFor(scalar(number)));
    return { kind: 'stored', slot: ev.inputs.heaps.of(schema).slot, args, isError, read: readerFor(read) };
  }

  function rowRecipe({ pool, row }: Pick<Stored, 'pool' | 'row'>): Recipe {
    return fromHeap(
      pool.schema,
      [row],
      objectReader(pool),
      pool.prototype === Error.prototype || pool.prototype instanceof Error,
    );
  }

  function operandFor(value: Value): Recipe {
    return operand(operands.push(value) - 1);
  }

  function refuse(value: JsValue): never {
    return ev.refuse(
      `This is ${describe(value)} that cannot be ${how} from a kernel.`,
      'Use numbers, booleans, strings, arrays and objects of these.',
    );
  }

  function recipeFor(value: JsValue): Recipe {
    switch (value.kind) {
      case 'known':
        return known(value.value);
      case 'scalar':
        return value.value.kind === 'constant' ? known(value.value.value) : operandFor(value.value);
      case 'text':
        return applied(value.render, ...value.parts.map(recipeFor));
      case 'chars':
        return fromHeap(value.schema, [value.start, value.length], readString);
      case 'stored':
        return rowRecipe(value);
      case 'choice':
        return {
          kind: 'choice',
          tag: operandFor(value.tag),
          options: new Map(value.options.map((option) => [option.tag, recipeFor(option.value)])),
        };
      case 'host': {
        // An error may surface after its call has returned, when the inputs are gone.
        const slot = how !== 'thrown' ? ev.inputs.slotOf(value.source) : undefined;
        return slot === undefined ? known(ev.inputs.pin(value.source)) : { kind: 'input', slot };
      }
      case 'error':
        requireUnchangedArguments(ev, value);
        noteError(value);
        return {
          kind: 'error',
          class: ev.inputs.pin(value.class.source) as ErrorClass,
          args: value.args.map(recipeFor),
          extras: recipeFor(value.extras),
        };
      case 'view':
        if (how !== 'returned') return rowRecipe(copyToHeap(ev, value));
        // The row of a table would come back as a copy.
        for (const source of value.storage.sources ?? [value.storage.source])
          if (source?.table) promote(ev, source.table);
        if (value.stored) return rowRecipe(value.stored);
        return isGlobal(value.storage.array) && !value.storage.isHeap ? viewRecipe(value) : refuse(value);
      case 'list':
      case 'instance':
        return recipes.get(value) ?? objectRecipe(value);
      default:
        return refuse(value);
    }
  }

  function viewRecipe(view: View): Recipe {
    const { type, storage } = view;
    const subclass = unusualModel(ev, view) && recipeFor(prototypeOf(ev, view));
    const [array, offset, length] = [storage.array, view.offset, view.length].map(operandFor);
    const plain = storage.plain && {
      elements: elementsOf(storage.plain) ?? 'int',
      blank: storage.plain.some((facts) => facts.blank),
    };
    return { kind: 'view', type, array, offset, length, plain, subclass };
  }

  function objectRecipe(object: Instance | List): Recipe {
    noteCopy(object);
    if (object.kind === 'instance' && object.prototype.kind === 'instance')
      ev.refuse(
        `An instance of a class that the kernel declares cannot be ${how}.`,
        'Declare the class outside the kernel.',
      );
    if (object.kind === 'instance' && isErrorInstance(object)) demandRow(ev, object);
    const fields: Field[] = [];
    const uncertain = new Set<PropertyKey>(object.kind === 'instance' ? object.uncertain : []);
    const recipe: Recipe =
      object.kind === 'instance'
        ? { kind: 'object', prototype: recipeFor(object.prototype), fields }
        : { kind: 'list', type: object.type, length: object.cells.length, fields };
    recipes.set(object, recipe);
    for (const [key, field] of object.kind === 'list' ? object.cells.entries() : object.fields) {
      // Only the heap rebuilds private fields and collections, as it does errors.
      if (key === TABLE || isPrivate(key)) demandRow(ev, object);
      if (!(field instanceof Cell))
        ev.refuse(`An object with accessors of its own cannot be ${how} from a kernel.`, 'Use a class.');
      const value = field.read();
      const isOptional = uncertain.has(key) || mayBe(value, (option) => option === HOLE);
      fields.push({ key, recipe: recipeFor(value), isOptional });
    }
    return recipe;
  }

  /** Two copies of one object would come back as two objects. */
  function noteCopy(object: Instance | List): void {
    const related = (other: Instance | List): boolean =>
      [...other.origins].some((origin) => object.origins.has(origin));
    if (copies.some((other) => (other.copied || object.copied) && related(other))) ev.copies.suspect(object.origins);
    copies.push(object);
  }

  /** So would an error whose constructor has yet to run. */
  function noteError(error: PendingError): void {
    const places = placesOfError(error);
    if (how === 'returned' && places.some((place) => errorPlaces.includes(place))) requireInstance(ev, error);
    errorPlaces.push(...places);
  }

  const recipe = recipeFor(root);
  return { operands, build: makerOf(needsHeap && how === 'thrown' ? { kind: 'postponed', recipe } : recipe) };
}
