// Times each workload's natural loop beside its peers: npm run bench -- --help

import { writeFileSync } from 'node:fs';
import { Command, InvalidArgumentError } from 'commander';
import { type Device, device, DeviceError } from 'derecho';
import { toMarkdown } from './markdown.ts';
import { peersFor } from './peers/index.ts';
import { allRows } from './results.ts';
import { runBenchmarks } from './run.ts';
import type { Workload } from './workload.ts';
import { workloads } from './workloads/index.ts';

interface Options {
  readonly device?: Device;
  readonly only?: readonly Workload[];
  readonly peers: boolean;
  readonly backends: boolean;
  readonly json?: string;
}

const GPU_BACKENDS = ['cuda', 'opencl', 'vulkan'];

const names = workloads.map(({ name }) => name);

function parseDevice(selector: string): Device {
  try {
    return device(selector as Parameters<typeof device>[0]);
  } catch (error) {
    throw error instanceof DeviceError ? new InvalidArgumentError(error.message) : error;
  }
}

function parseWorkloads(list: string): Workload[] {
  const wanted = list.split(',');
  if (!wanted.every((name) => names.includes(name))) throw new InvalidArgumentError(`Choose from ${names.join(', ')}.`);
  return workloads.filter(({ name }) => wanted.includes(name));
}

const options = new Command('npm run bench --')
  .description('Verifies and times each workload on one device, beside its peers, and prints Markdown tables.')
  .option('--device <selector>', 'the device to measure, such as cuda or cpu (default: the best one)', parseDevice)
  .option('--only <workloads>', `a comma-separated choice of ${names.join(', ')}`, parseWorkloads)
  .option('--no-peers', 'leave out the peers')
  .option('--no-backends', "leave out a GPU's other back ends")
  .option('--json <file>', 'also write the results as JSON')
  .parse()
  .opts<Options>();

const target = options.device ?? device();
const peers = options.peers ? peersFor(target) : [];
const others = options.backends && target.type === 'gpu' ? GPU_BACKENDS.filter((name) => name !== target.backend) : [];
const results = await runBenchmarks(target, options.only ?? workloads, peers, others);
console.log(toMarkdown(results));
if (options.json !== undefined) writeFileSync(options.json, `${JSON.stringify(results, undefined, 2)}\n`);

const outcomes = allRows(results).flatMap((row) => Object.values(row.outcomes));
if (outcomes.some((outcome) => outcome !== undefined && 'failed' in outcome)) process.exitCode = 1;
