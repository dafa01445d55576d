// What the process may use of this machine's processor and memory.

import { readFileSync } from 'node:fs';
import os from 'node:os';
import { join } from 'node:path';
import { DeviceError } from '../../errors.ts';

const MAX_THREADS = 1024;
const ARCHITECTURES_WITH_FMA: ReadonlySet<string> = new Set(['arm64', 'ppc64', 'riscv64', 'loong64']);
/** The fields of /proc/cpuinfo that name a model and its instructions. Others, such as the clock, vary. */
const IDENTIFYING_FIELD =
  /^(vendor_id|cpu family|model|model name|flags|features|cpu implementer|cpu part|cpu|isa)\s*:/i;

export interface Vectors {
  readonly vectorBytes: number;
  readonly vectorRegisters: number;
}

interface Processor {
  readonly name: string;
  /** Differs between processors that cannot run each other's native code. */
  readonly identity: string;
  readonly fma: boolean;
  readonly vectors: Vectors;
}

export function describeProcessor(): Processor {
  const lines = readSystemFile('/proc/cpuinfo').split('\n');
  const fields = [...new Set(lines.filter((line) => IDENTIFYING_FIELD.test(line)))].join('\n');
  const name = (/^model name\s*:(.+)/m.exec(fields)?.[1] ?? os.cpus()[0]?.model ?? process.arch).trim();
  return {
    name,
    identity: [process.platform, process.arch, name, fields].join('\n'),
    fma: ARCHITECTURES_WITH_FMA.has(process.arch) || /\bfma\b/.test(fields),
    vectors: vectorsOf(new Set(fields.split(/\s+/))),
  };
}

/** Only speed depends on this: the C compiler builds vectors of any size from those that it has. */
function vectorsOf(flags: ReadonlySet<string>): Vectors {
  if (flags.has('avx512dq') && flags.has('avx512vl')) return { vectorBytes: 64, vectorRegisters: 32 };
  return { vectorBytes: flags.has('avx2') ? 32 : 16, vectorRegisters: process.arch === 'x64' ? 16 : 32 };
}

export function usableThreads(): number {
  const setting = process.env.DERECHO_THREADS;
  if (!setting) {
    const quota = cgroupQuota(readSystemFile('/proc/self/cgroup'), '/sys/fs/cgroup');
    return Math.min(os.availableParallelism(), Math.ceil(quota));
  }
  const threads = Number(setting);
  if (Number.isInteger(threads) && threads >= 1 && threads <= MAX_THREADS) return threads;
  throw new DeviceError(`DERECHO_THREADS is "${setting}"; set it to a whole number from 1 to ${MAX_THREADS}.`);
}

/** How many cores' worth of time the process's control groups and their ancestors allow, in either cgroup version. */
export function cgroupQuota(memberships: string, root: string): number {
  let cores = Infinity;
  for (const [, controllers, path] of memberships.matchAll(/^\d+:([^:\n]*):(.*)$/gm)) {
    const unified = controllers === '';
    if (!unified && !controllers.split(',').includes('cpu')) continue;
    const steps = path.split('/');
    for (let depth = 1; depth <= steps.length; depth++) {
      const folder = join(root, unified ? '' : 'cpu', ...steps.slice(0, depth));
      const [quota, period] = unified
        ? readSystemFile(join(folder, 'cpu.max')).split(' ')
        : ['cpu.cfs_quota_us', 'cpu.cfs_period_us'].map((name) => readSystemFile(join(folder, name)));
      // No limit reads as "max", as -1 or as no file.
      const share = Number(quota) / Number(period);
      if (share > 0) cores = Math.min(cores, share);
    }
  }
  return cores;
}

/** Empty where the system has no such file, or hides it. */
function readSystemFile(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
