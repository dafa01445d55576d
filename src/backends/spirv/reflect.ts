// Reads the interface of a compute shader that another compiler has written. Drivers check nothing, and may crash on
// a module that is cut short.
import { CompileError } from '../../errors.ts';
import {
  damaged,
  type Declared,
  disagreement,
  missingEntry,
  type Numbers,
  type PrebuiltCode,
  viewOf,
} from '../prebuilt.ts';
import { type Enumerant, ENUMS, HEADER_WORDS, INSTRUCTIONS, MAGIC, type Opcode, VERSION_1_5 } from './grammar.ts';
import { instructionsIn, stringAt, stringWords } from './words.ts';

/** From here on, an entry point lists all the variables that it uses. */
const VERSION_1_4 = 0x0001_0400;
/** Of a structure or an array, far more than the 128 or 256 bytes of push constants can hold. */
const MOST_LEAVES = 1024;

interface Instruction {
  readonly name: Opcode;
  readonly operands: Uint32Array;
}

interface StorageBuffer extends Declared {
  readonly binding: number;
}

/** One scalar of a type. */
interface Leaf extends Declared {
  readonly offset: number;
  readonly scalar: Numbers;
}

/** A shared array whose length is the specialization constant `id`. */
interface SizedArray extends Declared {
  readonly id: number;
  readonly elementBytes: number;
  /** The constant's default. */
  readonly length: number;
}

export interface ShaderInterface {
  readonly words: Uint32Array;
  readonly entry: string;
  readonly capabilities: readonly number[];
  /** In the order of their bindings. */
  readonly buffers: readonly StorageBuffer[];
  readonly pushConstants: readonly Leaf[];
  /** In the order of their constants. */
  readonly sizedArrays: readonly SizedArray[];
  /** Of the other shared variables. */
  readonly sharedBytes: number;
  /** Along x, y and z. One with an `id` is a specialization constant. */
  readonly groupSize: readonly { readonly size: number; readonly id: number | undefined }[];
}

function wordsOf(code: PrebuiltCode): Uint32Array {
  const { bytes, origin } = code;
  if (bytes.length < 4 || viewOf(code).getUint32(0, true) !== MAGIC)
    throw new CompileError(`There is no SPIR-V in ${origin}. Compile GLSL first, with \`glslangValidator -V\`.`);
  if (bytes.length % 4 !== 0 || bytes.length < 4 * HEADER_WORDS)
    throw damaged(code, 'SPIR-V', `it has ${bytes.length} bytes`);
  const words = new Uint32Array(new Uint8Array(bytes).buffer);
  if (words[1] > VERSION_1_5)
    throw new CompileError(
      `The SPIR-V in ${origin} is of version ${words[1] >> 16}.${(words[1] >> 8) & 255}, and Derecho takes up to 1.5. ` +
        'Compile it with `--target-env vulkan1.2`.',
    );
  return words;
}

class Reader {
  readonly words: Uint32Array;
  readonly #code: PrebuiltCode;
  readonly #all = new Map<Opcode, Uint32Array[]>();
  readonly #definitions = new Map<number, Instruction>();
  /** By target, member and decoration. */
  readonly #decorations = new Map<string, number>();

