// Writes the host's schedule as one JavaScript function, with everything that can be looked up ahead of
// time bound into it. The asynchronous form is the same text as a generator that yields where the other waits.
import { type Entry, PARAMETER_BYTES } from '../backends/driver.ts';
import { InternalError } from '../errors.ts';
import { implementation } from '../ir/evaluate.ts';
import type {
  Allocate,
  Ask,
  Body,
  Dispatch,
  Input,
  Kernel,
  Local,
  Operation,
  Program,
  Return,
  Statement,
  Value,
} from '../ir/nodes.ts';
import type { Operator } from '../ir/operators.ts';
import type { Signature } from '../ir/signature.ts';
import { ELEMENT_ARRAYS, ELEMENT_BYTES, isWide } from '../ir/types.ts';
import { constant, scalarTypeOf } from '../ir/values.ts';
import { contains, findAll, freeValues } from '../ir/walk.ts';
import { CallMemory } from './call-memory.ts';
import { GeneratedCode } from './generated-code.ts';
import type { Fallible, Queue, Steps } from './queue.ts';
import { disjoint, NO_ARRAY } from './span.ts';

export type Plan<T> = (inputs: readonly unknown[], seed: number | undefined) => T;

export interface PlanContext {
  readonly program: Program;
  readonly signature: Signature;
  readonly queue: Queue;
  readonly fallible: Fallible;
  readonly entries: ReadonlyMap<Kernel, Entry>;
}

const ON_NUMBERS: Partial<Record<Operator, string>> = { add: '+', sub: '-', mul: '*', div: '/', rem: '%' };
const COMPARISONS: Partial<Record<Operator, string>> = { lt: '<', le: '<=', eq: '===', ne: '!==' };
const ON_BOOLEANS: Partial<Record<Operator, string>> = { and: '&&', or: '||' };
const VIEWS = { ...ELEMENT_ARRAYS, bool: Int32Array };

class PlanWriter {
  readonly #code = new GeneratedCode();
  readonly #queue: string;
  readonly #memory: string;
  /** The variables in scope that hold arrays. */
  #arrays: string[] = [];
  #loopDepth = 0;

  constructor(
    readonly context: PlanContext,
    readonly suspends: boolean,
  ) {
    this.#queue = this.#code.constant(context.queue);
    this.#memory = this.#code.constant(new CallMemory(context.queue));
  }

  write<T>(): Plan<T> {
    const code = this.#code;
    const { body } = this.context.program;
    code.line('try {');
    this.#inputs(body);
    this.#body(body);
    // A program that always fails has no `return`, and its error may be on the device.
    this.#finish();
    // An error on the device came first, and must not be left for the next call.
    code.line(`} catch (error) { ${this.#wait()} throw error; } finally { ${this.#memory}.release(); }`);
    return code.build(`function${this.suspends ? '*' : ''} (inputs, seed)`);
  }

