// Kernels as C. Names are numbered, so nothing that the user wrote reaches the code.
import { InternalError } from '../../errors.ts';
import type {
  Access,
  Allocate,
  Atomic,
  Body,
  Constant,
  Kernel,
  Label,
  Local,
  Operation,
  Statement,
  Value,
} from '../../ir/nodes.ts';
import type { Operator } from '../../ir/operators.ts';
import { type Element, ELEMENT_BYTES, isFloat, isWide, registerType, type Type } from '../../ir/types.ts';
import { constant } from '../../ir/values.ts';
import { PARAMETER_BYTES } from '../driver.ts';

const TYPES: Partial<Record<Type | Element, string>> = {
  bool: 'int',
  i8: 'int8_t',
  u8: 'uint8_t',
  i16: 'int16_t',
  u16: 'uint16_t',
  word: 'uint32_t',
  i32: 'int32_t',
  u32: 'uint32_t',
  i64: 'int64_t',
  u64: 'uint64_t',
  f32: 'float',
  f64: 'double',
  array: 'char *',
};

const INFIX: Partial<Record<Operator, string>> = {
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

const FLOAT_FUNCTIONS: Partial<Record<Operator, string>> = {
  abs: 'fabs',
  sqrt: 'sqrt',
  fma: 'fma',
  copySign: 'copysign',
  floor: 'floor',
  ceil: 'ceil',
  trunc: 'trunc',
  roundEven: 'rint',
};

function typeName(type: Type | Element): string {
  return TYPES[type] ?? missing(type);
}

function missing(what: string): never {
  throw new InternalError(`The C emitter met \`${what}\``);
}

function literal({ type, value }: Constant): string {
  if (type === 'bool') return value ? '1' : '0';
  if (isWide(type)) return `(${typeName(type)})${BigInt.asUintN(64, value as bigint)}ull`;
  const number = value as number;
  if (!isFloat(type)) return type === 'u32' ? `${number}u` : number < 0 ? `(${number + 1} - 1)` : String(number);
  const suffix = type === 'f32' ? 'f' : '';
  if (Number.isNaN(number)) return `__builtin_nan${suffix}("")`;
  const magnitude = Number.isFinite(number) ? Math.abs(number).toExponential() + suffix : `__builtin_inf${suffix}()`;
  return number < 0 || Object.is(number, -0) ? `(-${magnitude})` : magnitude;
}

function expression({ operator, type, args }: Operation, [x, y, z]: readonly string[]): string {
  const own = typeName(type);
  const floatFunction = isFloat(type) && FLOAT_FUNCTIONS[operator];
  if (floatFunction)
    return `__builtin_${floatFunction}${type === 'f32' ? 'f' : ''}(${[x, y, z].slice(0, args.length).join(', ')})`;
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
      return `(${own})((${isWide(type) ? 'uint64_t' : 'uint32_t'})${x} << ${y})`;
    case 'clz':
      return `${x} ? __builtin_clz(${x}) : 32`;
    case 'mulHigh':
      return isWide(type) ? `(unsigned __int128)${x} * ${y} >> 64` : `(uint64_t)${x} * ${y} >> 32`;
    case 'misalignment':
      return `(uintptr_t)${x} & 3`;
    case 'select':
      return `${x} ? ${y} : ${z}`;
    case 'convert':
      return `(${own})${x}`;
    case 'bitcast':
      return `((union { ${typeName(args[0].type)} from; ${own} to; }){${x}}).to`;
    default:
      return `${x} ${INFIX[operator] ?? missing(operator)} ${y}`;
  }
}

class KernelPrinter {
  readonly #lines: string[] = [];
  readonly #names = new Map<Value | Local | Label, string>();
  #indent = '';

  print({ name, parameters, body, disjoint }: Kernel): string {
    const declared = parameters.map(
      (parameter) =>
        `${typeName(parameter.type)}${parameter.type === 'array' && disjoint ? 'restrict' : ''} ${this.#name(parameter, 'p')}`,
    );
    const read = parameters.map(({ type, slot }) => `*(${typeName(type)} const *)(slots + ${slot * PARAMETER_BYTES})`);
    const groups = ['uint32_t group0', 'uint32_t group1', 'uint32_t group2'];
    // Compilers only honour `restrict` on parameters.
    this.#block(`static void ${name}_body(${[...declared, ...groups].join(', ')})`, body);
    this.#line(`void ${name}(const char *slots, ${groups.join(', ')}) {`);
    this.#line(`  ${name}_body(${[...read, 'group0', 'group1', 'group2'].join(', ')});`);
    this.#line('}');
    return this.#lines.join('\n');
  }

