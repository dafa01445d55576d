import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { saveAtomically } from '../../src/tensor/files/atomic-save.ts';
import { InputFile } from '../../src/tensor/files/input.ts';
import { readNpy, writeNpy } from '../../src/tensor/files/npy.ts';
import { readSafetensors, writeSafetensors } from '../../src/tensor/files/safetensors.ts';
import { temporaryFolder } from '../support/folders.ts';

const fixture = (name) => fileURLToPath(new URL(`fixtures/files/${name}`, import.meta.url));
const scratch = join(temporaryFolder(), 'größe #1');
const holding = (...parts) => (
  fs.writeFileSync(scratch, Buffer.concat(parts.map((part) => Buffer.from(part)))),
  scratch
);

const fetched = (tensor) => ({ ...tensor, elements: tensor.elements() });
const stored = (tensor) => ({ ...tensor, elements: () => tensor.elements });
const npy = (path) => InputFile.open(path, (file) => fetched(readNpy(file)));
const safetensors = (path, selected) =>
  InputFile.open(path, (file) => {
    const { names, find, metadata } = readSafetensors(file);
    return { metadata, tensors: new Map((selected ?? names).map((name) => [name, fetched(find(name))])) };
  });

const npyWith = (header, data = []) =>
  holding([0x93], 'NUMPY', [2, 0], Uint32Array.of(header.length).buffer, header, data);
const described = (descr, shape = '(1,)') => `{'descr': '${descr}', 'fortran_order': False, 'shape': ${shape}}`;

function safetensorsWith(header, data = []) {
  const text = Buffer.from(header.length === undefined ? JSON.stringify(header) : header);
  return holding(BigUint64Array.of(BigInt(text.length)).buffer, text, data);
}
const bytesAt = (start, end) => ({ dtype: 'U8', shape: [end - start], data_offsets: [start, end] });

/** The same file made longer, with a hole that takes no room on the disk. */
function endingIn(path, hole, bytes) {
  fs.truncateSync(path, fs.statSync(path).size + hole);
  fs.appendFileSync(path, Buffer.from(bytes));
  return path;
}

describe('.npy', () => {
  const counting = (length) => Array.from({ length }, (_, at) => at);
  const WRITTEN_ALIKE = {
    'f32.npy': ['f32', [2, 3], Float32Array.of(-1, -0.5, 0, 0.5, 1, 1.5)],
    'bool.npy': ['bool', [3], Uint8Array.of(1, 0, 1)],
    'scalar.npy': ['i64', [], BigInt64Array.of(-(2n ** 62n) - 1n)],
    'empty.npy': ['f16', [100, 0, 3], Uint16Array.of()],
  };
  const byColumns = (at) => 12 * (at % 2) + 4 * (Math.floor(at / 2) % 3) + Math.floor(at / 6);
  const ONLY_READ = {
    'fortran-big-endian.npy': ['f64', [2, 3, 4], Float64Array.from(counting(24), byColumns), true],
    'version-2.npy': ['i16', [2, 3], Int16Array.from(counting(6))],
    'version-3.npy': ['u32', [2, 3], Uint32Array.from(counting(6))],
  };

  test("NumPy's files are read", () => {
    for (const [name, [dtype, shape, elements, fortranOrder = false]] of Object.entries({
      ...WRITTEN_ALIKE,
      ...ONLY_READ,
    }))
      assert.deepEqual(npy(fixture(name)), { dtype, shape, elements, fortranOrder }, name);
  });

  test('a file is written byte for byte as NumPy writes it', () => {
    for (const [name, [dtype, shape, elements]] of Object.entries(WRITTEN_ALIKE)) {
      writeNpy(scratch, stored({ dtype, shape, elements }));
      assert.deepEqual(fs.readFileSync(scratch), fs.readFileSync(fixture(name)), name);
    }
    assert.throws(() => writeNpy(scratch, { dtype: 'bf16', shape: [] }), /cannot hold bf16.*saveSafetensors/);
  });

  test('headers as other writers spell them', () => {
    for (const header of [
      `{u'descr': u'|u1', u'fortran_order': False, u'shape': (1L, 2L), }\n`,
      `{"shape":(1,2,),"descr":"<u1","fortran_order":False}`,
      ` {\r\n\t'descr' : 'uint8' , # bytes\r\n 'fortran_order' : False , 'shape' : ( 1 , 2 ) }  `,
      described('=B', '(1, 2)'),
    ]) {
      const expected = { dtype: 'u8', shape: [1, 2], fortranOrder: false, elements: Uint8Array.of(7, 8) };
      assert.deepEqual(npy(npyWith(header, [7, 8, 9])), expected);
    }
    assert.deepEqual(npy(npyWith(described('?', '(3,)'), [0, 1, 255])).elements, Uint8Array.of(0, 1, 1));
  });

  test('a bad header is refused by cause', () => {
    for (const [header, message] of [
      [described('<c8'), /complex numbers \("<c8"\)/],
      [described('<U5'), /strings/],
      [described('<M8[ns]'), /dates/],
      [described('constructor'), /unknown type/],
      [described('<f4', '(-1,)'), /not a list of lengths/],
      [described('<f4', '(1000000, 1000000)'), /truncated.*needs 40000000000\d\d.*\[1000000, 1000000\]/],
      [described('<f4', `(0, ${'9'.repeat(30)})`), /impossibly large/],
      [described('<f4', `(${'1,'.repeat(65)})`), /65 axes/],
      [described('<f4', 'range(3)'), /not a Python literal: "range\(3\)}" is unexpected/],
      [described('<f4').replace('False', '0'), /not True or False/],
      [described('<f4', "(1,), 'x': 1"), /other keys/],
      [`{'descr': '<f4'}`, /no 'fortran_order'/],
      [`{'descr': `, /ends too soon/],
      ['[]', /not a dictionary/],
      ['('.repeat(60_000), /nest more than 32/],
    ])
      assert.throws(() => npy(npyWith(header)), message);
    const claiming = (...bytes) => holding([0x93], 'NUMPY', bytes);
    assert.throws(() => npy(claiming(2, 0, 255, 255, 255, 255)), { name: 'RangeError', message: /claims 4294967295/ });
    assert.throws(() => npy(claiming(4, 0, 0, 0)), /version 4.0/);
    assert.throws(() => npy(fixture('objects.npy')), /pickled Python objects/);
    assert.throws(() => npy(fixture('structured.npy')), /structured array/);
  });
});

