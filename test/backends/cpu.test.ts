import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { findCompiler } from '../../src/backends/cpu/compiler.ts';
import { discoverCpu } from '../../src/backends/cpu/discover.ts';
import { cgroupQuota } from '../../src/backends/cpu/processor.ts';
import type { Driver } from '../../src/backends/driver.ts';
import { hostAddress } from '../../src/backends/native.ts';
import { withEnvironment } from '../support/environment.ts';
import { temporaryFolder } from '../support/folders.ts';
import { BACKENDS, firstDevice, layout, marker } from './fixtures/kernels.ts';
import { runClient, startWorker } from './fixtures/processes.ts';

const THREADS = 4;
process.env.DERECHO_CACHE_DIR = temporaryFolder();
process.env.DERECHO_THREADS = `${THREADS}`;

const { code } = BACKENDS.cpu;
const open = (): Driver => firstDevice(discoverCpu()).open();

function absence(settings: Record<string, string>): string {
  const discovery = withEnvironment(settings, discoverCpu);
  assert.ok('absent' in discovery);
  return discovery.absent;
}

/** Runs `body` for each group, with `out` pointing at the result. */
function evaluate(driver: Driver, body: string, groups: number, background: boolean = false): number[] {
  const entry = driver
    .load(
      `#define _POSIX_C_SOURCE 200809L
       #include <math.h>
       #include <signal.h>
       #include <stdatomic.h>
       #include <stdint.h>
       void run(const void *parameters, uint32_t x, uint32_t y, uint32_t z) {
         double *out = *(double *const *)parameters;
         ${body}
       }`,
    )
    .entry(layout('run', 'array'));
  const out = new Float64Array(groups);
  entry.setAddress(0, { address: hostAddress(out) });
  entry.shape[0] = groups;
  if (background) entry.launchInBackground();
  else entry.launch();
  driver.wait();
  return [...out];
}

test('importing the drivers loads no native code', () => {
  const modules = ['cpu', 'cuda'].map((name) => new URL(`../../src/backends/${name}/discover.ts`, import.meta.url));
  const script = `${modules.map((url) => `await import(${JSON.stringify(url)});`).join('')}
    console.log(process.report.getReport().sharedObjects.join())`;
  const loaded = execFileSync(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script]);
  assert.doesNotMatch(loaded.toString(), /koffi/);
});

test('a worker that loaded the thread pool may end before others use it', async () => {
  assert.deepEqual(await once(startWorker('cpu', 'compute'), 'exit'), [0]);
  assert.deepEqual(evaluate(open(), 'out[x] = x;', 3), [0, 1, 2]);
});

test('workers share one thread pool', { skip: process.platform !== 'linux' }, async () => {
  const threadsAfterWorker = async (): Promise<number> => {
    await once(startWorker('cpu', 'compute'), 'exit');
    return fs.readdirSync('/proc/self/task').length;
  };
  const before = await threadsAfterWorker();
  assert.ok((await threadsAfterWorker()) <= before);
});

test('an address stays right for every kind of view', () => {
  const driver = open();
  const views = [
    new Uint32Array(2),
    new Uint32Array(6).subarray(4),
    new Uint32Array(new SharedArrayBuffer(16), 8),
    Buffer.allocUnsafe(8).fill(0),
    new DataView(new ArrayBuffer(12), 4),
  ];
  const addresses = views.map(hostAddress);
  // Enough garbage for the collector to move whatever is still in its heap.
  for (let round = 0; round < 200; round++) Array.from({ length: 10_000 }, () => ({}));
  for (const address of addresses) marker(driver, code, address, 5, [2]).launch();
  for (const view of views) assert.deepEqual([...new Uint32Array(view.buffer, view.byteOffset, 2)], [5, 5]);
  assert.ok(Number.isSafeInteger(hostAddress(new Float32Array(0))));
  assert.equal(hostAddress(new Uint8Array(views[0].buffer, 8)), addresses[0] + 8);
});

test('every thread takes part, with room for a large stack, whether asleep or not', async () => {
  const driver = open();
  assert.equal(firstDevice(discoverCpu()).limits.computeUnits, THREADS);
  // No group ends until all have started.
  const body = `
    static atomic_int arrived;
    volatile char stack[256 << 10];
    for (unsigned i = 0; i < sizeof stack; i++) stack[i] = 1;
    int everyone = (arrived++ / ${THREADS} + 1) * ${THREADS};
    while (arrived < everyone) {}
    out[x] = stack[x];`;
  for (let round = 0; round < 20; round++) {
    assert.deepEqual(evaluate(driver, body, THREADS, round % 2 === 1), Array(THREADS).fill(1));
    if (round % 4 < 2) await new Promise((resolve) => setTimeout(resolve, 2));
  }
});

