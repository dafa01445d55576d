// Figures, tables and JSON, as all the commands print them.

const significant = (value: number): string =>
  value.toLocaleString('en', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

export function figure(value: number, unit: string): string {
  return `${significant(value)}${unit === '×' ? '' : ' '}${unit}`;
}

export function duration(milliseconds: number): string {
  if (milliseconds >= 1000) return figure(milliseconds / 1000, 's');
  return milliseconds >= 1 ? figure(milliseconds, 'ms') : figure(milliseconds * 1000, 'µs');
}

export function size(bytes: number): string {
  return bytes >= 2 ** 20 ? figure(bytes / 2 ** 20, 'MiB') : `${Math.ceil(bytes / 1024)} KiB`;
}

export function counted(count: number, one: string, many: string = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

/** The first and last columns are text, and those between are figures. */
export function printTable(rows: readonly (readonly string[])[]): void {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const pad = (cell: string, column: number): string =>
    column === 0 || column === widths.length - 1 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  for (const row of rows) console.log(row.map(pad).join('  ').trimEnd());
}

export const asJson = (value: unknown): string => JSON.stringify(value, undefined, 2);

export function printJson(value: unknown): void {
  console.log(asJson(value));
}
