// The safetensors format: the header's length in 8 bytes, JSON that places each tensor, and their elements with no gaps.
import { bytesOf, type DType } from '../dtypes.ts';
import { showShape, sizeOf } from '../shapes.ts';
import { saveAtomically } from './atomic-save.ts';
import type { InputFile } from './input.ts';
import { otherFormat } from './other-formats.ts';
import { quote, type StoredTensor } from './stored.ts';

const LENGTH_BYTES = 8;
/** Room for some 300,000 tensors. */
const LONGEST_HEADER = 2 ** 25;
/** More than the longest header has if it only lists tensors. Parsing many more would take seconds. */
const MOST_BRACKETS = 2 ** 21;
const METADATA = '__metadata__';

/** In the order in which the format's own library stores them, which aligns every tensor. */
const STORED_ORDER: readonly DType[] = [
  'u64',
  'i64',
  'f64',
  'f32',
  'u32',
  'i32',
  'bf16',
  'f16',
  'u16',
  'i16',
  'i8',
  'u8',
  'bool',
];
const DTYPES_BY_NAME = new Map(STORED_ORDER.map((dtype) => [dtype.toUpperCase(), dtype]));

type Metadata = Record<string, string>;

interface Entry {
  readonly name: string;
  /** As the file spells it. One that Derecho lacks matters only if its tensor is loaded. */
  readonly type: string;
  readonly shape: readonly number[];
  /** Counted from the header's end. */
  readonly start: number;
  readonly end: number;
}

interface SafetensorsContents {
  readonly metadata: Metadata;
  readonly names: readonly string[];
  find(name: string): StoredTensor;
}

/** Not an array, nor a map, whose entries would be overlooked. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !(Symbol.iterator in value);

const [QUOTE, BACKSLASH, BRACKET, BRACE] = Buffer.from('"\\[{');

function countBrackets(json: Buffer): number {
  let [count, isInString] = [0, false];
  for (let at = 0; at < json.length; at++) {
    if (json[at] === BACKSLASH) at++;
    else if (json[at] === QUOTE) isInString = !isInString;
    else if (!isInString && (json[at] === BRACKET || json[at] === BRACE)) count++;
  }
  return count;
}

function readHeader(file: InputFile): { header: Record<string, unknown>; end: number } {
  if (file.size < LENGTH_BYTES) throw otherFormat(file, `it is truncated, to ${file.size} bytes`);
  // A length may look like the start of any format, so others are considered only once this one is ruled out.
  if (/^[^]{8}[^{ \t\r\n]/.test(file.start(LENGTH_BYTES + 1)))
    throw otherFormat(file, 'it does not start as a .safetensors file does');
  const length = file.bytes(0, LENGTH_BYTES, 'the length of its header').readBigUInt64LE();
  if (length > LONGEST_HEADER) {
    const reason = `its header claims ${length} bytes, and the limit is ${LONGEST_HEADER}`;
    throw length < 2 ** 32 && file.size > length
      ? file.refusal(reason, RangeError)
      : otherFormat(file, reason, RangeError);
  }
  const bytes = file.bytes(LENGTH_BYTES, Number(length), 'its header');
  if (countBrackets(bytes) > MOST_BRACKETS)
    throw file.refusal(`its header has more than ${MOST_BRACKETS} objects and lists`, RangeError);
  let header: unknown;
  try {
    header = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    throw file.refusal(`its header is not JSON: ${quote((error as Error).message)}`);
  }
  if (!isRecord(header)) throw file.refusal('its header is not a JSON object');
  return { header, end: LENGTH_BYTES + bytes.length };
}

function entryOf(file: InputFile, name: string, fields: unknown): Entry {
  const owner = `the tensor ${quote(name)}`;
  if (!isRecord(fields) || typeof fields.dtype !== 'string') throw file.refusal(`${owner} has no dtype`);
  const shape = file.checkShape(fields.shape, owner);
  const offsets = fields.data_offsets;
  const [start, end] = Array.isArray(offsets) && offsets.length === 2 ? offsets : [];
  if (!Number.isSafeInteger(start) || !Number.isSafeInteger(end) || start < 0 || end < start)
    throw file.refusal(`the data_offsets of ${owner} are not a start and an end`);
  const dtype = DTYPES_BY_NAME.get(fields.dtype);
  const bytes = dtype ? sizeOf(shape) * bytesOf(dtype) : end - start;
  if (bytes !== end - start)
    throw file.refusal(`${owner} has ${end - start} bytes, but ${showShape(shape)} of ${dtype} takes ${bytes}`);
  return { name, type: fields.dtype, shape, start, end };
}

/** Each byte after the header must belong to exactly one tensor. */
function checkCoverage(file: InputFile, entries: readonly Entry[], base: number): void {
  let last: Entry | undefined;
  for (const entry of entries.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    const gap = entry.start - (last?.end ?? 0);
    if (gap < 0) throw file.refusal(`the tensors ${quote(last!.name)} and ${quote(entry.name)} overlap`);
    if (gap > 0) throw file.refusal(`${gap} bytes before the tensor ${quote(entry.name)} belong to no tensor`);
    last = entry;
  }
  const end = base + (last?.end ?? 0);
  file.require(end, 'its tensors');
  if (end < file.size) throw file.refusal(`its last ${file.size - end} bytes belong to no tensor`);
}

