import { BARE_MACHINE, runScript } from '../api/support.ts';
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PNG } from 'pngjs';
import { renderJulia } from '../../src/cli/julia.ts';
import { device, devices, kernel } from '../../src/index.ts';
import { isEmulated, testOnEachDevice } from '../support/devices.ts';
import { temporaryFolder } from '../support/folders.ts';
import { assemble } from '../support/ptxas.ts';

const derecho = (args, settings) => runScript(new URL('../../src/cli/main.ts', import.meta.url), args, settings);

test('devices --json describes every device', () => {
  const report = JSON.parse(derecho(['devices', '--json']).stdout);
  assert.equal(report.default, device().id);
  assert.deepEqual(
    report.devices,
    devices().map((each) => ({ ...each })),
  );
});

test('devices marks the default, and says why a back end is absent', () => {
  const { status, stdout } = derecho(['devices'], BARE_MACHINE);
  assert.equal(status, 0);
  assert.match(
    stdout,
    /^\* js +V8.*\n\nAbsent:\n +cuda +\S.*\n +opencl +\S.*\n +vulkan +.*Install.*\n +cpu +.*no-such-compiler/ms,
  );
});

test('devices still lists them when DERECHO_DEVICE is wrong', () => {
  const { status, stdout, stderr } = derecho(['devices'], { DERECHO_DEVICE: 'nowhere' });
  assert.equal(status, 1);
  assert.match(stdout, /^ {2}js +V8/m);
  assert.match(stderr, /^error: No device matches 'nowhere' \(from DERECHO_DEVICE\)[^\n]*\n$/);
});

testOnEachDevice('demo checks its answer, reports the speed-up and writes a picture', (backend, context) => {
  if (isEmulated(backend)) return context.skip('too slow on the processor');
  const output = join(temporaryFolder(), 'new', 'julia.png');
  const { status, stdout, stderr } = derecho(['demo', '--device', backend, '--output', output]);
  assert.deepEqual([status, stderr], [0, '']);
  assert.match(stdout, new RegExp(`^Device .*\\(${device(backend).id}\\)$.*every pixel matches.*^Speed-up +\\d`, 'ms'));
  const { width, height, data } = PNG.sync.read(readFileSync(output));
  assert.deepEqual([width, height], [1280, 720]);
  assert.ok(new Set(data).size > 200);
});

test("the demo's PTX assembles", () => assemble(kernel(renderJulia), [new Uint8ClampedArray(4), 1, 1]));

test('demo on a missing device fails with one line', () => {
  const { status, stderr } = derecho(['demo', '--device', 'nowhere']);
  assert.equal(status, 1);
  assert.match(stderr, /^error: No device matches 'nowhere'[^\n]*\n$/);
});
