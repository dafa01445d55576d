// NumPy's format for one array: a magic string, a version, the length of the header, a Python dictionary, the elements.
import { bytesOf, type DType } from '../dtypes.ts';
import { showShape, sizeOf } from '../shapes.ts';
import { saveAtomically } from './atomic-save.ts';
import type { InputFile } from './input.ts';
import { otherFormat } from './other-formats.ts';
import { parsePythonLiteral, type PythonValue } from './python-literal.ts';
import { quote, type StoredTensor } from './stored.ts';

const MAGIC = '\x93NUMPY';
const VERSION_END = MAGIC.length + 2;
/** NumPy itself stops at 10,000. */
const LONGEST_HEADER = 2 ** 16;
const ALIGNMENT = 64;
/** NumPy leaves room for the first length to grow to so many digits. */
const GROWTH_DIGITS = 21;
const KEYS = ['descr', 'fortran_order', 'shape'];

/** The first is what NumPy writes. It reads the others too. */
const SPELLINGS: Readonly<Record<Exclude<DType, 'bf16'>, readonly string[]>> = {
  f16: ['f2', 'e', 'float16'],
  f32: ['f4', 'f', 'float32'],
  f64: ['f8', 'd', 'float64'],
  i8: ['i1', 'b', 'int8'],
  u8: ['u1', 'B', 'uint8'],
  i16: ['i2', 'h', 'int16'],
  u16: ['u2', 'H', 'uint16'],
  i32: ['i4', 'i', 'int32'],
  u32: ['u4', 'I', 'uint32'],
  i64: ['i8', 'q', 'int64'],
  u64: ['u8', 'Q', 'uint64'],
  bool: ['b1', '?', 'bool'],
};

/** By their first letter. */
const OTHER_ELEMENTS: Readonly<Record<string, string>> = {
  O: 'pickled Python objects',
  c: 'complex numbers',
  U: 'strings',
  S: 'strings',
  M: 'dates',
  m: 'durations',
  V: 'raw bytes',
  f: 'floats of extended precision',
};

interface NpyArray extends StoredTensor {
  /** If so, the elements are row-major for the shape reversed. */
  readonly fortranOrder: boolean;
}

function readHeader(file: InputFile): { text: string; end: number } {
  if (!MAGIC.startsWith(file.start(MAGIC.length))) throw otherFormat(file, 'it does not start as an .npy file does');
  const [major, minor] = file.bytes(MAGIC.length, 2, 'its version');
  if (major < 1 || major > 3 || minor !== 0)
    throw file.refusal(`it is in version ${major}.${minor} of the .npy format, and Derecho reads 1.0, 2.0 and 3.0`);
  const width = major === 1 ? 2 : 4;
  const length = file.bytes(VERSION_END, width, 'the length of its header').readUIntLE(0, width);
  if (length > LONGEST_HEADER)
    throw file.refusal(`its header claims ${length} bytes, and the limit is ${LONGEST_HEADER}`, RangeError);
  const start = VERSION_END + width;
  return { text: file.bytes(start, length, 'its header').toString(major < 3 ? 'latin1' : 'utf8'), end: start + length };
}

function fieldsOf(file: InputFile, header: string): PythonValue[] {
  let fields: PythonValue;
  try {
    fields = parsePythonLiteral(header);
  } catch (error) {
    throw file.refusal(`its header is not a Python literal: ${(error as Error).message}`);
  }
  if (!(fields instanceof Map)) throw file.refusal('its header is not a dictionary');
  const missing = KEYS.find((key) => !fields.has(key));
  if (missing) throw file.refusal(`its header has no '${missing}'`);
  if (fields.size > KEYS.length) throw file.refusal(`its header has other keys than ${KEYS.join(', ')}`);
  return KEYS.map((key) => fields.get(key)!);
}

function dtypeOf(file: InputFile, descr: PythonValue): DType {
  if (Array.isArray(descr)) throw file.refusal('it is a structured array. Save each field as an array of its own');
  if (typeof descr !== 'string') throw file.refusal("the 'descr' in its header is not a type");
  const spelling = descr.replace(/^[<>|=]/, '');
  const found = Object.entries(SPELLINGS).find(([, spellings]) => spellings.includes(spelling));
  if (found) return found[0] as DType;
  const what = (/^.(\d|$)/.test(spelling) && OTHER_ELEMENTS[spelling[0]]) || 'of an unknown type';
  throw file.refusal(`its elements are ${what} (${quote(descr)}), which a tensor cannot hold`);
}

/** Like NumPy, it ignores whatever follows the elements. */
export function readNpy(file: InputFile): NpyArray {
  const { text, end } = readHeader(file);
  const [descr, fortranOrder, lengths] = fieldsOf(file, text);
  const dtype = dtypeOf(file, descr);
  if (typeof fortranOrder !== 'boolean') throw file.refusal("the 'fortran_order' in its header is not True or False");
  const shape = file.checkShape(lengths, 'its array');
  const count = sizeOf(shape);
  file.require(end + count * bytesOf(dtype), `an array of ${dtype} with the shape ${showShape(shape)}`);
  const isBigEndian = (descr as string).startsWith('>');
  return { dtype, shape, fortranOrder, elements: () => file.elements(end, dtype, count, isBigEndian) };
}

function headerOf({ dtype, shape }: StoredTensor): Buffer {
  if (dtype === 'bf16')
    throw new TypeError('An .npy file cannot hold bf16. Convert the tensor to f32, or use saveSafetensors.');
  const descr = `${bytesOf(dtype) === 1 ? '|' : '<'}${SPELLINGS[dtype][0]}`;
  const tuple = shape.length === 1 ? `(${shape[0]},)` : `(${shape.join(', ')})`;
  const growth = shape.length > 0 ? GROWTH_DIGITS - String(shape[0]).length : 0;
  const text = `{'descr': '${descr}', 'fortran_order': False, 'shape': ${tuple}, }${' '.repeat(growth)}`;
  const start = VERSION_END + 2;
  // There is always some padding.
  const padding = ALIGNMENT - ((start + text.length + 1) % ALIGNMENT);
  const header = Buffer.from(`${MAGIC}\x01\0\0\0${text}${' '.repeat(padding)}\n`, 'latin1');
  header.writeUInt16LE(header.length - start, VERSION_END);
  return header;
}

export function writeNpy(path: string, tensor: StoredTensor): void {
  const header = headerOf(tensor);
  saveAtomically(path, [() => header, tensor.elements]);
}
