// The emitter's words as text, in the notation of Khronos's assembler.
import { InternalError } from '../../errors.ts';
import { type EnumName, ENUMS, INSTRUCTIONS, type Opcode, type OperandKind } from './grammar.ts';
import type { Id } from './module.ts';
import { instructionsIn, stringAt, stringWords } from './words.ts';

function enumerant(kind: EnumName, word: number): string {
  return Object.entries(ENUMS[kind]).find(([, value]) => value === word)![0];
}

function literal(words: Uint32Array, isFloat: boolean): string {
  const [Integers, Floats] = words.length === 1 ? [Uint32Array, Float32Array] : [BigUint64Array, Float64Array];
  const { buffer } = new Uint32Array(words);
  const [value] = isFloat ? new Floats(buffer) : new Integers(buffer);
  return Object.is(value, -0) ? '-0' : String(value);
}

function showInstruction(name: Opcode, operands: Uint32Array, floatTypes: Set<Id>): string {
  const kinds = INSTRUCTIONS[name].slice(1) as OperandKind[];
  if (name === 'TypeFloat') floatTypes.add(operands[0]);
  if (name === 'Constant')
    return `%${operands[1]} = OpConstant %${operands[0]} ${literal(operands.subarray(2), floatTypes.has(operands[0]))}`;
  const parts = [`Op${name}`];
  for (let at = 0, position = 0; at < operands.length; at++, position++) {
    const kind = parts.at(-1) === 'BuiltIn' ? 'BuiltIn' : (kinds[position] ?? kinds.at(-1));
    const word = operands[at];
    if (kind === 'result') parts.unshift(`%${word} =`);
    else if (kind === 'id') parts.push(`%${word}`);
    else if (kind === 'number') parts.push(String(word));
    else if (kind !== 'string') parts.push(enumerant(kind, word));
    else {
      const text = stringAt(operands, at);
      parts.push(`"${text}"`);
      at += stringWords(text).length - 1;
    }
  }
  return parts.join(' ');
}

export function showSpirv(words: Uint32Array): string {
  const floatTypes = new Set<Id>();
  const instructions = instructionsIn(words, (at) => new InternalError(`The SPIR-V emitter has spoilt word ${at}`));
  return Array.from(instructions, ({ name, operands }) => `${showInstruction(name!, operands, floatTypes)}\n`).join('');
}
