// The emitter's words as text, in the notation of Khronos's assembler.
import { type EnumName, ENUMS, HEADER_WORDS, INSTRUCTIONS, type OperandKind } from './grammar.ts';
import type { Id } from './module.ts';

const BY_OPCODE: ReadonlyMap<number, { name: string; kinds: readonly OperandKind[] }> = new Map(
  Object.entries(INSTRUCTIONS).map(([name, [opcode, ...kinds]]) => [opcode, { name, kinds }]),
);

function enumerant(kind: EnumName, word: number): string {
  return Object.entries(ENUMS[kind]).find(([, value]) => value === word)![0];
}

function literal(words: Uint32Array, isFloat: boolean): string {
  const [Integers, Floats] = words.length === 1 ? [Uint32Array, Float32Array] : [BigUint64Array, Float64Array];
  const { buffer } = new Uint32Array(words);
  const [value] = isFloat ? new Floats(buffer) : new Integers(buffer);
  return Object.is(value, -0) ? '-0' : String(value);
}

function showInstruction(opcode: number, operands: Uint32Array, floatTypes: Set<Id>): string {
  const { name, kinds } = BY_OPCODE.get(opcode)!;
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
      const bytes = new Uint8Array(new Uint32Array(operands.subarray(at)).buffer);
      const length = bytes.indexOf(0);
      parts.push(`"${new TextDecoder().decode(bytes.subarray(0, length))}"`);
      at += length >> 2;
    }
  }
  return parts.join(' ');
}

export function showSpirv(words: Uint32Array): string {
  const floatTypes = new Set<Id>();
  let text = '';
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16)
    text += `${showInstruction(words[at] & 0xffff, words.subarray(at + 1, at + (words[at] >>> 16)), floatTypes)}\n`;
  return text;
}
