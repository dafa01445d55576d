// What C and OpenCL C have in common. Names are numbered, so nothing that the user wrote reaches the code.
import { InternalError } from '../../errors.ts';
import type {
  Access,
  Allocate,
  Atomic,
  Body,
  Constant,
  For,
  If,
  Kernel,
  Label,
  Labelled,
  Load,
  Local,
  Operation,
  Query,
  Statement,
  Value,
} from '../../ir/nodes.ts';
import type { Operator } from '../../ir/operators.ts';
import { type Element, type Float, isFloat, isWide, type Type } from '../../ir/types.ts';

export const INFIX: Partial<Record<Operator, string>> = {
  add: '+',
  sub: '-',
  mul: '*',
  div: '/',
  rem: '%',
  and: '&',
  or: '|',
  xor: '^',
  shr: '>>',
  lt: '<',
  le: '<=',
  eq: '==',
  ne: '!=',
};

/** By their names in math.h. */
export const FLOAT_FUNCTIONS: Partial<Record<Operator, string>> = {
  abs: 'fabs',
  sqrt: 'sqrt',
  fma: 'fma',
  copySign: 'copysign',
  floor: 'floor',
  ceil: 'ceil',
  trunc: 'trunc',
  roundEven: 'rint',
};

export function missing(what: string): never {
  throw new InternalError(`The C emitter met \`${what}\``);
}

/** Prints one kernel. A dialect supplies the abstract members. */
export abstract class Printer {
  readonly #lines: string[] = [];
  readonly #names = new Map<Value | Local | Label, string>();
  #indent = '';

  constructor(readonly kernel: Kernel) {}

  protected abstract typeName(type: Type | Element): string;
  /** NaN or positive infinity. */
  protected abstract nonFinite(type: Float, value: number): string;
  /** The operators that the dialect spells in its own way. */
  protected abstract builtIn(operation: Operation, operands: readonly string[]): string | undefined;
  /** The type of a pointer to the element. */
  protected abstract pointerType(access: Access): string;
  protected abstract ask(query: Query): string;
  protected abstract atomic(atomic: Atomic): string;
  protected abstract allocate(array: Allocate): void;
  protected abstract synchronize(kind: 'barrier' | 'fence'): string;

  protected get text(): string {
    return this.#lines.join('\n');
  }

  protected line(text: string): void {
    this.#lines.push(this.#indent + text);
  }

  protected block(header: string, fill: () => void): void {
    this.line(`${header} {`.trimStart());
    this.#indent += '  ';
    fill();
    this.#indent = this.#indent.slice(2);
    this.line('}');
  }

  protected body(body: Body): void {
    for (const statement of body) this.statement(statement);
  }

  protected value(value: Value): string {
    return value.kind === 'constant' ? this.literal(value) : this.name(value, value.kind === 'input' ? 'p' : 'v');
  }

  protected define(value: Value, initial: string): void {
    this.line(`${this.typeName(value.type)} ${this.value(value)} = ${initial};`);
  }

  protected element(access: Access): string {
    const array = this.value(access.array);
    const base = access.element === 'word' ? `(${array} - ((uintptr_t)${array} & 3))` : array;
    return `((${this.pointerType(access)})${base})[${this.value(access.index)}]`;
  }

  protected load(load: Load): string {
    return this.element(load);
  }

  protected condition({ condition }: If): string {
    return this.value(condition);
  }

  protected beforeLoop(_loop: For): void {}

  protected literal({ type, value }: Constant): string {
    if (type === 'bool') return value ? '1' : '0';
    if (isWide(type)) return `(${this.typeName(type)})${BigInt.asUintN(64, value as bigint)}ul`;
    const number = value as number;
    if (!isFloat(type)) return type === 'u32' ? `${number}u` : number < 0 ? `(${number + 1} - 1)` : String(number);
    const magnitude = Number.isFinite(number)
      ? Math.abs(number).toExponential() + (type === 'f32' ? 'f' : '')
      : this.nonFinite(type, Math.abs(number));
    return number < 0 || Object.is(number, -0) ? `(-${magnitude})` : magnitude;
  }

  protected name(thing: Value | Local | Label, prefix: string): string {
    if (!this.#names.has(thing)) this.#names.set(thing, `${prefix}${this.#names.size}`);
    return this.#names.get(thing)!;
  }

  protected expression(operation: Operation, operands: readonly string[]): string {
    const { operator, type } = operation;
    const builtIn = this.builtIn(operation, operands);
    if (builtIn) return builtIn;
    const [x, y, z] = operands;
    switch (operator) {
      case 'neg':
        return `-${x}`;
      case 'abs':
        return `${x} < 0 ? -${x} : ${x}`;
      case 'min':
      case 'max':
        return `${x} ${operator === 'min' ? '<' : '>'} ${y} ? ${x} : ${y}`;
      case 'not':
        return `${type === 'bool' ? '!' : '~'}${x}`;
      case 'shl':
        return `(${this.typeName(type)})((${this.typeName(isWide(type) ? 'u64' : 'u32')})${x} << ${y})`;
      case 'misalignment':
        return `(uintptr_t)${x} & 7`;
      case 'select':
        return `${x} ? ${y} : ${z}`;
      case 'convert':
        return `(${this.typeName(type)})${x}`;
      default:
        return `${x} ${INFIX[operator] ?? missing(operator)} ${y}`;
    }
  }

  protected statement(statement: Statement): void {
    switch (statement.kind) {
      case 'operation':
        return this.define(
          statement,
          this.expression(
            statement,
            statement.args.map((arg) => this.value(arg)),
          ),
        );
      case 'get':
        return this.define(statement, this.name(statement.local, 'l'));
      case 'load':
        return this.define(statement, this.load(statement));
      case 'ask':
        return this.define(statement, this.ask(statement.query));
      case 'atomic':
        return this.define(statement, this.atomic(statement));
      case 'allocate':
        return this.allocate(statement);
      case 'declare':
        return this.line(`${this.typeName(statement.local.type)} ${this.name(statement.local, 'l')} = 0;`);
      case 'set':
        return this.line(`${this.name(statement.local, 'l')} = ${this.value(statement.value)};`);
      case 'store':
        return this.line(`${this.element(statement)} = ${this.value(statement.value)};`);
      case 'if':
        this.block(`if (${this.condition(statement)})`, () => this.body(statement.consequent));
        return statement.alternate.length > 0 ? this.block('else', () => this.body(statement.alternate)) : undefined;
      case 'block':
      case 'loop':
      case 'for':
        if (statement.kind === 'for') this.beforeLoop(statement);
        this.block(this.#header(statement), () => this.body(statement.body));
        return this.#names.has(statement.label) ? this.line(`${this.name(statement.label, 'end')}:;`) : undefined;
      case 'break':
        return this.line(`goto ${this.name(statement.label, 'end')};`);
      case 'barrier':
      case 'fence':
        return this.line(`${this.synchronize(statement.kind)};`);
      default:
        return missing(statement.kind);
    }
  }

  #header(construct: Labelled | For): string {
    if (construct.kind !== 'for') return construct.kind === 'loop' ? 'for (;;)' : '';
    const [index, start, end] = [construct.index, construct.start, construct.end].map((value) => this.value(value));
    return `for (${this.typeName(construct.index.type)} ${index} = ${start}; ${index} < ${end}; ${index}++)`;
  }
}
