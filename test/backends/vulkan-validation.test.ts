// Khronos's validation layers, with their checks of synchronization, have nothing to say.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { describe, test } from 'node:test';
import { temporaryFolder } from '../support/folders.ts';
import { processArguments } from '../support/scripts.ts';
import { discoverVulkan } from '../../src/backends/vulkan/discover.ts';
import { obstacle } from './fixtures/kernels.ts';

/** All that a script prints. */
function watch(script, ...args) {
  const { NODE_TEST_CONTEXT, ...inherited } = process.env;
  const url = new URL(script, import.meta.url);
  const { status, stdout, stderr } = spawnSync(process.execPath, [...processArguments(url), ...args], {
    encoding: 'utf8',
    env: {
      ...inherited,
      DERECHO_CACHE_DIR: temporaryFolder(),
      VK_INSTANCE_LAYERS: 'VK_LAYER_KHRONOS_validation',
      VK_LAYER_ENABLES: 'VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT',
    },
  });
  assert.equal(status, 0, stdout + stderr);
  return stdout + stderr;
}

function whyNot() {
  const reason = obstacle('vulkan', discoverVulkan());
  if (reason || watch('./fixtures/validated.ts', 'unordered').includes('SYNC-HAZARD-WRITE-AFTER-WRITE')) return reason;
  if (process.env.CI) throw new Error('CI needs the validation layers, and they must notice a missing barrier.');
  return 'the validation layers are not installed';
}

describe('the validation layers', { skip: whyNot() }, () => {
  test('accept ordinary kernels within low limits, and the closing of a device', () => {
    assert.equal(watch('./fixtures/validated.ts', 'kernels'), 'done\n');
  });

  test("accept the driver's own tests", () => {
    const output = watch('./vulkan.test.ts');
    assert.match(output, /skipped 0/);
    assert.doesNotMatch(output, /Validation (Error|Warning)/);
  });
});
