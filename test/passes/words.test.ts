// Memory reached through words: on devices whose narrow storage is masked, and on a target with typed arrays.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { selectDevice } from '../../src/api/devices.ts';
import { kernel, parallel } from '../../src/index.ts';
import { Builder } from '../../src/ir/builder.ts';
import { constant, input, int } from '../../src/ir/values.ts';
import { accessesIn, findAll } from '../../src/ir/walk.ts';
import { reachThroughWords } from '../../src/passes/words/words.ts';
import { RuntimeDevice } from '../../src/runtime/devices.ts';
import { assertClose } from '../support/compare.ts';
import { integers } from '../support/data.ts';
import { backends, masked, testOnEachDevice } from '../support/devices.ts';
import { intercept } from '../support/intercept.ts';
import { assemble } from '../support/ptxas.ts';

const NO_NARROW_STORAGE = { features: { storage8: false, storage16: false } };
const BYTES = Int8Array.of(-128, 127, -1, 0, 5);
const DOUBLES = Float64Array.of(Math.PI, -0, 1e300);
const HALVES_OF_DOUBLES = new Uint16Array(DOUBLES.buffer);

function everyNarrowAccess(x, bytes, signedBytes, halves, signedHalves, counts) {
  for (const i of parallel(x.length)) {
    const own = new Int16Array(7);
    for (let k = 0; k < 7; k++) own[(k + i) % 7] = x[i] * k;
    bytes[i] = signedHalves[i] + BYTES[i % 5];
    signedHalves[i] = own[x[i] & 3];
    halves[i] = signedBytes[i] + HALVES_OF_DOUBLES[i % 12];
    signedBytes[i] = bytes[i] + halves[i];
    counts[i % 3] += x[i];
    Atomics.compareExchange(counts, 3 + (i % 2), -2, -77);
  }
}

function narrowArguments(offset) {
  const length = 5003;
  const view = (Type, seed) => integers(Type, length + 6, seed, -40_000, 40_000).subarray(offset, offset + length);
  const counts = Int8Array.of(1, 2, 3, -2, -2, -2, -2, 9).subarray(offset);
  return [Int32Array, Uint8Array, Int8Array, Uint16Array, Int16Array].map(view).concat([counts]);
}

function manyViews(x, out) {
  for (const i of parallel(x.length)) {
    const doubles = new Float64Array(3);
    const [words, bytes] = [new Int32Array(doubles.buffer), new Int8Array(doubles.buffer)];
    doubles[i % 3] = x[i] / 7;
    words[2 * (i % 3)] ^= i;
    bytes[i % 5] = -i;
    out[i] = doubles[i % 3] + bytes[x[i] & 15] + new Float32Array(doubles.buffer)[5 - 2 * ((i + 1) % 3)];
  }
}

/** Also compares the bytes around each view. */
function assertMatchesOn(device, fn, makeArgs) {
  const [want, got] = [makeArgs(), makeArgs()];
  fn(...want);
  kernel(fn, { device })(...got);
  const whole = (args) => args.map((view) => new view.constructor(view.buffer));
  assertClose(whole(got), whole(want));
}

/** Runs `action` with a device like the given one, and gives the accesses of the kernels that were emitted. */
function accessesOn({ id, implementation, found }, changes, action) {
  const accesses = [];
  const backend = { ...implementation, target: (each) => ({ ...implementation.target(each), ...changes }) };
  intercept(backend, 'emit', (kernels) => accesses.push(...kernels.flatMap(({ body }) => accessesIn(body))));
  action(new RuntimeDevice(id, found, { implementation: backend, found }));
  assert.ok(accesses.length > 0);
  return accesses;
}

testOnEachDevice('narrow elements of views at any offset need no narrow storage', (backend) => {
  const accesses = accessesOn(masked(backend, NO_NARROW_STORAGE), {}, (device) => {
    for (const offset of [0, 1, 2, 3]) assertMatchesOn(device, everyNarrowAccess, () => narrowArguments(offset));
  });
  assert.deepEqual(
    accesses.filter(({ element }) => /8|16/.test(element)),
    [],
  );
});

testOnEachDevice('narrow atomics leave their neighbours alone', (backend) => {
  assemble(kernel(everyNarrowAccess), narrowArguments(0));
  for (const offset of [0, 3]) assertMatchesOn(backend, everyNarrowAccess, () => narrowArguments(offset));
});

test('where arrays are typed, all views of one go through its own element', { skip: !backends.includes('cpu') }, () => {
  const accesses = accessesOn(selectDevice('cpu'), { typedArrays: true }, (device) =>
    assertMatchesOn(device, manyViews, () => [integers(Int32Array, 999, 1, -1000, 1000), new Float64Array(999)]),
  );
  const own = accesses.filter(({ array }) => array.kind === 'allocate');
  assert.ok(own.length > 0 && own.every(({ array, element }) => array.element === element));
});

/** What becomes of a shared array, sized at launch, that is made with one element and gets these accesses. */
function retyped(element, ...uses) {
  const b = new Builder();
  const body = b.body(() => {
    const length = input('int', 0, 'n');
    const array = b.allocate({ space: 'shared', element, length, contents: 'undefined', name: 'tile' });
    for (const [operator, used] of uses) {
      const access = { array, element: used, index: constant('i32', 1) };
      const value = b.load(access);
      if (operator === 'store') b.store(access, value);
      else b.atomic(operator, access, ...(operator === 'compareExchange' ? [value, value] : [value]));
    }
  });
  const target = { typedArrays: true, hasAccess: () => true, hasAtomic: (_, used) => !/8|16/.test(used) };
  const result = reachThroughWords({ body: [{ kind: 'launch', body, shape: [int(1)] }] }, { target }).body;
  const [array] = findAll(result, 'allocate');
  assert.ok(accessesIn(result).every((access) => access.array === array && access.element === array.element));
  return [array.element, ...findAll(result, 'atomic').map(({ operator }) => operator)].join(' ');
}

test('a typed shared array keeps its atomics whole', () => {
  assert.equal(retyped('f32', ['store', 'f32'], ['compareExchange', 'u32']), 'u32 compareExchange');
  assert.equal(retyped('f64', ['store', 'f64'], ['compareExchange', 'u64']), 'u64 compareExchange');
  assert.equal(retyped('u32', ['store', 'f32'], ['min', 'i32']), 'i32 min');
  assert.equal(retyped('u32', ['add', 'i32'], ['min', 'i32'], ['max', 'u32']), 'u32 add compareExchange max');
  assert.equal(retyped('u8', ['store', 'u8'], ['compareExchange', 'u8']), 'u32 and or compareExchange');
  assert.equal(retyped('i64', ['store', 'i32'], ['add', 'i64']), 'u64 and or add');
});
