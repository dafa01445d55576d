// The host's side of a scheduled program, as the format's statements.
import { layoutOf } from '../backends/layout.ts';
import { InternalError } from '../errors.ts';
import type { Allocate, Body, Dispatch, Label, Local, Statement, Value } from '../ir/nodes.ts';
import { ELEMENT_ARRAYS } from '../ir/types.ts';
import type { Json } from './format.ts';
import { type Blobs, writeLiteral } from './literals.ts';
import { writeRecipe } from './write-recipe.ts';

class ScheduleWriter {
  /** In order of appearance, since the IR's own numbers depend on what else the process has compiled. */
  readonly #names = new Map<Value | Local | Label, string>();

  constructor(
    readonly slots: readonly number[],
    readonly blobs: Blobs,
  ) {}

  body(body: Body): Json[] {
    return body.map((statement) => this.#statement(statement));
  }

  #name(thing: Value | Local | Label): string {
    if (!this.#names.has(thing)) this.#names.set(thing, `v${this.#names.size}`);
    return this.#names.get(thing)!;
  }

  readonly #value = (value: Value): Json => {
    if (value.kind === 'constant') return [value.type, writeLiteral(value.value)];
    return value.kind === 'input' ? `in${this.slots.indexOf(value.slot)}` : this.#name(value);
  };

  #statement(statement: Statement): Json {
    switch (statement.kind) {
      case 'operation':
        return ['compute', this.#name(statement), statement.type, statement.operator, statement.args.map(this.#value)];
      case 'ask':
        return ['ask', this.#name(statement), statement.query];
      case 'load':
        return ['receive', this.#name(statement), statement.element, this.#value(statement.index)];
      case 'allocate':
        return this.#allocate(statement);
      case 'declare':
        return ['variable', this.#name(statement.local), statement.local.type];
      case 'get':
        return ['get', this.#name(statement), this.#name(statement.local)];
      case 'set':
        return ['set', this.#name(statement.local), this.#value(statement.value)];
      case 'if':
        return [
          'if',
          this.#value(statement.condition),
          this.body(statement.consequent),
          this.body(statement.alternate),
        ];
      case 'block':
      case 'loop':
        return [statement.kind, this.#name(statement.label), this.body(statement.body)];
      case 'for': {
        const { label, index, start, end, body } = statement;
        return ['for', this.#name(label), this.#name(index), this.#value(start), this.#value(end), this.body(body)];
      }
      case 'break':
        return ['break', this.#name(statement.label)];
      case 'check': {
        const { condition, operands, failure } = statement;
        return ['check', this.#value(condition), operands.map(this.#value), writeRecipe(failure.raise.recipe)];
      }
      case 'dispatch':
        return ['launch', this.#launch(statement)];
      case 'wait':
        return ['wait'];
      case 'return':
        return ['return', statement.operands.map(this.#value), writeRecipe(statement.build.recipe)];
      default:
        throw new InternalError(`The host's schedule holds a ${statement.kind}`);
    }
  }

  #allocate(array: Allocate): Json {
    const { element, length, contents } = array;
    if (typeof contents === 'string')
      return ['allocate', this.#name(array), element, this.#value(length), contents === 'zeros'];
    const data = (ELEMENT_ARRAYS[element] as typeof Float64Array).from(contents as number[]);
    return ['table', this.#name(array), element, this.blobs.add(data)];
  }

  #launch({ kernel, args, shape, overwrites }: Dispatch): Json {
    const { sharedBytes, sizedAtLaunch, writtenBytes } = layoutOf(kernel, 'none');
    const parameters = kernel.parameters.map((parameter, slot): Json => {
      const overwritten = overwrites.find(({ array }) => array === args[slot])?.bytes;
      const written = writtenBytes![slot];
      return {
        type: parameter.type,
        value: this.#value(args[slot]),
        writes: kernel.written.has(parameter) ? (written === Infinity ? 'any' : written) : undefined,
        overwrites: overwritten && this.#value(overwritten),
      };
    });
    return {
      entry: kernel.name,
      shape: shape.map(this.#value),
      parameters,
      sharedBytes,
      sharedArrays: sizedAtLaunch.map(({ slot, elementBytes }) => [slot, elementBytes]),
      fallible: kernel.fallible,
    };
  }
}

/** `slots` has the program's slot for each of the bundle's inputs. */
export function writeSchedule(body: Body, slots: readonly number[], blobs: Blobs): Json {
  return new ScheduleWriter(slots, blobs).body(body);
}
