// The format's expressions, as a result or an error.
import { ARRAY_KINDS } from '../api/kinds.ts';
import {
  applied,
  type Field,
  known,
  type Maker,
  makerOf,
  type ObjectRecipe,
  operand,
  type Recipe,
  type ViewRecipe,
} from '../ir/recipes.ts';
import { ERROR_CLASSES, FUNCTIONS, keysOf } from './format.ts';
import { LITERAL_HEADS, readLiteral } from './literals.ts';
import type { Part } from './part.ts';

const HEADS = [
  ...LITERAL_HEADS,
  ...FUNCTIONS,
  'operand',
  'choice',
  'error',
  'object',
  'list',
  'same',
  'view',
  'plainView',
] as const;

const ARRAY_NAMES = keysOf(ARRAY_KINDS);

class RecipeReader {
  readonly #objects: ObjectRecipe[] = [];

  constructor(readonly operandCount: number) {}

  readonly read = (part: Part): Recipe => {
    if (!Array.isArray(part.json)) return known(readLiteral(part));
    const head = part.head(HEADS);
    switch (head) {
      case 'undefined':
      case 'number':
      case 'bigint':
        return known(readLiteral(part));
      case 'operand':
        return operand(part.tuple(2)[1].count(this.operandCount));
      case 'choice': {
        const [, tag, ...options] = part.items(3);
        const pairs = options.map((option) => option.tuple(2));
        return {
          kind: 'choice',
          tag: this.read(tag),
          options: new Map(pairs.map(([key, option]) => [readLiteral(key), this.read(option)])),
        };
      }
      case 'error': {
        const [, name, args, extras] = part.tuple(4);
        const errorClass = ERROR_CLASSES[name.oneOf(keysOf(ERROR_CLASSES))];
        return { kind: 'error', class: errorClass, args: args.items().map(this.read), extras: this.read(extras) };
      }
      case 'object':
        return this.#filled({ kind: 'object', prototype: known(Object.prototype), fields: [] }, part.tuple(2)[1]);
      case 'list': {
        const [, kind, length, fields] = part.tuple(4);
        const name = kind.oneOf([...ARRAY_NAMES, 'plain']);
        const type = name === 'plain' ? 'Array' : ARRAY_KINDS[name];
        return this.#filled({ kind: 'list', type, length: length.count(), fields: [] }, fields);
      }
      case 'same':
        return part.tuple(2)[1].pick(this.#objects);
      case 'view':
        return this.#view(part, ARRAY_KINDS[part.tuple(5)[4].oneOf(ARRAY_NAMES)], undefined);
      case 'plainView': {
        const [elements, blank] = part.tuple(6).slice(4);
        return this.#view(part, 'Array', { elements: elements.oneOf(['int', 'real', 'bool']), blank: blank.flag() });
      }
      default:
        return applied(head, ...part.items().slice(1).map(this.read));
    }
  };

  #filled(object: ObjectRecipe & { fields: Field[] }, fields: Part): Recipe {
    this.#objects.push(object);
    for (const field of fields.items()) {
      const [key, value, isOptional] = field.tuple(3);
      object.fields.push({ key: key.text(), recipe: this.read(value), isOptional: isOptional.flag() });
    }
    return object;
  }

  #view(part: Part, type: ViewRecipe['type'], plain: ViewRecipe['plain']): Recipe {
    const [array, offset, length] = part.items().slice(1, 4).map(this.read);
    return { kind: 'view', type, array, offset, length, plain, subclass: undefined };
  }
}

export function readRecipe(part: Part, operandCount: number): Maker {
  return makerOf(new RecipeReader(operandCount).read(part));
}
