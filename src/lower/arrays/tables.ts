// Arrays of arrays of numbers that the kernel only reads. At each call the host lays the rows end to end,
// so that a run-time index finds its row without a branch for each.
import type { Value } from '../../ir/nodes.ts';
import { int } from '../../ir/values.ts';
import type { Evaluator } from '../evaluator.ts';
import type { Inputs } from '../host/inputs.ts';
import type { Source } from '../host/source.ts';
import { SELECT_LENGTH } from '../limits.ts';
import type { View } from '../values.ts';

type Table = readonly (readonly unknown[])[];

function isTable(rows: readonly unknown[]): boolean {
  if (rows.length <= SELECT_LENGTH) return false;
  for (const row of rows) {
    if (!Array.isArray(row)) return false;
    for (const item of row) if (typeof item !== 'number') return false;
  }
  return true;
}

const elementsOfTable = (rows: Table): unknown[] => rows.flat();
const hasRow = (rows: Table, row: readonly unknown[]): boolean => rows.includes(row);

function startsOfRows(rows: Table): Uint32Array {
  const starts = new Uint32Array(rows.length + 1);
  rows.forEach((row, position) => (starts[position + 1] = starts[position] + row.length));
  return starts;
}

function packedElements(inputs: Inputs, table: Source): Source {
  return Object.assign(inputs.computed('elements', [table], elementsOfTable, {}), { table });
}

export function isPackedTable({ inputs }: Evaluator, table: Source): boolean {
  if (!inputs.question('is table', [table], isTable)) return false;
  // Its rows may be among them.
  if (inputs.heaps.all.some(({ schema }) => schema.pools.some(({ kind, isChanged }) => kind === 'array' && isChanged)))
    return false;
  const isWritten = (array: Source): boolean => array.written && inputs.question('has row', [table, array], hasRow);
  return !packedElements(inputs, table).written && !inputs.plainArrays.some(isWritten);
}

/** The row at an index that is in bounds, if the array is such a table. */
export function tableRow(ev: Evaluator, table: Source, index: Value): View | undefined {
  if (!isPackedTable(ev, table)) return undefined;
  const { b, inputs } = ev;
  const { array } = (inputs.computed('starts', [table], startsOfRows, {}).value as View).storage;
  const [offset, end] = [index, b.op('add', index, int(1))].map((position) =>
    b.convert('int', ev.noteRead(b.load({ array, element: 'u32', index: position }))),
  );
  const { storage } = packedElements(inputs, table).value as View;
  return {
    kind: 'view',
    type: 'Array',
    storage,
    offset,
    length: b.op('sub', end, offset),
    identity: int(-1),
    model: undefined,
  };
}
