// A finished profile: as an object, a table and a trace.
import { inspect } from 'node:util';
import type { Activity, Event, Meter, Profiler } from './profiler.ts';
import { formatBytes } from '../support/sizes.ts';

export interface LaunchProfile {
  readonly device: string;
  /** Along x, y and z. On `cpu`, a group is one task of a core. */
  readonly groups: readonly number[];
  readonly threads: readonly number[];
  readonly ms: number;
}

/** One task of a plan, or one call of a kernel. */
export interface TaskProfile {
  readonly name: string;
  /** Their ids. There are several if the task is split, and none for a host task. */
  readonly devices: readonly string[];
  readonly compileMs: number;
  /** Reading arguments and captures, and converting plain arrays. */
  readonly serializeMs: number;
  readonly copyInMs: number;
  /** Launches, and the clearing of memory. */
  readonly kernelMs: number;
  readonly copyOutMs: number;
  /** Running as JavaScript. */
  readonly hostMs: number;
  readonly bytesIn: number;
  readonly bytesOut: number;
  /** The most device memory that the call, or the task's plan, held meanwhile. */
  readonly peakBytes: number;
  readonly launches: readonly LaunchProfile[];
}

/** It prints as a table. */
export interface Profile {
  /** From start to end, on the host's clock. */
  readonly totalMs: number;
  readonly peakBytes: number;
  readonly tasks: readonly TaskProfile[];
  toString(): string;
  /** JSON in Chrome's trace format, which Perfetto opens. */
  toTrace(): string;
}

function taskProfile({ name, devices, peakBytes }: Meter, events: readonly Event[]): TaskProfile {
  const total = (field: 'ms' | 'bytes', ...activities: Activity[]): number =>
    events.reduce((sum, event) => sum + (activities.includes(event.activity) ? event[field]! : 0), 0);
  return {
    name,
    devices: [...devices],
    compileMs: total('ms', 'compile'),
    serializeMs: total('ms', 'serialize'),
    copyInMs: total('ms', 'upload'),
    kernelMs: total('ms', 'kernel', 'clear'),
    copyOutMs: total('ms', 'download'),
    hostMs: total('ms', 'host'),
    bytesIn: total('bytes', 'upload'),
    bytesOut: total('bytes', 'download'),
    peakBytes,
    launches: events.flatMap(({ shape, place, ms }) =>
      shape ? [{ device: place!.device, groups: shape.slice(0, 3), threads: shape.slice(3), ms }] : [],
    ),
  };
}

/** Of the launch that took longest. */
function gridOf({ launches }: TaskProfile): string {
  if (launches.length === 0) return '';
  const { groups, threads } = launches.reduce((longest, each) => (each.ms > longest.ms ? each : longest));
  const [groupText, threadText] = [groups, threads].map((sizes) => sizes.join('×').replace(/(×1)+$/, ''));
  return `${groupText} of ${threadText}`;
}

const time = (ms: number): string => (ms > 0 ? ms.toFixed(3) : '');
const size = (bytes: number): string => (bytes > 0 ? formatBytes(bytes) : '');

const COLUMNS: Readonly<Record<string, (task: TaskProfile) => string>> = {
  task: ({ name }) => JSON.stringify(name).slice(1, -1),
  device: ({ devices }) => devices.join(' + ') || 'host',
  compile: ({ compileMs }) => time(compileMs),
  serialize: ({ serializeMs }) => time(serializeMs),
  'copy in': ({ copyInMs }) => time(copyInMs),
  kernel: ({ kernelMs }) => time(kernelMs),
  'copy out': ({ copyOutMs }) => time(copyOutMs),
  host: ({ hostMs }) => time(hostMs),
  'bytes in': ({ bytesIn }) => size(bytesIn),
  'bytes out': ({ bytesOut }) => size(bytesOut),
  peak: ({ peakBytes }) => size(peakBytes),
  launches: ({ launches }) => String(launches.length),
  grid: gridOf,
};
const TEXT_COLUMNS = 2;

function table({ tasks, totalMs }: Pick<Profile, 'tasks' | 'totalMs'>): string {
  const rows = [Object.keys(COLUMNS), ...tasks.map((task) => Object.values(COLUMNS).map((cell) => cell(task)))];
  const widths = rows[0].map((_, column) => rows.reduce((widest, row) => Math.max(widest, row[column].length), 0));
  const lines = rows.map((row) =>
    row.map((cell, column) => cell[column < TEXT_COLUMNS ? 'padEnd' : 'padStart'](widths[column])).join('  '),
  );
  return [...lines.map((line) => line.trimEnd()), `Times in ms; ${totalMs.toFixed(3)} in all.`].join('\n');
}

function trace({ events, start: origin }: Profiler): string {
  const tracks = new Map<string, number>();
  const slices = events.map(({ meter, activity, place, bytes, shape, start, ms }) => {
    const track = place ? `${place.device}, stream ${place.stream}` : 'host';
    if (!tracks.has(track)) tracks.set(track, tracks.size + 1);
    return {
      name: activity === 'kernel' || activity === 'host' ? meter.name : `${activity} for ${meter.name}`,
      cat: activity,
      ph: 'X',
      ts: 1000 * (start - origin),
      dur: 1000 * ms,
      pid: 1,
      tid: tracks.get(track),
      args: { bytes, groups: shape?.slice(0, 3), threads: shape?.slice(3) },
    };
  });
  const names = [...tracks].map(([name, tid]) => ({ name: 'thread_name', ph: 'M', pid: 1, tid, args: { name } }));
  return JSON.stringify({ traceEvents: [...names, ...slices], displayTimeUnit: 'ms' });
}

export function profileOf(profiler: Profiler): Profile {
  const events = new Map(profiler.meters.map((meter) => [meter, [] as Event[]]));
  for (const event of profiler.events) events.get(event.meter)!.push(event);
  const tasks = profiler.meters.map((meter) => taskProfile(meter, events.get(meter)!));
  const profile = {
    totalMs: profiler.end! - profiler.start,
    peakBytes: tasks.reduce((most, { peakBytes }) => Math.max(most, peakBytes), 0),
    tasks,
  };
  const print = { value: (): string => table(profile) };
  return Object.defineProperties(profile, {
    toString: print,
    [inspect.custom]: print,
    toTrace: { value: (): string => trace(profiler) },
  }) as typeof profile & Pick<Profile, 'toTrace'>;
}
