// The format's statements, as the host's side of a program. Names and texts stay behind or become data, so nothing that
// a bundle spells reaches generated JavaScript.
import { ARRAY_KINDS } from '../api/kinds.ts';
import type { CachePreference, KernelLayout } from '../backends/driver.ts';
import { implementation } from '../ir/evaluate.ts';
import type { Ask, Body, Failure, Input, Kernel, Label, Local, Statement, Value } from '../ir/nodes.ts';
import { ELEMENT_BYTES, type Type } from '../ir/types.ts';
import { freshId, input, int, newIndex, newLabel, newLocal, scalarTypeOf } from '../ir/values.ts';
import { typeFault } from '../ir/verify.ts';
import { ELEMENTS, keysOf, MACHINE_TYPES, OPERATORS, QUERIES, SCALAR_TYPES, TYPES } from './format.ts';
import { readConstant, readElements } from './literals.ts';
import type { Part } from './part.ts';
import { readRecipe } from './read-recipe.ts';

/** Each with its number of items after the first. */
const STATEMENTS = {
  compute: 4,
  ask: 2,
  receive: 3,
  allocate: 4,
  table: 3,
  variable: 2,
  get: 2,
  set: 2,
  if: 3,
  block: 2,
  loop: 2,
  for: 5,
  break: 1,
  check: 3,
  launch: 1,
  wait: 0,
  return: 2,
} as const;

const HEADS = keysOf(STATEMENTS);
const ALL_OPERATORS = Object.values(OPERATORS).flat();
const position = undefined;

export interface ScheduleContext {
  readonly inputTypes: readonly Type[];
  readonly blobs: readonly Part[];
  readonly cachePreference: CachePreference;
}

export function readFailure(error: Part, operandCount: number): Failure {
  return { reason: 'other', description: 'a check in a bundle', raise: readRecipe(error, operandCount) };
}

/** What the names of one sort stand for. */
class Names<T> {
  readonly #things: Map<string, T>;

  constructor(
    readonly sort: string,
    given: readonly (readonly [string, T])[] = [],
  ) {
    this.#things = new Map(given);
  }

  define<Thing extends T>(name: Part, thing: Thing): Thing {
    if (this.#things.has(name.text())) name.reject('a new name');
    this.#things.set(name.text(), thing);
    return thing;
  }

  find(name: Part): T {
    return this.#things.get(name.text()) ?? name.reject(`the name of ${this.sort} in scope`);
  }

  /** Gives a function that forgets all that is defined from now on. */
  mark(): () => void {
    const { size } = this.#things;
    return () => [...this.#things.keys()].slice(size).forEach((name) => this.#things.delete(name));
  }
}

class ScheduleReader {
  /** In the order of the launches. */
  readonly layouts: KernelLayout[] = [];
  readonly #values: Names<Value>;
  readonly #locals = new Names<Local>('a variable');
  readonly #labels = new Names<Label>('a block or loop');
  /** What `receive` reads. */
  readonly #mailbox: Ask = { kind: 'ask', id: freshId(), type: 'array', query: 'mailbox', position };

  constructor(readonly context: ScheduleContext) {
    const inputs = context.inputTypes.map((type, slot) => input(type, slot, `in${slot}`));
    this.#values = new Names<Value>(
      'a value',
      inputs.map((each) => [each.name, each]),
    );
  }

  schedule(part: Part): Body {
    return [this.#mailbox, ...this.#body(part)];
  }

  #scoped<T>(read: () => T): T {
    const marks = [this.#values, this.#locals, this.#labels].map((names) => names.mark());
    const result = read();
    for (const forget of marks) forget();
    return result;
  }

  #body(part: Part): Body {
    return this.#scoped(() =>
      part.items().map((each) => {
        const statement = this.#statement(each);
        return typeFault(statement) ? each.reject('well typed') : statement;
      }),
    );
  }

  readonly #value = (part: Part): Value =>
    typeof part.json === 'string' ? this.#values.find(part) : readConstant(part);