  #inputs(body: Body): void {
    const handled = new Set([
      ...findAll(body, 'dispatch').flatMap(({ args }) => args),
      ...findAll(body, 'set').map(({ value }) => value),
      ...findAll(body, 'operation').flatMap(({ args }) => args),
    ]);
    for (const input of freeValues(body) as Input[]) {
      const given = `inputs[${input.slot}]`;
      const { expect } = this.context.signature.steps.find(({ slot }) => slot === input.slot)!;
      const attach = !handled.has(input)
        ? `carry(${given})`
        : expect.kind === 'plainArray'
          ? `attachPlain(${given}, '${expect.stored}')`
          : `attach(${given})`;
      this.#code.line(`const ${this.#value(input)} = ${input.type === 'array' ? `${this.#memory}.${attach}` : given};`);
    }
    this.#code.line(`${this.#memory}.joinOverlaps();`);
  }

  #value(value: Value): string {
    if (value.kind !== 'constant') return `v${value.id}`;
    return `(${Object.is(value.value, -0) ? '-0' : value.value}${typeof value.value === 'bigint' ? 'n' : ''})`;
  }

  #local({ id }: Local): string {
    return `l${id}`;
  }

  #define(value: Value, expression: string): void {
    this.#code.line(`const ${this.#value(value)} = ${expression};`);
    if (value.type === 'array' && value.kind !== 'ask') this.#arrays.push(this.#value(value));
  }

  #body(body: Body): void {
    const arrays = [...this.#arrays];
    for (const statement of body) this.#statement(statement);
    this.#arrays = arrays;
  }

  #block(header: string, body: Body, repeats: boolean = false): void {
    this.#code.line(`${header} {`);
    this.#loopDepth += Number(repeats);
    this.#body(body);
    this.#loopDepth -= Number(repeats);
    this.#code.line('}');
  }

  #statement(statement: Statement): void {
    const code = this.#code;
    switch (statement.kind) {
      case 'operation':
        return this.#define(statement, this.#operation(statement));
      case 'get':
        return this.#define(statement, this.#local(statement.local));
      case 'load':
        return this.#define(
          statement,
          `${code.constant(this.context.queue.mailbox[statement.element as 'f64'])}[${this.#value(statement.index)}]`,
        );
      case 'ask':
        return this.#define(statement, this.#answer(statement));
      case 'allocate':
        return this.#allocate(statement);
      case 'declare': {
        const { local } = statement;
        if (local.type === 'array') this.#arrays.push(this.#local(local));
        return code.line(
          `let ${this.#local(local)} = ${local.type === 'array' ? this.#code.constant(NO_ARRAY) : this.#value(constant(scalarTypeOf(local), 0))};`,
        );
      }
      case 'set':
        return code.line(`${this.#local(statement.local)} = ${this.#value(statement.value)};`);
      case 'if':
        this.#block(`if (${this.#value(statement.condition)})`, statement.consequent);
        return this.#block('else', statement.alternate);
      case 'block':
      case 'loop':
        return this.#block(
          `L${statement.label.id}: ${statement.kind === 'loop' ? 'for (;;)' : ''}`,
          statement.body,
          statement.kind === 'loop',
        );
      case 'for': {
        const [index, start, end] = [statement.index, statement.start, statement.end].map((value) =>
          this.#value(value),
        );
        return this.#block(
          `L${statement.label.id}: for (let ${index} = ${start}; ${index} < ${end}; ${index}++)`,
          statement.body,
          true,
        );
      }
      case 'break':
        return code.line(`break L${statement.label.id};`);
      case 'check': {
        const operands = statement.operands.map((operand) => this.#value(operand));
        return code.line(
          `if (!${this.#value(statement.condition)}) throw ${code.constant(statement.failure)}.raise([${operands.join(', ')}]);`,
        );
      }
      case 'dispatch':
        return this.#dispatch(statement);
      case 'wait':
        return code.line(this.#wait());
      case 'return':
        return this.#return(statement);
      default:
        throw new InternalError(`The host's schedule holds a ${statement.kind}`);
    }
  }

  #operation({ operator, type, args }: Operation): string {
    const operands = args.map((arg) => this.#value(arg));
    const [x, y, z] = operands;
    if (operator === 'select') return `${x} ? ${y} : ${z}`;
    const table = type === 'int' || type === 'f64' ? ON_NUMBERS : args[0].type === 'bool' ? ON_BOOLEANS : COMPARISONS;
    if (table[operator]) return `${x} ${table[operator]} ${y}`;
    const compute = operator === 'disjoint' ? disjoint : implementation(operator, args[0].type, type);
    if (!compute) throw new InternalError(`The host cannot compute ${operator}`);
    return `${this.#code.constant(compute)}(${operands.join(', ')})`;
  }

  #answer({ query }: Ask): string {
    const { queue, fallible } = this.context;
    switch (query) {
      case 'status':
      case 'mailbox':
        return String(query === 'status' ? queue.statusAddress : queue.mailboxAddress);
      case 'programToken':
        return String(fallible.token);
      case 'mayHaveFailed':
        return `${this.#queue}.mayHaveFailed`;
      case 'launchNumber':
        return `${this.#queue}.numberLaunch()`;
      case 'seed':
        return 'seed ?? Math.floor(Math.random() * 2 ** 53)';
      default:
        throw new InternalError(`The host cannot answer ${query}`);
    }
  }

  #allocate(array: Allocate): void {
    if (typeof array.contents !== 'string') {
      const data = (VIEWS[array.element] as typeof Float64Array).from(array.contents as number[]);
      return this.#define(array, `${this.#memory}.attach(${this.#code.constant(data)})`);
    }
    const { body } = this.context.program;
    const returned = findAll(body, 'return').flatMap(({ operands }) => operands);
    const inVariable =
      returned.some(({ kind, type }) => kind === 'get' && type === 'array') &&
      contains(body, (statement) => statement.kind === 'set' && statement.value === array);
    if (this.#loopDepth > 0) this.#code.line(`${this.#memory}.keepOnly([${this.#arrays.join(', ')}]);`);
    const bytes = `${this.#value(array.length)} * ${ELEMENT_BYTES[array.element]}`;
    this.#define(
      array,
      `${this.#memory}.allocate(${bytes}, ${array.contents === 'zeros'}, ${inVariable || returned.includes(array)})`,
    );
  }

  #dispatch({ kernel, args, shape, overwrites }: Dispatch): void {
    const code = this.#code;
    const entry = this.context.entries.get(kernel)!;
    kernel.parameters.forEach((parameter, slot) => {
      const arg = args[slot];
      const value = this.#value(arg);
      if (parameter.type !== 'array') return this.#scalarArgument(entry, parameter, arg);
      const overwritten = this.#value(overwrites.find(({ array }) => array === arg)?.bytes ?? constant('int', 0));
      if (arg.kind !== 'ask' && this.suspends) code.line(`yield* ${this.#memory}.prepare(${value}, ${overwritten});`);
      const address =
        arg.kind === 'ask' ? value : `${this.#memory}.use(${value}, ${kernel.written.has(parameter)}, ${overwritten})`;
      return code.line(`${code.constant(entry)}.setAddress(${slot}, ${address});`);
    });
    shape.forEach((size, position) => code.line(`${code.constant(entry.shape)}[${position}] = ${this.#value(size)};`));
    if (kernel.fallible) code.line(`${this.#queue}.suspect(${code.constant(this.context.fallible)});`);
    code.line(
      this.suspends
        ? `if (${this.#queue}.launchInBackground(${code.constant(entry)})) { ${this.#wait()} }`
        : `${code.constant(entry)}.launch();`,
    );
  }

  #scalarArgument({ parameters }: Entry, { type, slot }: Input, arg: Value): void {
    const code = this.#code;
    const value = this.#value(arg);
    if (isWide(type) && arg.type === 'int') {
      const halves = code.constant(new Int32Array(parameters, slot * PARAMETER_BYTES, 2));
      return code.line(`${halves}[0] = ${value}; ${halves}[1] = Math.floor(${value} / 2 ** 32);`);
    }
    const View: new (buffer: ArrayBuffer, offset: number, length: number) => unknown =
      type === 'u64' && arg.type === 'f64' ? Float64Array : VIEWS[type as keyof typeof VIEWS];
    return code.line(
      `${code.constant(new View(parameters, slot * PARAMETER_BYTES, 1))}[0] = ${type === 'bool' ? `${value} ? 1 : 0` : value};`,
    );
  }

  #wait(): string {
    return this.suspends ? `yield* ${this.#queue}.idle();` : `${this.#queue}.wait();`;
  }

  #finish(): void {
    this.#code.line(this.suspends ? `yield* ${this.#memory}.finishInSteps();` : `${this.#memory}.finish();`);
  }

  #return({ operands, build }: Return): void {
    const code = this.#code;
    for (const operand of operands)
      if (operand.type === 'array') code.line(`${this.#memory}.export(${this.#value(operand)});`);
    this.#finish();
    const values = operands.map((operand) =>
      operand.type === 'array' ? `${this.#memory}.exported(${this.#value(operand)})` : this.#value(operand),
    );
    code.line(
      `return ${code.constant(build)}(${values.length > 0 ? `[${values.join(', ')}]` : code.constant([])}, inputs);`,
    );
  }
}

export function writePlan(context: PlanContext): Plan<unknown> {
  return new PlanWriter(context, false).write();
}

export function writeSuspendingPlan(context: PlanContext): Plan<Steps<unknown>> {
  return new PlanWriter(context, true).write();
}
