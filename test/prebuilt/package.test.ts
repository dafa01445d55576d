// The example package as its author packs it and a user installs it, with the Derecho that `npm run build` has made.
import '../support/setup.ts';
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { device as deviceOf } from '../../src/index.ts';
import { backends } from '../support/devices.ts';
import { CHECKOUT, temporaryFolder } from '../support/folders.ts';

const npm = (cwd, ...args) => execFileSync('npm', [...args, '--offline', '--loglevel=error'], { cwd });

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

/** Its dependencies are borrowed, so that no registry is needed. */
function copyOfDerecho() {
  const copy = temporaryFolder();
  for (const name of ['package.json', 'dist']) cpSync(join(CHECKOUT, name), join(copy, name), { recursive: true });
  link(join(CHECKOUT, 'node_modules'), join(copy, 'node_modules'));
  chmodSync(join(copy, 'dist/cli/main.js'), 0o755);
  return copy;
}

function pack(derecho) {
  const folder = temporaryFolder();
  cpSync(join(CHECKOUT, 'examples/least-squares'), folder, { recursive: true });
  link(derecho, join(folder, 'node_modules/derecho'));
  link(join(derecho, 'dist/cli/main.js'), join(folder, 'node_modules/.bin/derecho'));
  npm(folder, 'pack');
  return join(folder, 'least-squares-1.0.0.tgz');
}

function assertFits(app) {
  const output = execFileSync(process.execPath, [join(app, 'app.mjs'), ...backends], { cwd: temporaryFolder() });
  const results = JSON.parse(output);
  assert.equal(results.length, backends.length);
  for (const [at, { slope, intercept, error, shares, ran }] of results.entries()) {
    const { id } = deviceOf(backends[at]);
    assert.deepEqual(
      ran,
      ['moments', 'mean', 'mean', 'moments', 'squaredError'].map((name) => `${name} ${id}`),
    );
    assert.deepEqual(shares, [5, 13]);
    const misses = [slope - 3, intercept + 7, error - 0.5];
    assert.ok(
      misses.every((miss) => Math.abs(miss) < 1e-4),
      `${id} misses by ${misses}`,
    );
  }
}

test(`an installed package runs its kernels from any folder, under links too [${backends}]`, () => {
  const derecho = copyOfDerecho();
  const app = temporaryFolder();
  const installed = join(app, 'node_modules/least-squares');
  writeFileSync(join(app, 'package.json'), '{}');
  cpSync(new URL('./fixtures/app.mjs', import.meta.url), join(app, 'app.mjs'));
  npm(app, 'install', '--legacy-peer-deps', '--no-audit', pack(derecho));
  link(derecho, join(app, 'node_modules/derecho'));
  assert.deepEqual(readdirSync(join(installed, 'kernels')), [
    'loops.bundle',
    'moments.c',
    'moments.cl',
    'moments.ptx',
    'moments.spv',
  ]);
  assertFits(app);

  // As pnpm lays it out.
  const store = join(app, 'node_modules/.pnpm/least-squares@1.0.0/node_modules');
  link(derecho, join(store, 'derecho'));
  renameSync(installed, join(store, 'least-squares'));
  link(join(store, 'least-squares'), installed);
  assertFits(app);
});
