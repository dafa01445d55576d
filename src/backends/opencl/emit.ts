// Kernels as OpenCL C 1.2. `arguments.ts` says what they take.
import type { Access, Allocate, Atomic, For, Input, Kernel, Load, Operation, Query, Value } from '../../ir/nodes.ts';
import type { Operator } from '../../ir/operators.ts';
import { paddedBytes, sharedArraysOf } from '../../ir/shared-arrays.ts';
import { type Element, ELEMENT_BYTES, type Float, isFloat, isWide, registerType, type Type } from '../../ir/types.ts';
import { constant, numberOf, spaceOf } from '../../ir/values.ts';
import { accessesIn, contains, findAll, flatten } from '../../ir/walk.ts';
import { FLOAT_FUNCTIONS, missing, Printer } from '../c/printer.ts';
import { bitsOfFloat } from '../float-bits.ts';
import { layoutOf } from '../layout.ts';
import { slotsFit } from './arguments.ts';
import { Preamble } from './preamble.ts';

const TYPES: Partial<Record<Type | Element, string>> = {
  bool: 'int',
  i8: 'char',
  u8: 'uchar',
  i16: 'short',
  u16: 'ushort',
  word: 'uint',
  i32: 'int',
  u32: 'uint',
  i64: 'long',
  u64: 'ulong',
  f32: 'float',
  f64: 'double',
};

const SPACES = { global: '__global', private: '__private', shared: '__local', constant: '__constant' };

const FUNCTIONS: Partial<Record<Operator, string>> = {
  clz: 'clz',
  mulHigh: 'mul_hi',
  approxDiv: 'native_divide',
  approxSqrt: 'native_sqrt',
  approxRsqrt: 'native_rsqrt',
  // `Math.exp` relies on this one without `fastMath`, and nothing bounds the error of `native_exp2`.
  approxExp2: 'exp2',
  approxLog2: 'native_log2',
  approxSin: 'native_sin',
  approxCos: 'native_cos',
};

const QUERIES: Readonly<Record<string, string>> = {
  thread: 'get_local_id',
  group: 'get_group_id',
  groupSize: 'get_local_size',
  groupCount: 'get_num_groups',
};

const ATOMICS: Partial<Record<Atomic['operator'], string>> = { exchange: 'xchg', compareExchange: 'cmpxchg' };

/** In statements. */
const LONG_LOOP = 64;

const bitsLiteral = (type: Float, value: number): string =>
  `0x${bitsOfFloat(type, value).toString(16)}${type === 'f32' ? 'u' : 'ul'}`;

class OpenClPrinter extends Printer {
  readonly #preamble: Preamble;
  readonly #updated: ReadonlySet<Value>;
  readonly #hasBarrier: boolean;

  constructor(kernel: Kernel, preamble: Preamble) {
    super(kernel);
    this.#preamble = preamble;
    this.#updated = new Set(findAll(kernel.body, 'atomic').map(({ array }) => array));
    this.#hasBarrier = contains(kernel.body, ({ kind }) => kind === 'barrier');
  }

