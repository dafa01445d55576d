// A kernel's parameters and arrays. A global array is a 64-bit address, and any other is a variable of its own.
import type { Access, Allocate, Atomic, AtomicOperator, Input, Kernel, Value } from '../../ir/nodes.ts';
import { type Element, ELEMENT_BYTES, isFloat, isSigned, isWide, registerType, type Space } from '../../ir/types.ts';
import { numberOf, scalarTypeOf, spaceOf, splitConstant } from '../../ir/values.ts';
import { contains } from '../../ir/walk.ts';
import { PARAMETER_BYTES } from '../driver.ts';
import type { FunctionWriter } from './function.ts';
import { type Enumerant, ENUMS, type Opcode } from './grammar.ts';
import { type Id, missing } from './module.ts';
import { convert } from './operations.ts';

/** Every device takes 128 bytes of push constants. A kernel with more slots gets the address of their block instead. */
const PUSHED_SLOTS = 16;
/** The specialization constants below this are the group's size. Then comes one for each slot. */
const FIRST_LENGTH_CONSTANT = 3;

const STORAGE: Readonly<Record<Space, Enumerant<'StorageClass'>>> = {
  global: 'PhysicalStorageBuffer',
  private: 'Function',
  shared: 'Workgroup',
  constant: 'Private',
};

const ATOMICS: Readonly<Record<AtomicOperator, readonly [unsigned: Opcode, signed?: Opcode]>> = {
  add: ['AtomicIAdd'],
  and: ['AtomicAnd'],
  or: ['AtomicOr'],
  xor: ['AtomicXor'],
  min: ['AtomicUMin', 'AtomicSMin'],
  max: ['AtomicUMax', 'AtomicSMax'],
  exchange: ['AtomicExchange'],
  compareExchange: ['AtomicCompareExchange'],
};

type Qualifiers = readonly Enumerant<'Decoration'>[];

const READ_ONLY: Qualifiers = ['NonWritable', 'Restrict'];

const storedElement = ({ type }: Input): Element =>
  type === 'bool' ? 'u32' : type === 'array' ? 'u64' : (type as Element);

export class MemoryWriter {
  /** A barrier orders only those global accesses that are marked coherent. */
  readonly #changeable: Qualifiers;

  constructor(
    readonly fn: FunctionWriter,
    readonly kernel: Kernel,
    readonly idOf: (value: Value) => Id,
  ) {
    this.#changeable = contains(kernel.body, ({ kind }) => kind === 'barrier') ? ['Coherent'] : [];
  }

  /** Reads each parameter. */
  parameters(): Id[] {
    const { fn, kernel } = this;
    const elements = kernel.parameters.map(storedElement);
    const words = elements.length <= PUSHED_SLOTS ? this.#pushed(elements) : this.#fromBlock(elements);
    return words.map((word, slot) =>
      kernel.parameters[slot].type === 'bool' ? fn.compute('INotEqual', 'bool', word, fn.u32(0)) : word,
    );
  }

  allocate({ space, element, length, contents }: Allocate): Id {
    const { fn } = this;
    const { module } = fn;
    const count =
      length.kind === 'input'
        ? module.specialized(FIRST_LENGTH_CONSTANT + length.slot)
        : fn.u32(Math.max(numberOf(length)!, 1));
    const type = module.derivedType('TypeArray', module.type(element), count);
    if (typeof contents === 'string') return fn.variable(STORAGE[space], type);
    const items = contents.map((item) => module.constant(registerType(element), item));
    return module.decorate(
      fn.variable(STORAGE[space], type, module.declare('ConstantComposite', type, items)),
      'NonWritable',
    );
  }

