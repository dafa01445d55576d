// The same products go to the real cuBLAS where there is one, and to a stand-in on the processor everywhere.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { selectDevice } from '../../src/api/devices.ts';
import { CONSTANTS, cublasNames, loadCublas, STATUSES } from '../../src/backends/cuda/cublas-api.ts';
import { toolkits } from '../../src/backends/cuda/toolkit.ts';
import { koffi } from '../../src/backends/native.ts';
import { devices, kernel, parallel, profile, toDevice } from '../../src/index.ts';
import { multiplyWithLibrary } from '../../src/runtime/matrix-library.ts';
import { withEnvironment } from '../support/environment.ts';
import { compiler, load, open, path, SOURCE, STREAM, withStandIn } from './fixtures/stand-in.ts';

const standIn = koffi().load(path);

/** The bits of -2 to 2. Sums of their products are exact in any order. */
const HALVES = { f16: [0xc000, 0xbc00, 0, 0x3c00, 0x4000], bf16: [0xc000, 0xbf80, 0, 0x3f80, 0x4000] };
const LAYOUTS = {
  rows: (rows, columns) => [columns, 1],
  columns: (rows) => [1, rows],
  'padded rows': (rows, columns) => [rows > 1 ? columns + 3 : 0, columns > 1 ? 1 : 77],
  'padded columns': (rows, columns) => [rows > 1 ? 1 : -5, columns > 1 ? rows + 2 : 0],
};

function operand(device, inputs, batches, rows, columns, layout, offset) {
  const [rowStride, columnStride] = LAYOUTS[layout](rows, columns);
  const span = (rows - 1) * rowStride + (columns - 1) * columnStride + 1;
  const batchStride = batches > 1 ? span + offset : 0;
  const length = offset + (batches - 1) * batchStride + span;
  const values = Array.from({ length }, (_, at) => ((Math.imul(at + length, 0x9e3779b1) >>> 13) % 5) - 2);
  const stored = HALVES[inputs]
    ? Uint16Array.from(values, (value) => HALVES[inputs][value + 2])
    : (inputs === 'f64' ? Float64Array : Float32Array).from(values);
  const at = (batch, row, column) => values[offset + batch * batchStride + row * rowStride + column * columnStride];
  return { array: toDevice(stored, device), offset, batchStride, rowStride, columnStride, at };
}

function productOf(
  device,
  inputs,
  [batchesOfA, batchesOfB, rows, columns, depth],
  layouts = ['rows', 'rows'],
  offset = 0,
) {
  const batches = Math.max(batchesOfA, batchesOfB);
  const output = inputs === 'f64' ? 'f64' : 'f32';
  const blank = new (output === 'f64' ? Float64Array : Float32Array)(batches * rows * columns + 2 * offset).fill(NaN);
  const a = operand(device, inputs, batchesOfA, rows, depth, layouts[0], offset);
  const b = operand(device, inputs, batchesOfB, depth, columns, layouts[1], offset);
  const c = { array: toDevice(blank, device), offset };
  return { batches, rows, columns, depth, a, b, c, inputs, output, tf32: false };
}

function assertMultiplies(device, product, message) {
  const { batches, rows, columns, depth, a, b, c } = product;
  const expected = Array(c.array.length).fill(NaN);
  for (let batch = 0, at = c.offset; batch < batches; batch++)
    for (let row = 0; row < rows; row++)
      for (let column = 0; column < columns; column++, at++) {
        expected[at] = 0;
        for (let k = 0; k < depth; k++) expected[at] += a.at(batch, row, k) * b.at(batch, k, column);
      }
  assert.ok(multiplyWithLibrary(device, product), message);
  const wrong = c.array.read().findIndex((value, at) => !Object.is(value + 0, expected[at]));
  assert.equal(wrong, -1, `${message}: element ${wrong} is wrong`);
}

const fill = kernel((x, value) => {
  for (const i of parallel(x.length)) x[i] = value;
});

