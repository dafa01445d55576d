// Writes the host's schedule as one JavaScript function, with everything that can be looked up ahead of
// time bound into it. The asynchronous form is the same text as a generator that yields where the other waits.
import { type Entry, PARAMETER_BYTES } from '../backends/driver.ts';
import { InternalError } from '../errors.ts';
import type { Allocate, Ask, Body, Dispatch, Input, Kernel, Program, Return, Statement, Value } from '../ir/nodes.ts';
import type { Signature } from '../ir/signature.ts';
import { ELEMENT_ARRAYS, ELEMENT_BYTES, isWide } from '../ir/types.ts';
import { constant } from '../ir/values.ts';
import { contains, findAll, freeValues } from '../ir/walk.ts';
import { CallMemory, type Setting } from './call-memory.ts';
import { Site } from './commands.ts';
import { HostCode } from './host-code.ts';
import type { Fallible, Queue } from './queue.ts';

export type Plan<T> = (inputs: readonly unknown[], seed: number | undefined, setting?: Setting) => T;

export interface PlanContext {
  readonly program: Program;
  readonly signature: Signature;
  readonly queue: Queue;
  readonly fallible: Fallible;
  readonly entries: ReadonlyMap<Kernel, Entry>;
}

const VIEWS = { ...ELEMENT_ARRAYS, bool: Int32Array };

interface PlanForm {
  readonly suspends: boolean;
  /** It takes a `Setting`, and makes its launches through that one's commands. */
  readonly isRelayed: boolean;
}

class PlanWriter extends HostCode {
  readonly #queue: string;
  readonly #memory: string;
  /** The variables in scope that hold arrays. */
  #arrays: string[] = [];

  constructor(
    readonly context: PlanContext,
    readonly form: PlanForm,
  ) {
    super();
    this.#queue = this.code.constant(context.queue);
    this.#memory = this.code.constant(new CallMemory(context.queue));
  }

  write<T>(): Plan<T> {
    const { code } = this;
    const { body } = this.context.program;
    const images = this.context.signature.steps.flatMap(({ expect, slot }) => (expect.kind === 'image' ? [slot] : []));
    if (images.length > 0) code.line(`try { ${this.#memory}.heaps.adopt(inputs, ${code.constant(images)});`);
    code.line('try {');
    if (this.form.isRelayed) code.line(`${this.#memory}.enter(setting);`);
    this.#inputs(body);
    this.body(body);
    // A program that always fails has no `return`, and its error may be on the device.
    this.#finish();
    // An error on the device came first, and must not be left for the next call.
    code.line(`} catch (error) { ${this.#wait()} throw error; }`);
    if (images.length > 0) code.line(`} catch (error) { throw ${this.#memory}.explain(error); }`);
    code.line(`finally { ${this.#memory}.release(); }`);
    return code.build(`function${this.form.suspends ? '*' : ''} (inputs, seed, setting)`);
  }

  #inputs(body: Body): void {
    const handled = new Set([
      ...findAll(body, 'dispatch').flatMap(({ args }) => args),
      ...findAll(body, 'set').map(({ value }) => value),
      ...findAll(body, 'operation').flatMap(({ args }) => args),
    ]);
    for (const input of freeValues(body) as Input[]) {
      const given = `inputs[${input.slot}]`;
      const span = handled.has(input) ? this.#attachment(input, given) : `carry(${given})`;
      this.code.line(`const ${this.value(input)} = ${input.type === 'array' ? `${this.#memory}.${span}` : given};`);
    }
    this.code.line(`${this.#memory}.joinOverlaps();`);
  }

  /** The call of `CallMemory` that gives an array its span. */
  #attachment({ slot }: Input, given: string): string {
    const expect = this.context.signature.steps.find((step) => step.slot === slot)?.expect;
    if (expect?.kind === 'plainArray') return `attachPlain(${given}, '${expect.stored}')`;
    if (expect?.kind !== 'column') return `attach(${given}, ${slot})`;
    return `attachColumn(${given}, ${slot}, inputs[${expect.imageSlot}], ${this.code.constant(expect.column)})`;
  }

  protected override define(value: Value, expression: string): void {
    super.define(value, expression);
    if (value.type === 'array' && value.kind !== 'ask') this.#arrays.push(this.value(value));
  }