  constructor(code: PrebuiltCode) {
    const words = (this.words = wordsOf(code));
    this.#code = code;
    let last: Opcode | undefined;
    const broken = (at: number): Error => damaged(code, 'SPIR-V', `the instruction at word ${at} is not whole`);
    for (const { name, operands } of instructionsIn(words, broken)) {
      if (name) this.#note(name, operands);
      last = name;
    }
    const called = [...this.all('FunctionCall').map((call) => call[2]), ...this.all('EntryPoint').map(([, id]) => id)];
    if (last !== 'FunctionEnd' || !called.every((id) => this.#definitions.has(id)))
      throw damaged(code, 'SPIR-V', 'it ends before its last function does');
  }

  all(name: Opcode): Uint32Array[] {
    return this.#all.get(name) ?? [];
  }

  definition(id: number): Instruction | undefined {
    return this.#definitions.get(id);
  }

  /** Its value, or 0 for one that has none. */
  decoration(id: number, name: Enumerant<'Decoration'>, member?: number): number | undefined {
    return this.#decorations.get([id, member, ENUMS.Decoration[name]].join());
  }

  /** The default, for a specialization constant. One that is computed from others is not known. */
  constant(id: number): number | undefined {
    const { name, operands } = this.definition(id) ?? {};
    return name === 'Constant' || name === 'SpecConstant' ? operands![2] : undefined;
  }

  /** The scalars of a type, in order. Of an array whose length is not known, those of one element. */
  leaves(type: number, offset: number = 0, depth: number = 0): Leaf[] {
    if (depth > 64) throw damaged(this.#code, 'SPIR-V', 'a type holds itself');
    const { name, operands } = this.definition(type) ?? { operands: new Uint32Array(3) };
    const [, inner, count] = operands;
    const repeat = (times: number, stride: number | undefined): Leaf[] => {
      const one = this.leaves(inner, offset, depth + 1);
      const step = stride ?? this.bytesOf(inner);
      return Array.from({ length: Math.min(times, Math.ceil(MOST_LEAVES / one.length)) }, (_, at) =>
        one.map((leaf) => ({ ...leaf, offset: leaf.offset + at * step })),
      ).flat();
    };
    switch (name) {
      case 'TypeInt':
      case 'TypeFloat': {
        const isFloat = name === 'TypeFloat';
        return [
          { text: `${isFloat ? 'f' : count ? 'i' : 'u'}${inner}`, offset, scalar: { bytes: inner / 8, isFloat } },
        ];
      }
      case 'TypeVector':
      case 'TypeMatrix':
        return repeat(count, undefined);
      case 'TypeArray':
      case 'TypeRuntimeArray':
        return repeat(this.constant(count) ?? 1, this.decoration(type, 'ArrayStride'));
      case 'TypeStruct':
        return [...operands.subarray(1)].flatMap((member, at) =>
          this.leaves(member, offset + (this.decoration(type, 'Offset', at) ?? 0), depth + 1),
        );
      default:
        return [{ text: 'a type that is no number', offset, scalar: { bytes: 0 } }];
    }
  }

  /** Without padding. */
  bytesOf(type: number): number {
    const { name, operands } = this.definition(type)!;
    const [, inner, count] = operands;
    if (name === 'TypeInt' || name === 'TypeFloat') return inner / 8;
    if (name === 'TypeVector' || name === 'TypeMatrix') return count * this.bytesOf(inner);
    if (name === 'TypeArray') return (this.constant(count) ?? 1) * this.bytesOf(inner);
    return name === 'TypeStruct' ? operands.subarray(1).reduce((sum, member) => sum + this.bytesOf(member), 0) : 4;
  }

  #note(name: Opcode, operands: Uint32Array): void {
    const [, ...kinds] = INSTRUCTIONS[name];
    const result = (kinds as string[]).indexOf('result');
    if (result >= 0) this.#definitions.set(operands[result], { name, operands });
    if (name === 'Decorate') this.#decorations.set([operands[0], undefined, operands[1]].join(), operands[2] ?? 0);
    if (name === 'MemberDecorate') this.#decorations.set(operands.subarray(0, 3).join(), operands[3] ?? 0);
    if (!this.#all.has(name)) this.#all.set(name, []);
    this.#all.get(name)!.push(operands);
  }
}

/** A mixture of types reveals nothing. */
function elementsOf(reader: Reader, type: number): { text: string; numbers: Numbers } {
  const leaves = reader.leaves(type);
  const isUniform = new Set(leaves.map(({ scalar }) => `${scalar.bytes} ${scalar.isFloat}`)).size === 1;
  return isUniform && leaves[0].scalar.bytes
    ? { text: `${leaves[0].text}[]`, numbers: leaves[0].scalar }
    : { text: 'structures', numbers: {} };
}

function bufferOf(reader: Reader, variable: number, type: number): StorageBuffer {
  const members = [...reader.definition(type)!.operands.subarray(1).keys()];
  const is = (name: 'NonWritable' | 'NonReadable'): boolean =>
    reader.decoration(variable, name) !== undefined ||
    members.every((member) => reader.decoration(type, name, member) !== undefined);
  const [isReadOnly, isWriteOnly] = [is('NonWritable'), is('NonReadable')];
  const { text, numbers } = elementsOf(reader, type);
  const access = isReadOnly ? 'readonly ' : isWriteOnly ? 'writeonly ' : '';
  return {
    text: access + text,
    array: numbers,
    isReadOnly,
    isWriteOnly,
    binding: reader.decoration(variable, 'Binding') ?? 0,
  };
}

/** The built-in constant overrides the execution mode. */
function groupSizeOf(reader: Reader, main: number): ShaderInterface['groupSize'] {
  const builtIn = [...reader.all('ConstantComposite'), ...reader.all('SpecConstantComposite')].find(
    ([, id]) => reader.decoration(id, 'BuiltIn') === ENUMS.BuiltIn.WorkgroupSize,
  );
  if (builtIn)
    return [...builtIn.subarray(2)].map((id) => ({ size: reader.constant(id)!, id: reader.decoration(id, 'SpecId') }));
  const mode = reader.all('ExecutionMode').find(([id, kind]) => id === main && kind === ENUMS.ExecutionMode.LocalSize);
  return [...(mode?.subarray(2) ?? [])].map((size) => ({ size, id: undefined }));
}

/** glslang calls every entry point `main`, so a sole `main` answers to any name. */
function entryPointOf(reader: Reader, code: PrebuiltCode): Uint32Array {
  const entries = reader.all('EntryPoint').filter(([model]) => model === ENUMS.ExecutionModel.GLCompute);
  const names = entries.map((entry) => stringAt(entry, 2));
  const at = names.join() === 'main' ? 0 : names.indexOf(code.entry);
  if (at < 0) throw missingEntry(code, names);
  return entries[at];
}

export function reflect(code: PrebuiltCode): ShaderInterface {
  const reader = new Reader(code);
  const { words } = reader;
  const entryPoint = entryPointOf(reader, code);
  const entry = stringAt(entryPoint, 2);
  const groupSize = groupSizeOf(reader, entryPoint[1]);
  if (groupSize.length !== 3) throw damaged(code, 'SPIR-V', 'it gives no size of group');
  const listed = entryPoint.subarray(2 + stringWords(entry).length);
  const hasOthers = reader.all('EntryPoint').length > 1 && words[1] >= VERSION_1_4;

  const { StorageClass } = ENUMS;
  const buffers: StorageBuffer[] = [];
  const pushConstants: Leaf[] = [];
  const sizedArrays: SizedArray[] = [];
  let sharedBytes = 0;
  for (const [pointer, variable, storage] of reader.all('Variable')) {
    if (hasOthers && !listed.includes(variable)) continue;
    const type = reader.definition(pointer)?.operands[2] ?? 0;
    const { name, operands } = reader.definition(type) ?? {};
    if (storage === StorageClass.PushConstant) pushConstants.push(...reader.leaves(type));
    else if (storage === StorageClass.Workgroup) {
      const id = name === 'TypeArray' ? reader.decoration(operands![2], 'SpecId') : undefined;
      if (id === undefined || groupSize.some((axis) => axis.id === id)) sharedBytes += reader.bytesOf(type);
      else {
        const { text, numbers } = elementsOf(reader, operands![1]);
        const [elementBytes, length] = [reader.bytesOf(operands![1]), reader.constant(operands![2])!];
        sizedArrays.push({ text: `shared ${text}`, local: numbers, id, elementBytes, length });
      }
    } else if (reader.decoration(variable, 'Binding') !== undefined) {
      const isBuffer = storage === StorageClass.StorageBuffer || reader.decoration(type, 'BufferBlock') !== undefined;
      const [set, binding] = (['DescriptorSet', 'Binding'] as const).map((each) => reader.decoration(variable, each));
      if (!isBuffer || name !== 'TypeStruct' || set)
        throw disagreement(
          code,
          `binding ${binding} of set ${set ?? 0} has no parameter. Arrays are storage buffers of set 0, and scalars are push constants.`,
        );
      buffers.push(bufferOf(reader, variable, type));
    }
  }
  return {
    words,
    entry,
    capabilities: reader.all('Capability').map(([capability]) => capability),
    buffers: mergeAliases(buffers).toSorted((a, b) => a.binding - b.binding),
    pushConstants,
    sizedArrays: sizedArrays.toSorted((a, b) => a.id - b.id),
    sharedBytes,
    groupSize,
  };
}

/** One binding may be declared several times, to see its bytes as several types. */
function mergeAliases(buffers: readonly StorageBuffer[]): StorageBuffer[] {
  const byBinding = new Map<number, StorageBuffer>();
  for (const buffer of buffers) {
    const { binding } = buffer;
    byBinding.set(binding, byBinding.has(binding) ? { text: 'several types', array: {}, binding } : buffer);
  }
  return [...byBinding.values()];
}
