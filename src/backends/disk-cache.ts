// Built code, kept across processes. An entry is one file: the content, then a checksum of its name and content.
// It appears by rename, so readers need no lock; processes that miss together each build, and the last one stays.

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { DeviceError } from '../errors.ts';
import { requireLibrary } from '../support/require.ts';

const CHECKSUM_BYTES = 32;
export const MAX_CACHE_BYTES: number = 256 * 2 ** 20;
const MAX_ENTRIES = 4096;
const WRITES_BETWEEN_TRIMS = 128;
const SCRATCH_PREFIX = 'derecho-scratch-';
const SCRATCH_LIFETIME_MS = 24 * 60 * 60 * 1000;
const ENTRY_NAME = /^[0-9a-f]{64}\.\w+$/;

let writes = 0;

/** A hash of everything that decides what gets built: the content, the compiler and the device. */
export function cacheKey(...parts: readonly string[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}

export function hashOf(code: Uint8Array | Uint32Array): string {
  return createHash('sha256').update(code).digest('hex');
}

/** The entry for `key`, built and stored if it is missing or damaged. */
export function cachedBytes(key: string, extension: string, build: () => Buffer): Buffer {
  const folder = privateFolder();
  if (folder === undefined) return build();
  const name = `${key}.${extension}`;
  const stored = unlessRefused(() => readEntry(folder, name));
  if (stored) return stored;
  const content = build();
  unlessRefused(() => writeEntry(folder, name, content));
  if (writes++ % WRITES_BETWEEN_TRIMS === 0) unlessRefused(() => trimCache(folder, MAX_CACHE_BYTES, MAX_ENTRIES));
  return content;
}

/** Runs `use` with a new private folder, and removes it. The cache comes first: /tmp often forbids loading code. */
export function withScratchFolder<T>(use: (folder: string) => T): T {
  const cache = privateFolder();
  const scratch = (cache && makeScratch(cache)) ?? makeScratch(tmpdir());
  if (scratch === undefined) {
    throw new DeviceError(
      `Neither ${cacheFolder()} nor ${tmpdir()} can hold compiled code. ` +
        'Set DERECHO_CACHE_DIR to a folder that only you can write' +
        (process.permission ? ', and name it with --allow-fs-write.' : '.'),
    );
  }
  try {
    return use(scratch);
  } finally {
    remove(scratch);
  }
}

interface CacheFile {
  readonly name: string;
  readonly path: string;
  readonly bytes: number;
  readonly used: number;
}

function filesLikeEntries(folder: string): CacheFile[] {
  return fs.readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const status = ENTRY_NAME.test(name) ? fs.lstatSync(path, { throwIfNoEntry: false }) : undefined;
    if (!status?.isFile() || status.size > MAX_CACHE_BYTES) return [];
    return [{ name, path, bytes: status.size, used: Math.max(status.atimeMs, status.mtimeMs) }];
  });
}

/** Other programs name files by their hashes too, so only the checksum shows that one is Derecho's. */
function isEntry(folder: string, name: string): boolean {
  return unlessRefused(() => readEntry(folder, name)) !== undefined;
}

export function cacheEntries(folder: string): CacheFile[] {
  return filesLikeEntries(folder).filter(({ name }) => isEntry(folder, name));
}

/** Removes what killed processes left behind. */
export function removeLeftovers(folder: string): void {
  for (const name of fs.readdirSync(folder).filter((each) => each.startsWith(SCRATCH_PREFIX))) {
    const status = fs.lstatSync(join(folder, name), { throwIfNoEntry: false });
    if (status && Date.now() - status.mtimeMs > SCRATCH_LIFETIME_MS) remove(join(folder, name));
  }
}

/** Removes leftovers, and the least recently used entries beyond the limits. */
export function trimCache(folder: string, maxBytes: number, maxEntries: number): void {
  removeLeftovers(folder);
  const entries = filesLikeEntries(folder).toSorted((a, b) => b.used - a.used);
  let total = 0;
  for (const [rank, { name, path, bytes }] of entries.entries()) {
    total += bytes;
    if ((total > maxBytes || rank >= maxEntries) && isEntry(folder, name)) remove(path);
  }
}

export function cacheFolder(): string {
  const envPaths = requireLibrary('env-paths') as typeof import('env-paths');
  return resolve(process.env.DERECHO_CACHE_DIR || envPaths('derecho', { suffix: '' }).cache);
}

/** The cache's folder, unless someone else could put code in it. */
export function privateFolder(): string | undefined {
  const folder = cacheFolder();
  return unlessRefused(() => {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    // Windows has neither user ids nor modes; there the profile's access list keeps others out.
    if (!process.geteuid) return folder;
    const { uid, mode } = fs.statSync(folder);
    return uid === process.geteuid() && (mode & 0o022) === 0 ? folder : undefined;
  });
}

function readEntry(folder: string, name: string): Buffer | undefined {
  const file = fs.readFileSync(join(folder, name));
  const content = file.subarray(0, -CHECKSUM_BYTES);
  return checksum(name, content).equals(file.subarray(-CHECKSUM_BYTES)) ? content : undefined;
}

function writeEntry(folder: string, name: string, content: Buffer): void {
  const scratch = fs.mkdtempSync(join(folder, SCRATCH_PREFIX));
  try {
    fs.writeFileSync(join(scratch, name), Buffer.concat([content, checksum(name, content)]), { mode: 0o600 });
    fs.renameSync(join(scratch, name), join(folder, name));
  } finally {
    remove(scratch);
  }
}

function checksum(name: string, content: Buffer): Buffer {
  return createHash('sha256').update(name).update(content).digest();
}

function makeScratch(parent: string): string | undefined {
  return unlessRefused(() => fs.mkdtempSync(join(parent, SCRATCH_PREFIX)));
}

function remove(path: string): void {
  unlessRefused(() => fs.rmSync(path, { recursive: true, force: true }));
}

/** A file system that is read-only, full or changed by another process only makes the cache slower. */
function unlessRefused<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === undefined) throw error;
    return undefined;
  }
}