test("the pool's threads block signals", () => {
  const body = 'sigset_t set; pthread_sigmask(SIG_BLOCK, 0, &set); out[x] = sigismember(&set, SIGINT);';
  assert.deepEqual(evaluate(open(), body, 8, true), Array(8).fill(1));
  assert.deepEqual(evaluate(open(), body, 1), [0]);
});

test('multiplies and adds are not fused, and the maths library is linked', () => {
  const body = 'volatile double a = 1 + 0x1p-30; out[x] = x ? cbrt(8 * (a - 0x1p-30)) : a * a - (1 + 0x1p-29);';
  assert.deepEqual(evaluate(open(), body, 2), [0, 2]);
});

test('DERECHO_CFLAGS reaches the compiler and the cache key', () => {
  for (const value of [1, 2]) {
    const driver = withEnvironment({ DERECHO_CFLAGS: `-g -DVALUE=${value}` }, open);
    assert.deepEqual(evaluate(driver, 'out[x] = VALUE;', 1), [value]);
  }
});

test('code that needs a missing symbol is an error, not a crash', () => {
  assert.throws(() => evaluate(open(), 'double nowhere(void); out[x] = nowhere();', 1), {
    name: 'DeviceError',
    message: /nowhere/,
  });
});

test('one thread is enough for background launches', () => runClient('cpu', 'compute', { DERECHO_THREADS: '1' }));

test('clang builds the pool and the kernels', { skip: 'absent' in withEnvironment({ CC: 'clang' }, discoverCpu) }, () =>
  runClient('cpu', 'compute', { CC: 'clang -Wall -Werror' }),
);

test('a warm cache starts no compiler, and a changed compiler starts afresh', async () => {
  const wrapper = join(temporaryFolder(), 'my cc');
  const script = `#!/bin/sh\necho >>"$0.log"\nexec "${findCompiler('').program}" "$@"\n`;
  const buildsSoFar = async (): Promise<number> => {
    await runClient('cpu', 'compute', { CC: wrapper });
    return fs.statSync(`${wrapper}.log`).size;
  };
  fs.writeFileSync(wrapper, script, { mode: 0o700 });
  assert.equal(await buildsSoFar(), 2);
  assert.equal(await buildsSoFar(), 2);
  fs.appendFileSync(wrapper, '\n');
  assert.equal(await buildsSoFar(), 4);
});

test('without a usable cache, builds leave nothing behind', async () => {
  const file = join(temporaryFolder(), 'file');
  const temporary = temporaryFolder();
  fs.writeFileSync(file, '');
  await runClient('cpu', 'compute', { DERECHO_CACHE_DIR: join(file, 'cache'), TMPDIR: temporary });
  assert.deepEqual(
    fs.readdirSync(temporary).filter((name) => !name.startsWith('tsx')),
    [],
  );
});

test('an absent device says what to do', () => {
  assert.match(absence({ CC: '', PATH: temporaryFolder() }), /No C compiler.*Install/);
  assert.match(absence({ CC: 'no-such-compiler' }), /CC is "no-such-compiler".*Install/);
  assert.match(absence({ CC: 'false' }), /exit status 1.*Check CC.*Install/s);
  assert.match(absence({ CC: 'true' }), /built no library/);
  assert.match(absence({ DERECHO_CFLAGS: '--no-such-flag' }), /no-such-flag.*DERECHO_CFLAGS/s);
  for (const threads of ['0', '1.5', 'many']) assert.match(absence({ DERECHO_THREADS: threads }), /whole number/);
});

test('the tightest cgroup quota counts', () => {
  const root = temporaryFolder();
  const files = {
    'cpu.max': 'max 100000\n',
    'pod/cpu.max': '250000 100000\n',
    'pod/task/cpu.max': '400000 100000\n',
    'cpu/cpu.cfs_quota_us': '-1\n',
    'cpu/cpu.cfs_period_us': '100000\n',
    'cpu/old/cpu.cfs_quota_us': '50000\n',
    'cpu/old/cpu.cfs_period_us': '100000\n',
  };
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(root, name)), { recursive: true });
    fs.writeFileSync(join(root, name), text);
  }
  assert.equal(cgroupQuota('0::/pod/task\n', root), 2.5);
  assert.equal(cgroupQuota('2:cpuset:/\n1:cpu,cpuacct:/old\n0::/\n', root), 0.5);
  assert.equal(cgroupQuota('2:cpuset:/old\n1:cpu:/\n0::/\n', root), Infinity);
  assert.equal(cgroupQuota('', root), Infinity);
});