  print(): string {
    const { name, parameters, body, threads } = this.kernel;
    const { fixed, sized } = sharedArraysOf(this.kernel);
    const fields = parameters.map((parameter) => this.#field(parameter));
    this.line(`typedef struct { ${fields.join(' ') || 'ulong unused;'} } ${name}_slots;`);
    const byValue = slotsFit(layoutOf(this.kernel, 'none'));
    const declared = [
      byValue ? `${name}_slots slots` : `const __global ${name}_slots *restrict slots`,
      ...parameters.filter(({ type }) => type === 'array').map((array) => this.#buffer(array)),
      ...sized.map((array) => `__local ulong2 *${this.#storage(array)}`),
    ];
    const size = threads ? ` __attribute__((reqd_work_group_size(${threads.join(', ')})))` : '';
    this.block(`__kernel${size} void ${name}(${declared.join(', ')})`, () => {
      // Local memory may only be declared in a kernel's outermost scope.
      for (const array of fixed) this.line(`__local ulong2 ${this.#storage(array)}[${paddedBytes(array) / 16}];`);
      for (const parameter of parameters) {
        const slot = `slots${byValue ? '.' : '->'}${this.value(parameter)}`;
        if (parameter.type === 'array') this.#point(parameter, `(${this.#storage(parameter)} + ${slot})`);
        else this.define(parameter, slot);
      }
      this.body(body);
    });
    return this.text;
  }

  protected typeName(type: Type | Element): string {
    if (type === 'f64') this.#preamble.enable('cl_khr_fp64');
    return TYPES[type] ?? missing(type);
  }

  protected override value(value: Value): string {
    // Without the extension, a literal would be read as a float.
    if (value.type === 'f64') this.#preamble.enable('cl_khr_fp64');
    return super.value(value);
  }

  protected nonFinite(type: Float, value: number): string {
    return `as_${this.typeName(type)}(${bitsLiteral(type, value)})`;
  }

  protected builtIn({ operator, type }: Operation, operands: readonly string[]): string | undefined {
    const name =
      operator === 'bitcast'
        ? `as_${this.typeName(type)}`
        : (FUNCTIONS[operator] ?? (isFloat(type) ? FLOAT_FUNCTIONS[operator] : undefined));
    return name && `${name}(${operands.join(', ')})`;
  }

  protected pointerType({ array, element }: Access): string {
    return `${this.#qualifiers(array)} ${this.#preamble.aliasing(this.typeName(element))} *`;
  }

  protected override load(load: Load): string {
    const { array, element } = load;
    if (!this.#updated.has(array) || isFloat(element) || ELEMENT_BYTES[element] < 4) return super.load(load);
    const isUpdatedWhole = (atomic: Atomic): boolean => atomic.array === array && isWide(atomic.element);
    // A device may lack 64-bit atomics, unless the kernel has others.
    if (isWide(element) && !findAll(this.kernel.body, 'atomic').some(isUpdatedWhole)) return super.load(load);
    return `${this.#preamble.concurrentLoad()}(${this.#atomicName('or', element)}, &${this.element(load)})`;
  }

  /** To bring private arrays into registers, a compiler may unroll far more code than it can then cope with. */
  protected override beforeLoop({ body }: For): void {
    if (flatten(body).length > LONG_LOOP && accessesIn(body).some(({ array }) => spaceOf(array) === 'private'))
      this.line('#pragma unroll 1');
  }

  protected ask(query: Query): string {
    const [, name, axis] = /^(\D+)(\d)$/.exec(query) ?? missing(query);
    return `${QUERIES[name]}(${axis})`;
  }

  protected atomic(atomic: Atomic): string {
    const operands = [`&${this.element(atomic)}`, ...atomic.args.map((arg) => this.value(arg))];
    return `${this.#atomicName(atomic.operator, atomic.element)}(${operands.join(', ')})`;
  }

  protected allocate(array: Allocate): void {
    const { element, contents, length, space } = array;
    if (typeof contents !== 'string') {
      // A NaN or an infinity is not a constant expression for every compiler.
      const items = contents.map((item) =>
        isFloat(element) ? bitsLiteral(element, item as number) : this.literal(constant(registerType(element), item)),
      );
      const type = this.typeName(element === 'f32' ? 'u32' : element === 'f64' ? 'u64' : element);
      return this.#point(array, this.#preamble.table(type, items));
    }
    if (space === 'private') {
      const words = Math.ceil((numberOf(length)! * ELEMENT_BYTES[element]) / 8);
      this.line(`ulong ${this.#storage(array)}[${Math.max(words, 1)}];`);
    }
    return this.#point(array, this.#storage(array));
  }

  protected synchronize(kind: 'barrier' | 'fence'): string {
    return kind === 'barrier' ? 'barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)' : missing(kind);
  }

  #field(parameter: Input): string {
    const { type } = parameter;
    const name = this.value(parameter);
    if (type === 'array') return `ulong ${name};`;
    return `${this.typeName(type)} ${name}${isWide(type) || type === 'f64' ? '' : `, after_${name}`};`;
  }

  #buffer(array: Input): string {
    const { disjoint, written } = this.kernel;
    // With `restrict`, a compiler may keep an element in a register while other threads change it.
    const isShared = written.has(array) && (this.#hasBarrier || this.#updated.has(array));
    return `${this.#qualifiers(array)} char *${disjoint && !isShared ? 'restrict ' : ''}${this.#storage(array)}`;
  }

  #qualifiers(array: Value): string {
    return `${array.kind === 'input' && !this.kernel.written.has(array) ? 'const ' : ''}${SPACES[spaceOf(array)]}`;
  }

  #storage(array: Value): string {
    return `${this.value(array)}_storage`;
  }

  #point(array: Value, storage: string): void {
    const type = `${this.#qualifiers(array)} char *`;
    this.line(`${type}${this.value(array)} = (${type})${storage};`);
  }

  #atomicName(operator: Atomic['operator'], element: Element): string {
    if (isFloat(element)) return this.#preamble.floatAddition(this.typeName(element), element);
    if (isWide(element)) this.#preamble.enable('cl_khr_int64_base_atomics', 'cl_khr_int64_extended_atomics');
    return `${isWide(element) ? 'atom' : 'atomic'}_${ATOMICS[operator] ?? operator}`;
  }
}

export function emitOpenCl(kernels: readonly Kernel[]): string {
  const preamble = new Preamble();
  const printed = kernels.map((kernel) => new OpenClPrinter(kernel, preamble).print());
  return `${[preamble.text, ...printed].join('\n\n')}\n`;
}
