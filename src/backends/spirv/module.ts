// A module under construction: its sections, and the types, constants and capabilities that its kernels share.
import { InternalError } from '../../errors.ts';
import { type Element, ELEMENT_BYTES, isFloat, type Literal, type Type } from '../../ir/types.ts';
import { bitsOfFloat } from '../float-bits.ts';
import { type Enumerant, ENUMS, HEADER_WORDS, INSTRUCTIONS, MAGIC, type Opcode, VERSION_1_5 } from './grammar.ts';
import { stringWords } from './words.ts';

export type Id = number;

const MAX_INSTRUCTION_WORDS = 0xffff;

export function missing(what: string): never {
  throw new InternalError(`The SPIR-V emitter met \`${what}\``);
}

export class Section {
  readonly words: number[] = [];

  write(opcode: Opcode, ...operands: readonly number[]): void {
    if (operands.length >= MAX_INSTRUCTION_WORDS) missing(`${opcode} with ${operands.length} operands`);
    this.words.push((operands.length + 1) * 0x10000 + INSTRUCTIONS[opcode][0], ...operands);
  }

  append({ words }: Section): void {
    for (const word of words) this.words.push(word);
  }
}

/** What a module must declare before it may name the type. */
const TYPE_CAPABILITIES: Partial<Record<string, Enumerant<'Capability'>>> = {
  f64: 'Float64',
  u8: 'StorageBuffer8BitAccess',
  u16: 'StorageBuffer16BitAccess',
};

function literalWords(type: Element, value: Literal): number[] {
  const bits = isFloat(type) ? bitsOfFloat(type, value as number) : BigInt(value);
  return [bits, bits >> 32n].slice(0, ELEMENT_BYTES[type] / 4).map((word) => Number(BigInt.asUintN(32, word)));
}

export class ModuleWriter {
  readonly #capabilities = new Section();
  readonly #extensions = new Section();
  readonly #preamble = new Section();
  readonly entryPoints = new Section();
  readonly executionModes = new Section();
  readonly #annotations = new Section();
  readonly #declarations = new Section();
  readonly functions = new Section();
  readonly #known = new Map<string, unknown>();
  #bound: Id = 1;
  readonly glsl: Id = this.newId();

  constructor() {
    for (const capability of ['Shader', 'Int64', 'PhysicalStorageBufferAddresses'] as const) this.require(capability);
    this.#preamble.write('ExtInstImport', this.glsl, ...stringWords('GLSL.std.450'));
    this.#preamble.write('MemoryModel', ENUMS.AddressingModel.PhysicalStorageBuffer64, ENUMS.MemoryModel.GLSL450);
  }

  newId(): Id {
    return this.#bound++;
  }

  /** Runs `make` the first time that the key is seen. */
  once<T>(key: string, make: () => T): T {
    if (!this.#known.has(key)) this.#known.set(key, make());
    return this.#known.get(key) as T;
  }

  require(capability: Enumerant<'Capability'>, extension?: string): void {
    this.once(capability, () => this.#capabilities.write('Capability', ENUMS.Capability[capability]));
    if (extension) this.once(extension, () => this.#extensions.write('Extension', ...stringWords(extension)));
  }

  decorate(target: Id, decoration: Enumerant<'Decoration'>, ...literals: number[]): Id {
    this.#annotations.write('Decorate', target, ENUMS.Decoration[decoration], ...literals);
    return target;
  }

  /** Integers are all unsigned, since each instruction says how it reads them. An array is its address. */
  type(type: Type | Element): Id {
    if (type === 'int' || type === 'big') return missing(type);
    if (type === 'bool') return this.derivedType('TypeBool');
    const name = type === 'array' ? 'u64' : type === 'word' ? 'u32' : (type.replace('i', 'u') as Element);
    return this.once(name, () => {
      const capability = TYPE_CAPABILITIES[name];
      if (capability) this.require(capability);
      const width = 8 * ELEMENT_BYTES[name];
      return isFloat(name) ? this.derivedType('TypeFloat', width) : this.derivedType('TypeInt', width, 0);
    });
  }

  derivedType(opcode: Opcode, ...operands: number[]): Id {
    return this.once(`${opcode} ${operands.join()}`, () => this.#newType(opcode, operands));
  }

  pointer(storage: Enumerant<'StorageClass'>, pointee: Id): Id {
    return this.derivedType('TypePointer', ENUMS.StorageClass[storage], pointee);
  }

  /** A structure that the host lays out, with a member every `stride` bytes. */
  block(members: readonly Id[], stride: number, qualifiers: readonly Enumerant<'Decoration'>[] = []): Id {
    return this.once(`block ${members.join()} ${stride} ${qualifiers.join()}`, () => {
      const block = this.decorate(this.#newType('TypeStruct', members), 'Block');
      for (const member of members.keys()) {
        this.#annotations.write('MemberDecorate', block, member, ENUMS.Decoration.Offset, member * stride);
        for (const name of qualifiers) this.#annotations.write('MemberDecorate', block, member, ENUMS.Decoration[name]);
      }
      return block;
    });
  }

  constant(type: Type, value: Literal): Id {
    const [opcode, words]: [Opcode, number[]] =
      type === 'bool'
        ? [value ? 'ConstantTrue' : 'ConstantFalse', []]
        : ['Constant', literalWords(type === 'array' ? 'u64' : (type as Element), value)];
    const typeId = this.type(type);
    return this.once(`${opcode} ${typeId} ${words.join()}`, () => this.declare(opcode, typeId, words));
  }

  /** A u32 that the driver sets when it builds a pipeline. */
  specialized(number: number): Id {
    return this.once(`specialized ${number}`, () =>
      this.decorate(this.declare('SpecConstant', this.type('u32'), [1]), 'SpecId', number),
    );
  }

  /** A new constant or variable, outside all functions. */
  declare(opcode: Opcode, type: Id, operands: readonly number[]): Id {
    const id = this.newId();
    this.#declarations.write(opcode, type, id, ...operands);
    return id;
  }

  finish(): Uint32Array {
    const sections = [
      this.#capabilities,
      this.#extensions,
      this.#preamble,
      this.entryPoints,
      this.executionModes,
      this.#annotations,
      this.#declarations,
      this.functions,
    ];
    const code = new Uint32Array(sections.reduce((length, { words }) => length + words.length, HEADER_WORDS));
    code.set([MAGIC, VERSION_1_5, 0, this.#bound, 0]);
    let at = HEADER_WORDS;
    for (const { words } of sections) {
      code.set(words, at);
      at += words.length;
    }
    return code;
  }

  #newType(opcode: Opcode, operands: readonly number[]): Id {
    const id = this.newId();
    this.#declarations.write(opcode, id, ...operands);
    return id;
  }
}
