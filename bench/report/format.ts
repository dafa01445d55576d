import type { Outcome } from '../results.ts';

const threeDigits = new Intl.NumberFormat('en', {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
  useGrouping: false,
});
const signedPercent = new Intl.NumberFormat('en', {
  style: 'percent',
  minimumFractionDigits: 1,
  signDisplay: 'always',
});

export function formatNumber(value: number | undefined): string {
  return value === undefined ? '' : threeDigits.format(value);
}

export function formatOutcome(outcome: Outcome | undefined, unitsPerMs: number = 1): string {
  if (outcome === undefined) return '';
  if ('ms' in outcome) return `${outcome.once ? '≈' : ''}${formatNumber(outcome.ms * unitsPerMs)}`;
  return 'missing' in outcome ? 'missing' : 'FAILED';
}

export function formatRatio(ratio: number | undefined): string {
  return ratio === undefined ? '' : `${ratio < 0.1 ? ratio.toPrecision(2) : ratio.toFixed(2)}×`;
}

/** A ratio of times, as what it adds. */
export function formatCost(ratio: number | undefined): string {
  return ratio === undefined ? '' : signedPercent.format(ratio - 1);
}

export function formatShare(share: number | undefined): string {
  return share === undefined ? '' : `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
}

/** The first `textColumns` are set to the left, and the figures after them to the right. */
export function table(
  header: readonly string[],
  body: readonly (readonly string[])[],
  textColumns: number = 1,
): string {
  const widths = header.map((title, column) => Math.max(3, title.length, ...body.map((cells) => cells[column].length)));
  const rule = widths.map((width, column) => (column < textColumns ? '' : ':').padStart(width, '-'));
  const pad = (cell: string, column: number): string =>
    column < textColumns ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return [header, rule, ...body].map((cells) => `| ${cells.map(pad).join(' | ')} |`).join('\n');
}
