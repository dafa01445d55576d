// A result or an error, as the format's expressions.
import { arrayKindOf } from '../api/kinds.ts';
import { CompileError } from '../errors.ts';
import type { Field, ObjectRecipe, Recipe, ViewRecipe } from '../ir/recipes.ts';
import type { TypedArrayName } from '../language/arrays.ts';
import { ERROR_CLASSES, type Json, keysOf } from './format.ts';
import { isPrimitive, writeLiteral } from './literals.ts';

/** What to write for the operand at a position. */
type Operands = (position: number) => Json;

function refuse(what: string): never {
  throw new CompileError(
    `It returns or throws ${what}, which a bundle cannot hold. Use numbers, booleans, strings, arrays, plain objects and the standard errors.`,
  );
}

const kindOf = (type: TypedArrayName | 'Array'): string => (type === 'Array' ? 'plain' : arrayKindOf(type));

/** Joins the texts that stand side by side. */
function concatenation(parts: readonly Json[]): Json {
  const joined: Json[] = [];
  for (const part of parts.flatMap((each) => (Array.isArray(each) && each[0] === 'concat' ? each.slice(1) : [each]))) {
    if (typeof part === 'string' && typeof joined.at(-1) === 'string') joined.push(`${joined.pop()}${part}`);
    else if (part !== '') joined.push(part);
  }
  return joined.length === 1 && typeof joined[0] === 'string' ? joined[0] : ['concat', ...joined];
}

class RecipeWriter {
  readonly #objects: ObjectRecipe[] = [];

  write(recipe: Recipe, operands: Operands): Json {
    const inner = (part: Recipe): Json => this.write(part, operands);
    switch (recipe.kind) {
      case 'constant':
        return isPrimitive(recipe.value)
          ? writeLiteral(recipe.value)
          : refuse('a symbol, or an object that it captures');
      case 'deferred':
        return recipe.text();
      case 'operand':
        return operands(recipe.position);
      case 'input':
        return refuse('an object or a function that it captures');
      case 'stored':
      case 'postponed':
        return refuse('something from the heap');
      case 'call':
        return recipe.name === 'concat'
          ? concatenation(recipe.args.map(inner))
          : [recipe.name, ...recipe.args.map(inner)];
      case 'choice': {
        const tag = inner(recipe.tag);
        return ['choice', tag, ...[...recipe.options].map(([key, option]) => [key as number | boolean, inner(option)])];
      }
      case 'with':
        return this.write(recipe.recipe, (position) => inner(recipe.operands[position]));
      case 'error': {
        const name = keysOf(ERROR_CLASSES).find((key) => ERROR_CLASSES[key] === recipe.class);
        return ['error', name ?? refuse(`a \`${recipe.class.name}\``), recipe.args.map(inner), inner(recipe.extras)];
      }
      case 'object':
      case 'list':
        return this.#object(recipe, inner);
      case 'view':
        return this.#view(recipe, inner);
    }
  }

  #object(recipe: ObjectRecipe, inner: (part: Recipe) => Json): Json {
    if (this.#objects.includes(recipe)) return ['same', this.#objects.indexOf(recipe)];
    this.#objects.push(recipe);
    const field = ({ key, recipe: value, isOptional }: Field): Json => [
      typeof key === 'symbol' ? refuse('an object with a symbol for a key') : String(key),
      inner(value),
      isOptional,
    ];
    if (recipe.kind === 'list') return ['list', kindOf(recipe.type), recipe.length, recipe.fields.map(field)];
    const { prototype } = recipe;
    if (prototype.kind !== 'constant' || prototype.value !== Object.prototype) refuse('an instance of a class');
    return ['object', recipe.fields.map(field)];
  }

  #view({ type, array, offset, length, plain, subclass }: ViewRecipe, inner: (part: Recipe) => Json): Json {
    if (subclass) refuse('an array of a subclass, such as a Buffer');
    const place = [array, offset, length].map(inner);
    return plain ? ['plainView', ...place, plain.elements, plain.blank] : ['view', ...place, kindOf(type)];
  }
}

export function writeRecipe(recipe: Recipe): Json {
  return new RecipeWriter().write(recipe, (position) => ['operand', position]);
}
