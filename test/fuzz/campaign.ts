// Runs many generated programs in child processes: `npm run fuzz -- --device cpu --first 1 --count 10000 --jobs 2`.
// A seed decides its program, its arguments, its group size and how hard the driver optimises, so any one can be run again.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { build } from 'esbuild';
import { device } from '../../src/index.ts';
import { Child } from './child.ts';
import { Dice } from './dice.ts';
import { type Task, taskFor } from './harness.ts';
import { generateProgram } from './programs.ts';
import { shrink } from './shrink.ts';

const GROUP_SIZES = [1, 7, 32, 96, 256];
/** Unless flags are given, linking leaves out the C library, which Node has loaded. */
const cFlags = (level: string) => ({ DERECHO_CFLAGS: `${level} ${process.env.DERECHO_CFLAGS ?? '-pipe -nostdlib'}` });
/** Optimising takes most of a driver's time, so only some programs get it: these are the shares of the others. */
const SHORTCUTS = {
  cpu: [
    [0.75, cFlags('-O0')],
    [0.15, cFlags('-O1')],
  ],
  opencl: [[0.75, { POCL_EXTRA_BUILD_FLAGS: '-cl-opt-disable' }]],
  vulkan: [[0.5, { GALLIVM_PERF: 'nopt' }]],
};
const NO_SHORTCUT = {};
const PROGRESS_EVERY = 500;
/** Each run that still hangs costs the whole time limit. */
const HANG_SHRINKING_RUNS = 12;

const options = new Command('npm run fuzz --')
  .option('--device <selector>', 'the device to hold against JavaScript', 'cpu')
  .option('--first <seed>', 'the first seed', Number, 1)
  .option('--count <number>', 'how many programs', Number, 100)
  .option('--step <number>', 'the distance between seeds, to keep to one kind of program', Number, 1)
  .option('--jobs <number>', 'how many processes', Number, 1)
  .option(
    '--mask <json>',
    'what to take from the device, as in \'{"features":{"f64":false},"limits":{"groupSize":64}}\'',
  )
  .option('--group-size <number>', `for all programs; by default half take one of ${GROUP_SIZES.join(', ')}`, Number)
  .option('--seconds <number>', 'after which a call counts as a hang', Number, 120)
  .option('--shrink <runs>', 'the most runs to spend on shrinking a failure', Number, 300)
  .option('--sliced', "run each program as a plan's task, split and in batches")
  .option('--verify', 'check the IR after each pass')
  .parse()
  .opts();

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
const { id, backend, name, features, limits } = device(options.device);
const mask = JSON.parse(options.mask ?? '{}');
const hasDoubles = mask.features?.f64 ?? features.f64;
const groupSizes = GROUP_SIZES.filter((size) => size <= (mask.limits?.groupSize ?? limits.groupSize));

// The loader names each closure as it is made, which slows the compiler. A bundle does not.
mkdirSync(pathOf('../../node_modules/.cache'), { recursive: true });
const bundles = mkdtempSync(pathOf('../../node_modules/.cache/fuzz-'));
const caches = mkdtempSync(join(tmpdir(), 'derecho-fuzz-'));
process.on('exit', () => [bundles, caches].forEach((folder) => rmSync(folder, { recursive: true, force: true })));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
const outfile = join(bundles, 'worker.mjs');
await build({
  entryPoints: [pathOf('worker.ts')],
  outfile,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node20',
});

const env = {
  // No program runs twice, so the drivers' caches would only fill the disk.
  DERECHO_CACHE_DIR: caches,
  POCL_CACHE_DIR: join(caches, 'pocl'),
  MESA_SHADER_CACHE_DISABLE: 'true',
  CUDA_CACHE_DISABLE: '1',
  ...(options.sliced && { NODE_NO_WARNINGS: '1' }),
  // Otherwise PoCL compiles a kernel again for each shape of its launch.
  POCL_WORK_GROUP_SPECIALIZATION: '0',
  ...(options.verify && { DERECHO_VERIFY: '1' }),
  ...process.env,
};

const counts = { agreed: 0, calls: 0, done: 0 };
const skipped = new Map<string, number>();
const failed: string[] = [];

async function fuzz(seed: number, childFor: (settings: object) => Child): Promise<void> {
  const dice = new Dice(-seed);
  let roll = dice.below(100) / 100;
  const settings = SHORTCUTS[backend]?.find(([share]) => (roll -= share) < 0)?.[1] ?? NO_SHORTCUT;
  const program = generateProgram(seed, !hasDoubles);
  const task = taskFor(seed, program, options.groupSize ?? (dice.chance(0.5) ? dice.pick(groupSizes) : undefined));
  const run = (attempt: Task) => childFor(settings).run({ ...attempt, isSliced: options.sliced });
  const verdict = await run(task);
  if (verdict.kind === 'agreed') {
    counts.agreed++;
    counts.calls += verdict.calls;
  } else if (verdict.kind === 'skipped') skipped.set(verdict.reason, (skipped.get(verdict.reason) ?? 0) + 1);
  else {
    failed.push(`${seed} (${verdict.kind})`);
    const title = [`seed ${seed} on ${id}`, ...Object.entries(settings).map((pair) => pair.join('=').trim())].join(
      ', ',
    );
    const runs = verdict.kind === 'hang' ? Math.min(options.shrink, HANG_SHRINKING_RUNS) : options.shrink;
    console.log(await shrink(title, { tree: program.body, task, failure: verdict }, run, runs));
  }
  if (++counts.done % PROGRESS_EVERY === 0) console.error(`${counts.done} done, ${failed.length} failed`);
}

let started = 0;

async function work(): Promise<void> {
  const args = [outfile, id, ...(options.mask ? [options.mask] : [])];
  const children = new Map<object, Child>();
  const childFor = (settings: object): Child => {
    if (!children.has(settings)) children.set(settings, new Child(args, { ...env, ...settings }, options.seconds));
    return children.get(settings)!;
  };
  while (started < options.count) await fuzz(options.first + options.step * started++, childFor);
  for (const child of children.values()) await child.stop();
}

function printCounts(): void {
  console.log(
    `${counts.done} programs from seed ${options.first} on ${id} (${name}), in ${Math.round(process.uptime())} s:`,
  );
  console.log(`  ${counts.agreed} agreed, in ${counts.calls} calls`);
  for (const [reason, count] of skipped) console.log(`  ${count} skipped: ${reason}`);
  console.log(`  ${failed.length} failed${failed.length > 0 ? `: ${failed.join(', ')}` : ''}`);
}

// A campaign that is interrupted still tells how far it got.
process.on('exit', printCounts);
await Promise.all(Array.from({ length: options.jobs }, work));
process.exitCode = failed.length > 0 ? 1 : 0;