  readonly #scalar = (part: Part): Value => {
    const value = this.#value(part);
    return value.type === 'array' ? part.reject('a scalar') : value;
  };

  #statement(part: Part): Statement {
    const head = part.head(HEADS);
    const [, first, second, third, fourth, fifth] = part.tuple(1 + STATEMENTS[head]);
    const defined = (statement: Statement & Value): Statement => this.#values.define(first, statement);
    const node = { id: freshId(), position };
    switch (head) {
      case 'compute': {
        const [type, operator] = [second.oneOf(SCALAR_TYPES), third.oneOf(ALL_OPERATORS)];
        const args = fourth.items().map(this.#value);
        if (!OPERATORS[args.length]?.includes(operator)) fourth.reject(`the operands of ${operator}`);
        if (operator !== 'disjoint' && !implementation(operator, args[0].type, type))
          third.reject(`an operator on ${args[0].type}`);
        return defined({ ...node, kind: 'operation', type, operator, args });
      }
      case 'ask': {
        const query = second.oneOf(keysOf(QUERIES));
        return defined({ ...node, kind: 'ask', type: QUERIES[query], query });
      }
      case 'receive': {
        const element = second.oneOf(['f64', 'i64', 'u64']);
        return defined({
          ...node,
          kind: 'load',
          type: element,
          array: this.#mailbox,
          element,
          index: this.#value(third),
        });
      }
      case 'allocate':
      case 'table': {
        const element = second.oneOf(ELEMENTS);
        const array = { ...node, kind: 'allocate', type: 'array', space: 'global', element, name: 'array' } as const;
        if (head === 'allocate')
          return defined({ ...array, length: this.#scalar(third), contents: fourth.flag() ? 'zeros' : 'undefined' });
        const contents = [...readElements(third.pick(this.context.blobs), ARRAY_KINDS[`${element}[]`])];
        return defined({ ...array, length: int(contents.length), contents });
      }
      case 'variable':
        return {
          kind: 'declare',
          position,
          local: this.#locals.define(first, newLocal(second.oneOf(TYPES), 'variable')),
        };
      case 'get': {
        const local = this.#locals.find(second);
        return defined({ ...node, kind: 'get', type: local.type, local });
      }
      case 'set':
        return { kind: 'set', position, local: this.#locals.find(first), value: this.#value(second) };
      case 'if':
        return {
          kind: 'if',
          position,
          condition: this.#value(first),
          consequent: this.#body(second),
          alternate: this.#body(third),
        };
      case 'block':
      case 'loop':
        return this.#scoped(() => {
          const label = this.#labels.define(first, newLabel());
          return { kind: head, position, label, body: this.#body(second) };
        });
      case 'for':
        return this.#scoped(() => {
          const [start, end] = [third, fourth].map(this.#scalar);
          const label = this.#labels.define(first, newLabel());
          const index = this.#values.define(second, newIndex(scalarTypeOf(start)));
          return {
            kind: 'for',
            position,
            label,
            index,
            start,
            end,
            body: this.#body(fifth),
            order: 'serial',
            reductions: [],
          };
        });
      case 'break':
        return { kind: 'break', position, label: this.#labels.find(first) };
      case 'check': {
        const operands = second.items().map(this.#scalar);
        return {
          kind: 'check',
          position,
          condition: this.#value(first),
          operands,
          failure: readFailure(third, operands.length),
        };
      }
      case 'launch':
        return this.#launch(first);
      case 'wait':
        return { kind: 'wait', position };
      case 'return': {
        const operands = first.items().map(this.#value);
        return { kind: 'return', position, operands, build: readRecipe(second, operands.length) };
      }
    }
  }

  #launch(part: Part): Statement {
    const name = part.field('entry').matching(/^[a-z_]\w*$/i, 'the name of a function');
    const given = part.field('parameters').items();
    const parameters = given.map((each, slot): Input =>
      input(each.field('type').oneOf([...MACHINE_TYPES, 'array']), slot, 'parameter'),
    );
    const args = given.map((each, slot) => {
      const value = this.#value(each.field('value'));
      const { type } = parameters[slot];
      return (value.type === 'array') === (type === 'array') ? value : each.field('value').reject(`of type ${type}`);
    });
    const writes = given.map((each) => each.field('writes'));
    const overwrites = given.flatMap((each, slot) => {
      const bytes = each.field('overwrites');
      return bytes.isPresent ? [{ array: args[slot], bytes: this.#scalar(bytes) }] : [];
    });
    this.layouts.push({
      name,
      slots: args.length > 0 ? args.map(({ type }) => (type === 'array' ? 'array' : 'scalar')) : ['scalar'],
      sharedBytes: part.field('sharedBytes').count(),
      sizedAtLaunch: part
        .field('sharedArrays')
        .items()
        .map((array) => {
          const [slot, bytes] = array.tuple(2);
          return { slot: slot.count(args.length), elementBytes: bytes.count(ELEMENT_BYTES.f64 + 1) };
        }),
      writtenBytes: writes.map((bytes) => (bytes.json === 'any' ? Infinity : bytes.isPresent ? bytes.count() : 0)),
      cachePreference: this.context.cachePreference,
    });
    const kernel: Kernel = {
      name,
      parameters,
      body: [],
      written: new Set(parameters.filter(({ slot }) => writes[slot].isPresent)),
      disjoint: false,
      fallible: part.field('fallible').flag(),
      threads: undefined,
    };
    const shape = part.field('shape').tuple(6).map(this.#scalar);
    return {
      kind: 'dispatch',
      position,
      kernel,
      args,
      shape,
      overwrites,
      variant: 'general',
      extents: [],
      remarks: [],
    };
  }
}

export function readSchedule(part: Part, context: ScheduleContext): { body: Body; layouts: readonly KernelLayout[] } {
  const reader = new ScheduleReader(context);
  return { body: reader.schedule(part), layouts: reader.layouts };
}
