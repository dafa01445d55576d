import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groups, kernel, parallel, threads } from '../../src/index.ts';
import { sharedArraysOf } from '../../src/ir/shared-arrays.ts';
import { splitConstant } from '../../src/ir/values.ts';
import { findAll } from '../../src/ir/walk.ts';
import { compileFor, countOf } from '../support/ir.ts';

const floats = (length = 4096) => new Float32Array(length);

function kernelFor(backend, fn, args, options) {
  return compileFor(backend, fn, args, options).launches[0].kernel;
}

const spacesOf = ({ body }) => findAll(body, 'allocate').map(({ space }) => space);

function blocked(a, b, c, n) {
  for (const top of groups(0, n, 32))
    for (const left of groups(0, n, 32)) {
      const [tileA, tileB, sums] = [floats(32 * 8), floats(8 * 32), floats(32 * 32)];
      for (let first = 0; first < n; first += 8) {
        for (const t of threads(64))
          for (let at = 0; at < 4; at++) {
            const e = at * 64 + t;
            tileA[e] = a[(top + (e >> 3)) * n + first + (e & 7)];
            tileB[e] = b[(first + (e >> 5)) * n + left + (e & 31)];
          }
        for (const y of threads(8))
          for (const x of threads(8))
            for (let k = 0; k < 8; k++)
              for (let i = 0; i < 4; i++)
                for (let j = 0; j < 4; j++)
                  sums[(y * 4 + i) * 32 + x * 4 + j] += tileA[(y * 4 + i) * 8 + k] * tileB[k * 32 + x * 4 + j];
      }
      for (const t of threads(64))
        for (let e = 0; e < 16; e++) {
          const [row, column] = [Math.floor(t / 8) * 4 + (e >> 2), (t % 8) * 4 + (e & 3)];
          c[(top + row) * n + left + column] = sums[row * 32 + column];
        }
    }
}

test('a blocked product has its sums in registers, two barriers a round, and no checks or atomics', () => {
  const code = kernelFor('cuda', blocked, [floats(), floats(), floats(), 64]);
  assert.deepEqual([code.threads, spacesOf(code), code.fallible], [[64, 1, 1], ['shared', 'shared'], false]);
  assert.deepEqual(
    [/barrier/, /atomic/, /fma/].map((kind) => countOf(code.body, kind)),
    [2, 0, 128],
  );
  const reads = findAll(code.body, 'load').filter(({ array }) => array.kind === 'allocate');
  assert.equal(new Set(reads.map(({ index }) => splitConstant(index)[0])).size, 2, 'one base for each tile');
});

test('on cpu a group is a task, with plain loops', () => {
  const code = kernelFor('cpu', blocked, [floats(), floats(), floats(), 64]);
  assert.deepEqual([code.threads, countOf(code.body, /barrier|atomic|shuffle/)], [[1, 1, 1], 0]);
});

test('an array stays shared if any thread reads the part of another', () => {
  const exchange = (out, reach) => {
    for (const g of groups(out.length / 64)) {
      const part = floats(128);
      for (const t of threads(64)) [part[2 * t], part[2 * t + 1]] = [t, g];
      for (const t of threads(64)) out[g * 64 + t] = part[2 * t] + part[t === 63 ? 127 - reach : 2 * t + 1];
    }
  };
  const spacesAt = (reach) => spacesOf(kernelFor('cuda', exchange, [floats(), reach], { specialize: [1] }));
  assert.deepEqual([spacesAt(0), spacesAt(2)], [[], ['shared']]);
});

test('thread loops that share nothing have no barrier between them', () => {
  const apart = (a, b) => {
    for (const g of groups(a.length / 64)) {
      for (const t of threads(64)) a[g * 64 + t] = t;
      for (const t of threads(64)) b[g * 64 + t] += t;
    }
  };
  assert.equal(countOf(kernelFor('cuda', apart, [floats(), floats()]).body, /barrier|atomic/), 0);
});

function rowSums(x, out, width) {
  for (const row of groups(out.length)) {
    let sum = 0;
    for (const t of threads(width)) sum += x[row * width + t];
    out[row] = sum;
  }
}

test('a reduction over threads shuffles within each sub-group, and meets once', () => {
  const code = kernelFor('cuda', rowSums, [floats(), floats(8), 512], { specialize: ['width'] });
  // An f32 sum is held as an f64, which takes two shuffles for each of five steps.
  assert.deepEqual(
    [/shuffle/, /barrier/].map((kind) => countOf(code.body, kind)),
    [10, 1],
  );
  assert.equal(sharedArraysOf(code).fixedBytes, (512 / 32) * 8);
});

test('the group is as large as its longest thread loop, up to a limit', () => {
  const threadsFor = (width, options) => kernelFor('cuda', rowSums, [floats(), floats(1), width], options).threads?.[0];
  const constants = [5, 100, 1024, 1025].map((width) => threadsFor(width, { specialize: ['width'] }));
  assert.deepEqual(constants, [32, 128, 1024, 256]);
  assert.deepEqual([threadsFor(100), threadsFor(100, { groupSize: 48 })], [undefined, 48]);
});

test('only updates that threads may share are atomic', () => {
  const tally = (keys, out, step) => {
    for (const g of groups(out.length / 64)) {
      const [counts, own] = [new Int32Array(64), new Int32Array(128)];
      for (const t of threads(64)) counts[keys[g * 64 + t] & 63]++;
      for (let round = 0; round < step; round++) for (const t of threads(64)) own[(round & 1) * 64 + t] += counts[t];
      for (const t of threads(64)) out[g * 64 + t] += own[127 - t];
    }
  };
  const { body } = kernelFor('cuda', tally, [new Int32Array(64), new Int32Array(64), 3]);
  assert.deepEqual(
    findAll(body, 'atomic').map(({ array, operator }) => [array.space, operator]),
    [['shared', 'add']],
  );
});

test('without a fence, a second launch finishes a reduction', () => {
  const sum = (x) => {
    let total = 0;
    for (const i of parallel(x.length)) total += x[i];
    return total;
  };
  const fast = (backend) =>
    findAll(compileFor(backend, sum, [floats()]).program.body, 'dispatch').filter(({ variant }) => variant === 'fast');
  assert.deepEqual([fast('cuda').length, fast('opencl').length], [1, 2]);
  assert.equal(
    countOf(
      fast('opencl').flatMap((each) => each.kernel.body),
      /fence|atomic/,
    ),
    0,
  );
});

test('a large group tells the assembler its size', () => {
  assert.match(kernel(rowSums, { groupSize: 1024 }).emit('ptx', floats(), floats(8), 512)[0], /\.maxntid 1024, 1, 1/);
});

test('for PoCL, all the barriers of a kernel become one', () => {
  const barriers = (faults) => {
    const { launches } = compileFor('opencl', blocked, [floats(), floats(), floats(), 64], {}, { faults });
    return countOf(launches[0].kernel.body, /barrier/);
  };
  assert.deepEqual([barriers({}), barriers({ conditionalBarriers: true })], [2, 1]);
});