  #line(text: string): void {
    this.#lines.push(this.#indent + text);
  }

  #name(thing: Value | Local | Label, prefix: string): string {
    if (!this.#names.has(thing)) this.#names.set(thing, `${prefix}${this.#names.size}`);
    return this.#names.get(thing)!;
  }

  #value(value: Value): string {
    return value.kind === 'constant' ? literal(value) : this.#name(value, 'v');
  }

  #block(header: string, body: Body): void {
    this.#line(`${header} {`.trimStart());
    this.#indent += '  ';
    for (const statement of body) this.#statement(statement);
    this.#indent = this.#indent.slice(2);
    this.#line('}');
  }

  #element({ array, element, index }: Access): string {
    const base = this.#value(array);
    return `((${typeName(element)} *)${element === 'word' ? `(${base} - ((uintptr_t)${base} & 3))` : base})[${this.#value(index)}]`;
  }

  #define(value: Value, initial: string): void {
    this.#line(`${typeName(value.type)} ${this.#value(value)} = ${initial};`);
  }

  #statement(statement: Statement): void {
    switch (statement.kind) {
      case 'operation':
        return this.#define(
          statement,
          expression(
            statement,
            statement.args.map((arg) => this.#value(arg)),
          ),
        );
      case 'get':
        return this.#define(statement, this.#name(statement.local, 'l'));
      case 'load':
        return this.#define(statement, this.#element(statement));
      case 'ask':
        return this.#define(statement, /^group\d$/.test(statement.query) ? statement.query : missing(statement.query));
      case 'atomic':
        return this.#atomic(statement);
      case 'allocate':
        return this.#allocate(statement);
      case 'declare':
        return this.#line(`${typeName(statement.local.type)} ${this.#name(statement.local, 'l')} = 0;`);
      case 'set':
        return this.#line(`${this.#name(statement.local, 'l')} = ${this.#value(statement.value)};`);
      case 'store':
        return this.#line(`${this.#element(statement)} = ${this.#value(statement.value)};`);
      case 'if':
        this.#block(`if (${this.#value(statement.condition)})`, statement.consequent);
        return statement.alternate.length > 0 ? this.#block('else', statement.alternate) : undefined;
      case 'block':
      case 'loop':
      case 'for': {
        const index = statement.kind === 'for' ? this.#value(statement.index) : '';
        const header =
          statement.kind === 'for'
            ? `for (${typeName(statement.index.type)} ${index} = ${this.#value(statement.start)}; ${index} < ${this.#value(statement.end)}; ${index}++)`
            : statement.kind === 'loop'
              ? 'for (;;)'
              : '';
        this.#block(header, statement.body);
        return this.#names.has(statement.label) ? this.#line(`${this.#name(statement.label, 'end')}:;`) : undefined;
      }
      case 'break':
        return this.#line(`goto ${this.#name(statement.label, 'end')};`);
      case 'fence':
        return this.#line('__atomic_thread_fence(__ATOMIC_SEQ_CST);');
      default:
        return missing(statement.kind);
    }
  }

  #atomic(atomic: Atomic): void {
    const { operator, element } = atomic;
    const address = `&${this.#element(atomic)}`;
    const [x, y] = atomic.args.map((arg) => `(${typeName(element)})${this.#value(arg)}`);
    if (operator === 'compareExchange')
      return this.#define(atomic, `__sync_val_compare_and_swap(${address}, ${x}, ${y})`);
    return this.#define(
      atomic,
      `__atomic_${operator === 'exchange' ? 'exchange_n' : `fetch_${operator}`}(${address}, ${x}, __ATOMIC_SEQ_CST)`,
    );
  }

  #allocate(array: Allocate): void {
    const { element, length, contents } = array;
    const storage = `${this.#value(array)}_storage`;
    if (typeof contents === 'string')
      this.#line(
        `_Alignas(8) char ${storage}[${Math.max(Number((length as Constant).value) * ELEMENT_BYTES[element], 1)}];`,
      );
    else
      this.#line(
        `static const ${typeName(element)} ${storage}[] = {${contents.map((item) => literal(constant(registerType(element), item))).join(', ')}};`,
      );
    this.#define(array, `(char *)${storage}`);
  }
}

export function emitC(kernels: readonly Kernel[]): string {
  return `${['#include <stdint.h>', ...kernels.map((kernel) => new KernelPrinter().print(kernel))].join('\n\n')}\n`;
}
