import assert from 'node:assert/strict';
import { test } from 'node:test';
import { device, kernel, parallel } from '../../src/index.ts';
import { assertClose } from '../support/compare.ts';
import { integers } from '../support/data.ts';
import { backends } from '../support/devices.ts';
import { compileFor, countOf } from '../support/ir.ts';

function invertRoots(x) {
  for (const i of parallel(x.length)) x[i] = 1 / Math.sqrt(x[i]);
}

test("on cuda, the reciprocal of a root needs neither of the assembler's routines", () => {
  const [
    {
      kernel: { body },
    },
  ] = compileFor('cuda', invertRoots, [new Float32Array(4)]).launches;
  assert.equal(countOf(body, /^(sqrt|div)\.f32/), 0);
  assert.ok(countOf(body, /approxRsqrt/) > 0);
});

test(
  'it rounds twice, correctly, over the whole range [cuda]',
  { skip: !backends.includes('cuda') && 'no cuda device' },
  () => {
    const x = new Float32Array(integers(Uint32Array, 2 ** 20, 1, 0, 2 ** 32).buffer);
    x.set([
      0,
      -0,
      Infinity,
      -Infinity,
      NaN,
      2 ** -149,
      -(2 ** -149),
      2 ** -100,
      2 ** -126,
      4 - 2 ** -22,
      2 ** 128 - 2 ** 104,
    ]);
    const want = x.map((value) => 1 / Math.fround(Math.sqrt(value)));
    kernel(invertRoots, { device: 'cuda' })(x);
    assertClose(x, want);
  },
);

test(
  "a root that is refined from NVIDIA's estimate rounds correctly [vulkan]",
  { skip: !(backends.includes('vulkan') && /NVIDIA/.test(device('vulkan').name)) && 'no such device' },
  () => {
    // Normal numbers only, since the driver flushes the rest.
    const x = new Float32Array(integers(Uint32Array, 2 ** 20, 1, 2 ** 23, 255 * 2 ** 23 - 1).buffer);
    x.set([0, -0, Infinity, -Infinity, NaN, -1, 2 ** -100, 2 ** -126, 4 - 2 ** -22, 2 ** 128 - 2 ** 104]);
    const want = x.map(Math.sqrt);
    const takeRoots = (values) => {
      for (const i of parallel(values.length)) values[i] = Math.sqrt(values[i]);
    };
    kernel(takeRoots, { device: 'vulkan' })(x);
    assertClose(x, want);
  },
);
