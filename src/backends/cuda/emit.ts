// Kernels as PTX. Each value gets a register of its own, and the assembler allocates the real ones.
import type {
  Access,
  Allocate,
  Atomic,
  Body,
  Constant,
  For,
  Input,
  Kernel,
  Label,
  Local,
  Statement,
  Value,
} from '../../ir/nodes.ts';
import { paddedBytes, sharedArraysOf } from '../../ir/shared-arrays.ts';
import { ELEMENT_BYTES, registerType, type Space, type Type } from '../../ir/types.ts';
import { constant, scalarTypeOf, spaceOf, splitConstant } from '../../ir/values.ts';
import { flatten, operandsOf } from '../../ir/walk.ts';
import { PARAMETER_BYTES } from '../driver.ts';
import { STATIC_SHARED_BYTES } from './shared-memory.ts';
import { bitsName, instruction, literal, missing, typeName } from './instructions.ts';

const SPACES: Readonly<Record<Space, string>> = {
  global: 'global',
  private: 'local',
  shared: 'shared',
  constant: 'global',
};
const SPECIAL_REGISTERS: Readonly<Record<string, string>> = {
  thread: '%tid',
  group: '%ctaid',
  groupSize: '%ntid',
  groupCount: '%nctaid',
};
const ATOMICS: Partial<Record<Atomic['operator'], string>> = { exchange: 'exch', compareExchange: 'cas' };

const spaceName = (array: Value): string => SPACES[spaceOf(array)];

class KernelPrinter {
  readonly #declarations: string[] = [];
  readonly #code: string[] = [];
  readonly #registers = new Map<Value | Local, string>();
  readonly #counts = new Map<string, number>();
  readonly #labels = new Map<Label, string>();
  readonly #used: ReadonlySet<Value>;
  /** The shared arrays that lie in the block which the launch sets aside. */
  readonly #dynamic: ReadonlySet<Allocate>;
  #labelCount = 0;

  constructor(readonly kernel: Kernel) {
    this.#used = new Set(flatten(kernel.body).flatMap(operandsOf));
    const { fixed, fixedBytes, sized } = sharedArraysOf(kernel);
    this.#dynamic = new Set(fixedBytes > STATIC_SHARED_BYTES ? [...fixed, ...sized] : sized);
  }

  print(): string {
    const { name, parameters, body, threads, residents } = this.kernel;
    for (const parameter of parameters) this.#parameter(parameter);
    this.#placeDynamicArrays();
    this.#body(body);
    const registers = [...this.#counts].map(([type, count]) => `.reg .${type} %${type}_<${count}>;`);
    const header = `.visible .entry ${name}(.param .align 8 .b8 parameters[${PARAMETER_BYTES * Math.max(parameters.length, 1)}])`;
    const lines = [...registers, ...this.#declarations, ...this.#code, 'ret;'].map((line) =>
      line.endsWith(':') ? line : `  ${line}`,
    );
    // Without a bound the assembler may take more registers than a large group can have.
    const bound = threads ? [`.maxntid ${threads.join(', ')}`] : [];
    if (residents) bound.push(`.minnctapersm ${residents}`);
    return [header, ...bound, '{', ...lines, '}'].join('\n');
  }

  #emit(operation: string, ...operands: string[]): void {
    this.#code.push(`${operation} ${operands.join(', ')};`);
  }

