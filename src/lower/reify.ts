// Turns a value that leaves the kernel, by `return` or `throw`, into IR operands and a recipe
// by which the host builds the real thing from them.
import type { Value } from '../ir/nodes.ts';
import { isGlobal } from '../ir/values.ts';
import {
  ResidentArray,
  TYPED_ARRAY_CLASSES,
  type TypedArray,
  type TypedArrayClass,
  unpackPlain,
} from '../language/arrays.ts';
import { Cell } from './cells.ts';
import type { Evaluator } from './evaluator.ts';
import { mayBe } from './operators.ts';
import { prototypeOf } from './prototypes.ts';
import { describe, HOLE, type Instance, type JsValue, type List, type View } from './values.ts';
import { elementsOf, unusualModel } from './views.ts';

interface Call {
  readonly operands: readonly unknown[];
  readonly inputs: readonly unknown[];
  /** What has been built so far, so that one object stays one. */
  built?: Map<unknown, unknown>;
}

type Recipe = (call: Call) => unknown;

export interface Reified {
  readonly operands: readonly Value[];
  build(operands: readonly unknown[], inputs: readonly unknown[]): unknown;
}

export function reify(ev: Evaluator, root: JsValue, how: 'returned' | 'thrown'): Reified {
  const operands: Value[] = [];
  const recipes = new Map<JsValue, Recipe>();
  const copies: (Instance | List)[] = [];

  function operand(value: Value): Recipe {
    const position = operands.push(value) - 1;
    return (call) => call.operands[position];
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
        return constantRecipe(value.value);
      case 'scalar':
        return value.value.kind === 'constant' ? constantRecipe(value.value.value) : operand(value.value);
      case 'text': {
        const { render } = value;
        const parts = value.parts.map(recipeFor);
        return (call) => render(parts.map((part) => part(call)));
      }
      case 'choice': {
        const tag = operand(value.tag);
        const options = new Map(value.options.map((option) => [option.tag, recipeFor(option.value)]));
        return (call) => options.get(tag(call) as number)!(call);
      }
      case 'host': {
        // An error may surface after its call has returned, when the inputs are gone.
        const slot = how === 'returned' ? ev.inputs.slotOf(value.source) : undefined;
        return slot === undefined ? constantRecipe(ev.inputs.pin(value.source)) : (call) => call.inputs[slot];
      }
      case 'error': {
        const ErrorClass = ev.inputs.pin(value.class.source) as new (...args: unknown[]) => Error;
        const args = value.args.map(recipeFor);
        const extras = recipeFor(value.extras);
        return (call) => Object.assign(new ErrorClass(...args.map((arg) => arg(call))), extras(call));
      }
      case 'view':
        return how === 'returned' && isGlobal(value.storage.array)
          ? viewRecipe(value, operand, subclassOf(value))
          : refuse(value);
      case 'list':
      case 'instance':
        return recipes.get(value) ?? objectRecipe(value);
      default:
        return refuse(value);
    }
  }

  function subclassOf(view: View): Recipe | undefined {
    return unusualModel(ev, view) && recipeFor(prototypeOf(ev, view));
  }

  function objectRecipe(object: Instance | List): Recipe {
    noteCopy(object);
    const identity = {};
    const fields: [key: PropertyKey, recipe: Recipe][] = [];
    const optional = new Set<PropertyKey>(object.kind === 'instance' ? object.uncertain : []);
    const create = emptyRecipe(object);
    const recipe: Recipe = (call) => {
      call.built ??= new Map();
      if (call.built.has(identity)) return call.built.get(identity);
      const made = create(call) as object;
      call.built.set(identity, made);
      for (const [key, field] of fields) {
        const value = field(call);
        if (value !== undefined || !optional.has(key))
          Object.defineProperty(made, key, { value, writable: true, enumerable: true, configurable: true });
      }
      return made;
    };
    recipes.set(object, recipe);
    for (const [key, field] of object.kind === 'list' ? object.cells.entries() : object.fields) {
      if (!(field instanceof Cell) || String(key).startsWith('#')) {
        ev.refuse(
          `An object with private fields or accessors of its own cannot be ${how} from a kernel.`,
          'Return its values in a plain object.',
        );
      }
      const value = field.read();
      if (mayBe(value, (option) => option === HOLE)) optional.add(key);
      fields.push([key, recipeFor(value)]);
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

  function emptyRecipe(object: Instance | List): Recipe {
    if (object.kind === 'instance') {
      if (object.prototype.kind === 'instance') refuse(object);
      const prototype = recipeFor(object.prototype);
      return (call) => Object.create(prototype(call) as object | null);
    }
    const {
      type,
      cells: { length },
    } = object;
    return () => (type === 'Array' ? Object.assign([], { length }) : new TYPED_ARRAY_CLASSES[type](length));
  }

  const recipe = recipeFor(root);
  if (operands.length === 0 && root.kind === 'known') return { operands, build: recipe as () => unknown };
  return { operands, build: (values, inputs) => recipe({ operands: values, inputs }) };
}

function constantRecipe(value: unknown): Recipe {
  return () => value;
}

/** The host hands over its own array for an input, and an ArrayBuffer for one that the kernel made. */
function viewRecipe(
  { type, storage, offset, length }: View,
  operand: (value: Value) => Recipe,
  subclass: Recipe | undefined,
): Recipe {
  const [held, start, count] = [storage.array, offset, length].map(operand);
  const blank = storage.plain?.some((facts) => facts.blank);
  const elements = storage.plain && (elementsOf(storage.plain) ?? 'int');
  return (call) => {
    const whole = held(call) as ArrayBuffer | TypedArray | ResidentArray | unknown[];
    const [first, size] = [start(call) as number, count(call) as number];
    if (Array.isArray(whole)) return size === whole.length ? whole : whole.slice(first, first + size);
    if (
      'length' in whole &&
      first === 0 &&
      size === whole.length &&
      (whole instanceof ResidentArray || whole[Symbol.toStringTag] === type)
    )
      return whole;
    if (whole instanceof ResidentArray) return whole.subarray(first, first + size);

    call.built ??= new Map();
    if (!call.built.has(whole)) call.built.set(whole, new Map());
    const views = call.built.get(whole) as Map<string, unknown>;
    const key = `${type} ${first} ${size}`;
    if (views.has(key)) return views.get(key);
    const Class: TypedArrayClass = TYPED_ARRAY_CLASSES[type === 'Array' ? 'Float64Array' : type];
    const [buffer, base] = 'buffer' in whole ? [whole.buffer, whole.byteOffset] : [whole, 0];
    const view = new Class(buffer, base + first * Class.BYTES_PER_ELEMENT, size);
    const made = elements
      ? unpackPlain(
          view as Float64Array,
          elements,
          blank ? Array.from({ length: size }) : Object.assign([], { length: size }),
        )
      : view;
    if (subclass) Object.setPrototypeOf(made, subclass(call) as object);
    views.set(key, made);
    return made;
  };
}
