// What the prelude of strings needs beyond the language. None of these checks its positions.
import { compiledOnly } from '../builtins/intrinsics.ts';

export const codeAt: (string: string, at: number) => number = () => compiledOnly();

/** A part of the string, which shares its memory. */
export const part: (string: string, start: number, length: number) => string = () => compiledOnly();

/** A new string, whose code units are yet to be set. */
export const blank: (length: number) => string = () => compiledOnly();

export const setCode: (string: string, at: number, code: number) => void = () => compiledOnly();

/** Replaces `free` with zero in one indivisible step, and tells whether it has. */
export const claim: (string: string, at: number, free: number) => boolean = () => compiledOnly();

/** The literal as a string in the heap. */
export const inHeap: (string: string) => string = () => compiledOnly();
