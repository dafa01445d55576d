// What follows from the timings.
import { DERECHO, ON_HOST } from '../derecho.ts';
import { msOf, type Results, type Row } from '../results.ts';

/** Derecho's time over that of the fastest of these contenders. */
export function ratioOf({ outcomes }: Row, ...contenders: readonly string[]): number | undefined {
  const own = msOf(outcomes[DERECHO]);
  const times = contenders.flatMap((name) => msOf(outcomes[name]) ?? []);
  return own === undefined || times.length === 0 ? undefined : own / Math.min(...times);
}

/** Over the rows that have the ratio. */
export function meanRatio(rows: readonly Row[], ...contenders: readonly string[]): number | undefined {
  const ratios = rows.flatMap((row) => ratioOf(row, ...contenders) ?? []);
  return ratios.length === 0 ? undefined : ratios.reduce((product, ratio) => product * ratio) ** (1 / ratios.length);
}

export function inverse(ratio: number | undefined): number | undefined {
  return ratio && 1 / ratio;
}

export interface Share {
  /** The limit that allows the lower speed. */
  readonly limit: 'bandwidth' | 'arithmetic';
  /** Bytes or operations in a second. */
  readonly rate: number;
  readonly share: number;
}

export function shareOf({ outcomes, work }: Row, { limits }: Results): Share | undefined {
  const ms = msOf(outcomes[DERECHO]);
  if (ms === undefined || limits === undefined || 'missing' in limits) return undefined;
  const [bytes, flops] = [(1000 * work.bytes) / ms, (1000 * work.flops) / ms];
  const bandwidth: Share = { limit: 'bandwidth', rate: bytes, share: bytes / limits.bytes };
  const arithmetic: Share = { limit: 'arithmetic', rate: flops, share: flops / limits[work.precision] };
  return arithmetic.share > bandwidth.share ? arithmetic : bandwidth;
}

export function gigabytesPerSecond({ outcomes, work }: Row): number | undefined {
  const ms = msOf(outcomes[ON_HOST]);
  return ms && work.bytes / ms / 1e6;
}
