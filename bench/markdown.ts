import { DERECHO, derechoOn, UNCHECKED } from './derecho.ts';
import { BATCHES } from './measure.ts';
import { allRows, FASTEST, geometricMeansOf, type Outcome, type Ratios, type Results, type Row } from './results.ts';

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

function placedSection({ placed, peers }: Results): string[] {
  const columns = [DERECHO, ...peers.filter((peer) => placed.some((row) => peer in row.outcomes))];
  const body = placed.map((row) => [row.workload, row.size, ...columns.map((name) => formatCell(row, name))]);
  return [
    '### Placed by hand',
    "Milliseconds for code with `groups` and `threads`. A ratio is Derecho's time over that of the same algorithm.",
    table(['Workload', 'Size', ...columns], body),
  ];
}

function inverses(ratios: Ratios): Ratios {
  return Object.fromEntries(Object.entries(ratios).map(([name, ratio]) => [name, 1 / ratio!]));
}

function backendSection({ device, otherBackends, rows, placed, geometricMeans }: Results): string[] {
  const names = otherBackends.map(derechoOn);
  const cells = (row: Row): string[] => [
    row.workload,
    ...[DERECHO, ...names].map((name) => formatCell({ ...row, ratios: inverses(row.ratios) }, name)),
  ];
  const means = ['Geometric mean', '', ...names.map((name) => formatRatio(inverses(geometricMeans)[name]))];
  const header = ['Workload', ...[device.backend, ...otherBackends].map((backend) => `\`${backend}\``)];
  return [
    '### Back ends',
    `Milliseconds on the same card. A ratio is the time over that on \`${device.backend}\`.`,
    table(header, [...rows.map(cells), ...(rows.length === 0 ? [] : [means]), ...placed.map(cells)]),
  ];
}

function boundsSection({ rows, placed, geometricMeans }: Results): string[] {
  const cells = ({ workload, outcomes, ratios }: Row): string[] => [
    workload,
    formatOutcome(outcomes[DERECHO]),
    formatOutcome(outcomes[UNCHECKED]),
    formatCost(ratios[UNCHECKED]),
  ];
  const means = ['Geometric mean', '', '', formatCost(geometricMeans[UNCHECKED])];
  const body = [...rows.map(cells), ...(rows.length === 0 ? [] : [means]), ...placed.map(cells)];
  return ['### Bounds checks', table(['Workload', 'Default', '`boundsChecks: false`', 'Cost'], body)];
}

function callSection({ size, outcomes }: Row): string[] {
  const body = Object.entries(outcomes).map(([name, outcome]) => [name, formatOutcome(outcome, 1000)]);
  return ['### The cost of a call', `A ${size}, called from JavaScript.`, table(['Contender', 'µs'], body)];
}

function absenceSection(results: Results): string[] {
  const notes = new Set<string>();
  for (const { workload, outcomes } of allRows(results))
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
  const { device, host, date, otherBackends, rows, placed, call } = results;
  const hasTimes = rows.length + placed.length > 0;
  return [
    `## ${device.name} (\`${device.id}\`)`,
    `${host.processor}, ${host.cores} cores, Node ${host.node}, ${date}.`,
    ...(rows.length === 0 ? [] : workloadSection(results)),
    ...(placed.length === 0 ? [] : placedSection(results)),
    ...(hasTimes && otherBackends.length > 0 ? backendSection(results) : []),
    ...(hasTimes ? boundsSection(results) : []),
    ...(call === undefined ? [] : callSection(call)),
    ...absenceSection(results),
  ].join('\n\n');
}
