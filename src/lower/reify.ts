// Turns a value that leaves the kernel, by `return` or `throw`, into IR operands and a recipe
// by which the host builds the real thing from them.
import type { Value } from '../ir/nodes.ts';
import {
  applied,
  type ErrorClass,
  type Field,
  known,
  type Maker,
  makerOf,
  operand,
  type Recipe,
} from '../ir/recipes.ts';
import { isGlobal } from '../ir/values.ts';
import { Cell } from './cells.ts';
import type { Evaluator } from './evaluator.ts';
import { mayBe } from './operators.ts';
import { prototypeOf } from './prototypes.ts';
import { describe, HOLE, type Instance, type JsValue, type List, type View } from './values.ts';
import { elementsOf, unusualModel } from './views.ts';

export interface Reified {
  readonly operands: readonly Value[];
  readonly build: Maker;
}

export function reify(ev: Evaluator, root: JsValue, how: 'returned' | 'thrown'): Reified {
  const operands: Value[] = [];
  const recipes = new Map<JsValue, Recipe>();
  const copies: (Instance | List)[] = [];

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
      case 'choice':
        return {
          kind: 'choice',
          tag: operandFor(value.tag),
          options: new Map(value.options.map((option) => [option.tag, recipeFor(option.value)])),
        };
      case 'host': {
        // An error may surface after its call has returned, when the inputs are gone.
        const slot = how === 'returned' ? ev.inputs.slotOf(value.source) : undefined;
        return slot === undefined ? known(ev.inputs.pin(value.source)) : { kind: 'input', slot };
      }
      case 'error':
        return {
          kind: 'error',
          class: ev.inputs.pin(value.class.source) as ErrorClass,
          args: value.args.map(recipeFor),
          extras: recipeFor(value.extras),
        };
      case 'view':
        return how === 'returned' && isGlobal(value.storage.array) ? viewRecipe(value) : refuse(value);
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
    if (object.kind === 'instance' && object.prototype.kind === 'instance') refuse(object);
    const fields: Field[] = [];
    const uncertain = new Set<PropertyKey>(object.kind === 'instance' ? object.uncertain : []);
    const recipe: Recipe =
      object.kind === 'instance'
        ? { kind: 'object', prototype: recipeFor(object.prototype), fields }
        : { kind: 'list', type: object.type, length: object.cells.length, fields };
    recipes.set(object, recipe);
    for (const [key, field] of object.kind === 'list' ? object.cells.entries() : object.fields) {
      if (!(field instanceof Cell) || String(key).startsWith('#')) {
        ev.refuse(
          `An object with private fields or accessors of its own cannot be ${how} from a kernel.`,
          'Return its values in a plain object.',
        );
      }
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

  return { operands, build: makerOf(recipeFor(root)) };
}
