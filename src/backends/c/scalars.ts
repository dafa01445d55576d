// Kernels as C, with the built-in functions of gcc and clang. A call of a kernel is one work-group, of one thread.
import type { Access, Allocate, Atomic, For, If, Operation, Query } from '../../ir/nodes.ts';
import { sharedArraysOf } from '../../ir/shared-arrays.ts';
import { type Element, ELEMENT_BYTES, type Float, isFloat, isWide, registerType, type Type } from '../../ir/types.ts';
import { constant, numberOf, spaceOf } from '../../ir/values.ts';
import { PARAMETER_BYTES } from '../driver.ts';
import { Hints } from './hints.ts';
import { FLOAT_FUNCTIONS, missing, Printer } from './printer.ts';
import { roundTripsIn } from './round-trips.ts';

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

const GROUPS = ['group0', 'group1', 'group2'];

export const typeName = (type: Type | Element): string => TYPES[type] ?? missing(type);

export const floatBuiltIn = (name: string, type: Float): string => `__builtin_${name}${type === 'f32' ? 'f' : ''}`;

export class CPrinter extends Printer {
  readonly #hints = new Hints(this.kernel.body);
  readonly #roundTrips = roundTripsIn(this.kernel.body);

  print(): string {
    const { name, parameters, body, disjoint } = this.kernel;
    const declared = parameters.map(
      (parameter) =>
        `${this.typeName(parameter.type)}${parameter.type === 'array' && disjoint ? 'restrict' : ''} ${this.value(parameter)}`,
    );
    const read = parameters.map(
      ({ type, slot }) => `*(${this.typeName(type)} const *)(slots + ${slot * PARAMETER_BYTES})`,
    );
    const groups = GROUPS.map((group) => `uint32_t ${group}`);
    // Compilers only honour `restrict` on parameters.
    this.block(`static void ${name}_body(${[...declared, ...groups].join(', ')})`, () => {
      if (this.#roundTrips.size > 0) this.line('const float hidden_zero = (volatile float){0};');
      // No `goto` may pass the declaration of an array of variable length.
      for (const array of sharedArraysOf(this.kernel).sized)
        this.#reserve(array, `${this.value(array.length)} * ${ELEMENT_BYTES[array.element]}`);
      this.body(body);
    });
    this.block(`void ${name}(const char *slots, ${groups.join(', ')})`, () =>
      this.line(`${name}_body(${[...read, ...GROUPS].join(', ')});`),
    );
    return this.text;
  }

  protected typeName(type: Type | Element): string {
    return typeName(type);
  }

  protected nonFinite(type: Float, value: number): string {
    return Number.isNaN(value) ? `${floatBuiltIn('nan', type)}("")` : `${floatBuiltIn('inf', type)}()`;
  }

  protected mended(conversion: Operation, text: string): string {
    return this.#roundTrips.has(conversion) ? `(${text} + (${this.typeName(conversion.type)})hidden_zero)` : text;
  }

  protected builtIn(operation: Operation, operands: readonly string[]): string | undefined {
    const { operator, type, args } = operation;
    const [x, y] = operands;
    const floatFunction = FLOAT_FUNCTIONS[operator];
    if (floatFunction && isFloat(type)) return `${floatBuiltIn(floatFunction, type)}(${operands.join(', ')})`;
    switch (operator) {
      case 'convert':
        return this.mended(operation, `(${this.typeName(type)})${x}`);
      case 'clz':
        return `${x} ? __builtin_clz(${x}) : 32`;
      case 'mulHigh':
        return isWide(type) ? `(unsigned __int128)${x} * ${y} >> 64` : `(uint64_t)${x} * ${y} >> 32`;
      case 'bitcast':
        return `((union { ${this.typeName(args[0].type)} from; ${this.typeName(type)} to; }){${x}}).to`;
      default:
        return undefined;
    }
  }

  protected pointerType({ element }: Access): string {
    return `${this.typeName(element)} *`;
  }

  protected override condition(branch: If): string {
    const likely = this.#hints.likelyOutcome(branch);
    return likely === undefined
      ? super.condition(branch)
      : `__builtin_expect(${super.condition(branch)}, ${Number(likely)})`;
  }

  protected override beforeLoop(loop: For): void {
    if (this.#hints.unrolls(loop)) this.line('#pragma GCC unroll 4');
  }

  protected ask(query: Query): string {
    return GROUPS.includes(query) ? query : missing(query);
  }

  protected atomic(atomic: Atomic): string {
    const { operator, element, args } = atomic;
    const operands = [
      `&${this.element(atomic)}`,
      ...args.map((arg) => `(${this.typeName(element)})${this.value(arg)}`),
    ];
    // No other thread sees a private array.
    if (operator === 'add' && spaceOf(atomic.array) === 'private')
      return `(${this.element(atomic)} += ${operands[1]}) - ${operands[1]}`;
    if (operator === 'compareExchange') return `__sync_val_compare_and_swap(${operands.join(', ')})`;
    const name = operator === 'exchange' ? 'exchange_n' : `fetch_${operator}`;
    return `__atomic_${name}(${operands.join(', ')}, __ATOMIC_SEQ_CST)`;
  }

  protected allocate(array: Allocate): void {
    const { element, contents } = array;
    const storage = `${this.value(array)}_storage`;
    const length = numberOf(array.length);
    if (typeof contents !== 'string') {
      const items = contents.map((item) => this.literal(constant(registerType(element), item)));
      this.line(`static const ${this.typeName(element)} ${storage}[] = {${items.join(', ')}};`);
    } else if (length !== undefined) this.#reserve(array, String(Math.max(length * ELEMENT_BYTES[element], 1)));
    this.define(array, `(char *)${storage}`);
  }

  protected synchronize(kind: 'barrier' | 'fence'): string {
    return kind === 'fence' ? '__atomic_thread_fence(__ATOMIC_SEQ_CST)' : missing(kind);
  }

  #reserve(array: Allocate, bytes: string): void {
    // A tile starts on a line of the cache, so that no vector straddles two.
    this.line(`_Alignas(${array.space === 'shared' ? 64 : 16}) char ${this.value(array)}_storage[${bytes}];`);
  }
}