function testProducts(device) {
  for (const inputs of ['f32', 'f64', 'f16', 'bf16'])
    test(`${inputs} in every layout, batched and broadcast`, (context) => {
      if (inputs === 'bf16' && device.found.generation < 8) return context.skip('the GPU has no bf16');
      // oxfmt-ignore
      const shapes = [[1, 1, 3, 5, 7], [2, 2, 16, 8, 24], [3, 1, 4, 3, 2], [1, 3, 2, 4, 3], [2, 2, 1, 3, 4], [1, 1, 3, 1, 4], [1, 2, 3, 4, 1], [1, 1, 1, 1, 9]];
      for (const shape of shapes)
        for (const ofA of Object.keys(LAYOUTS))
          for (const ofB of Object.keys(LAYOUTS)) {
            const product = productOf(device, inputs, shape, [ofA, ofB], ofA.startsWith('padded') ? 1 : 0);
            assertMultiplies(device, product, `${shape} by ${ofA} and ${ofB}`);
          }
    });

  test('more batches than a grid holds', () => {
    assertMultiplies(device, productOf(device, 'f32', [65_537, 65_537, 2, 3, 2]), 'many batches');
  });

  test('f32 keeps all its bits unless TF32 is asked for', (context) => {
    const product = productOf(device, 'f32', [1, 1, 128, 128, 256]);
    product.a.array.write(new Float32Array(128 * 256).fill(1 + 2 ** -13));
    product.b.array.write(new Float32Array(128 * 256).fill(1));
    const sums = (tf32) => {
      assert.ok(multiplyWithLibrary(device, { ...product, tf32 }));
      return [...new Set(product.c.array.read())];
    };
    assert.deepEqual(sums(false), [256 + 2 ** -5]);
    if (device.found.generation < 8) context.diagnostic('the GPU has no TF32');
    else assert.deepEqual(sums(true), [256]);
  });

  test('a product follows pending calls, and later ones follow it', async () => {
    const product = productOf(device, 'f32', [1, 1, 2, 2, 3]);
    const pending = [fill.async(product.a.array, 2), fill.async(product.b.array, 5)];
    assert.ok(multiplyWithLibrary(device, product));
    fill(product.a.array, 0);
    assert.deepEqual([...product.c.array.read()], [30, 30, 30, 30]);
    await Promise.all(pending);
  });

  test('arrays come from other devices', () => {
    const product = productOf('js', 'f32', [2, 1, 3, 4, 5]);
    assertMultiplies(device, product, 'from js');
    assert.equal(product.c.array.device, device);
  });

  test('a profile has a row for it', () => {
    const product = productOf(device, 'f32', [1, 1, 32, 32, 32]);
    const [task] = profile(() => multiplyWithLibrary(device, product)).profile.tasks;
    assert.deepEqual([task.name, task.devices, task.peakBytes], ['matmul (cuBLAS)', [device.id], 3 * 4096]);
  });
}

describe('a stand-in for cuBLAS', () => {
  const device = withStandIn();
  testProducts(device);

  test("it is given the driver's stream", () => {
    assert.equal(BigInt(standIn.func('uint64_t streamInUse()')()), STREAM);
  });

  test('what it cannot take is left to the caller', () => {
    const product = productOf(device, 'f32', [2, 2, 3, 4, 5]);
    const changes = [
      { depth: 0 },
      { rows: 2 ** 31 },
      { output: 'f64' },
      ...[{ rowStride: 0 }, { rowStride: 4 }, { rowStride: 2 ** 31 }, { columnStride: 2 }, { batchStride: -1 }].map(
        (strides) => ({ a: { ...product.a, ...strides } }),
      ),
    ];
    for (const change of changes) assert.equal(multiplyWithLibrary(device, { ...product, ...change }), false);
    assert.equal(multiplyWithLibrary(selectDevice('js'), product), false);
    assert.ok(product.c.array.read().every(Number.isNaN));
    assert.equal(open(75).accepts({ ...product, inputs: 'bf16' }), false);
  });

  test('a failure names its status', () => {
    const product = productOf(device, 'f32', [1, 1, 3, 4, 5]);
    for (const [status, name] of [
      ['CUBLAS_STATUS_ALLOC_FAILED', 'OutOfMemoryError'],
      ['CUBLAS_STATUS_EXECUTION_FAILED', 'DeviceError'],
    ]) {
      standIn.func('void failNext(int)')(STATUSES[status]);
      assert.throws(() => multiplyWithLibrary(device, product), { name, message: new RegExp(`of f32: ${status}`) });
    }
  });
});

const gpu = devices().find(({ backend }) => backend === 'cuda');
const absence = gpu ? !gpu.queue.driver.matrixLibrary() && 'cuBLAS is not installed' : 'no cuda device';
describe('cuBLAS', { skip: absence }, () => testProducts(gpu));

test('DERECHO_CUBLAS switches it off, and a wrong path is an error', () => {
  assert.equal(
    withEnvironment({ DERECHO_CUBLAS: '0' }, () => loadCublas([path])),
    undefined,
  );
  assert.ok(withEnvironment({ DERECHO_CUBLAS: '' }, () => loadCublas(['absent.so', path])));
  assert.throws(() => load('/absent/libcublas.so'), { name: 'DeviceError', message: /DERECHO_CUBLAS is "\/absent/ });
});

test('no version is tried that the driver or the GPU is too old for', () => {
  const majors = (driver, architecture) => cublasNames(driver, architecture).map((name) => name.match(/1\d/)[0]);
  assert.deepEqual(majors(13_000, 90), ['13', '12', '11']);
  assert.deepEqual(majors(12_080, 90), ['12', '11']);
  assert.deepEqual(majors(13_000, 70), ['12', '11']);
});

const includes = toolkits().map((root) => join(root, 'include'));
const hasHeaders = includes.some((folder) => existsSync(join(folder, 'cublas_v2.h')));

test("constants and prototypes are those of cuBLAS's headers", { skip: !hasHeaders && 'no headers' }, () => {
  const facts = Object.entries({ ...CONSTANTS, ...STATUSES }).map(
    ([name, value]) => `_Static_assert(${name} == ${value}, "${name}");`,
  );
  const flags = ['-DREAL_HEADERS', '-include', SOURCE, ...includes.map((folder) => `-I${folder}`)];
  execFileSync(compiler, [...flags, '-fsyntax-only', '-x', 'c', '-'], { input: facts.join('\n') });
});
