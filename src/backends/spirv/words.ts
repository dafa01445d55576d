// How instructions and strings lie in a module's words.
import { HEADER_WORDS, INSTRUCTIONS, type Opcode } from './grammar.ts';

const NAMES = new Map(Object.entries(INSTRUCTIONS).map(([name, [opcode]]) => [opcode as number, name as Opcode]));

/** One that the grammar leaves out has no name. `broken` makes the error for one whose length cannot be right. */
export function* instructionsIn(
  words: Uint32Array,
  broken: (at: number) => Error,
): Generator<{ readonly name: Opcode | undefined; readonly operands: Uint32Array }> {
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
    const end = at + (words[at] >>> 16);
    if (end === at || end > words.length) throw broken(at);
    yield { name: NAMES.get(words[at] & 0xffff), operands: words.subarray(at + 1, end) };
  }
}

/** A string's UTF-8 bytes and a zero, padded to whole words. */
export function stringWords(text: string): number[] {
  const bytes = new TextEncoder().encode(text);
  const words = new Uint32Array((bytes.length >> 2) + 1);
  new Uint8Array(words.buffer).set(bytes);
  return [...words];
}

export function stringAt(operands: Uint32Array, at: number): string {
  return Buffer.from(operands.slice(at).buffer).toString().split('\0', 1)[0];
}
