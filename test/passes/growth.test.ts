// Compiling takes work in proportion to a kernel's length, and what is past a limit is refused after little of it.
import '../support/setup.ts';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { longKernel } from '../../bench/long-kernels.ts';
import { checkOptions } from '../../src/api/options.ts';
import { cuda } from '../../src/backends/cuda/backend.ts';
import { Compiler } from '../../src/compiler/compile.ts';
import { parallel } from '../../src/index.ts';
import { freshId } from '../../src/ir/values.ts';
import { bodiesOf } from '../../src/ir/walk.ts';
import { settleMeaning } from '../../src/passes/pipeline.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { assertRefused } from '../support/compare.ts';
import { compileFor } from '../support/ir.ts';

const options = checkOptions({});
const data = () => [new Float64Array(8), new Float64Array(8), 8];
const lower = (fn, compiler = new Compiler(inspectorReader)) =>
  compiler.lower({ fn, receiver: undefined, args: data() }, options).program;
const repeat = (count, write) => Array.from({ length: count }, (_, k) => write(k)).join('\n');
const inLoop = (body, before = '') =>
  new Function(
    'parallel',
    `${before}\nreturn function long(x, y, n) { for (const i of parallel(n)) { let v = x[i]; ${body}; y[i] = v; } }`,
  )(parallel);

/** How many entries each stage puts into maps and sets, which is how the compiler copies and collects. */
function workByStage(fn) {
  const [{ set }, { add }] = [Map.prototype, Set.prototype] as any;
  const work: Record<string, number> = {};
  let count = 0;
  const counting = (method) =>
    function (this: unknown, key, value) {
      count++;
      return method.call(this, key, value);
    };
  const compiler = new Compiler(inspectorReader, (stage) => ([work[stage], count] = [count, 0]));
  Object.assign(Map.prototype, { set: counting(set) });
  Object.assign(Set.prototype, { add: counting(add) });
  try {
    compiler.schedule(lower(fn, compiler), cuda.target(), options);
  } finally {
    Object.assign(Map.prototype, { set });
    Object.assign(Set.prototype, { add });
  }
  return work;
}

test('no stage does much more than thrice the work for thrice the lines', () => {
  const [short, long] = [170, 510].map((lines) => workByStage(longKernel('branches', lines)));
  assert.ok(long.canonicalize > 1000);
  for (const [stage, work] of Object.entries(long))
    assert.ok(work < 4 * short[stage] + 1000, `${stage} goes from ${short[stage]} to ${work}`);
});

const depthOf = (body) => Math.max(0, ...body.flatMap(bodiesOf).map((inner) => 1 + depthOf(inner)));

test('a long row of exits stays flat', () => {
  const fn = inLoop(repeat(110, (k) => `if (v < ${2 * k}) { y[i] = ${k}; continue; }`));
  assert.ok(depthOf(settleMeaning(lower(fn)).body) < 5);
});

test('a deep nest of short loops does not double the work with each level', () => {
  const idsFor = (depth) => {
    const first = freshId();
    lower(inLoop(`${repeat(depth, (k) => `for (let j${k} = 0; j${k} < 8; j${k}++)`)} v = v * 0.5 + j0`));
    return freshId() - first;
  };
  assert.ok(idsFor(14) < 2 * idsFor(10));
});

test('a long sum is lowered without recursion, and one that doubles without a walk of each path', () => {
  for (const body of [repeat(4000, () => 'v += v0;'), repeat(60, () => 'v += v;')])
    assert.ok(lower(inLoop(`const v0 = v; y[i] = (() => { ${body} return v; })()`)).body.length > 0);
});

test('bounds, indices and conditions that use each step twice are not walked along each path', () => {
  const hashOf = (seed) => `let h = ${seed}; ${repeat(40, (k) => `h ^= h >>> ${1 + (k % 7)};`)}`;
  const flags = repeat(30, (k) => `{ const r = p && q && i !== ${k}; q = q && p; p = r; }`);
  for (const [body, remark] of [
    [`${hashOf('i')} for (let k = h & 7; k < (h & 255); k++) v += x[i * 256 + k]`, /team of threads/],
    [`${hashOf('n')} v = x[i + (h & 255)]`, /gives each thread \d+ iterations/],
    [`let p = i > 3, q = i < n - 3; ${flags} if (p) v = x[i + 1]`, /proves \d+ checks/],
  ]) {
    const [{ remarks }] = compileFor('cuda', inLoop(body), data()).launches;
    assert.match(remarks.map(({ text }) => text).join(), remark);
  }
});

const doubling = (depth, call) =>
  inLoop(
    'v = f0(v, false)',
    `${repeat(depth, (k) => `function f${k}(a, both) { ${call(`f${k + 1}`)} }`)}
    function f${depth}(a) { return a * 0.5 + 1; }`,
  );

test('helpers that each call the next twice are refused before they are inlined', () => {
  const first = freshId();
  assertRefused(
    doubling(40, (next) => `return ${next}(${next}(a));`),
    data(),
    /too large[^]*call `f21` at least 2097152 times[^]*in f20/,
  );
  assert.ok(freshId() - first < 5000);
});

test('calls that may never be made do not count towards that', () => {
  for (const call of [
    (next) => `return both ? ${next}(a) : ${next}(a + 1);`,
    (next) => `const b = ${next}(a); if (!both) return b; return ${next}(b);`,
  ])
    assert.ok(lower(doubling(40, call)).body.length > 0);
});

test('too many arrays are refused before they are paired', () => {
  const fn = inLoop(
    repeat(520, (k) => `rows[${k}][i] = v;`),
    'const rows = Array.from({ length: 520 }, () => new Float64Array(64));',
  );
  const first = freshId();
  assertRefused(fn, data(), /more than 512 separate values[^]*in long/);
  assert.ok(freshId() - first < 520 ** 2 / 2);
});

test('a function of many megabytes is refused unread', () => {
  assertRefused(inLoop(`/* ${'-'.repeat(2 ** 23)} */`), data(), /`function long.* may have 8388608/);
});

test('calls that nest too deeply are refused', () => {
  assertRefused(
    doubling(70, (next) => `return ${next}(a) + 1;`),
    data(),
    /Calls nest more than 64 deep at `f63`/,
  );
});

test('a loop that compiles only when unrolled is refused past the limit', () => {
  const naming = (rounds) => inLoop(`for (let j = 0; j < ${rounds}; j++) v += ({ [j]: v })[j]`);
  assert.ok(lower(naming(256)).body.length > 0);
  assertRefused(naming(257), data(), /more than 256 rounds/);
});

test('a kernel that unrolls to too many operations is refused', () => {
  const fn = inLoop(`for (let j = 0; j < 256; j++) { v += ({ [j]: v })[j]; ${repeat(400, () => 'v = v * v + v;')} }`);
  assert.throws(() => lower(fn), { name: 'CompileError', message: /too large.* 200000 operations/ });
});
