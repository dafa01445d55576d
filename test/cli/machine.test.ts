// `derecho doctor`, `derecho cache` and the help.
import { COMMAND, derecho, inCheckout, runNode } from './support.ts';
import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cachedBytes, cacheKey } from '../../src/backends/disk-cache.ts';
import { BARE_MACHINE } from '../api/support.ts';
import { withEnvironment } from '../support/environment.ts';
import { temporaryFolder } from '../support/folders.ts';

async function doctor(settings, ...args) {
  const { status, stdout } = await derecho(['doctor', '--json', ...args], { ...BARE_MACHINE, ...settings });
  return { status, ...Object.fromEntries(JSON.parse(stdout).findings.map((each) => [each.subject, each])) };
}

function script(name, text) {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, text, { mode: 0o755 });
  return path;
}

test('doctor passes a device that works, and says how to get those that are absent', async () => {
  const { status, cpu, vulkan, cache, default: chosen } = await doctor({ CC: process.env.CC ?? '' });
  assert.deepEqual([status, cpu.status, vulkan.status, cache.status], [0, 'ok', 'absent', 'ok']);
  assert.match(cpu.detail, /passed the self-test/);
  assert.match(vulkan.fix, /install|pacman/i);
  assert.equal(chosen.detail, 'Kernels run on cpu.');
});

test('doctor outlives a crash and a hang, and reports bad settings', async () => {
  // Stands in for drivers: it stops each examination before any is loaded.
  const faults = script(
    'faults.cjs',
    `const [, , command, name] = process.argv;
     if (command === 'examine' && name === 'default') for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
     if (command === 'examine') process.kill(process.pid, 'SIGKILL');`,
  );
  const folder = temporaryFolder();
  chmodSync(folder, 0o777);
  const settings = { NODE_OPTIONS: `--require ${JSON.stringify(faults)}`, DERECHO_CACHE_DIR: folder };
  const { status, cuda, cache, default: chosen } = await doctor(settings, '--timeout', '3');
  assert.equal(status, 2);
  assert.deepEqual([cuda.status, cuda.detail], ['failed', 'It crashed with SIGKILL.']);
  assert.match(chosen.detail, /did not finish within 3 s/);
  assert.match(cache.detail, /other users/);
});

test("cache counts and clears only Derecho's entries", async () => {
  const settings = { DERECHO_CACHE_DIR: temporaryFolder() };
  const strangers = [`${'a'.repeat(64)}.json`, 'notes.txt'];
  for (const name of strangers) writeFileSync(join(settings.DERECHO_CACHE_DIR, name), 'mine'.repeat(20));
  withEnvironment(settings, () => cachedBytes(cacheKey('entry'), 'so', () => Buffer.alloc(100)));

  const { folder, entries, bytes } = JSON.parse((await derecho(['cache', '--json'], settings)).stdout);
  assert.deepEqual([folder, entries, bytes], [settings.DERECHO_CACHE_DIR, 1, 132]);
  assert.match((await derecho(['cache', 'clear'], settings)).stdout, /^Deleted 1 entry /);
  assert.deepEqual(readdirSync(folder).toSorted(), strangers);

  const absent = join(folder, 'absent');
  assert.equal((await derecho(['cache', 'clear'], { DERECHO_CACHE_DIR: absent })).status, 0);
  assert.ok(!existsSync(absent));
});

test('help loads no compiler', async () => {
  const hooks = script(
    'hooks.mjs',
    `export async function load(url, context, next) {
       const loaded = await next(url, context);
       if (/class Compiler\\b/.test(String(loaded.source))) throw new Error('The compiler is loaded.');
       return loaded;
     }`,
  );
  const watched = (...args) => runNode(['--no-warnings', '--experimental-loader', hooks, COMMAND, ...args]);
  const [help, explain] = await Promise.all([
    watched('--help'),
    watched('explain', inCheckout('test/cli/fixtures/kernels.js'), 'scale'),
  ]);
  assert.match(help.stdout, /doctor.*Examples:.*Exit codes:/s);
  assert.match(explain.stderr, /The compiler is loaded/);
});
