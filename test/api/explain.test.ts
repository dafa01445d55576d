import { add, backendsUsed, copy, gather, ints, sum } from './support.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { kernel, parallel } from '../../src/index.ts';
import { masked, testOnEachDevice } from '../support/devices.ts';
import { assemble } from '../support/ptxas.ts';

function tally(keys, counts) {
  for (const i of parallel(keys.length)) counts[keys[i]]++;
}

testOnEachDevice('explain reports each launch without running it', async (device) => {
  function both(keys, counts) {
    add(counts, 1);
    tally(keys, counts);
  }
  // A driver that caps loops would add a check of its own.
  const run = kernel(both, { device: masked(device, { loopRounds: undefined }) });
  const args = [ints(0, 0, 0), ints(0, 0)];
  assemble(run, args);
  let report;
  assert.deepEqual(await backendsUsed(() => (report = run.explain(...args))), []);
  assert.deepEqual(args, [ints(0, 0, 0), ints(0, 0)]);

  assert.deepEqual(Object.keys(report), ['backend', 'precision', 'launches']);
  assert.deepEqual([report.backend, report.precision, report.launches.length], [device, 'f64', 2]);
  const [first, second] = report.launches;
  assert.match(first.source, new RegExp(`support.ts:${first.line}:\\d+, in add`));
  assert.match(first.grid, /^2 iterations/);
  assert.deepEqual([first.variant, first.checks, first.atomics], ['fast', [], []]);
  assert.ok(first.applied.length > 0);
  assert.match(first.code, { cuda: /\.entry/, opencl: /__kernel/, vulkan: /EntryPoint/, cpu: /#include/ }[device]);
  assert.deepEqual([second.checks.length, second.atomics.length], [1, 1]);

  assert.equal(inspect(report), String(report));
  assert.match(String(report), new RegExp(`^${device}, f64, 2 launches\n\nLaunch 1.*checks left: none.*atomic: `, 's'));
});

testOnEachDevice('explain tells when these arguments miss the fast variant', (device) => {
  const run = kernel(copy, { device });
  const x = ints(1, 2, 3);
  assert.equal(run.explain(x, x.slice()).launches[0].variant, 'fast');
  for (const args of [
    [x.subarray(1), x],
    [x, ints(0)],
  ]) {
    const [{ variant, missed }] = run.explain(...args).launches;
    assert.equal(variant, 'general');
    assert.match(missed[0], /fast variant is not used/);
  }
});

test('emit gives modules for any target, whatever the device', () => {
  const run = kernel(gather, { device: 'nowhere' });
  const args = [ints(5), ints(0), ints(0)];
  assemble(run, args);
  assert.match(...run.emit('ptx', ...args), /\.entry/);
  assert.match(...run.emit('c', ...args), /#include/);
  assert.deepEqual(args[2], ints(0));
  assert.deepEqual(kernel((a, b) => a + b).emit('c', 1, 2), []);
  assert.throws(() => kernel(sum).emit('wasm', ints(1)), /cannot emit 'wasm'. The targets are: ptx, opencl, .*c/);
});
