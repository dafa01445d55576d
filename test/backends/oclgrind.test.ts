// Oclgrind simulates an OpenCL device, and reports races, bad accesses, divergent barriers and misuse of the API.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { temporaryFolder } from '../support/folders.ts';
import { processArguments } from '../support/scripts.ts';

const SCRIPT = new URL('./fixtures/run-samples.ts', import.meta.url);
const skip = !process.env.CI && spawnSync('oclgrind', ['--version']).status !== 0 && 'Oclgrind is not installed';

test('Oclgrind finds nothing, in programs from source and from the disk cache', { skip }, () => {
  const cache = temporaryFolder();
  // Derecho calls the loader itself, so the simulator comes in as its only driver instead of being preloaded.
  const vendors = temporaryFolder();
  writeFileSync(join(vendors, 'oclgrind.icd'), 'liboclgrind-rt-icd.so\n');
  function simulate(...checks) {
    const { status, stdout, stderr } = spawnSync(
      'oclgrind',
      ['--check-api', ...checks, 'env', '-u', 'LD_PRELOAD', process.execPath, ...processArguments(SCRIPT)],
      { encoding: 'utf8', env: { ...process.env, DERECHO_CACHE_DIR: cache, OCL_ICD_VENDORS: vendors } },
    );
    assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: 'Oclgrind Simulator\n', stderr: '' });
    return readdirSync(cache)
      .filter((name) => name.endsWith('.clbin'))
      .map((name) => statSync(join(cache, name)).ino);
  }
  const binaries = simulate('--data-races');
  assert.ok(binaries.length > 0);
  assert.deepEqual(simulate('--uninitialized'), binaries);
});
