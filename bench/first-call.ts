// A first call can be timed only once in a process. The processes start together, since a driver is slow to
// start, and then take turns. Each with an empty cache fills it for one that follows.

import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Device } from 'derecho';
import { BATCHES } from './measure.ts';
import type { Outcome, Results } from './results.ts';

function nextMessage(probe: ChildProcess): Promise<unknown> {
  return new Promise((resolve, reject) => {
    probe.once('message', resolve);
    probe.once('close', (code) => reject(new Error(`its process ended with ${code}`)));
  });
}

async function medianTime(probes: readonly ChildProcess[]): Promise<Outcome> {
  const times: number[] = [];
  for (const probe of probes) {
    probe.send('go');
    times.push((await nextMessage(probe)) as number);
  }
  return { ms: Float64Array.from(times).toSorted()[times.length >> 1] };
}

async function end(probe: ChildProcess): Promise<void> {
  if (probe.kill()) await once(probe, 'exit');
}

/** Starts the processes at once, and times them when `quiet` has settled. */
export async function measureFirstCall({ id }: Device, quiet: Promise<unknown>): Promise<Results['firstCall']> {
  const root = mkdtempSync(join(tmpdir(), 'derecho-bench-'));
  const start = (_: unknown, sample: number): ChildProcess => {
    // NVIDIA's driver has a cache of its own.
    const env = { ...process.env, DERECHO_CACHE_DIR: join(root, String(sample)), CUDA_CACHE_DISABLE: '1' };
    return fork(new URL('first-call-probe.js', import.meta.url), [id], { env, execArgv: [] });
  };
  const [cold, cached] = [0, 1].map(() => Array.from({ length: BATCHES }, start));
  try {
    await Promise.all([quiet, ...[...cold, ...cached].map(nextMessage)]);
    return { cold: await medianTime(cold), cached: await medianTime(cached) };
  } catch (error) {
    const outcome = { failed: (error as Error).message };
    return { cold: outcome, cached: outcome };
  } finally {
    await Promise.all([...cold, ...cached].map(end));
    rmSync(root, { recursive: true });
  }
}
