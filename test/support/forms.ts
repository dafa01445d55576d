// For passes that rearrange a GPU's threads: one kernel, many sizes, and the proof that the pass was used.
import assert from 'node:assert/strict';
import { kernel } from '../../src/index.ts';
import { assertAgrees } from './compare.ts';
import { testOnEachDevice } from './devices.ts';

/** `calls` make the arguments. On a GPU, `explain` must show the remark for the first. */
export function testRearranged(name, remark, fn, calls, tolerance = 0) {
  testOnEachDevice(name, (device) => {
    const compiled = kernel(fn, { device });
    const { backend, launches } = compiled.explain(...calls[0]());
    assert.equal(backend, device);
    if (device !== 'cpu')
      assert.match(launches.flatMap(({ applied, missed }) => [...applied, ...missed]).join('\n'), remark);
    calls.forEach((makeArgs, number) => assertAgrees(compiled, fn, makeArgs, tolerance, `call ${number}`));
  });
}
