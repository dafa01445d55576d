import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kernel, parallel } from '../../src/index.ts';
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
