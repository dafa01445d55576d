import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { cachedBytes, cacheKey, trimCache, withScratchFolder } from '../../src/backends/disk-cache.ts';
import { withEnvironment } from '../support/environment.ts';
import { temporaryFolder } from '../support/folders.ts';

let folder: string;
let builds: number;

beforeEach(() => {
  folder = process.env.DERECHO_CACHE_DIR = join(temporaryFolder(), 'new', 'cache');
  builds = 0;
});

/** Gets `text` through the cache, and returns where its entry belongs. */
function request(text: string): string {
  const bytes = cachedBytes(cacheKey(text), 'bin', () => {
    builds++;
    return Buffer.from(text);
  });
  assert.equal(bytes.toString(), text);
  return join(folder, `${cacheKey(text)}.bin`);
}

test('keys keep their parts apart', () => {
  assert.notEqual(cacheKey('ab', 'c'), cacheKey('a', 'bc'));
});

test('an entry is built once, and is private', () => {
  request('one');
  const entry = request('one');
  assert.equal(builds, 1);
  assert.equal(fs.statSync(folder).mode & 0o777, 0o700);
  assert.equal(fs.statSync(entry).mode & 0o777, 0o600);
  assert.equal(fs.readdirSync(folder).length, 1);
});

test('a damaged entry is built again', () => {
  const other = fs.readFileSync(request('two'));
  const entry = request('one');
  const good = fs.readFileSync(entry);
  for (const damaged of [Buffer.alloc(0), good.subarray(0, -1), good.subarray(0, 3), good.with(1, 0), other]) {
    fs.writeFileSync(entry, damaged);
    builds = 0;
    request('one');
    request('one');
    assert.equal(builds, 1);
  }
});

test('a folder that others can write is neither read nor written', () => {
  request('one');
  fs.chmodSync(folder, 0o770);
  request('one');
  assert.equal(builds, 2);
  assert.ok(!fs.existsSync(request('two')));
  withScratchFolder((scratch) => assert.ok(!scratch.startsWith(folder)));
});

test("someone else's folder is not used", { skip: process.geteuid?.() !== 0 && 'needs root' }, () => {
  request('one');
  fs.chownSync(folder, 12_345, 12_345);
  request('one');
  assert.equal(builds, 2);
});

test('an entry that cannot be written is only built again', () => {
  const entry = request('one');
  fs.rmSync(entry);
  fs.mkdirSync(entry);
  request('one');
  assert.equal(fs.readdirSync(folder).length, 1);
});

test('a scratch folder is private, and goes even after a failure', () => {
  assert.throws(
    () =>
      withScratchFolder((scratch) => {
        assert.equal(fs.statSync(scratch).mode & 0o777, 0o700);
        fs.writeFileSync(join(scratch, 'half built'), '');
        throw new RangeError();
      }),
    RangeError,
  );
  assert.deepEqual(fs.readdirSync(folder), []);
});

test('having nowhere to build is a clear error', () => {
  const nowhere = join(request('one'), 'inside a file');
  withEnvironment({ DERECHO_CACHE_DIR: nowhere, TMPDIR: nowhere }, () => {
    assert.throws(() => withScratchFolder(() => {}), { name: 'DeviceError', message: /DERECHO_CACHE_DIR/ });
  });
});

test("trimming drops the oldest entries and stale scratch, and nothing of the user's", () => {
  const paths = ['a', 'b', 'c'].map(request);
  for (const name of ['notes', 'derecho-scratch-old', 'derecho-scratch-new']) {
    paths.push(join(folder, name));
    fs.mkdirSync(join(folder, name));
  }
  for (const [age, path] of paths.slice(0, -1).entries()) fs.utimesSync(path, 100 - age, 100 - age);
  const present = (): boolean[] => paths.map((path) => fs.existsSync(path));
  trimCache(folder, Infinity, 2);
  assert.deepEqual(present(), [true, true, false, true, false, true]);
  trimCache(folder, 50, Infinity);
  assert.deepEqual(present(), [true, false, false, true, false, true]);
});

test("trimming spares another program's file that is named by a hash", () => {
  const paths = [request('a'), join(folder, `${cacheKey('photo')}.png`)];
  fs.writeFileSync(paths[1], 'photo');
  trimCache(folder, 0, 0);
  assert.deepEqual(paths.map(fs.existsSync), [false, true]);
});
