// What the runtime and a driver agree on about a kernel that Derecho has not generated.
//
// Its entry has a slot for each parameter; that of local memory holds its bytes. Then come the launch's dynamic shared
// bytes, its place in CACHE_PREFERENCES, and for each parameter that is an array, its bytes.
import { CompileError } from '../errors.ts';
import { type Element, ELEMENT_BYTES } from '../ir/types.ts';
import { type CachePreference, type Entry, PARAMETER_BYTES } from './driver.ts';

export const CACHE_PREFERENCES: readonly CachePreference[] = ['none', 'shared', 'l1', 'equal'];

export interface Parameter {
  /** As `params` has it. */
  readonly text: string;
  readonly kind: 'array' | 'scalar' | 'local';
  readonly element: Exclude<Element, 'word'>;
  readonly reads: boolean;
  readonly writes: boolean;
}

export interface PrebuiltCode {
  readonly bytes: Uint8Array;
  /** For errors: a path, or words such as "the opencl text". */
  readonly origin: string;
  readonly entry: string;
  readonly parameters: readonly Parameter[];
}

export interface GroupLimits {
  readonly threads: number;
  /** The most along x, y and z. */
  readonly sizes: readonly number[];
  /** Along each axis for which the code has a size of its own. */
  readonly fixed: readonly (number | undefined)[];
  /** What a launch's local and dynamic shared memory may take together. */
  readonly sharedBytes: number;
}

export interface LoadedPrebuilt {
  readonly entry: Entry;
  readonly group: GroupLimits;
}

/** The slots of an entry. */
export class Slots {
  readonly buffer: ArrayBuffer;
  readonly words: Uint32Array;
  readonly shared: number;
  readonly cachePreference: number;

  constructor(parameterCount: number, buffer?: ArrayBuffer) {
    this.shared = parameterCount;
    this.cachePreference = parameterCount + 1;
    this.buffer = buffer ?? new ArrayBuffer(Slots.count(parameterCount) * PARAMETER_BYTES);
    this.words = new Uint32Array(this.buffer);
  }

  static count(parameterCount: number): number {
    return 2 * parameterCount + 2;
  }

  lengthOf(parameter: number): number {
    return this.cachePreference + 1 + parameter;
  }

  read(slot: number): number {
    return this.words[2 * slot] + this.words[2 * slot + 1] * 2 ** 32;
  }
}

export function slotsOf(parameters: readonly Parameter[], kind: Parameter['kind']): number[] {
  return parameters.flatMap((parameter, slot) => (parameter.kind === kind ? [slot] : []));
}

export function viewOf({ bytes }: PrebuiltCode): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Without a byte-order mark or carriage returns. */
export function sourceOf({ bytes }: PrebuiltCode): string {
  return new TextDecoder().decode(bytes).replaceAll(/\r\n?/g, '\n');
}

/** Of C and its kin. */
export function withoutComments(source: string): string {
  return source.replaceAll(/"(?:\\.|[^"\\\n])*"|\/\/.*|\/\*[^]*?(?:\*\/|$)/g, (found) =>
    found[0] === '"' ? found : ' ',
  );
}

export function missingEntry({ origin, entry }: PrebuiltCode, present: readonly string[] | undefined): CompileError {
  const list = present && (present.length > 0 ? ` It has: ${present.join(', ')}.` : ' It has none.');
  return new CompileError(`There is no entry point \`${entry}\` in ${origin}.${list ?? ''}`);
}

export function damaged({ origin }: PrebuiltCode, format: string, fault: string): CompileError {
  return new CompileError(`The ${format} in ${origin} is truncated or damaged: ${fault}.`);
}

/** What a format reveals of a scalar, or of an array's elements. */
export interface Numbers {
  readonly bytes?: number | undefined;
  readonly isFloat?: boolean | undefined;
}

/** A parameter as the code has it, with each kind that it may be. */
export interface Declared extends Partial<Readonly<Record<Parameter['kind'], Numbers>>> {
  readonly text: string;
  readonly isReadOnly?: boolean;
  readonly isWriteOnly?: boolean;
}

/** Signedness changes no bit, and narrow integers are often read as whole words. */
function agrees(declared: Declared, { kind, element, reads, writes }: Parameter): boolean {
  const numbers = declared[kind];
  if (!numbers || (writes && declared.isReadOnly) || (reads && declared.isWriteOnly)) return false;
  const [ownBytes, ownIsFloat] = [ELEMENT_BYTES[element], element[0] === 'f'];
  const { bytes = ownBytes, isFloat = ownIsFloat } = numbers;
  const isPacked = kind !== 'scalar' && !isFloat && bytes === 4 && ownBytes < 4;
  return isFloat === ownIsFloat && (bytes === ownBytes || isPacked);
}

export function disagreement({ origin, entry }: PrebuiltCode, fault: string): CompileError {
  return new CompileError(`\`params\` disagrees with \`${entry}\` in ${origin}: ${fault}`);
}

/** The code's list of `what` has to match the parameters at `slots`. */
export function requireSignature(
  code: PrebuiltCode,
  what: string,
  declared: readonly Declared[],
  slots: readonly number[],
): void {
  const wanted = slots.map((slot) => code.parameters[slot]);
  if (declared.length !== wanted.length) {
    const [has, given] = [declared, wanted].map((list) => list.map(({ text }) => text).join(', ') || 'none');
    throw disagreement(code, `the code's ${what} are (${has}), and \`params\` gives (${given}).`);
  }
  const at = wanted.findIndex((parameter, position) => !agrees(declared[position], parameter));
  if (at >= 0)
    throw disagreement(code, `params[${slots[at]}] is '${wanted[at].text}', where the code has ${declared[at].text}.`);
}

/**
 * OpenCL and Vulkan bind an array only at an aligned address, so any other is copied for the launch. A copy of one
 * array would hide it from another that overlaps it.
 */
export function requireSeparable(code: PrebuiltCode, slots: Slots, slot: number, alignment: number): void {
  const { parameters, entry } = code;
  const [start, bytes] = [slots.read(slot), slots.read(slots.lengthOf(slot))];
  for (const other of slotsOf(parameters, 'array')) {
    const [otherStart, otherBytes] = [slots.read(other), slots.read(slots.lengthOf(other))];
    const overlaps = start < otherStart + otherBytes && otherStart < start + bytes;
    const isSame = start === otherStart && bytes === otherBytes;
    if (overlaps && !isSame && (parameters[slot].writes || parameters[other].writes))
      throw new RangeError(
        `The arrays for params[${Math.min(slot, other)}] and params[${Math.max(slot, other)}] of \`${entry}\` overlap in part, and one is written. ` +
          `This device allows that only if both start at a multiple of ${alignment} bytes.`,
      );
  }
}

/** The first parameter that is given the very same array. */
export function firstAlias(slots: Slots, arraySlots: readonly number[], slot: number): number {
  return arraySlots.find(
    (other) =>
      slots.read(other) === slots.read(slot) && slots.read(slots.lengthOf(other)) === slots.read(slots.lengthOf(slot)),
  )!;
}
