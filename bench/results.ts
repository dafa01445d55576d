import { DERECHO } from './derecho.ts';

/** Milliseconds for a call, or why there is no figure. Only `failed` fails the run. */
export type Outcome = { readonly ms: number } | { readonly missing: string } | { readonly failed: string };

/** By the name of each contender that implements the workload. */
export type Outcomes = Readonly<Partial<Record<string, Outcome>>>;

/** Derecho's time divided by each other contender's, and under `FASTEST` by the fastest peer's. */
export type Ratios = Readonly<Partial<Record<string, number>>>;

export const FASTEST = 'Fastest peer';

export interface Row {
  readonly workload: string;
  readonly size: string;
  readonly outcomes: Outcomes;
  readonly ratios: Ratios;
}

export interface Results {
  readonly date: string;
  readonly device: { readonly id: string; readonly backend: string; readonly name: string };
  readonly host: { readonly processor: string; readonly cores: number; readonly node: string };
  readonly peers: readonly string[];
  /** Those that also ran Derecho, on the same card. */
  readonly otherBackends: readonly string[];
  /** The natural loops. */
  readonly rows: readonly Row[];
  /** Of each ratio, over the rows that have it. */
  readonly geometricMeans: Ratios;
  /** Workloads that use `groups` and `threads`. They stay out of the means. */
  readonly placed: readonly Row[];
  /** The cost of a call, which does too. */
  readonly call: Row | undefined;
}

export function allRows({ rows, placed, call }: Results): Row[] {
  return [...rows, ...placed, ...(call === undefined ? [] : [call])];
}

export function ratiosOf(outcomes: Outcomes, peers: readonly string[]): Ratios {
  const own = outcomes[DERECHO];
  if (own === undefined || !('ms' in own)) return {};
  const ratios: Record<string, number> = {};
  for (const [name, outcome] of Object.entries(outcomes))
    if (name !== DERECHO && outcome !== undefined && 'ms' in outcome) ratios[name] = own.ms / outcome.ms;
  const againstPeers = peers.flatMap((peer) => ratios[peer] ?? []);
  return againstPeers.length === 0 ? ratios : { ...ratios, [FASTEST]: Math.max(...againstPeers) };
}

export function geometricMeansOf(rows: readonly Row[]): Ratios {
  const means: Record<string, number> = {};
  for (const name of new Set(rows.flatMap((row) => Object.keys(row.ratios)))) {
    const ratios = rows.flatMap((row) => row.ratios[name] ?? []);
    means[name] = ratios.reduce((product, ratio) => product * ratio) ** (1 / ratios.length);
  }
  return means;
}
