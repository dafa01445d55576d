// Builds that come from the disk cache. Run from its sources, Derecho has no id of its own, so these tests give it one.
import { backends } from '../support/devices.ts';
import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { compiler } from '../../src/api/compiler.ts';
import { checkOptions } from '../../src/api/options.ts';
import { parallel } from '../../src/index.ts';
import { makeBinder } from '../../src/runtime/binder.ts';
import { buildFor } from '../../src/runtime/build.ts';
import { Executable } from '../../src/runtime/executable.ts';
import { readGraph, writeGraph } from '../../src/support/graph-text.ts';
import { inspectorReader } from '../../src/source/inspector-reader.ts';
import { temporaryFolder } from '../support/folders.ts';
import { masked } from '../support/masked.ts';

const folder = (process.env.DERECHO_CACHE_DIR = temporaryFolder());
const skip = backends.length === 0 && 'no compiling device';

/** Lowers a function afresh, as another process would, and counts the runs of the passes. */
function compile(fn, args, { device = masked(backends[0], {}), id = 'one', ...settings } = {}) {
  const options = checkOptions(settings);
  const { program: lowered, signature } = compiler.lower({ fn, receiver: undefined, args }, options);
  let passes = 0;
  const schedule = () => (passes++, compiler.schedule(lowered, device.implementation.target(device.found), options));
  const build = buildFor({ lowered, device, options, schedule }, id);
  function run(...values) {
    const inputs = [];
    assert.ok(makeBinder(signature, inspectorReader)(fn, undefined, values, inputs));
    return new Executable(build, signature, device.queue).run(inputs, undefined);
  }
  return { run, passes: () => passes };
}

test('a graph comes back with its sharing, its special values and its functions', () => {
  const shared = { values: [-0, NaN, -Infinity, 2n ** 70n, undefined, null, 'a\nb', ['again', 0]] };
  const graph = { shared, set: new Set([shared]), map: new Map([[shared, Math.abs]]), words: Uint32Array.of(7) };
  const { text, functions } = writeGraph(graph, (_, value) => value);
  const copy = readGraph(text, (number) => functions[number]);
  assert.deepEqual(copy, graph);
  assert.ok(copy.set.has(copy.shared) && copy.map.has(copy.shared));
});

function lookUp(table, keys) {
  const found = new Int32Array(keys.length);
  let total = 0;
  for (const i of parallel(keys.length)) total += found[i] = table[keys[i]];
  return { found, total };
}

for (const backend of backends) {
  test(`a stored build gives the same results without the passes, and the same errors [${backend}]`, () => {
    const device = masked(backend, {});
    const args = [Int32Array.of(5, 6, 7), Int32Array.of(2, 0, 2)];
    assert.equal(compile(lookUp, args, { device }).passes(), 1);
    const { run, passes } = compile(lookUp, args, { device });
    assert.deepEqual(run(...args), lookUp(...args));
    assert.equal(passes(), 0);
    assert.throws(() => run(args[0], Int32Array.of(0, 3)), {
      name: 'RangeError',
      message: /3 is outside `table`.*in lookUp/s,
    });
  });
}

test('an error that a pass has made runs the passes when it occurs', { skip }, () => {
  function count(starts) {
    for (const i of parallel(starts.length)) {
      let steps = 0;
      for (let at = Math.floor(starts[i]); at > 2 ** 53; at -= 2) steps += at % 3;
      starts[i] = steps;
    }
  }
  const failureOf = ({ run }) => {
    try {
      return run(Float64Array.of(2 ** 53 + 40));
    } catch (error) {
      return error.message;
    }
  };
  const [fresh, stored] = [0, 1].map(() => compile(count, [new Float64Array(1)]));
  assert.equal(stored.passes(), 0);
  assert.match(failureOf(fresh), /cannot step exactly/);
  assert.equal(failureOf(stored), failureOf(fresh));
  assert.equal(stored.passes(), 1);
});

const scaledBy = (factor) => (x) => {
  for (const i of parallel(x.length)) x[i] = factor(x[i]);
};

test('whatever the passes see is part of the key', { skip }, () => {
  const [twice, x] = [scaledBy((value) => 2 * value), new Float64Array(1)];
  const variants = [
    () => compile(twice, [x]),
    () =>
      compile(
        scaledBy((value) => 3 * value),
        [x],
      ),
    () =>
      compile(
        scaledBy((value) => 0 * value),
        [x],
      ),
    () =>
      compile(
        scaledBy((value) => -0 * value),
        [x],
      ),
    () => compile(twice, [new Float32Array(1)]),
    () => compile(twice, [x], { fastMath: true }),
    () => compile(twice, [x], { groupSize: 3 }),
    () => compile(twice, [x], { cachePreference: 'l1' }),
    () => compile(twice, [x], { device: masked(backends[0], { limits: { computeUnits: 77 } }) }),
    () => compile(twice, [x], { id: 'another' }),
  ];
  for (const expected of [1, 0])
    for (const variant of variants) assert.equal(variant().passes(), expected, String(variant));
});

test('a damaged entry is built again', { skip }, () => {
  const args = [Int32Array.of(5), Int32Array.of(0)];
  compile(lookUp, args);
  for (const name of readdirSync(folder).filter((each) => each.endsWith('.json')))
    writeFileSync(join(folder, name), '[]\n{}');
  const { run, passes } = compile(lookUp, args);
  assert.deepEqual([passes(), run(...args).total], [1, 5]);
});
