import { DERECHO, UNCHECKED } from './derecho.ts';
import { BATCHES } from './measure.ts';
import { FASTEST, geometricMeansOf, type Outcome, type Results, type Row } from './results.ts';

const threeDigits = new Intl.NumberFormat('en', {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
  useGrouping: false,
});
const percent = new Intl.NumberFormat('en', { style: 'percent', minimumFractionDigits: 1, signDisplay: 'always' });

export function formatOutcome(outcome: Outcome | undefined, unitsPerMs: number = 1): string {
  if (outcome === undefined) return '';
  if ('ms' in outcome) return threeDigits.format(outcome.ms * unitsPerMs);
  return 'missing' in outcome ? 'missing' : 'FAILED';
}

function formatRatio(ratio: number | undefined): string {
  return ratio === undefined ? '' : `${ratio < 0.1 ? ratio.toPrecision(2) : ratio.toFixed(2)}×`;
}

function formatCost(ratio: number | undefined): string {
  return ratio === undefined ? '' : percent.format(ratio - 1);
}

function formatCell({ outcomes, ratios }: Row, name: string): string {
  const [time, ratio] = [formatOutcome(outcomes[name]), formatRatio(ratios[name])];
  return time !== '' && ratio !== '' ? `${time} (${ratio})` : time + ratio;
}

/** The first column is text and the others are figures. */
function table(header: readonly string[], body: readonly (readonly string[])[]): string {
  const widths = header.map((title, column) => Math.max(3, title.length, ...body.map((cells) => cells[column].length)));
  const rule = widths.map((width, column) => (column === 0 ? '' : ':').padStart(width, '-'));
  const pad = (cell: string, column: number): string =>
    column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]);
  return [header, rule, ...body].map((cells) => `| ${cells.map(pad).join(' | ')} |`).join('\n');
}

function workloadSection({ rows, peers, geometricMeans }: Results): string[] {
  const present = peers.filter((peer) => rows.some((row) => peer in row.outcomes));
  const columns = present.length === 0 ? [] : [...present, FASTEST];
  const body = rows.map((row) => [
    row.workload,
    row.size,
    ...[DERECHO, ...columns].map((name) => formatCell(row, name)),
  ]);
  const header = ['Workload', 'Size', DERECHO, ...columns];
  const method = `Milliseconds, the median of ${BATCHES} warm batches.`;
  if (columns.length === 0) return [method, table(header, body)];

  // Against a vendor's matmul, one ratio can outweigh all the others.
  const withoutMatmul = geometricMeansOf(rows.filter((row) => row.workload !== 'matmul'));
  body.push(['Geometric mean', '', '', ...columns.map((name) => formatRatio(geometricMeans[name]))]);
  if (rows.length > 1 && rows.some((row) => row.workload === 'matmul'))
    body.push(['Without matmul', '', '', ...columns.map((name) => formatRatio(withoutMatmul[name]))]);
  return [`${method} A ratio is Derecho's time over the peer's: below 1, Derecho is faster.`, table(header, body)];
}

function boundsSection({ rows, geometricMeans }: Results): string[] {
  const body = rows.map(({ workload, outcomes, ratios }) => [
    workload,
    formatOutcome(outcomes[DERECHO]),
    formatOutcome(outcomes[UNCHECKED]),
    formatCost(ratios[UNCHECKED]),
  ]);
  body.push(['Geometric mean', '', '', formatCost(geometricMeans[UNCHECKED])]);
  return ['### Bounds checks', table(['Workload', 'Default', '`boundsChecks: false`', 'Cost'], body)];
}

function callSection({ size, outcomes }: Row): string[] {
  const body = Object.entries(outcomes).map(([name, outcome]) => [name, formatOutcome(outcome, 1000)]);
  return ['### The cost of a call', `A ${size}, called from JavaScript.`, table(['Contender', 'µs'], body)];
}

function absenceSection({ rows, call }: Results): string[] {
  const notes = new Set<string>();
  for (const { workload, outcomes } of call === undefined ? rows : [...rows, call])
    for (const [name, outcome] of Object.entries(outcomes)) {
      if (outcome === undefined || 'ms' in outcome) continue;
      const note =
        'missing' in outcome
          ? `${name} is missing: ${outcome.missing}`
          : `${name} FAILED ${workload}: ${outcome.failed}`;
      notes.add(`- ${note.split('\n')[0]}`);
    }
  return notes.size === 0 ? [] : ['### Not measured', [...notes].join('\n')];
}

export function toMarkdown(results: Results): string {
  const { device, host, date, rows, call } = results;
  return [
    `## ${device.name} (\`${device.id}\`)`,
    `${host.processor}, ${host.cores} cores, Node ${host.node}, ${date}.`,
    ...(rows.length === 0 ? [] : [...workloadSection(results), ...boundsSection(results)]),
    ...(call === undefined ? [] : callSection(call)),
    ...absenceSection(results),
  ].join('\n\n');
}
