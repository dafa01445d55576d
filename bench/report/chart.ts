// Two bar charts side by side, with a line for each workload: the speed against its peer, and the share of the limit.
import { OPENBLAS, OPENMP } from '../peers/c.ts';
import { type Results, type Row, rowsOf } from '../results.ts';
import { inverse, ratioOf, shareOf } from './figures.ts';
import { formatRatio, formatShare } from './format.ts';

const WIDTH = 880;
const TOP = 84;
const LINE = 22;
const BAR = 14;
const NAMES_END = 124;
const SPEED = { left: 184, width: 360 };
const SHARE = { left: 620, width: 200 };
const COLOURS = {
  ink: '#24292f',
  faint: '#57606a',
  grid: '#d8dee4',
  faster: '#2a7f62',
  slower: '#c8553d',
  bandwidth: '#3d6fb4',
  arithmetic: '#8a5fb0',
};

type Anchor = 'start' | 'middle' | 'end';

function text(
  x: number,
  y: number,
  content: string,
  anchor: Anchor = 'start',
  fill: string = COLOURS.ink,
  weight: number = 400,
): string {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x.toFixed(1)}" y="${y}" text-anchor="${anchor}" fill="${fill}" font-weight="${weight}">${escaped}</text>`;
}

function box(x: number, y: number, width: number, height: number, fill: string): string {
  return `<rect x="${x.toFixed(1)}" y="${y}" width="${width.toFixed(1)}" height="${height}" fill="${fill}"/>`;
}

/** A bar on a line, with its label beyond its end. */
function bar(line: number, from: number, to: number, label: string, fill: string): string[] {
  const y = TOP + line * LINE + (LINE - BAR) / 2;
  const caption = to < from ? text(to - 4, y + BAR - 3, label, 'end') : text(to + 4, y + BAR - 3, label);
  return [box(Math.min(from, to), y, Math.abs(to - from), BAR, fill), caption];
}

function gridLine(x: number, lines: number, label: string, colour: string = COLOURS.grid): string[] {
  return [box(x - 0.5, TOP, 1, lines * LINE, colour), text(x, TOP + lines * LINE + 16, label, 'middle', COLOURS.faint)];
}

function speedPanel(rows: readonly Row[], { device, peers }: Results): string[] {
  const onGpu = device.type === 'gpu';
  const speeds = rows.map((row) => inverse(ratioOf(row, ...(onGpu ? peers : [OPENMP, OPENBLAS]))));
  const powers = speeds.flatMap((speed) => (speed === undefined ? [] : Math.log2(speed)));
  const [lowest, highest] = [Math.floor(Math.min(-1, ...powers)), Math.ceil(Math.max(1, ...powers))];
  const place = (power: number): number => SPEED.left + (SPEED.width * (power - lowest)) / (highest - lowest);
  const ticks = Array.from({ length: highest - lowest + 1 }, (_, tick) => lowest + tick);
  return [
    text(
      SPEED.left,
      TOP - 30,
      `Speed against ${onGpu ? 'the fastest peer' : 'C with OpenMP, or OpenBLAS for matmul'}`,
      'start',
      COLOURS.ink,
      600,
    ),
    text(SPEED.left, TOP - 12, 'To the right, Derecho is faster', 'start', COLOURS.faint),
    ...ticks.flatMap((power) =>
      gridLine(
        place(power),
        rows.length,
        power < 0 ? `1/${2 ** -power}` : `${2 ** power}×`,
        power === 0 ? COLOURS.faint : COLOURS.grid,
      ),
    ),
    ...speeds.flatMap((speed, line) =>
      speed === undefined
        ? []
        : bar(line, place(0), place(Math.log2(speed)), formatRatio(speed), speed < 1 ? COLOURS.slower : COLOURS.faster),
    ),
  ];
}

function sharePanel(rows: readonly Row[], results: Results): string[] {
  const shares = rows.map((row) => shareOf(row, results));
  const highest = Math.max(1, ...shares.map((each) => each?.share ?? 0));
  const place = (share: number): number => SHARE.left + (SHARE.width * share) / highest;
  return [
    text(SHARE.left, TOP - 30, "Share of the device's limit", 'start', COLOURS.ink, 600),
    ...(['bandwidth', 'arithmetic'] as const).flatMap((limit, at) => [
      box(SHARE.left + 96 * at, TOP - 21, 10, 10, COLOURS[limit]),
      text(SHARE.left + 96 * at + 14, TOP - 12, limit, 'start', COLOURS.faint),
    ]),
    ...[0, 0.5, 1].flatMap((share) => gridLine(place(share), rows.length, `${100 * share}%`)),
    ...shares.flatMap((each, line) =>
      each ? bar(line, place(0), place(each.share), formatShare(each.share), COLOURS[each.limit]) : [],
    ),
  ];
}

export function toSvg(results: Results): string {
  const rows = rowsOf(results, 'main', 'forms');
  const height = TOP + rows.length * LINE + 30;
  const { name, id } = results.device;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" font-family="Helvetica, Arial, sans-serif" font-size="12">`,
    box(0, 0, WIDTH, height, '#ffffff'),
    text(12, 24, `Natural loops on ${name} (${id})`, 'start', COLOURS.ink, 700),
    ...rows.map(({ workload }, line) => text(NAMES_END, TOP + (line + 1) * LINE - 7, workload, 'end')),
    ...speedPanel(rows, results),
    ...sharePanel(rows, results),
    '</svg>\n',
  ].join('\n');
}