  protected override body(body: Body): void {
    const arrays = [...this.#arrays];
    super.body(body);
    this.#arrays = arrays;
  }

  protected override statement(statement: Statement): void {
    const { code } = this;
    switch (statement.kind) {
      case 'load':
        return this.define(
          statement,
          `${code.constant(this.context.queue.mailbox[statement.element as 'f64'])}[${this.value(statement.index)}]`,
        );
      case 'ask':
        return this.define(statement, this.#answer(statement));
      case 'allocate':
        return this.#allocate(statement);
      case 'declare':
        if (statement.local.type === 'array') this.#arrays.push(this.local(statement.local));
        return super.statement(statement);
      case 'dispatch':
        return this.#dispatch(statement);
      case 'wait':
        return code.line(this.#wait());
      case 'return':
        return this.#return(statement);
      default:
        return super.statement(statement);
    }
  }

  #answer({ query }: Ask): string {
    const { queue, fallible } = this.context;
    switch (query) {
      case 'status':
      case 'mailbox':
        return this.code.constant({ address: query === 'status' ? queue.statusAddress : queue.mailboxAddress });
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
      return this.define(array, `${this.#memory}.attach(${this.code.constant(data)})`);
    }
    const { body } = this.context.program;
    const returned = findAll(body, 'return').flatMap(({ operands }) => operands);
    const inVariable =
      returned.some(({ kind, type }) => kind === 'get' && type === 'array') &&
      contains(body, (statement) => statement.kind === 'set' && statement.value === array);
    if (this.loopDepth > 0) this.code.line(`${this.#memory}.keepOnly([${this.#arrays.join(', ')}]);`);
    const bytes = `${this.value(array.length)} * ${ELEMENT_BYTES[array.element]}`;
    this.define(
      array,
      `${this.#memory}.allocate(${bytes}, ${array.contents === 'zeros'}, ${inVariable || returned.includes(array)})`,
    );
  }

  #dispatch(dispatch: Dispatch): void {
    const { code } = this;
    const { kernel, args, shape, overwrites } = dispatch;
    const { suspends, isRelayed } = this.form;
    const entry = isRelayed ? this.#siteOf(dispatch) : this.context.entries.get(kernel)!;
    kernel.parameters.forEach((parameter, slot) => {
      const arg = args[slot];
      const value = this.value(arg);
      if (parameter.type !== 'array') return this.#scalarArgument(entry, parameter, arg);
      const overwritten = this.value(overwrites.find(({ array }) => array === arg)?.bytes ?? constant('int', 0));
      if (arg.kind !== 'ask' && suspends) code.line(`yield* ${this.#memory}.prepare(${value}, ${overwritten});`);
      const pointer =
        arg.kind === 'ask' ? value : `${this.#memory}.use(${value}, ${kernel.written.has(parameter)}, ${overwritten})`;
      return code.line(`${code.constant(entry)}.setAddress(${slot}, ${pointer});`);
    });
    shape.forEach((size, position) => code.line(`${code.constant(entry.shape)}[${position}] = ${this.value(size)};`));
    if (kernel.fallible) code.line(`${this.#queue}.suspect(${code.constant(this.context.fallible)});`);
    const launch = isRelayed
      ? `${this.#memory}.launch(${code.constant(entry)}, ${suspends})`
      : `${code.constant(entry)}.${suspends ? 'launchInBackground' : 'launch'}()`;
    code.line(`${launch};`);
    if (suspends) code.line(`if (${this.#queue}.countLaunch()) { ${this.#wait()} }`);
  }

  #siteOf({ kernel, args }: Dispatch): Site {
    const { entries, fallible } = this.context;
    const reports = [...kernel.written].some(({ slot }) => args[slot].kind === 'ask');
    return new Site(entries.get(kernel)!, kernel.fallible ? fallible : undefined, reports);
  }

  #scalarArgument({ parameters }: Entry | Site, { type, slot }: Input, arg: Value): void {
    const { code } = this;
    const value = this.value(arg);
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
    return this.form.suspends ? `yield* ${this.#memory}.idle();` : `${this.#memory}.wait();`;
  }

  #finish(): void {
    this.code.line(this.form.suspends ? `yield* ${this.#memory}.finishInSteps();` : `${this.#memory}.finish();`);
  }

  #return({ operands, build }: Return): void {
    const { code } = this;
    for (const operand of operands)
      if (operand.type === 'array') code.line(`${this.#memory}.export(${this.value(operand)});`);
    this.#finish();
    const values = operands.map((operand) =>
      operand.type === 'array' ? `${this.#memory}.exported(${this.value(operand)})` : this.value(operand),
    );
    code.line(
      `return ${code.constant(build)}(${values.length > 0 ? `[${values.join(', ')}]` : code.constant([])}, inputs);`,
    );
  }
}

export function writePlan<T>(context: PlanContext, form: PlanForm): Plan<T> {
  return new PlanWriter(context, form).write();
}
