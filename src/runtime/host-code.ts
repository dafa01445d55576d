// The host's scalars and control flow as JavaScript. A subclass adds whatever concerns arrays and devices.
import { InternalError } from '../errors.ts';
import { implementation } from '../ir/evaluate.ts';
import type { Body, Local, Operation, Statement, Value } from '../ir/nodes.ts';
import type { Operator } from '../ir/operators.ts';
import type { Type } from '../ir/types.ts';
import { constant, scalarTypeOf } from '../ir/values.ts';
import { GeneratedCode } from '../support/generated-code.ts';
import { disjoint, NO_ARRAY } from './span.ts';

/** The common operators are written out, since V8 boxes a number that passes through a call which it has not inlined. */
type Spellings = Partial<Record<Operator, (x: string, y: string) => string>>;

const infix = (sign: string) => (x: string, y: string) => `${x} ${sign} ${y}`;

const ON_NUMBERS: Spellings = {
  add: infix('+'),
  sub: infix('-'),
  mul: infix('*'),
  div: infix('/'),
  rem: infix('%'),
  divFloor: (x, y) => `Math.floor(${x} / ${y})`,
  divCeil: (x, y) => `Math.ceil(${x} / ${y})`,
};
const COMPARISONS: Spellings = { lt: infix('<'), le: infix('<='), eq: infix('==='), ne: infix('!==') };
const ON_BOOLEANS: Spellings = { and: infix('&&'), or: infix('||') };

const isNumber = (type: Type): boolean => type === 'int' || type === 'f64';

export abstract class HostCode {
  protected readonly code: GeneratedCode = new GeneratedCode();
  protected loopDepth = 0;

  protected value(value: Value): string {
    if (value.kind !== 'constant') return `v${value.id}`;
    return `(${Object.is(value.value, -0) ? '-0' : value.value}${typeof value.value === 'bigint' ? 'n' : ''})`;
  }

  protected local({ id }: Local): string {
    return `l${id}`;
  }

  protected define(value: Value, expression: string): void {
    this.code.line(`const ${this.value(value)} = ${expression};`);
  }

  protected body(body: Body): void {
    for (const statement of body) this.statement(statement);
  }

  protected statement(statement: Statement): void {
    const { code } = this;
    switch (statement.kind) {
      case 'operation':
        return this.define(statement, this.#operation(statement));
      case 'get':
        return this.define(statement, this.local(statement.local));
      case 'declare': {
        const { local } = statement;
        const initial = local.type === 'array' ? code.constant(NO_ARRAY) : this.value(constant(scalarTypeOf(local), 0));
        return code.line(`let ${this.local(local)} = ${initial};`);
      }
      case 'set':
        return code.line(`${this.local(statement.local)} = ${this.value(statement.value)};`);
      case 'if':
        this.#block(`if (${this.value(statement.condition)})`, statement.consequent);
        return this.#block('else', statement.alternate);
      case 'block':
      case 'loop':
        return this.#block(
          `L${statement.label.id}: ${statement.kind === 'loop' ? 'for (;;)' : ''}`,
          statement.body,
          statement.kind === 'loop',
        );
      case 'for': {
        const [index, start, end] = [statement.index, statement.start, statement.end].map((value) => this.value(value));
        return this.#block(
          `L${statement.label.id}: for (let ${index} = ${start}; ${index} < ${end}; ${index}++)`,
          statement.body,
          true,
        );
      }
      case 'break':
        return code.line(`break L${statement.label.id};`);
      case 'check': {
        const operands = statement.operands.map((operand) => this.value(operand));
        return code.line(
          `if (!${this.value(statement.condition)}) throw ${code.constant(statement.failure)}.raise([${operands.join(', ')}]);`,
        );
      }
      default:
        throw new InternalError(`The host's schedule holds a ${statement.kind}`);
    }
  }

  #block(header: string, body: Body, repeats: boolean = false): void {
    this.code.line(`${header} {`);
    this.loopDepth += Number(repeats);
    this.body(body);
    this.loopDepth -= Number(repeats);
    this.code.line('}');
  }

  #operation({ operator, type, args }: Operation): string {
    const operands = args.map((arg) => this.value(arg));
    const [x, y, z] = operands;
    if (operator === 'select') return `${x} ? ${y} : ${z}`;
    if (operator === 'convert' && type === 'f32' && isNumber(args[0].type)) return `Math.fround(${x})`;
    const spell = (isNumber(type) ? ON_NUMBERS : args[0].type === 'bool' ? ON_BOOLEANS : COMPARISONS)[operator];
    if (spell) return spell(x, y);
    const compute = operator === 'disjoint' ? disjoint : implementation(operator, args[0].type, type);
    if (!compute) throw new InternalError(`The host cannot compute ${operator}`);
    return `${this.code.constant(compute)}(${operands.join(', ')})`;
  }
}
