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
import { requireIdentity } from './objects.ts';
import { describe, type Instance, type JsValue, type List, type View } from './values.ts';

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
        return (call) => new ErrorClass(...args.map((arg) => arg(call)));
      }
      case 'view':
        return how === 'returned' && isGlobal(value.storage.array) ? viewRecipe(value, operand) : refuse(value);
      case 'list':
      case 'instance':
        return recipes.get(value) ?? objectRecipe(value);
      default:
        return refuse(value);
    }
  }

  function objectRecipe(object: Instance | List): Recipe {
    noteCopy(object);
    const identity = {};
    const fields: [key: PropertyKey, recipe: Recipe][] = [];
    const create = emptyRecipe(object);
    const recipe: Recipe = (call) => {
      call.built ??= new Map();
      if (call.built.has(identity)) return call.built.get(identity);
      const made = create(call) as object;
      call.built.set(identity, made);
      for (const [key, field] of fields)
        Object.defineProperty(made, key, { value: field(call), writable: true, enumerable: true, configurable: true });
      return made;
    };
    recipes.set(object, recipe);
    for (const [key, field] of object.kind === 'list' ? object.cells.entries() : object.fields) {
      if (!(field instanceof Cell) || String(key).startsWith('#')) refuse(object);
      fields.push([key, recipeFor(field.read())]);
    }
    return recipe;
  }

  /** Two copies of one object would come back as two objects. */
  function noteCopy(object: Instance | List): void {
    const related = (other: Instance | List): boolean =>
      [...other.origins].some((origin) => object.origins.has(origin));
    if (copies.some((other) => (other.copied || object.copied) && related(other))) requireIdentity(ev, object);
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
    return () => (type === 'Array' ? [] : new TYPED_ARRAY_CLASSES[type](length));
  }

  const recipe = recipeFor(root);
  if (operands.length === 0 && root.kind === 'known') return { operands, build: recipe as () => unknown };
  return { operands, build: (values, inputs) => recipe({ operands: values, inputs }) };
}

function constantRecipe(value: unknown): Recipe {
  return () => value;
}

/** The host hands over its own array for an input, and an ArrayBuffer for one that the kernel made. */
function viewRecipe({ type, storage, offset, length }: View, operand: (value: Value) => Recipe): Recipe {
  const [held, start, count] = [storage.array, offset, length].map(operand);
  const facts = storage.plain?.facts;
  return (call) => {
    const whole = held(call) as ArrayBuffer | TypedArray | ResidentArray | unknown[];
    const [first, size] = [start(call) as number, count(call) as number];
    if (Array.isArray(whole)) return whole;
    if (
      'length' in whole &&
      first === 0 &&
      size === whole.length &&
      (whole instanceof ResidentArray || whole[Symbol.toStringTag] === type)
    )
      return whole;
    if (whole instanceof ResidentArray) return whole.subarray(first, first + size);

    call.built ??= new Map();
    const earlier = call.built.get(whole) as [key: string, made: unknown] | undefined;
    const key = `${type} ${first} ${size}`;
    if (earlier?.[0] === key) return earlier[1];
    const Class: TypedArrayClass = TYPED_ARRAY_CLASSES[type === 'Array' ? 'Float64Array' : type];
    const [buffer, base] = 'buffer' in whole ? [whole.buffer, whole.byteOffset] : [whole, 0];
    const view = new Class(buffer, base + first * Class.BYTES_PER_ELEMENT, size);
    const made = facts
      ? unpackPlain(view as Float64Array, facts.elements ?? 'int', Object.assign([], { length: size }))
      : view;
    call.built.set(whole, [key, made]);
    return made;
  };
}