describe('.safetensors', () => {
  test("the library's file is read, and written back byte for byte", () => {
    const { tensors, metadata } = safetensors(fixture('all.safetensors'));
    assert.deepEqual(metadata, { format: 'pt' });
    for (const [name, dtype, elements] of [
      ['float32', 'f32', Float32Array.of(0, 1, 2, 3)],
      ['float64', 'f64', Float64Array.of(0, 1, 2, 3)],
      ['float16', 'f16', Uint16Array.of(0, 0x3c00, 0x4000, 0x4200)],
      ['bfloat16', 'bf16', Uint16Array.of(0, 0x3f80, 0x4000, 0x4040)],
      ['int8', 'i8', Int8Array.of(0, 1, 2, 3)],
      ['uint64', 'u64', BigUint64Array.of(0n, 1n, 2n, 3n)],
      ['bool', 'bool', Uint8Array.of(0, 1, 1, 1)],
    ])
      assert.deepEqual(tensors.get(name), { dtype, shape: [2, 2], elements });
    assert.deepEqual(tensors.get('__proto__'), { dtype: 'f32', shape: [], elements: Float32Array.of(2.5) });
    assert.deepEqual(tensors.get('10').shape, [0, 4]);
    assert.ok(tensors.has('"größe"\n😀'));
    const reversed = [...tensors].map(([name, tensor]) => [name, stored(tensor)]).reverse();
    writeSafetensors(scratch, reversed, metadata);
    assert.deepEqual(fs.readFileSync(scratch), fs.readFileSync(fixture('all.safetensors')));
  });

  test('tensors may be unaligned, out of order, and beside those of other types', () => {
    const header = {
      x: { dtype: 'F64', shape: [], data_offsets: [3, 11] },
      small: { dtype: 'F8_E4M3', shape: [3], data_offsets: [0, 3] },
      __metadata__: null,
    };
    const path = safetensorsWith(` ${JSON.stringify(header)}`, [
      1,
      2,
      3,
      ...new Uint8Array(Float64Array.of(0.1).buffer),
    ]);
    assert.deepEqual(safetensors(path, ['x']).tensors.get('x').elements, Float64Array.of(0.1));
    assert.throws(() => safetensors(path), /"small" is of "F8_E4M3", which Derecho lacks/);
    assert.throws(() => safetensors(path, ['toString']), /no tensor "toString". It has "x", "small"/);
  });

  test("a header whose length looks like a pickle's start is read", () => {
    assert.equal(safetensors(safetensorsWith('{}'.padEnd(0x280))).tensors.size, 0);
  });

  test('a tensor past 4 GiB is read without those before it', () => {
    const far = 2 ** 32 + 1;
    const path = endingIn(safetensorsWith({ a: bytesAt(0, far), b: bytesAt(far, far + 2) }), far, [7, 8]);
    assert.deepEqual(safetensors(path, ['b']).tensors.get('b').elements, Uint8Array.of(7, 8));
  });

  test('a bad header is refused by cause', () => {
    for (const [header, message] of [
      [{ a: bytesAt(0, 3), b: bytesAt(2, 4) }, /"a" and "b" overlap/],
      [{ a: bytesAt(0, 1), b: bytesAt(3, 4) }, /2 bytes before the tensor "b" belong to no tensor/],
      [{ a: bytesAt(0, 1) }, /last 3 bytes belong to no tensor/],
      [{ a: bytesAt(0, 2 ** 50) }, /truncated/],
      [{ a: { ...bytesAt(0, 4), dtype: 'F32' } }, /has 4 bytes, but \[4\] of f32 takes 16/],
      [{ a: { ...bytesAt(0, 4), shape: [0.5, 8] } }, /not a list of lengths/],
      [{ a: { ...bytesAt(0, 4), data_offsets: [4, 0] } }, /not a start and an end/],
      [{ a: null }, /"a" has no dtype/],
      [{ __metadata__: { step: 1 } }, /not an object of strings/],
      ['{"a":', /not JSON/],
      [[0x7b, 0x22, 0xff, 0x22, 0x3a, 0x31, 0x7d], /not JSON.*utf-8/],
      [`{"a":${'['.repeat(2 ** 22)}`, /more than 2097152 objects and lists/],
      [' []', /not a JSON object/],
    ])
      assert.throws(() => safetensors(safetensorsWith(header, [0, 0, 0, 0])), message);
    const absurd = holding(BigUint64Array.of(2n ** 64n - 1n).buffer, '{}');
    assert.throws(() => safetensors(absurd), { name: 'RangeError', message: /claims 18446744073709551615 bytes/ });
  });

  test('what could not be read back is not written', () => {
    const one = stored({ dtype: 'u8', shape: [], elements: Uint8Array.of(1) });
    assert.throws(() => writeSafetensors(scratch, [['__metadata__', one]]), /cannot be named/);
    assert.throws(() => writeSafetensors(scratch, [['\ud800', one]]), /not whole Unicode/);
    assert.throws(() => writeSafetensors(scratch, [], { step: 1 }), /"step" must be a string, not number/);
    assert.throws(() => writeSafetensors(scratch, [], { long: ' '.repeat(2 ** 25) }), RangeError);
  });
});