export function readSafetensors(file: InputFile): SafetensorsContents {
  const { header, end: base } = readHeader(file);
  const metadata = header[METADATA] ?? {};
  if (!isRecord(metadata) || Object.values(metadata).some((value) => typeof value !== 'string'))
    throw file.refusal(`its ${METADATA} is not an object of strings`);
  const names = Object.keys(header).filter((name) => name !== METADATA);
  const entries = new Map(names.map((name) => [name, entryOf(file, name, header[name])]));
  checkCoverage(file, [...entries.values()], base);

  function find(name: string): StoredTensor {
    const entry = entries.get(name);
    if (!entry) throw file.refusal(`it has no tensor ${quote(name)}. It has ${listed(names)}`);
    const { type, shape, start } = entry;
    const dtype = DTYPES_BY_NAME.get(type);
    if (!dtype)
      throw file.refusal(
        `the tensor ${quote(name)} is of ${quote(type)}, which Derecho lacks. \`names\` can select others`,
      );
    return { dtype, shape, elements: () => file.elements(base + start, dtype, sizeOf(shape)) };
  }
  return { metadata: metadata as Metadata, names, find };
}

const MOST_LISTED = 5;

function listed(names: readonly string[]): string {
  const more = names.length > MOST_LISTED ? ` and ${names.length - MOST_LISTED} more` : '';
  return names.slice(0, MOST_LISTED).map(quote).join(', ') + more || 'none';
}

function jsonText(text: string): string {
  if (/\p{Surrogate}/u.test(text)) throw new TypeError(`${quote(text)} cannot be saved: it is not whole Unicode text.`);
  return JSON.stringify(text);
}

function metadataMember(metadata: Metadata): string {
  const members = Object.entries(metadata).map(([key, value]) => {
    if (typeof value === 'string') return `${jsonText(key)}:${jsonText(value)}`;
    throw new TypeError(`The metadata ${quote(key)} must be a string, not ${typeof value}.`);
  });
  return `"${METADATA}":{${members.join(',')}}`;
}

type Named = readonly [name: string, tensor: StoredTensor];

/** It is joined by hand, since an object would put names that are numbers first. */
function headerOf(tensors: readonly Named[], metadata: Metadata | undefined): Buffer {
  const members = metadata === undefined ? [] : [metadataMember(metadata)];
  let offset = 0;
  for (const [name, { dtype, shape }] of tensors) {
    if (name === METADATA) throw new TypeError(`A tensor cannot be named ${METADATA}: the format keeps that name.`);
    const offsets = [offset, (offset += sizeOf(shape) * bytesOf(dtype))];
    members.push(`${jsonText(name)}:${JSON.stringify({ dtype: dtype.toUpperCase(), shape, data_offsets: offsets })}`);
  }
  const text = `{${members.join(',')}}`;
  const length = Math.ceil(Buffer.byteLength(text) / LENGTH_BYTES) * LENGTH_BYTES;
  if (length > LONGEST_HEADER)
    throw new RangeError(`The names and metadata take ${length} bytes, and the limit is ${LONGEST_HEADER}.`);
  const header = Buffer.alloc(LENGTH_BYTES + length, ' ');
  header.writeBigUInt64LE(BigInt(length));
  header.write(text, LENGTH_BYTES);
  return header;
}

const inStoredOrder = ([nameOfA, a]: Named, [nameOfB, b]: Named): number =>
  STORED_ORDER.indexOf(a.dtype) - STORED_ORDER.indexOf(b.dtype) ||
  Buffer.compare(Buffer.from(nameOfA), Buffer.from(nameOfB));

export function writeSafetensors(path: string, tensors: readonly Named[], metadata?: Metadata): void {
  const sorted = tensors.toSorted(inStoredOrder);
  const header = headerOf(sorted, metadata);
  saveAtomically(path, [() => header, ...sorted.map(([, { elements }]) => elements)]);
}