  load(access: Access): Id {
    const { element } = access;
    const loaded = this.fn.compute('Load', element, this.#pointer(access), ...this.#alignment(access));
    if (ELEMENT_BYTES[element] >= 4) return loaded;
    return this.fn.compute(isSigned(element) ? 'SConvert' : 'UConvert', 'i32', loaded);
  }

  store(access: Access, value: Id): void {
    const { element } = access;
    const stored = ELEMENT_BYTES[element] >= 4 ? value : this.fn.compute('UConvert', element, value);
    this.fn.code.write('Store', this.#pointer(access), stored, ...this.#alignment(access));
  }

  atomic(atomic: Atomic): Id {
    const { fn } = this;
    const { operator, element, array, args } = atomic;
    if (ELEMENT_BYTES[element] < 4 || (isFloat(element) && operator !== 'add'))
      missing(`atomic ${operator} of ${element}`);
    if (isWide(element)) fn.module.require('Int64Atomics');
    if (isFloat(element))
      fn.module.require(
        element === 'f32' ? 'AtomicFloat32AddEXT' : 'AtomicFloat64AddEXT',
        'SPV_EXT_shader_atomic_float_add',
      );
    const [unsigned, signed = unsigned] = ATOMICS[operator];
    const opcode = isFloat(element) ? 'AtomicFAddEXT' : isSigned(element) ? signed : unsigned;
    const scope = fn.u32(ENUMS.Scope[spaceOf(array) === 'shared' ? 'Workgroup' : 'Device']);
    // A compare-and-exchange takes an ordering for each outcome, and the new value before the expected one.
    const orderings = args.map(() => fn.u32(ENUMS.MemorySemantics.Relaxed));
    return fn.compute(opcode, element, this.#pointer(atomic), scope, ...orderings, ...args.map(this.idOf).toReversed());
  }

  #pushed(elements: readonly Element[]): Id[] {
    const { fn } = this;
    if (elements.length === 0) return [];
    const types = elements.map((element) => fn.module.type(element));
    const block = fn.variable('PushConstant', fn.module.block(types, PARAMETER_BYTES));
    return types.map((type, slot) =>
      fn.compute('Load', type, fn.compute('AccessChain', fn.module.pointer('PushConstant', type), block, fn.u32(slot))),
    );
  }

  #fromBlock(elements: readonly Element[]): Id[] {
    const [block] = this.#pushed(['u64']);
    return elements.map((element, slot) => {
      const pointer = this.#pointerAt(this.#displaced(block, slot * PARAMETER_BYTES), element, READ_ONLY);
      return this.fn.compute('Load', element, pointer, ENUMS.MemoryAccess.Aligned, PARAMETER_BYTES);
    });
  }

  #alignment({ array, element }: Access): number[] {
    return spaceOf(array) === 'global' ? [ENUMS.MemoryAccess.Aligned, ELEMENT_BYTES[element]] : [];
  }

  #pointer(access: Access): Id {
    const { fn, idOf } = this;
    const { array, element, index } = access;
    const space = spaceOf(array);
    if (space === 'global') {
      const isReadOnly = this.kernel.disjoint && !this.kernel.written.has(array as Input);
      return this.#pointerAt(this.#address(access), element, isReadOnly ? READ_ONLY : this.#changeable);
    }
    const pointer = fn.module.pointer(STORAGE[space], fn.module.type(element));
    return fn.compute('AccessChain', pointer, idOf(array), convert(fn, 'u32', scalarTypeOf(index), idOf(index)));
  }

  /** Drivers may scale an access chain's index in 32 bits, which would not reach all of a large array. */
  #address({ array, element, index }: Access): Id {
    const { fn, idOf } = this;
    const size = ELEMENT_BYTES[element];
    const [variable, offset] = index.type === 'u32' ? [index, 0] : splitConstant(index);
    const base =
      element === 'word' ? fn.compute('BitwiseAnd', 'u64', idOf(array), fn.module.constant('u64', -size)) : idOf(array);
    if (!variable) return this.#displaced(base, offset * size);
    const position = convert(fn, 'u64', variable.type, idOf(variable));
    const bytes = fn.compute('IMul', 'u64', position, fn.module.constant('u64', size));
    return this.#displaced(fn.compute('IAdd', 'u64', base, bytes), offset * size);
  }

  #displaced(address: Id, bytes: number): Id {
    return bytes === 0 ? address : this.fn.compute('IAdd', 'u64', address, this.fn.module.constant('u64', bytes));
  }

  /** Only a member of a structure can carry qualifiers, so the element is reached as one. */
  #pointerAt(address: Id, element: Element, qualifiers: Qualifiers): Id {
    const { fn } = this;
    const { module } = fn;
    const type = module.type(element);
    const cell = fn.compute(
      'ConvertUToPtr',
      module.pointer(STORAGE.global, module.block([type], 0, qualifiers)),
      address,
    );
    return fn.compute('AccessChain', module.pointer(STORAGE.global, type), cell, fn.u32(0));
  }
}