test('a file that is cut anywhere is called truncated', () => {
  for (const [name, load] of [
    ['f32.npy', npy],
    ['all.safetensors', safetensors],
  ]) {
    const whole = fs.readFileSync(fixture(name));
    holding(whole);
    for (let length = whole.length - 1; length >= 0; length--) {
      fs.truncateSync(scratch, length);
      assert.throws(() => load(scratch), length > 0 ? /größe #1": it is truncated/ : /it is empty/);
    }
  }
});

test('a file of another kind is named for what it is', () => {
  for (const load of [npy, safetensors]) {
    assert.throws(() => load(fixture('archive.npz')), /an .npz archive/);
    assert.throws(() => load(fixture('checkpoint.pt')), /as torch.save writes/);
    assert.throws(() => load(fixture('list.pickle')), /a Python pickle/);
    assert.throws(() => load(holding('version https://git-lfs.github.com/spec/v1\nsize 5\n')), /Git LFS pointer/);
    assert.throws(() => load(holding('<!DOCTYPE html>')), /a web page/);
    assert.throws(() => load(holding('1,2,3\n4,5,6\n')), /does not start as/);
    assert.throws(() => load(temporaryFolder()), /it is a folder/);
    assert.throws(() => load(`${scratch} absent`), { code: 'ENOENT' });
  }
  assert.throws(() => npy(fixture('all.safetensors')), /Use loadSafetensors/);
  assert.throws(() => safetensors(fixture('f32.npy')), /Use loadNpy/);
});

describe('saving', () => {
  const save = (path, ...parts) => saveAtomically(path, [() => Buffer.from('new'), ...parts]);

  test('the old file stays until the new one is whole, and a failure leaves nothing else', () => {
    const folder = temporaryFolder();
    const path = join(folder, 'x'.repeat(255));
    fs.writeFileSync(path, 'old');
    assert.throws(() => save(path, () => assert.fail('the device failed')), /the device failed/);
    assert.deepEqual(fs.readdirSync(folder), ['x'.repeat(255)]);
    save(path, () => fs.readFileSync(path));
    assert.equal(fs.readFileSync(path, 'utf8'), 'newold');
    assert.equal(fs.readdirSync(folder).length, 1);
  });

  test('links are followed, and permissions kept', { skip: process.platform === 'win32' }, () => {
    const [here, there] = [temporaryFolder(), temporaryFolder()];
    const [link, target] = [join(here, 'latest'), join(there, 'weights')];
    fs.symlinkSync(there, join(here, 'runs'));
    fs.symlinkSync('runs/weights', link);
    save(link);
    for (const mode of [0o600, 0o666]) {
      fs.chmodSync(target, mode);
      save(link, () => Buffer.from(String(mode)));
      assert.deepEqual([fs.readFileSync(target, 'utf8'), fs.statSync(target).mode & 0o777], [`new${mode}`, mode]);
    }
    assert.ok(fs.lstatSync(link).isSymbolicLink());
  });

  test("an error names the user's path", () => {
    const folder = temporaryFolder();
    assert.throws(() => save(folder), /it is a folder/);
    assert.throws(() => save(join(folder, 'absent', 'x')), { code: 'ENOENT', message: /^Cannot save ".*x": no such/ });
    assert.throws(() => save(`${join(folder, 'absent')}/`), { code: 'ENOENT' });
    assert.deepEqual(fs.readdirSync(folder), []);
  });
});
