// Everything built in that a kernel may call. Any other native function is refused.
import { arrayBuiltins } from './arrays.ts';
import { atomicBuiltins } from './atomics.ts';
import { boxBuiltins } from './boxes.ts';
import { bufferBuiltins } from './buffers.ts';
import type { Builtin } from './builtin.ts';
import { byteBuiltins } from './bytes.ts';
import { collectionBuiltins } from './collections.ts';
import { consoleBuiltins } from './console.ts';
import { conversionBuiltins } from './conversions.ts';
import { iteratorBuiltins } from './iterators.ts';
import { mathBuiltins } from './math.ts';
import { objectBuiltins } from './objects.ts';
import { primitiveBuiltins } from './primitives.ts';
import { rangeBuiltins } from './ranges.ts';
import { slopeBuiltins } from './slopes.ts';
import { stringBuiltins } from './strings.ts';

const TABLES = [
  rangeBuiltins,
  mathBuiltins,
  conversionBuiltins,
  arrayBuiltins,
  bufferBuiltins,
  byteBuiltins,
  atomicBuiltins,
  objectBuiltins,
  boxBuiltins,
  primitiveBuiltins,
  slopeBuiltins,
  stringBuiltins,
  collectionBuiltins,
  iteratorBuiltins,
  consoleBuiltins,
];

let builtins: ReadonlyMap<unknown, Builtin> | undefined;

export function builtinFor(fn: unknown): Builtin | undefined {
  builtins ??= new Map(TABLES.flatMap((table) => table()));
  return builtins.get(fn);
}
