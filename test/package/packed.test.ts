// The package as `npm pack` makes it from the built checkout. Its dependencies are borrowed, so no registry is needed.
import '../support/setup.ts';
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { temporaryFolder } from '../support/folders.ts';
import { assertEntriesWork, run, useEntries } from './installed.ts';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
// Packing would otherwise build again, while other tests use dist/.
const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));

const app = temporaryFolder();
const installed = join(app, 'node_modules/derecho');

before(async () => {
  const copy = temporaryFolder();
  cpSync(join(CHECKOUT, 'dist'), join(copy, 'dist'), { recursive: true });
  writeFileSync(join(copy, 'package.json'), JSON.stringify(manifest));
  const archive = (await run(copy, ['npm', 'pack', '--offline', '--silent'])).stdout.trim();
  mkdirSync(installed, { recursive: true });
  await run(installed, ['tar', '--extract', '--strip-components=1', '--file', join(copy, archive)]);
  for (const name of Object.keys(manifest.dependencies)) {
    const link = join(app, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(CHECKOUT, 'node_modules', name), link);
  }
});

test('every entry point works, loads no library on import, and keeps its kernels in small files', () =>
  assertEntriesWork(app));

test('with no GPU and no C compiler the answers are right, and one warning says what to install', async () => {
  const absent = join(app, 'absent');
  const hidden = ['PATH', 'OCL_ICD_VENDORS', 'OCL_ICD_FILENAMES', 'VK_DRIVER_FILES', 'VK_ICD_FILENAMES'];
  const settings = { ...Object.fromEntries(hidden.map((name) => [name, absent])), CUDA_VISIBLE_DEVICES: '', CC: '' };
  const { device, stderr } = await useEntries(app, settings);
  assert.equal(device, 'js');
  assert.equal(stderr.match(/Warning:/g)?.length, 1, stderr);
  assert.match(stderr, /no GPU and no C compiler[^]*install/i);
});

test('without addons, the error names the flag', () =>
  assert.rejects(useEntries(app, { DERECHO_DEVICE: 'cpu' }, ['--no-addons']), /DeviceError: .*Leave out --no-addons/));

test('the command runs', async () => {
  const { stdout } = await run(app, [process.execPath, join(installed, manifest.bin.derecho), '--version']);
  assert.equal(stdout.trim(), manifest.version);
});
