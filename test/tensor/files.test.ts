// Files and printing through the public interface. formats.test.ts and print.test.ts have the details.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import {
  arange,
  full,
  loadNpy,
  loadSafetensors,
  loadSafetensorsMetadata,
  memory,
  saveNpy,
  saveSafetensors,
  tensor,
} from '../../src/tensor/index.ts';
import { testOnEachDevice } from '../support/devices.ts';
import { temporaryFolder } from '../support/folders.ts';

const fixture = (name) => new URL(`fixtures/files/${name}`, import.meta.url);
const path = join(temporaryFolder(), 'saved');
const device = 'js';

testOnEachDevice('tensors of every dtype go from a file to the device and back', (backend) => {
  const original = fixture('all.safetensors');
  const tensors = loadSafetensors(original, { device: backend });
  assert.equal(tensors.bfloat16.device.backend, backend);
  assert.deepEqual(tensors.bfloat16.data(), Float32Array.of(0, 1, 2, 3));
  assert.equal(Object.getOwnPropertyDescriptor(tensors, '__proto__').value.item(), 2.5);
  saveSafetensors(path, tensors, { metadata: loadSafetensorsMetadata(original) });
  assert.deepEqual(readFileSync(path), readFileSync(original));
});

test('an array in Fortran order has its own shape and values', () => {
  const loaded = loadNpy(fixture('fortran-big-endian.npy'), { device });
  assert.deepEqual([loaded.shape, loaded.dtype], [[2, 3, 4], 'f64']);
  assert.deepEqual([...loaded.data()], [...Array(24).keys()]);
});

test('a lazy tensor is saved in row-major order', () => {
  const columns = tensor([0, 3, 1, 4, 2, 5], { shape: [3, 2], device });
  saveNpy(path, columns.div(2).sub(1).transpose());
  assert.deepEqual(readFileSync(path), readFileSync(fixture('f32.npy')));
});

test('only the named tensors are loaded, and none if one is missing', () => {
  const load = (...names) => loadSafetensors(fixture('all.safetensors'), { device, names });
  assert.deepEqual(Object.keys(load('int8', 'bool')), ['int8', 'bool']);
  const before = memory();
  assert.throws(() => load('int8', 'Bool'), /no tensor "Bool"/);
  assert.deepEqual(memory(), before);
});

test('wrong arguments leave the file alone', () => {
  const x = tensor([1], { device });
  saveNpy(pathToFileURL(path).href, x);
  for (const use of [loadNpy, loadSafetensors, loadSafetensorsMetadata, (to) => saveNpy(to, x)])
    assert.throws(() => use(3), /must be text or a URL, not number/);
  assert.throws(() => saveNpy(path, [1]), /saveNpy, after the path, takes a tensor/);
  for (const tensors of [x, [x], new Map([['x', x]])])
    assert.throws(() => saveSafetensors(path, tensors), /takes an object of tensors/);
  assert.throws(() => saveSafetensors(path, { x, step: 3 }), /for "step", takes a tensor, not 3/);
  for (const metadata of [{ step: 1 }, new Map([['a', 'b']])])
    assert.throws(() => saveSafetensors(path, { x }, { metadata }), TypeError);
  assert.throws(() => loadSafetensors(path, { names: 'x' }), /must be an array of names/);
  assert.equal(loadNpy(path, { device }).item(), 1);
});

test('a tensor prints its values', () => {
  const x = tensor([1.5, -2], { device, requiresGrad: true });
  assert.equal(`${x.mul(2)}`, 'Tensor<f32>[2] on js, requiresGrad: [ 3, -4]');
  assert.equal(inspect([x.detach().cast('bf16')]), '[ Tensor<bf16>[2] on js: [ 1.5, -2.0] ]');
  assert.equal(inspect(x.detach(), { depth: 0 }), 'Tensor<f32>[2] on js');
  x.dispose();
  assert.equal(inspect(x), 'Tensor<f32>[2] on js, disposed');
});

test('printing a view or a constant copies nothing', () => {
  const numbers = arange(90_000, { device, dtype: 'i32' }).reshape([300, 300]);
  const before = memory();
  assert.match(`${numbers.transpose().flip(0)}`, /\n\[\[ {2}299, {3}599, {3}899, \.\.\., 89399, 89699, 89999\],/);
  assert.match(`${full([2 ** 40], 0.1, { device })}`, /\[0.1, 0.1, 0.1, \.\.\., 0.1, 0.1, 0.1\]$/);
  assert.deepEqual(memory(), before);
});