  #temporary(type: Type): string {
    const name = typeName(type);
    const number = this.#counts.get(name) ?? 0;
    this.#counts.set(name, number + 1);
    return `%${name}_${number}`;
  }

  /** Emits an instruction into a new register. */
  #compute(type: Type, operation: string, ...operands: string[]): string {
    const register = this.#temporary(type);
    this.#emit(operation, register, ...operands);
    return register;
  }

  #register(holder: Value | Local): string {
    if (!this.#registers.has(holder)) this.#registers.set(holder, this.#temporary(holder.type));
    return this.#registers.get(holder)!;
  }

  #value(value: Value): string {
    if (value.kind !== 'constant') return this.#register(value);
    // Most instructions take no immediate predicate.
    return value.type === 'bool' ? this.#compute('bool', 'mov.pred', literal(value)) : literal(value);
  }

  #move(holder: Value | Local, source: string): void {
    this.#emit(`mov.${typeName(holder.type)}`, this.#register(holder), source);
  }

  #newLabel(): string {
    return `L${this.#labelCount++}`;
  }

  #parameter(parameter: Input): void {
    const { type, slot } = parameter;
    const source = `[parameters+${slot * PARAMETER_BYTES}]`;
    const register = this.#register(parameter);
    if (type === 'bool') this.#emit('setp.ne.u32', register, this.#compute('u32', 'ld.param.u32', source), '0');
    else if (type === 'array') this.#emit('cvta.to.global.u64', register, this.#compute('u64', 'ld.param.u64', source));
    else this.#emit(`ld.param.${typeName(type)}`, register, source);
  }

  #placeDynamicArrays(): void {
    if (this.#dynamic.size === 0) return;
    let address = this.#compute('u64', 'mov.u64', 'launch_shared');
    for (const array of this.#dynamic) {
      this.#move(array, address);
      const { length, element } = array;
      const bytes =
        length.kind === 'constant'
          ? String(paddedBytes(array))
          : this.#compute('u64', 'mul.wide.u32', this.#value(length), String(ELEMENT_BYTES[element]));
      address = this.#compute('u64', 'add.s64', address, bytes);
    }
  }

  /** A register and a constant displacement, so that neighbouring elements share one computed address. */
  #address({ array, element, index }: Access): string {
    const size = ELEMENT_BYTES[element];
    const [variable, offset] = splitConstant(index);
    const base = element === 'word' ? this.#compute('u64', 'and.b64', this.#value(array), '-4') : this.#value(array);
    const [scale, by] = variable?.type === 'i32' ? ['mul.wide.s32', size] : ['shl.b64', Math.log2(size)];
    const bytes = variable && this.#compute('u64', scale, this.#value(variable), String(by));
    const register = bytes ? this.#compute('u64', 'add.s64', base, bytes) : base;
    return offset === 0 ? register : `${register}+${offset * size}`;
  }

  #body(body: Body): void {
    for (const statement of body) this.#statement(statement);
  }

  #statement(statement: Statement): void {
    switch (statement.kind) {
      case 'operation': {
        if (statement.operator === 'misalignment') {
          const address = this.#compute('u32', 'cvt.u32.u64', this.#value(statement.args[0]));
          return this.#emit('and.b32', this.#register(statement), address, '7');
        }
        const [operation, ...operands] = instruction(
          statement,
          statement.args.map((arg) => this.#value(arg)),
        );
        if (statement.operator !== 'select' || statement.type !== 'bool')
          return this.#emit(operation, this.#register(statement), ...operands);
        this.#move(statement, operands[1]);
        return this.#emit(`@${operands[2]} mov.pred`, this.#register(statement), operands[0]);
      }
      case 'get':
        return this.#move(statement, this.#register(statement.local));
      case 'declare':
        return this.#move(statement.local, literal(constant(scalarTypeOf(statement.local), 0)));
      case 'set':
        return this.#move(statement.local, this.#value(statement.value));
      case 'ask': {
        const [, name, axis] = /^(\D+)(\d)$/.exec(statement.query) ?? missing(statement.query);
        return this.#move(statement, `${SPECIAL_REGISTERS[name]}.${'xyz'[Number(axis)]}`);
      }
      case 'load': {
        const { array, element } = statement;
        const { disjoint, written } = this.kernel;
        // Only a read-only load may be moved past a store, or use the texture path.
        const readOnly =
          array.kind === 'input'
            ? disjoint && !written.has(array)
            : array.kind === 'allocate' && array.space === 'constant';
        return this.#emit(
          `ld.${spaceName(array)}${readOnly ? '.nc' : ''}.${typeName(element)}`,
          this.#register(statement),
          `[${this.#address(statement)}]`,
        );
      }
      case 'store':
        return this.#emit(
          `st.${spaceName(statement.array)}.${typeName(statement.element)}`,
          `[${this.#address(statement)}]`,
          this.#value(statement.value),
        );
      case 'atomic':
        return this.#atomic(statement);
      case 'allocate':
        return this.#dynamic.has(statement) ? undefined : this.#allocate(statement);
      case 'shuffle':
        return this.#emit(
          'shfl.sync.bfly.b32',
          this.#register(statement),
          this.#value(statement.value),
          String(statement.mask),
          '31',
          '-1',
        );
      case 'if':
        return this.#if(statement.condition, statement.consequent, statement.alternate);
      case 'block':
      case 'loop':
      case 'for': {
        const [start, end] = [this.#newLabel(), this.#newLabel()];
        this.#labels.set(statement.label, end);
        if (statement.kind === 'for') this.#for(statement, start, end);
        else {
          this.#code.push(`${start}:`);
          this.#body(statement.body);
          if (statement.kind === 'loop') this.#emit('bra', start);
        }
        return void this.#code.push(`${end}:`);
      }
      case 'break':
        return this.#emit('bra', this.#labels.get(statement.label)!);
      case 'barrier':
        return this.#emit('bar.sync', '0');
      case 'fence':
        return void this.#code.push('membar.gl;');
      default:
        return missing(statement.kind);
    }
  }

  #if(condition: Value, consequent: Body, alternate: Body): void {
    const [first] = consequent;
    if (first?.kind === 'break') {
      this.#emit(`@${this.#value(condition)} bra`, this.#labels.get(first.label)!);
      return this.#body(alternate);
    }
    const [otherwise, end] = [this.#newLabel(), this.#newLabel()];
    this.#emit(`@!${this.#value(condition)} bra`, otherwise);
    this.#body(consequent);
    if (alternate.length > 0) this.#emit('bra', end);
    this.#code.push(`${otherwise}:`);
    this.#body(alternate);
    return void this.#code.push(`${end}:`);
  }

  /** With the test at the bottom, which is the form that the assembler unrolls. */
  #for({ index, start, end, body }: For, top: string, exit: string): void {
    const [counter, type] = [this.#register(index), typeName(index.type)];
    const goesOn = (): string => this.#compute('bool', `setp.lt.${type}`, counter, this.#value(end));
    this.#move(index, this.#value(start));
    this.#emit(`@!${goesOn()} bra`, exit);
    this.#code.push(`${top}:`);
    this.#body(body);
    this.#emit(`add.${type}`, counter, counter, literal(constant(index.type, 1)));
    this.#emit(`@${goesOn()} bra`, top);
  }

  #atomic(atomic: Atomic): void {
    const { operator, type, array } = atomic;
    const isArithmetic = operator === 'add' || operator === 'min' || operator === 'max';
    const suffix = !isArithmetic ? bitsName(type) : operator === 'add' && type === 'i64' ? 'u64' : typeName(type);
    const operation = `${spaceName(array)}.${ATOMICS[operator] ?? operator}.${suffix}`;
    const operands = [`[${this.#address(atomic)}]`, ...atomic.args.map((arg) => this.#value(arg))];
    if (this.#used.has(atomic) || operator in ATOMICS)
      this.#emit(`atom.${operation}`, this.#register(atomic), ...operands);
    else this.#emit(`red.${operation}`, ...operands);
  }

  #allocate(array: Allocate): void {
    const { element, length, contents } = array;
    const name = `storage${this.#declarations.length}`;
    const bytes = Math.max(Number((length as Constant).value) * ELEMENT_BYTES[element], 1);
    const data =
      typeof contents === 'string' ? undefined : contents.map((item) => literal(constant(registerType(element), item)));
    this.#declarations.push(
      `.${spaceName(array)} .align 16 ${data ? `.${typeName(element)} ${name}[${data.length}] = {${data.join(', ')}}` : `.b8 ${name}[${bytes}]`};`,
    );
    this.#move(array, name);
  }
}

export function emitPtx(kernels: readonly Kernel[]): string {
  const entries = kernels.map((kernel) => new KernelPrinter(kernel).print());
  const target = entries.some((entry) => entry.includes('.NaN')) ? 'sm_80' : 'sm_60';
  const header = `.version 7.0\n.target ${target}\n.address_size 64\n.extern .shared .align 16 .b8 launch_shared[];`;
  return `${[header, ...entries].join('\n\n')}\n`;
}
