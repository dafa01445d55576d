import '../support/setup.ts';
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { devices } from '../../src/index.ts';
import { processArguments } from '../support/scripts.ts';

const SCRIPT = new URL('./fixtures/allocation.ts', import.meta.url);
const device = devices().find(({ backend }) => backend === 'cuda' || backend === 'cpu');

test('a call on device arrays allocates nothing', { skip: !device && 'neither cuda nor cpu' }, () => {
  // What V8 inlines is a race, so it gets only the tiny functions, which it always takes.
  const args = ['--max-inlined-bytecode-size-cumulative=0', ...processArguments(SCRIPT), device.id];
  const [bytes, element] = execFileSync(process.execPath, args, { encoding: 'utf8' }).split(' ').map(Number);
  assert.ok(bytes < 1, `${bytes} bytes for each call`);
  assert.ok(element > 0.99);
});
